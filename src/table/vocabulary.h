/* The distinct values of a column, numbered in order of arrival.
 *
 * Spellings count as one value when they differ only in letter case, the form of their accents,
 * spacing, character width or a final full stop, or write the same whole number (1, +1, 1.0). Case
 * still tells apart values of one or two characters, which are often codes. */
#ifndef PA_TABLE_VOCABULARY_H
#define PA_TABLE_VOCABULARY_H

#include "base/value.h"
#include "table/cell.h"

#define PA_UNKNOWN SIZE_MAX

/* Start from {0}, or {.exact = true} to keep every spelling apart. */
typedef struct pa_vocabulary {
    bool exact;
    size_t count;
    struct pa_word {
        char *name;    /* the first spelling met */
        size_t length; /* of that, which a NUL in it would hide */
        size_t uses;   /* how often it was added */
    } * words;
    char *variant; /* a spelling that was merged with another, or NULL */
    bool doubtful; /* that one may well be a code of its own, as aB3x is beside Ab3X */

    struct pa_word_slot *slots;
    size_t word_capacity, slot_count, slots_used;
} pa_vocabulary;

/* Equal for the spellings of one value. */
uint64_t pa_spelling_key(pa_cell cell);

/* Finds or adds a value. `id` may be NULL. */
pullarm_status pa_vocabulary_add(pa_vocabulary *vocabulary, pa_cell cell, size_t *id);
/* Adds a value that is not there in this very spelling, whatever it resembles. */
pullarm_status pa_vocabulary_append(pa_vocabulary *vocabulary, pa_cell cell);
/* Its id, or PA_UNKNOWN. Only reads, so threads may share it. */
size_t pa_vocabulary_find(const pa_vocabulary *vocabulary, pa_cell cell);
void pa_vocabulary_free(pa_vocabulary *vocabulary);

/* A value may also be known by keys of the caller's, which are well-mixed odd numbers. A key stays
 * with the first value that is given it. */
pullarm_status pa_vocabulary_add_key(pa_vocabulary *vocabulary, uint64_t key, size_t id);
size_t pa_vocabulary_find_key(const pa_vocabulary *vocabulary, uint64_t key);

/* Renumbers the values: by size if all are numbers, otherwise alphabetically. `renumbered`, which
 * may be NULL, receives each old id's new one. */
pullarm_status pa_vocabulary_sort(pa_vocabulary *vocabulary, size_t *renumbered);

/* To and from a list of names. A list's numbers and bools count as they were spelt. */
void pa_vocabulary_describe(const pa_vocabulary *vocabulary, pullarm_value *list);
pullarm_status pa_vocabulary_add_list(pa_vocabulary *vocabulary, const pullarm_value *list);

/* Steps through an option that is a list, or a string such as "a,b". Start from {.option}. */
typedef struct pa_items {
    const pullarm_value *option;
    size_t at;
    pa_cell text;              /* of the current item, as it was spelt */
    const pullarm_value *item; /* the same in a list; otherwise NULL */
} pa_items;
bool pa_items_next(pa_items *items);

/* The position of the column called `name`, or PA_UNKNOWN. Without an exact match, a single name
 * that differs only in case, spacing and punctuation will do. The search starts at `hint`. */
size_t pa_find_name(const char *const *names, size_t count, const char *name, size_t hint);
bool pa_names_alike(pa_cell a, pa_cell b);

#endif
