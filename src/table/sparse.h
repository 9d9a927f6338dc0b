/* Features that are listed one by one, as in LIBSVM's and Vowpal Wabbit's formats. A name is
 * `namespace^key` or `namespace^key=value`, and may lack the namespace. */
#ifndef PA_TABLE_SPARSE_H
#define PA_TABLE_SPARSE_H

#include "table/categories.h"

/* The features of a format that lists those which are not 0, in place of columns. */
typedef struct pa_sparse {
    size_t width;
    pa_vocabulary names; /* empty if they go by number, */
    size_t first_number; /* counting from this */
    /* Of the names, as "namespace^" and "namespace^key=". pa_sparse_index finds them. */
    pa_vocabulary namespaces, keys;
} pa_sparse;

pullarm_status pa_sparse_index(pa_sparse *sparse);
void pa_sparse_free(pa_sparse *sparse);

/* Adds a value to a name, with '_' for the characters that Vowpal Wabbit keeps out of one. */
void pa_sparse_spell(pa_text *name, pa_cell value);

/* What a column's name refers to. */
typedef struct pa_sparse_column {
    const char *space; /* to go before the name; NULL if it refers to nothing */
    size_t feature;    /* of that very name, or PA_UNKNOWN */
    bool is_key, is_namespace;
} pa_sparse_column;

/* A name may leave out its namespace, if only one has it. `room` is for building names. */
pullarm_status pa_sparse_find_column(const pa_sparse *sparse, const char *name, pa_text *room,
                                     pa_sparse_column *column);
/* The feature that a column's value stands for as a category, or PA_UNKNOWN. */
pullarm_status pa_sparse_find_value(const pa_sparse *sparse, const char *name, pa_cell value,
                                    pa_text *room, size_t *feature);

/* Makes a row from features in any order, whose repeats add up. Start from {0}. */
typedef struct pa_row_builder {
    struct pa_row_entry {
        size_t column;
        double value;
    } * entries;
    size_t count, capacity;
} pa_row_builder;

/* PA_UNKNOWN adds nothing. */
pullarm_status pa_row_builder_add(pa_row_builder *row, size_t column, double value);
/* Appends the row, with its values held to 1e30 in size, and starts the next. */
pullarm_status pa_row_builder_close(pa_row_builder *row, pa_rows *rows);
static inline void pa_row_builder_free(pa_row_builder *row) { free(row->entries); }

#endif
