/* A growing array that owns its values, for the readers of text to fill. */
#ifndef PA_TABLE_BUILDER_H
#define PA_TABLE_BUILDER_H

#include "table/array.h"

#include <math.h>

/* Start from {.kind}, and for lists their `stride`. */
typedef struct pa_builder {
    pa_kind kind;
    size_t stride;
    size_t count;

    double *numbers; /* [count] measures, or [count][stride] items */
    int64_t *bounds; /* [count + 1], of the strings in `text` */
    pa_text text;
    uint8_t *validity;
    size_t number_capacity, bound_capacity, validity_capacity;
    const void *bytes;
    pa_array items;
} pa_builder;

/* NaN is missing. */
static inline pullarm_status pa_builder_add_measure(pa_builder *builder, double value) {
    PA_TRY(PA_RESERVE(builder->numbers, builder->number_capacity, builder->count + 1));
    builder->numbers[builder->count++] = value;
    return PULLARM_OK;
}
pullarm_status pa_builder_add_string(pa_builder *builder, pa_cell text);
/* Gives the room for a new list's items. */
pullarm_status pa_builder_add_list(pa_builder *builder, double **items);
pullarm_status pa_builder_add_missing(pa_builder *builder);

/* A view of the values so far, until the next is added. */
pa_array pa_builder_array(pa_builder *builder);

static inline void pa_builder_clear(pa_builder *builder) {
    builder->count = builder->text.length = 0;
}
void pa_builder_free(pa_builder *builder);
/* Frees `count` of them, and their array. */
void pa_builders_destroy(pa_builder *builders, size_t count);

#endif
