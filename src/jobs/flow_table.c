/* Reading a user's table into the objects and values of the reward `table`. */
#include "pullarm/flow_jobs.h"

#include "flow/rewards/reward.h"
#include "formats/tables.h"
#include "table/catalogue.h"

#include <math.h>

enum { MOST_OBJECTS = 5000000 };

typedef struct reward_columns {
    pa_table *table;
    size_t value;
    size_t *texts; /* those of the object, and then its twins' */
    size_t parts, count;
} reward_columns;

static pullarm_status claim_texts(reward_columns *c, const pullarm_value *given) {
    const bool list = given->type == PULLARM_LIST;
    for (size_t i = 0, column; i < (list ? given->count : given->type != PULLARM_NULL); i++) {
        PA_TRY(pa_table_find_value(c->table, list ? given->items[i] : given, &column));
        PA_TRY(pa_table_claim(c->table, column, PA_USE_NAMES, false));
        c->texts[c->count++] = column;
    }
    return PULLARM_OK;
}

static pullarm_status claim(reward_columns *c, const pullarm_value *options) {
    pa_table *table = c->table;
    PA_TRY(PA_ALLOC(c->texts, table->width));
    c->value = table->width - 1;
    if (pa_has(options, "value"))
        PA_TRY(pa_table_find_value(table, pa_member(options, "value"), &c->value));
    PA_TRY(pa_table_claim(table, c->value, PA_USE_AMOUNTS, false));
    PA_TRY(claim_texts(c, pa_member(options, "object")));
    const size_t first = table->width > 2 ? pa_catalogue_key(table) : 0; /* past a frame's index */
    for (size_t column = first; !pa_has(options, "object") && column < table->width; column++)
        if (column != c->value) {
            PA_TRY(pa_table_claim(table, column, PA_USE_NAMES, false));
            c->texts[c->count++] = column;
        }
    c->parts = c->count;
    if (c->parts == 0)
        return PA_INVALID("%s needs a column of objects beside their values", table->name);
    return claim_texts(c, pa_member(options, "twins"));
}

static pullarm_value *put_cell(pullarm_value *list, const pa_record_batch *batch, size_t column,
                               size_t row) {
    pa_datum datum;
    pa_array_at(&batch->arrays[column], row, &datum);
    const pa_cell cell = pa_datum_spelling(&datum);
    return pa_put(list, NULL, pa_value_new_string(cell.text, cell.length));
}

static void put_row(const reward_columns *c, const pa_record_batch *batch, size_t row, double value,
                    pullarm_value *objects, pullarm_value *values) {
    for (size_t i = c->parts - 1; i < c->count; i++) {
        const bool in_parts = i < c->parts && c->parts > 1;
        pullarm_value *object = in_parts ? pa_put_new(objects, NULL, PULLARM_LIST)
                                         : put_cell(objects, batch, c->texts[i], row);
        for (size_t part = 0; in_parts && part < c->parts; part++)
            put_cell(object, batch, c->texts[part], row);
        if (object && batch->lines)
            object->line = batch->lines[row];
        pa_put_real(values, NULL, value);
    }
}

static pullarm_status read_rows(const reward_columns *c, pullarm_value *objects,
                                pullarm_value *values) {
    for (;;) {
        const pa_record_batch *batch;
        PA_TRY(pa_table_next(c->table, &batch));
        if (!batch)
            return pullarm_value_count(objects) ? PULLARM_OK
                                                : PA_INVALID("%s has no rows", c->table->name);
        const pa_column column = pa_table_column(c->table, c->value);
        double amounts[PA_BATCH_ROWS];
        PA_TRY(pa_column_measures(&column, &c->table->missing, batch, amounts));
        for (size_t row = batch->begin; row < batch->end; row++) {
            if (!isfinite(amounts[row - batch->begin]))
                return pa_batch_blame(
                    batch, row, PA_INVALID("column '%.80s' has no finite value", column.name));
            put_row(c, batch, row, amounts[row - batch->begin], objects, values);
        }
        if (pullarm_value_count(objects) > MOST_OBJECTS)
            return PA_INVALID("%s has over %d objects, which is the limit", c->table->name,
                              MOST_OBJECTS);
    }
}

/* A cell such as NA is a name like any other here: two amino acids, or sodium. */
static pullarm_status resolve_file_options(const pullarm_value *options, pullarm_value **resolved) {
    pullarm_value *given;
    PA_TRY(pullarm_value_parse("{not_missing: ['NA', 'N/A', 'NULL', 'NAN', 'NONE']}", &given));
    pa_put_all(given, pa_member(options, "file_options"));
    pullarm_status status = pa_value_status(given);
    if (status == PULLARM_OK)
        status =
            pa_options_resolve(&(pa_schema){"file_options", {pa_table_options}}, given, resolved);
    pullarm_value_destroy(given);
    return status;
}

static pullarm_status read_table(pa_opened *opened, reward_columns *c, const pullarm_table *source,
                                 const pullarm_value *options, const pullarm_observer *observer,
                                 pullarm_value *reward) {
    PA_TRY(resolve_file_options(options, &opened->options));
    PA_TRY(pa_opened_open(opened, source, pa_member(options, "path"), opened->options, observer));
    PA_TRY(claim(c, options));
    pullarm_value *objects = pa_put_new(reward, "objects", PULLARM_LIST);
    pullarm_value *values = pa_put_new(reward, "values", PULLARM_LIST);
    PA_TRY(pa_value_status(reward));
    const pullarm_status status = read_rows(c, objects, values);
    PA_TRY(pa_has(options, "value") || objects->count
               ? status
               : PA_WITHIN(status, "with the last column as the `value`"));
    return pa_value_status(reward);
}

pullarm_status pullarm_flow_read_table(const pullarm_table *source, pullarm_value *reward,
                                       const pullarm_observer *observer) {
    PA_REQUIRE(reward);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    const pa_component *component;
    pullarm_value *options;
    PA_TRY(pa_flow_resolve(&pa_flow_rewards, reward, "{type: table, path: FILE}", &component,
                           &options));
    pa_opened opened = {0};
    reward_columns columns = {.table = &opened.table};
    const pullarm_status status =
        pa_member(options, "file_options")
            ? read_table(&opened, &columns, source, options, &watcher, reward)
            : PA_INVALID("the reward %s reads no table", component->name);
    free(columns.texts);
    pa_opened_close(&opened);
    pullarm_value_destroy(options);
    return status;
}
