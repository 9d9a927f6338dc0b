#include "table/builder.h"

static pullarm_status end_row(pa_builder *builder, bool valid) {
    const size_t at = builder->count;
    PA_TRY(PA_RESERVE(builder->validity, builder->validity_capacity, at / 8 + 1));
    const unsigned earlier = builder->validity[at / 8] & ((1U << at % 8) - 1);
    builder->validity[at / 8] = (uint8_t)(earlier | (unsigned)valid << at % 8);
    builder->count++;
    return PULLARM_OK;
}

static pullarm_status add_string(pa_builder *builder, pa_cell text, bool valid) {
    PA_TRY(PA_RESERVE(builder->bounds, builder->bound_capacity, builder->count + 2));
    pa_text_append(&builder->text, text.text, text.length);
    PA_TRY(pa_text_status(&builder->text));
    builder->bounds[builder->count + 1] = (int64_t)builder->text.length;
    return end_row(builder, valid);
}

static pullarm_status add_list(pa_builder *builder, double **items, bool valid) {
    const size_t first = builder->count * builder->stride;
    PA_TRY(PA_RESERVE(builder->numbers, builder->number_capacity, first + builder->stride));
    *items = builder->numbers + first;
    return end_row(builder, valid);
}

pullarm_status pa_builder_add_string(pa_builder *builder, pa_cell text) {
    return add_string(builder, text, true);
}

pullarm_status pa_builder_add_list(pa_builder *builder, double **items) {
    return add_list(builder, items, true);
}

pullarm_status pa_builder_add_missing(pa_builder *builder) {
    if (builder->kind == PA_STRING)
        return add_string(builder, pa_cell_of(NULL), false);
    return builder->kind == PA_LIST ? add_list(builder, &(double *){NULL}, false)
                                    : pa_builder_add_measure(builder, NAN);
}

pa_array pa_builder_array(pa_builder *builder) {
    pa_array array = {.kind = builder->kind, .storage = PA_FLOAT64, .values = builder->numbers};
    if (builder->kind == PA_STRING) {
        builder->bytes = builder->text.data;
        array = (pa_array){PA_STRING, PA_INT64, builder->bounds, .bytes = &builder->bytes};
    } else if (builder->kind == PA_LIST) {
        builder->items = array;
        builder->items.kind = PA_NUMBER;
        array = (pa_array){PA_LIST, .items = &builder->items, .stride = builder->stride};
    }
    array.validity = builder->validity;
    return array;
}

void pa_builder_free(pa_builder *builder) {
    PA_FREE_ALL(builder->numbers, builder->bounds, builder->validity);
    pa_text_free(&builder->text);
    *builder = (pa_builder){0};
}

void pa_builders_destroy(pa_builder *builders, size_t count) {
    for (size_t i = 0; builders && i < count; i++)
        pa_builder_free(&builders[i]);
    free(builders);
}
