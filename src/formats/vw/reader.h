/* The decisions in the files of a Vowpal Wabbit log, one after the other. */
#ifndef PA_FORMATS_VW_READER_H
#define PA_FORMATS_VW_READER_H

#include "formats/open.h"
#include "formats/vw/json_log.h"
#include "formats/vw/text_log.h"

typedef struct pa_vw_reader {
    pa_vw_block block;  /* the one last read */
    const char *source; /* its file's name */
    size_t line;

    bool is_json;
    pa_vw_json_log json;
    pa_vw_text_log text;
    pa_table_request files;
    size_t file;
    pa_lines lines;
    bool warned;
} pa_vw_reader;

/* `files` must have a name. `kind` is that of text, or NULL to tell it from the labels.
 * pa_vw_reader_close must follow, whatever the status. */
pullarm_status pa_vw_reader_open(pa_vw_reader *reader, const pa_table_request *files,
                                 const pa_vw_kind *kind);
void pa_vw_reader_close(pa_vw_reader *reader);

pullarm_status pa_vw_reader_rewind(pa_vw_reader *reader);
/* Reads the next block, labelled or not, or sets *ended. */
pullarm_status pa_vw_reader_next(pa_vw_reader *reader, bool *ended);

/* Puts the file and line before a failure's message. */
static inline pullarm_status pa_vw_blame(const pa_vw_reader *reader, pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu", reader->source, reader->line);
}

#endif
