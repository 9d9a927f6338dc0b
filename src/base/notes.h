/* Notices that are kept, so that results can carry what was said while they were made. */
#ifndef PA_BASE_NOTES_H
#define PA_BASE_NOTES_H

#include "base/value.h"

typedef struct pa_notes {
    pullarm_observer observer;
    const pullarm_observer *outer;
    pullarm_value *list;
} pa_notes;

/* Gives an observer that passes everything on to `outer`, which may be NULL, and adds each notice
 * to `list` unless it is there. It lasts as long as `notes`. A failure marks the list. */
const pullarm_observer *pa_notes_keep(pa_notes *notes, const pullarm_observer *outer,
                                      pullarm_value *list);

/* Adds one note, or a list of them that may be NULL, in the same way. */
void pa_notes_add(pullarm_value *list, const char *text);
void pa_notes_add_all(pullarm_value *list, const pullarm_value *more);

#endif
