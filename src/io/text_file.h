/* Finding the text in what a user named: a file, perhaps compressed, or an archive. */
#ifndef PA_IO_TEXT_FILE_H
#define PA_IO_TEXT_FILE_H

#include "io/source.h"

/* True for a hidden file, and for one that is written about the data, such as a README. */
bool pa_is_incidental(const char *path);

/* Moves a fresh source to the member called `member`, or if that is NULL, to the first that is no
 * README or the like. Refuses workbooks and the other binary formats that it knows, with advice. */
pullarm_status pa_text_file_find(pa_source *source, const char *member);

/* Refuses an archive in which another such member follows. */
pullarm_status pa_text_file_check_sole(pa_source *source);

#endif
