/* A log that is a table: a row for each decision, or for each slot of one, in which every column
 * without a role is a feature. */
#include "offline/logs/table_log.h"

#include "formats/open.h"
#include "table/fit.h"

#include <math.h>

/* Rows to which the encoding is first fitted, and from which the arms are taken. */
enum { LOOK_AHEAD = 50000 };

static size_t rows_to_examine(const pa_log *log) { return log->thorough ? SIZE_MAX : LOOK_AHEAD; }

/* An item's columns may have been joined onto the log, where they would tell the action. */
static void leave_out_joined(pa_table_state *self) {
    const pa_encoding *items = self->catalogue ? self->catalogue->encoding : NULL;
    pa_listing joined = {0};
    for (size_t i = 0; items && i < items->column_count; i++) {
        const size_t column =
            pa_find_name(self->table.names, self->table.width, items->columns[i].name, 0);
        pa_field *field = column == PA_UNKNOWN ? NULL : &self->table.fields[column];
        if (field && field->use == PA_USE_FEATURES && !field->forced) {
            *field = (pa_field){PA_USE_NAMES, .lent = true};
            pa_listing_add(&joined, "%.60s", items->columns[i].name);
        }
    }
    if (joined.count)
        pa_notice(self->table.observer,
                  "taken from the table of items, and not from the log: %s; `types={NAME: TYPE}` "
                  "keeps the log's too",
                  joined.text);
}

static bool has_column(const pa_table *table, const char *name) {
    return pa_vocabulary_find(&table->columns, pa_cell_of(name)) != PA_UNKNOWN;
}

/* The name of a grid's feature, counting the shared ones first. */
static const char *grid_name(const pa_shape *grid, size_t feature, char name[48]) {
    const size_t own = feature - grid->shared_width;
    if (feature < grid->shared_width)
        pa_format(name, 48, "x%zu", feature + 1);
    else
        pa_format(name, 48, "arm%zu_x%zu", own / grid->per_arm_width,
                  own % grid->per_arm_width + 1);
    return name;
}

static size_t count_columns(const pa_table *table, const char *before, size_t first,
                            const char *after) {
    char name[48];
    size_t count = 0;
    while (pa_format(name, sizeof name, "%s%zu%s", before, first + count, after) &&
           has_column(table, name))
        count++;
    return count;
}

/* A learner gets the product of the two parts where a full covariance can afford it. */
static pa_shape find_grid(const pa_table *table) {
    enum { MOST_PRODUCTS = 1024 };
    pa_shape grid = {count_columns(table, "x", 1, ""), count_columns(table, "arm0_x", 1, ""),
                     .arms = count_columns(table, "arm", 0, "_x1")};
    grid.product = grid.shared_width && grid.shared_width * grid.per_arm_width <= MOST_PRODUCTS;
    return grid.arms > 1 ? grid : (pa_shape){0};
}

static pullarm_status encode_grid(pa_table_state *self) {
    const size_t width = self->grid.shared_width + self->grid.arms * self->grid.per_arm_width;
    pa_encoding *encoding = NULL;
    pullarm_status status = pa_encoding_create(&encoding);
    for (size_t feature = 0; feature < width && !status; feature++) {
        char name[48];
        status = pa_table_add_number(self, grid_name(&self->grid, feature, name), encoding);
    }
    pa_encoding_destroy(self->encoding);
    self->encoding = encoding;
    return status;
}

/* The first pass, over as many rows as it takes. */
static pullarm_status examine(pa_log *log, pa_fit *fit) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    const pa_record_batch *batch = NULL;
    PA_TRY(pa_fit_begin(fit, table));
    while (log->thorough || fit->rows < LOOK_AHEAD) {
        PA_TRY(pa_table_next(table, &batch));
        if (!batch)
            break;
        pa_record_batch part = *batch; /* of the same rows, however a source divides them */
        part.end = log->thorough ? part.end : PA_MIN(part.end, part.begin + LOOK_AHEAD - fit->rows);
        PA_TRY(pa_table_arms_add(log, &part));
        PA_TRY(pa_fit_add(fit, &part));
        PA_TRY(pa_progress(log->request->observer, "examining rows", fit->rows, 0));
    }
    if (fit->rows == 0)
        return table->skipped ? pa_log_refuse_empty(log, table->skipped)
                              : PA_INVALID("%s has no rows below its header", log->name);
    PA_TRY(pa_table_arms_settle(log));
    PA_TRY(PA_ALLOC(self->empty, fit->count));
    for (const pa_profile *p = fit->profiles; batch && p < fit->profiles + fit->count; p++)
        if (p->missing == fit->rows)
            self->empty[self->empty_count++] = p->column.place;
    return pa_fit_finish(fit, !batch, &self->encoding);
}

static pullarm_status open_table(pa_log *log) {
    pa_table_state *self = log->state;
    const pa_request *request = log->request;
    pa_roles_named(request->settings, self->expected);
    if (request->in.table)
        return pa_table_from_arrow(&self->table, request->in.table, request->table_options,
                                   request->observer);
    return pa_table_open(
        &self->table, &(pa_table_request){(const char *const *)log->paths.items, log->paths.count,
                                          log->name, request->table_options, self->expected,
                                          request->observer, rows_to_examine(log), true});
}

static pullarm_status claim_columns(pa_log *log) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    const pullarm_value *settings = log->request->settings;
    PA_TRY(pa_roles_find(table, settings, &self->roles));
    PA_TRY(pa_roles_check(table, settings, &self->roles));
    log->masked = self->roles.columns[PA_ROLE_ELIGIBLE] != PA_UNKNOWN;
    log->declared = pa_has(settings, "arm_names") || pa_has(settings, "n_arms");
    PA_TRY(pa_table_arms_begin(log));
    leave_out_joined(self);
    PA_TRY(pa_table_targets_claim(log));
    PA_TRY(pa_keys_settle(&self->keys, table, &self->roles, rows_to_examine(log)));
    pa_roles_report(table, &self->roles);
    self->grid = log->catalogue ? (pa_shape){0} : find_grid(table);
    return PULLARM_OK;
}

/* A policy that goes on learning keeps its own features. */
static pullarm_status adopt(pa_log *log, pullarm_policy *start) {
    pa_table_state *self = log->state;
    if (!start->encoding)
        return PA_INVALID("%.80s was not saved from a table, so it cannot go on learning from one",
                          log->request->continued->label);
    pa_encoding_destroy(self->encoding);
    self->empty_count = 0;
    PA_TRY(pa_encoding_copy(start->encoding, &self->encoding));
    return pa_log_adopt_arms(log, start);
}

static pullarm_status open_log(pa_log *log) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    PA_TRY(open_table(log));
    pa_format(table->name, sizeof table->name, "%s", log->name);
    PA_TRY(claim_columns(log));
    pa_fit fit;
    const pullarm_status status = examine(log, &fit);
    pa_fit_free(&fit);
    PA_TRY(status);
    if (self->grid.arms)
        PA_TRY(encode_grid(self));
    else if (log->request->continued)
        PA_TRY(adopt(log, pa_request_start(log->request)));
    PA_TRY(pa_table_rewind(table));
    PA_TRY(pa_table_encoder(table, self->encoding, &self->view.encoder));
    PA_TRY(pa_table_targets_match(log));
    log->format = self->roles.open_bandit ? "obd" : "table";
    log->shape = self->grid.arms
                     ? self->grid
                     : pa_shape_of_table(self->encoding, log->catalogue, log->arms.count);
    log->encoding = self->grid.arms ? NULL : self->encoding;
    log->slots = self->keys.slots;
    log->paging = log->slots > 1 && pa_is(log->request->settings, "paging", "sequential")
                      ? PA_SEQUENTIAL
                      : PA_RANKED;
    log->has_propensities = self->roles.columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN;
    log->costs = self->roles.costs;
    if (log->shape.per_arm_width && !log->has_propensities)
        return PA_INVALID("a log with items or per-arm features needs its propensities");
    if (log->shape.arms != log->arms.count)
        return PA_INVALID("%s has columns for %zu arms, not %zu", log->name, log->shape.arms,
                          log->arms.count);
    return PA_ALLOC(self->eligible, log->arms.count);
}

static pullarm_status rewind_log(pa_log *log) {
    pa_table_state *self = log->state;
    self->batch = NULL;
    self->keys.count = 0;
    pa_table_targets_rewind(self);
    return pa_table_rewind(&self->table);
}

static void release(void *state) {
    pa_table_state *self = state;
    pa_table_targets_free(self);
    PA_FREE_ALL(self->empty, self->eligible);
    pa_catalogue_destroy(self->catalogue);
    pa_table_view_free(&self->view);
    pa_encoding_destroy(self->encoding);
    pa_table_close(&self->table);
}

/* Narrow rows are quicker dense, and a whole batch is made so at once. */
pullarm_status pa_table_view_read(pa_table_view *view, const pa_record_batch *batch, bool dense) {
    const pa_rows *rows = &view->encoder.rows;
    const size_t width = view->encoder.encoding->width;
    PA_TRY(pa_encode(&view->encoder, batch));
    view->is_dense = dense || width <= PA_NARROW;
    if (!view->is_dense)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(view->dense, view->capacity, rows->count * width));
    memset(view->dense, 0, rows->count * width * sizeof *view->dense);
    for (size_t row = 0; row < rows->count; row++)
        for (size_t i = rows->starts[row]; i < rows->starts[row + 1]; i++)
            view->dense[row * width + rows->columns[i]] = rows->values[i];
    return PULLARM_OK;
}

void pa_table_view_free(pa_table_view *view) {
    pa_encoder_free(&view->encoder);
    free(view->dense);
}

void pa_table_context(const pa_log *log, const pa_table_view *view, pa_context *context) {
    const pa_table_state *self = log->state;
    const size_t width = view->encoder.encoding->width;
    pa_vector x = view->is_dense ? (pa_vector){width, view->dense + self->at * width, NULL}
                                 : pa_rows_at(&view->encoder.rows, self->at);
    x.columns = x.count == width ? NULL : x.columns;
    *context = (pa_context){log->shape.arms, x, .eligible = log->masked ? self->eligible : NULL};
    if (view == &self->view && self->grid.arms) {
        context->shared.count = self->grid.shared_width;
        context->per_arm = (pullarm_matrix){self->grid.per_arm_width,
                                            x.values + context->shared.count, NULL, NULL};
    }
}

static inline pullarm_status read_number(const pa_table_state *self, pa_role role, double *value) {
    *value = self->numbers[role][self->at];
    return isnan(*value) ? PA_INVALID("there is a reward, but column '%.80s' has no value",
                                      self->table.names[self->roles.columns[role]])
                         : PULLARM_OK;
}

static pullarm_status read_row(pa_log *log, pa_decision *decision) {
    pa_table_state *self = log->state;
    pa_slot *slot = &decision->slot;
    const double reward = self->numbers[PA_ROLE_REWARD][self->at];
    slot->reward = log->costs ? 0 - reward : reward;
    PA_TRY(pa_check_reward(slot->reward));
    PA_TRY(pa_table_arms_read(log, &slot->action));
    PA_TRY(read_number(self, PA_ROLE_PROPENSITY, &slot->propensity));
    if (log->has_propensities)
        PA_TRY(pa_check_propensity(slot->propensity));
    if (self->roles.columns[PA_ROLE_WEIGHT] != PA_UNKNOWN) {
        PA_TRY(read_number(self, PA_ROLE_WEIGHT, &decision->weight));
        PA_TRY(pa_check_weight(decision->weight));
    }
    PA_TRY(read_number(self, PA_ROLE_TIME, &decision->time));
    pa_table_context(log, &self->view, &decision->context);
    PA_TRY(pa_keys_read(&self->keys, self->batch, self->batch->begin + self->at, decision));
    log->learning = self->keys.learning;
    /* A longer page than any so far calls for a thorough reading. */
    if (slot->position >= log->slots && !log->thorough)
        log->ended = log->outgrown = true;
    return PULLARM_OK;
}

/* A column that comes to life only now calls for a thorough reading. */
static bool fills_an_empty_column(const pa_table_state *self) {
    for (const size_t *column = self->empty; column < self->empty + self->empty_count; column++)
        for (size_t row = self->batch->begin; row < self->batch->end; row++) {
            pa_datum value;
            pa_array_at(&self->batch->arrays[*column], row, &value);
            if (!pa_missing_value(&self->table.missing, &value))
                return true;
        }
    return false;
}

static pullarm_status read_numbers(pa_table_state *self, pa_role role) {
    if (self->roles.columns[role] == PA_UNKNOWN)
        return PULLARM_OK;
    pa_column column = pa_table_column(&self->table, self->roles.columns[role]);
    const pa_kind kind = self->batch->arrays[column.place].kind;
    if (role == PA_ROLE_TIME && kind != PA_NUMBER)
        column.type = kind == PA_DURATION ? PA_COLUMN_DURATION : PA_COLUMN_DATE;
    return pa_column_measures(&column, &self->table.missing, self->batch, self->numbers[role]);
}

static pullarm_status read_batch(pa_log *log) {
    pa_table_state *self = log->state;
    const size_t skipped = self->table.skipped;
    PA_TRY(pa_table_next(&self->table, &self->batch));
    log->without_reward += self->table.skipped - skipped;
    self->at = 0;
    log->outgrown = self->batch && fills_an_empty_column(self);
    log->ended = !self->batch || log->outgrown;
    if (log->ended)
        return PULLARM_OK;
    log->source = self->batch->source;
    log->in_rows = !self->batch->lines;
    PA_TRY(pa_table_arms_check(log, self->batch));
    PA_TRY(read_numbers(self, PA_ROLE_REWARD));
    const double absent = pa_default_reward(log->request->settings);
    for (size_t i = 0; i < self->batch->end - self->batch->begin && !isnan(absent); i++)
        if (isnan(self->numbers[PA_ROLE_REWARD][i]))
            self->numbers[PA_ROLE_REWARD][i] = absent;
    PA_TRY(read_numbers(self, PA_ROLE_PROPENSITY));
    PA_TRY(read_numbers(self, PA_ROLE_TIME));
    PA_TRY(read_numbers(self, PA_ROLE_WEIGHT));
    PA_TRY(pa_table_view_read(&self->view, self->batch, self->grid.arms > 0));
    return pa_table_targets_read(log);
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    pa_table_state *self = log->state;
    for (;; log->without_reward++) {
        if (!self->batch || self->batch->begin + ++self->at == self->batch->end)
            PA_TRY(read_batch(log));
        if (log->ended)
            return PULLARM_OK;
        const size_t row = self->batch->begin + self->at;
        log->line = self->batch->lines ? self->batch->lines[row] : self->batch->origin + row;
        if (!isnan(self->numbers[PA_ROLE_REWARD][self->at]))
            return pa_log_blame(log, read_row(log, decision));
    }
}

static pullarm_status name_features(const pa_log *log, pullarm_policy *policy) {
    if (!log->encoding)
        return PULLARM_OK;
    pa_encoding named = *log->encoding;
    named.arms = log->arms;
    return pa_policy_set_encoding(policy, &named, log->catalogue);
}

const pa_log_type pa_table_log = {sizeof(pa_table_state),
                                  open_log,
                                  release,
                                  rewind_log,
                                  next,
                                  pa_table_chances,
                                  pa_table_saved_view,
                                  name_features,
                                  pa_table_report_unseen};
