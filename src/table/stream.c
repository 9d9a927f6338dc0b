/* A table that comes as Arrow's streams. */
#include "table/arrow.h"
#include "table/table.h"

#include <errno.h>

typedef struct arrow_table {
    pullarm_table source;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    pa_arrow views;
    size_t passed; /* rows of this stream so far */
    size_t length; /* of the first that was read to its end, or PA_UNKNOWN */
} arrow_table;

static pullarm_status check(const pa_table *table, struct ArrowArrayStream *stream, int code) {
    if (code == 0)
        return PULLARM_OK;
    const char *reason = stream->get_last_error(stream);
    return PA_FAIL(code == ENOMEM ? PULLARM_NO_MEMORY : PULLARM_INVALID, "cannot read %s: %.400s",
                   table->name, reason ? reason : strerror(code));
}

static void release_batch(arrow_table *self) {
    if (self->batch.release)
        self->batch.release(&self->batch);
    self->batch.release = NULL;
}

static void release_stream(arrow_table *self) {
    release_batch(self);
    pa_arrow_free(&self->views);
    if (self->schema.release)
        self->schema.release(&self->schema);
    if (self->stream.release)
        self->stream.release(&self->stream);
    *self = (arrow_table){.source = self->source, .length = self->length};
}

static pullarm_status open_stream(pa_table *table) {
    arrow_table *self = table->state;
    release_stream(self);
    PA_TRY(self->source.open(self->source.user, &self->stream));
    if (!self->stream.release)
        return PA_INVALID("%s gave no stream", table->name);
    PA_TRY(check(table, &self->stream, self->stream.get_schema(&self->stream, &self->schema)));
    return pa_arrow_open(&self->views, &self->schema);
}

static pullarm_status changed(const pa_table *table) {
    return PA_INVALID("%s has changed between two readings; each of its streams must have the same "
                      "columns and rows",
                      table->name);
}

static pullarm_status next(pa_table *table, pa_record_batch *batch) {
    arrow_table *self = table->state;
    do {
        release_batch(self);
        PA_TRY(check(table, &self->stream, self->stream.get_next(&self->stream, &self->batch)));
    } while (self->batch.release && self->batch.length == 0);
    if (!self->batch.release) {
        self->length = self->length == PA_UNKNOWN ? self->passed : self->length;
        return self->length == self->passed ? PULLARM_OK : changed(table);
    }
    PA_TRY(pa_arrow_view(&self->views, &self->schema, &self->batch));
    batch->arrays = self->views.arrays;
    batch->end = (size_t)self->batch.length;
    batch->origin = self->passed;
    self->passed += batch->end;
    return self->passed > self->length ? changed(table) : PULLARM_OK;
}

static pullarm_status rewind_stream(pa_table *table) {
    const arrow_table *self = table->state;
    PA_TRY(open_stream(table));
    bool same = self->views.width == table->width;
    for (size_t i = 0; same && i < table->width; i++)
        same = !self->views.names[i][0] || strcmp(self->views.names[i], table->names[i]) == 0;
    return same ? PULLARM_OK : changed(table);
}

static void destroy(void *state) {
    release_stream(state);
    free(state);
}

pullarm_status pa_table_from_arrow(pa_table *table, const pullarm_table *source,
                                   const pullarm_value *options, const pullarm_observer *observer) {
    static const pa_table_type type = {next, rewind_stream, destroy, NULL};
    arrow_table *self;
    *table = (pa_table){.type = &type, .options = options, .observer = observer};
    PA_TRY(PA_ALLOC(self, 1));
    table->state = self;
    self->length = PA_UNKNOWN;
    PA_TRY(PA_STRUCT_READ(self->source, source));
    PA_REQUIRE(self->source.open);
    pa_format(table->name, sizeof table->name, "%s",
              self->source.name ? self->source.name : "the table");
    PA_TRY(open_stream(table));
    for (size_t i = 0; i < self->views.width; i++)
        PA_TRY(pa_table_add_column(table, pa_cell_of(self->views.names[i])));
    return pa_table_ready(table);
}
