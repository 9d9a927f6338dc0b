#include "base/notes.h"

#include <string.h>

void pa_notes_add(pullarm_value *list, const char *text) {
    for (size_t i = 0; i < pullarm_value_count(list); i++)
        if (strcmp(list->items[i]->text, text) == 0)
            return;
    pa_put_string(list, NULL, text);
}

void pa_notes_add_all(pullarm_value *list, const pullarm_value *more) {
    for (size_t i = 0; i < pullarm_value_count(more); i++)
        if (more->items[i]->type == PULLARM_STRING)
            pa_notes_add(list, more->items[i]->text);
}

static void notice(void *user, const char *text) {
    const pa_notes *notes = user;
    pa_notes_add(notes->list, text);
    if (notes->outer && notes->outer->notice)
        notes->outer->notice(notes->outer->user, text);
}

static bool progress(void *user, const char *task, uint64_t done, uint64_t total) {
    return pa_progress(((const pa_notes *)user)->outer, task, done, total) == PULLARM_OK;
}

const pullarm_observer *pa_notes_keep(pa_notes *notes, const pullarm_observer *outer,
                                      pullarm_value *list) {
    *notes = (pa_notes){{sizeof notes->observer, notes, notice, progress}, outer, list};
    return &notes->observer;
}
