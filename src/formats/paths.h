/* The files that a user names as one table: a path, a pattern such as part-*.csv, or a list of
 * those. */
#ifndef PA_FORMATS_PATHS_H
#define PA_FORMATS_PATHS_H

#include "base/value.h"

typedef struct pa_paths {
    char **items;
    size_t count, capacity;
} pa_paths;

/* Gives at least one. A pattern's files come in natural order, part-9 before part-10. Call
 * pa_paths_free even after a failure. */
pullarm_status pa_paths_expand(const pullarm_value *given, pa_paths *paths);
void pa_paths_free(pa_paths *paths);

/* Writes the one path or pattern that was given, or else "a.csv and 2 more". */
void pa_paths_name(const pullarm_value *given, bool without_folder, char *out, size_t size);

#endif
