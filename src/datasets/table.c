/* A user's own table, with a label or a column of rewards for each arm. It is read twice: for its
 * arms and its encoding, and then for its features. */
#include "datasets/table.h"

#include "bandit/policy.h"
#include "formats/tables.h"
#include "table/encoder.h"
#include "table/fit.h"

/* What is needed only while it is loaded. */
typedef struct table_loader {
    pullarm_dataset *dataset;
    pa_table *table;
    pa_paths paths;
    const char **expected;
    pa_arm_columns arms;
    pa_fit fit;
    pa_encoder encoder;
} table_loader;

static pullarm_status open_source(table_loader *load, const pullarm_observer *observer) {
    pullarm_dataset *dataset = load->dataset;
    const pullarm_value *path = pa_member(dataset->options, "path");
    const char *given = pa_get_string(dataset->options, "name");
    char name[sizeof load->table->name];
    if (dataset->sources.rows) {
        PA_TRY(pa_table_from_arrow(load->table, dataset->sources.rows, dataset->options, observer));
        if (given)
            pa_format(load->table->name, sizeof name, "%s", given);
        given = load->table->name;
    } else if (path->type == PULLARM_NULL) {
        return PA_INVALID("table needs the option path");
    } else {
        PA_TRY(pa_paths_expand(path, &load->paths));
        PA_TRY(pa_arms_named(dataset->options, &load->expected));
        pa_paths_name(path, false, name, sizeof name);
        PA_TRY(pa_table_open(
            load->table,
            &(pa_table_request){(const char *const *)load->paths.items, load->paths.count,
                                given || load->paths.count == 1 ? given : name, dataset->options,
                                load->expected, observer, .streamed = 0}));
        pa_paths_name(path, true, name, sizeof name);
    }
    dataset->name = pa_copy_text(given ? given : name, strlen(given ? given : name));
    return dataset->name ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status fit(table_loader *load) {
    pullarm_dataset *dataset = load->dataset;
    PA_TRY(pa_arms_find(load->table, &load->arms));
    PA_TRY(pa_fit_begin(&load->fit, load->table));
    for (const pa_record_batch *batch;;) {
        PA_TRY(pa_table_next(load->table, &batch));
        if (!batch)
            break;
        PA_TRY(pa_arms_add(dataset, &load->arms, batch));
        PA_TRY(pa_fit_add(&load->fit, batch));
        PA_TRY(pa_progress(load->table->observer, "examining rows", dataset->rows, 0));
    }
    PA_TRY(pa_arms_finish(dataset, &load->arms));
    PA_TRY(pa_fit_finish(&load->fit, true, &dataset->encoding));
    pa_fit_free(&load->fit);
    dataset->encoding->arms = load->arms.arms;
    load->arms.arms = (pa_vocabulary){0};
    dataset->shape =
        pa_shape_of_table(dataset->encoding, dataset->catalogue, dataset->encoding->arms.count);
    return PULLARM_OK;
}

/* Takes the smaller form, going by the first rows. Growing by doubling would copy a large table
 * several times, so a sparse one's size is forecast. */
static pullarm_status make_room(const pullarm_dataset *dataset, const pa_rows *first) {
    pa_table_data *self = dataset->state;
    const double each = (double)pa_rows_end(first) / (double)first->count;
    if ((double)dataset->shape.shared_width <= 2 * each + 2)
        return PA_ALLOC(self->dense, pa_times(dataset->rows, dataset->shape.shared_width));
    PA_TRY(PA_RESERVE(self->sparse.starts, self->sparse.start_capacity, dataset->rows + 2));
    return pa_rows_reserve(&self->sparse, (size_t)(1.05 * each * (double)dataset->rows));
}

static pullarm_status store(const pullarm_dataset *dataset, const pa_rows *rows, size_t first) {
    pa_table_data *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    if (first == 0)
        PA_TRY(make_room(dataset, rows));
    for (size_t i = 0; i < rows->count; i++)
        if (self->dense)
            pa_vector_to_dense(pa_rows_at(rows, i), width, self->dense + (first + i) * width);
        else
            PA_TRY(pa_rows_add(&self->sparse, pa_rows_at(rows, i)));
    return PULLARM_OK;
}

static pullarm_status encode(table_loader *load) {
    pullarm_dataset *dataset = load->dataset;
    pa_table *table = load->table;
    PA_TRY(pa_table_rewind(table));
    PA_TRY(pa_table_encoder(table, dataset->encoding, &load->encoder));
    PA_TRY(pa_records_begin(dataset));
    for (const pa_record_batch *batch;;) {
        const size_t first = table->rows;
        PA_TRY(pa_table_next(table, &batch));
        if (!batch || table->rows > dataset->rows)
            break;
        PA_TRY(pa_encode(&load->encoder, batch));
        PA_TRY(store(dataset, &load->encoder.rows, first));
        PA_TRY(pa_records_add(dataset, batch));
        PA_TRY(pa_progress(table->observer, "encoding rows", table->rows, dataset->rows));
    }
    if (table->rows != dataset->rows)
        return PA_INVALID("%s has changed while it was being read", table->name);
    pa_records_finish(dataset);
    return PULLARM_OK;
}

static pullarm_status load_all(table_loader *load, const pullarm_observer *observer) {
    pullarm_dataset *dataset = load->dataset;
    const pullarm_value *options = dataset->options;
    if (pa_has(options, "label") && (pa_has(options, "rewards") || pa_has(options, "costs")))
        return PA_INVALID("a table has either a label or columns of rewards or costs, not both");
    PA_TRY(pa_catalogue_open(dataset->sources.items, pa_member(options, "items"), options, observer,
                             &load->arms.items, &dataset->catalogue));
    PA_TRY(open_source(load, observer));
    PA_TRY(fit(load));
    PA_TRY(encode(load));
    dataset->tabulated = ((const pa_table_data *)dataset->state)->rewards != NULL;
    if (load->arms.label != PA_UNKNOWN && dataset->encoding->column_count)
        PA_TRY(pa_table_check_leaks(dataset, observer));
    if (dataset->shape.shared_width == 0)
        pa_notice(observer,
                  "no column is left as a feature, so policies can only find the arm that "
                  "is best overall");
    return pullarm_dataset_standardize(dataset);
}

static pullarm_status open_table(pullarm_dataset *dataset, const pullarm_observer *observer) {
    table_loader load = {.dataset = dataset, .table = &((pa_table_data *)dataset->state)->table};
    const pullarm_status status = load_all(&load, observer);
    pa_paths_free(&load.paths);
    free(load.expected);
    pa_arms_free(&load.arms);
    pa_fit_free(&load.fit);
    pa_encoder_free(&load.encoder);
    return status;
}

static void release_table(void *state) {
    pa_table_data *self = state;
    pa_table_close(&self->table);
    pa_rows_free(&self->sparse);
    pa_builders_destroy(self->kept, self->kept_count);
    PA_FREE_ALL(self->dense, self->labels, self->rewards, self->kept_arrays);
}

pa_vector pa_table_features(const pullarm_dataset *dataset, size_t index, const pa_row *room) {
    const pa_table_data *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    if (!self->dense)
        return pa_rows_at(&self->sparse, index);
    return pa_vector_compress((pa_vector){width, self->dense + index * width, NULL},
                              room->shared_room, room->column_room);
}

static void read_table(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const pa_table_data *self = dataset->state;
    if (dataset->shape.shared_width)
        row->context.shared = pa_table_features(dataset, index, row);
    row->context.per_arm = pa_catalogue_matrix(dataset->catalogue);
    if (self->rewards)
        row->rewards = self->rewards + index * dataset->shape.arms;
    else
        pa_row_reward_label(row, self->labels[index]);
    if (!dataset->masked)
        return;
    for (size_t arm = 0; arm < dataset->shape.arms; arm++)
        row->eligible_room[arm] = (bool)!isnan(row->rewards[arm]);
    row->context.eligible = row->eligible_room;
}

static void prefetch_table(const pullarm_dataset *dataset, size_t index) {
    const pa_table_data *self = dataset->state;
    if (self->dense) {
        __builtin_prefetch(self->dense + index * dataset->shape.shared_width);
        return;
    }
    __builtin_prefetch(self->sparse.values + self->sparse.starts[index]);
    __builtin_prefetch(self->sparse.columns + self->sparse.starts[index]);
}

static const pullarm_option options[] = {
    {"path", PULLARM_STRING | PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "the file, which may be compressed, or - for standard input; a pattern or a list reads "
     "several as one"},
    {"label", PULLARM_STRING | PULLARM_INTEGER | PULLARM_NULL, "null", NULL,
     "the column of right answers, by name or by number from 1"},
    {"rewards", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "in place of a label: for each arm, the column of its rewards; * in a name stands for "
     "anything"},
    {"costs", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "likewise for costs, which are negative rewards, or are taken off those"},
    {"allow_sums", PULLARM_BOOL, "false", NULL,
     "play a row of rewards that are the sums of other rows'"},
    {"max_arms", PULLARM_INTEGER, "1000", "[2, 16777216]", "refuse a label with more values"},
    {"name", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "its name in results and messages; null takes the file's"},
    {0},
};

const pa_dataset_type pa_dataset_table = {
    .component = {"table",
                  "a file of your own: CSV with any separator, ARFF, LIBSVM, Parquet and more",
                  options, pa_table_options},
    .state_size = sizeof(pa_table_data),
    .open = open_table,
    .release = release_table,
    .read = read_table,
    .prefetch = prefetch_table,
    .record = pa_records_get,
};

pullarm_status pullarm_dataset_from_table(const pullarm_table *table, const pullarm_table *items,
                                          const pullarm_value *table_options,
                                          const pullarm_observer *observer,
                                          pullarm_dataset **dataset) {
    pullarm_observer watcher;
    PA_REQUIRE(dataset);
    *dataset = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    return pa_dataset_open_from(&pa_dataset_table, (pa_sources){table, items}, table_options,
                                &watcher, dataset);
}
