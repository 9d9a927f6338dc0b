#include "formats/held.h"

static pullarm_status next(pa_table *table, pa_record_batch *batch) {
    pa_held *self = table->state;
    batch->arrays = self->arrays;
    batch->end = self->given ? 0 : self->rows;
    batch->lines = self->lines;
    batch->sparse = pa_rows_matrix(&self->sparse, table->sparse.width);
    self->given = true;
    return PULLARM_OK;
}

static pullarm_status rewind_held(pa_table *table) {
    ((pa_held *)table->state)->given = false;
    return PULLARM_OK;
}

static void destroy(void *state) {
    pa_held *self = state;
    pa_builders_destroy(self->builders, self->width);
    pa_rows_free(&self->sparse);
    PA_FREE_ALL(self->lines, self->arrays, self);
}

pullarm_status pa_held_begin(pa_table *table, const pa_table_request *request, pa_held **held) {
    static const pa_table_type type = {next, rewind_held, destroy, NULL};
    PA_TRY(pa_table_begin(table, &type, sizeof **held, request));
    *held = table->state;
    return PULLARM_OK;
}

pullarm_status pa_held_add_column(pa_table *table, pa_cell name, pa_kind kind) {
    pa_held *self = table->state;
    PA_TRY(PA_RESERVE(self->builders, self->builder_capacity, self->width + 1));
    self->builders[self->width++] = (pa_builder){.kind = kind};
    return pa_table_add_column(table, name);
}

pullarm_status pa_held_end_row(pa_held *held, size_t line) {
    PA_TRY(PA_RESERVE(held->lines, held->line_capacity, held->rows + 1));
    held->lines[held->rows++] = line;
    return PULLARM_OK;
}

pullarm_status pa_held_finish(pa_table *table) {
    pa_held *self = table->state;
    PA_TRY(PA_ALLOC(self->arrays, self->width));
    for (size_t i = 0; i < self->width; i++)
        self->arrays[i] = pa_builder_array(&self->builders[i]);
    return pa_table_ready(table);
}
