/* A table of items, whose first column names them. An item is an arm, and the rest of its row
 * becomes that arm's features. The names are kept by the catalogue's owner, as those of any arms.
 */
#ifndef PA_TABLE_CATALOGUE_H
#define PA_TABLE_CATALOGUE_H

#include "table/table.h"

enum { PA_MAX_ITEMS = 1000000 };

typedef struct pa_catalogue {
    char *key;             /* the column of names; see pa_lists_items */
    pa_encoding *encoding; /* of the other columns; its width may be 0 */
    pa_rows rows;          /* by arm */
} pa_catalogue;

/* One without a key only says how actions are described. Its rows are empty, and stand for the
 * places among the actions that each call brings. */
static inline bool pa_lists_items(const pa_catalogue *catalogue) {
    return catalogue && (catalogue->key[0] || !catalogue->encoding->sparse.width);
}

/* True if actions may be given by their features, whether or not they are listed. */
static inline bool pa_takes_actions(const pa_catalogue *catalogue) {
    return catalogue && catalogue->encoding->sparse.names.count;
}

/* The first item that has this sparse row, or PA_UNKNOWN. */
size_t pa_catalogue_find(const pa_catalogue *catalogue, pa_vector row);

/* Those that make a catalogue leave it to the caller even after a failure. */
void pa_catalogue_destroy(pa_catalogue *catalogue);

/* The column that names the items: the first, unless that only numbers the rows, as a saved frame's
 * does. */
size_t pa_catalogue_key(const pa_table *table);
/* Reads an open table, and adds the items to `names`, which is empty, in their order there. */
pullarm_status pa_catalogue_read(pa_table *table, pa_vocabulary *names, pa_catalogue **catalogue);
/* With the rows of `count` items, or if `items` is NULL of the first so many. */
pullarm_status pa_catalogue_copy(const pa_catalogue *catalogue, const size_t *items, size_t count,
                                 pa_catalogue **copy);

/* Works out what a batch of further items makes of the catalogue, without changing it. New items
 * join `names`, and known ones get their new features. `arms` receives each row's arm. */
pullarm_status pa_catalogue_extend(const pa_catalogue *catalogue, const char *const *columns,
                                   size_t width, const pa_record_batch *batch, pa_vocabulary *names,
                                   size_t *arms, pa_rows *rows);

static inline pullarm_matrix pa_catalogue_matrix(const pa_catalogue *catalogue) {
    return catalogue && catalogue->encoding->width
               ? pa_rows_matrix(&catalogue->rows, catalogue->encoding->width)
               : (pullarm_matrix){0};
}

/* Its saved form, but for the rows. */
void pa_catalogue_describe(const pa_catalogue *catalogue, pullarm_value *map);
pullarm_status pa_catalogue_restore(const pullarm_value *map, pa_catalogue **catalogue);

#endif
