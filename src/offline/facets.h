/* A log's columns as they can be read back from its features, for what is said of each. */
#ifndef PA_OFFLINE_FACETS_H
#define PA_OFFLINE_FACETS_H

#include "table/encoding.h"

enum { PA_MAX_FACETS = 256 };

typedef struct pa_facet {
    char name[96];
    size_t offset, width;    /* of its features */
    const pa_column *column; /* NULL for a single feature that is no table's column */
} pa_facet;

/* Writes the first PA_MAX_FACETS, and returns their number. The encoding may be NULL. */
size_t pa_facets_list(const pa_encoding *encoding, size_t width, pa_facet *facets);

static inline bool pa_facet_is_category(const pa_facet *facet) {
    return facet->column && facet->column->type >= PA_COLUMN_BOOLEAN &&
           facet->column->type <= PA_COLUMN_HASHED;
}

/* Its number, or its category's feature, or -1 for none; of texts and embeddings, a mere digest. */
double pa_facet_value(const pa_facet *facet, pa_vector x);

/* A hash of its features that adds up over facets. */
uint64_t pa_facet_sum(const pa_facet *facet, pa_vector x);

#endif
