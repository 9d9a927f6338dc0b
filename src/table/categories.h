/* A vocabulary of typed values: a column's categories, a table's arms, or the marks that a user has
 * for no value. Each is kept under its spelling and, if that spells a measure or an interval, under
 * what it means. So the number 501 finds the postal code 00501, and a timestamp its own text,
 * whichever of the two the vocabulary was made from. */
#ifndef PA_TABLE_CATEGORIES_H
#define PA_TABLE_CATEGORIES_H

#include "table/array.h"
#include "table/vocabulary.h"

/* Finds or adds a value that is not missing. No two strings are merged for what they mean. */
pullarm_status pa_categories_add(pa_vocabulary *categories, pa_datum *value, size_t *id);
/* Lets values that were added as text be found by their meaning. */
pullarm_status pa_categories_index(pa_vocabulary *categories);
/* Adds a saved list of names, each under an id of its own, and indexes them. */
pullarm_status pa_categories_restore(pa_vocabulary *categories, const pullarm_value *names);

/* The value's id, or PA_UNKNOWN. Truth finds truth, if the categories are such as t and f. */
size_t pa_categories_find(const pa_vocabulary *categories, const pa_datum *value);
static inline size_t pa_categories_find_text(const pa_vocabulary *categories, pa_cell text) {
    return pa_categories_find(categories, &(pa_datum){.kind = PA_STRING, .text = text});
}

/* The key of what a value means, or 0 for text that means only itself. */
uint64_t pa_category_key(const pa_datum *value);
/* The same for all forms of one value, and part of the saved form of a hashed column. */
uint64_t pa_category_hash(const pa_datum *value);

/* Refuses a name that would not come back from a saved file as it went in. */
pullarm_status pa_categories_check(const pa_vocabulary *categories, const char *column);
bool pa_is_utf8(pa_cell text);

/* Tells the observer if two spellings in a column were taken for one. */
void pa_categories_report(const pa_vocabulary *categories, const char *column,
                          const pullarm_observer *observer);

/* The user's corrections to what counts as missing. */
typedef struct pa_missing {
    pa_vocabulary also, except;
} pa_missing;

/* From the members `missing` and `not_missing`. Call pa_missing_free even after a failure. */
pullarm_status pa_missing_read(pa_missing *missing, const pullarm_value *map);
void pa_missing_free(pa_missing *missing);

static inline bool pa_is_listed(const pa_vocabulary *list, pa_cell cell) {
    return list->count && pa_vocabulary_find(list, cell) != PA_UNKNOWN;
}

/* For a trimmed cell of a text file, where marks such as NA count too. */
static inline bool pa_missing_cell(const pa_missing *missing, pa_cell cell) {
    if (pa_cell_is_missing(cell))
        return cell.length == 0 || !pa_is_listed(&missing->except, cell);
    return pa_is_listed(&missing->also, cell);
}

/* For a typed value. */
bool pa_missing_value(const pa_missing *missing, const pa_datum *value);

#endif
