/* Several files as one table. Each is read on its own, and its columns are matched with those of
 * the first by name. */
#include "formats/open.h"

typedef struct table_part {
    pa_table_request request;
    pa_table table; /* without a type while it is closed */
    size_t *places; /* of the whole table's columns in it */
} table_part;

typedef struct several {
    table_part *parts;
    size_t count, current;
    pa_array *arrays;
} several;

static pullarm_status match(const pa_table *whole, table_part *part) {
    const pa_table *own = &part->table;
    for (size_t i = 0; i < own->width; i++)
        if (pa_find_name(whole->names, whole->width, own->names[i], i) == PA_UNKNOWN)
            return PA_INVALID("%s has a column '%.80s', which the first file lacks; files that are "
                              "read as one need the same columns",
                              own->name, own->names[i]);
    if (!part->places)
        PA_TRY(PA_ALLOC(part->places, whole->width));
    for (size_t i = 0; i < whole->width; i++) {
        part->places[i] = pa_find_name(own->names, own->width, whole->names[i], i);
        if (part->places[i] == PA_UNKNOWN)
            return PA_INVALID(
                "%s lacks the column '%.80s'; files that are read as one need the same columns",
                own->name, whole->names[i]);
        own->fields[part->places[i]] = whole->fields[i];
    }
    return PULLARM_OK;
}

static pullarm_status read_part(pa_table *table, table_part *part, pa_record_batch *batch) {
    pa_table *own = &part->table;
    if (!own->state)
        PA_TRY(pa_table_open(own, &part->request));
    if (!own->rows)
        PA_TRY(match(table, part));
    batch->source = own->name;
    PA_TRY(own->type->next(own, batch));
    own->rows += batch->end - batch->begin;
    if (own->skipped && !table->skipped)
        table->first_skipped = own->first_skipped;
    table->skipped += own->skipped;
    own->skipped = 0;
    return PULLARM_OK;
}

/* A part that is kept in memory stays open. What it had to say has been said. */
static pullarm_status put_aside(table_part *part) {
    part->request.observer = NULL;
    if (part->table.type && !part->request.streamed && !pa_foreign_format(part->request.paths[0]))
        return pa_table_rewind(&part->table);
    pa_table_close(&part->table);
    return PULLARM_OK;
}

static pullarm_status next(pa_table *table, pa_record_batch *batch) {
    several *self = table->state;
    for (; self->current < self->count; self->current++) {
        table_part *part = &self->parts[self->current];
        PA_TRY(read_part(table, part, batch));
        if (batch->begin < batch->end) {
            for (size_t i = 0; i < table->width; i++)
                self->arrays[i] = batch->arrays[part->places[i]];
            batch->arrays = self->arrays;
            return PULLARM_OK;
        }
        PA_TRY(put_aside(part));
        *batch = (pa_record_batch){0};
    }
    return PULLARM_OK;
}

static pullarm_status rewind_parts(pa_table *table) {
    several *self = table->state;
    const size_t current = self->current;
    self->current = 0;
    return current < self->count ? put_aside(&self->parts[current]) : PULLARM_OK;
}

static void destroy(void *state) {
    several *self = state;
    for (size_t i = 0; i < self->count; i++) {
        pa_table_close(&self->parts[i].table);
        free(self->parts[i].places);
    }
    PA_FREE_ALL(self->parts, self->arrays, self);
}

pullarm_status pa_several_open(pa_table *table, const pa_table_request *request) {
    static const pa_table_type type = {next, rewind_parts, destroy, NULL};
    PA_TRY(pa_table_begin(table, &type, sizeof(several), request));
    several *self = table->state;
    PA_TRY(PA_ALLOC(self->parts, request->path_count));
    for (; self->count < request->path_count; self->count++) {
        pa_table_request *own = &self->parts[self->count].request;
        *own = *request;
        own->paths += self->count;
        own->path_count = 1;
        own->name = NULL;
        own->columns_only = true;
    }
    pa_table *first = &self->parts[0].table;
    PA_TRY(pa_table_open(first, &self->parts[0].request));
    for (size_t i = 0; i < first->width; i++)
        PA_TRY(pa_table_add_column(table, pa_cell_of(first->names[i])));
    table->headless = first->headless;
    pa_format(table->form, sizeof table->form, ", in %zu files", self->count);
    PA_TRY(PA_ALLOC(self->arrays, first->width));
    return pa_table_ready(table);
}
