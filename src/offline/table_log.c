/* A log that is a table: a row for each decision, in which every column without a role is a
 * feature.
 *
 * The Open Bandit Dataset is one. Its row is an item shown in one of three positions, and its
 * propensity is the item's at that position. So the position is a feature like any other, and the
 * result is in clicks for each position shown. */
#include "offline/table_log.h"

#include "formats/open.h"
#include "table/fit.h"

#include <math.h>

/* Rows to which the encoding is first fitted, and from which the arms are taken. */
enum { LOOK_AHEAD = 50000 };

/* False if it is missing. */
static bool value_in(const pa_table_state *self, const pa_record_batch *batch, size_t row,
                     pa_role role, pa_datum *value) {
    pa_array_at(&batch->arrays[self->roles.columns[role]], row, value);
    return value->kind &&
           !(self->table.missing.also.count && pa_missing_value(&self->table.missing, value));
}

/* The row's list of eligible arms, which is empty if all are. */
static pa_cell eligible_in(const pa_log *log, const pa_record_batch *batch, size_t row,
                           pa_datum *value) {
    return log->masked && value_in(log->state, batch, row, PA_ROLE_ELIGIBLE, value)
               ? pa_datum_spelling(value)
               : pa_cell_of(NULL);
}

/* Takes the next of the names in tea|coffee off the list. */
static pa_cell take_name(pa_cell *list) {
    const char *bar = memchr(list->text, '|', list->length);
    const pa_cell name = {list->text, bar ? (size_t)(bar - list->text) : list->length};
    const size_t taken = name.length + (bar != NULL);
    *list = (pa_cell){list->text + taken, list->length - taken};
    return pa_cell_trim(name);
}

static pullarm_status check_names(const pa_log *log, const pa_record_batch *batch) {
    const pa_table_state *self = log->state;
    const pa_column actions = pa_table_column(&self->table, self->roles.columns[PA_ROLE_ACTION]);
    PA_TRY(pa_column_check(&actions, batch));
    if (!log->masked)
        return PULLARM_OK;
    const pa_column lists = pa_table_column(&self->table, self->roles.columns[PA_ROLE_ELIGIBLE]);
    return pa_column_check(&lists, batch);
}

static pullarm_status add_arms(pa_log *log, const pa_record_batch *batch) {
    const pa_table_state *self = log->state;
    const size_t actions = self->roles.columns[PA_ROLE_ACTION];
    PA_TRY(check_names(log, batch));
    for (size_t row = batch->begin, arm; row < batch->end; row++) {
        pa_datum value;
        if (value_in(self, batch, row, PA_ROLE_ACTION, &value))
            PA_TRY(pa_table_add_name(&self->table, &batch->arrays[actions], row, &log->arms, &arm));
        for (pa_cell list = eligible_in(log, batch, row, &value); list.length;) {
            const pa_cell name = take_name(&list);
            if (name.length && pa_categories_find_text(&log->arms, name) == PA_UNKNOWN)
                PA_TRY(pa_vocabulary_add(&log->arms, name, NULL));
        }
        if (log->arms.count > PA_MAX_NAMED_ARMS)
            return PA_INVALID("%s: column '%.80s' has over %d different values, too many for arms",
                              log->name, self->table.names[actions], PA_MAX_NAMED_ARMS);
    }
    return PULLARM_OK;
}

/* A number of arms stands for 0 to n - 1, or 1 to n if the log counts that way. */
static pullarm_status number_arms(pa_log *log, size_t count) {
    char name[24];
    pa_format(name, sizeof name, "%zu", count);
    const size_t first = pa_categories_find_text(&log->arms, pa_cell_of("0")) == PA_UNKNOWN &&
                         pa_categories_find_text(&log->arms, pa_cell_of(name)) != PA_UNKNOWN;
    return pa_log_number_arms(log, first, count);
}

static pullarm_status settle_arms(pa_log *log) {
    const pa_table_state *self = log->state;
    const pullarm_value *settings = log->request->settings;
    if (pa_has(settings, "arm_names")) {
        pa_vocabulary_free(&log->arms);
        PA_TRY(pa_vocabulary_add_list(&log->arms, pa_member(settings, "arm_names")));
    } else if (log->declared) {
        PA_TRY(number_arms(log, pa_get_size(settings, "n_arms")));
    } else if (log->arms.count) {
        PA_TRY(pa_table_finish_names(&self->table, self->roles.columns[PA_ROLE_ACTION], &log->arms,
                                     NULL));
        pa_notice(log->request->observer,
                  "arms: %s; if others were on offer, list all with `arm_names=[A, B]`",
                  pa_log_arms(log).text);
    } else if (self->table.rows) {
        return PA_INVALID("%s has no actions in it", log->name);
    }
    return pa_categories_index(&log->arms);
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
        PA_TRY(add_arms(log, &part));
        PA_TRY(pa_fit_add(fit, &part));
        PA_TRY(pa_progress(log->request->observer, "examining rows", fit->rows, 0));
    }
    if (fit->rows == 0)
        return table->skipped ? PA_INVALID("%s has no decision with a reward; %zu have none",
                                           log->name, table->skipped)
                              : PA_INVALID("%s has no rows below its header", log->name);
    PA_TRY(settle_arms(log));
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
    if (request->table)
        return pa_table_from_arrow(&self->table, request->table, request->table_options,
                                   request->observer);
    return pa_table_open(&self->table,
                         &(pa_table_request){(const char *const *)log->paths.items,
                                             log->paths.count, log->name, request->table_options,
                                             self->expected, request->observer,
                                             log->thorough ? SIZE_MAX : LOOK_AHEAD, true});
}

static pullarm_status open_log(pa_log *log) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    const pullarm_value *settings = log->request->settings;
    PA_TRY(open_table(log));
    pa_format(table->name, sizeof table->name, "%s", log->name);
    PA_TRY(pa_roles_find(table, settings, &self->roles));
    size_t position;
    if (self->roles.open_bandit && !pa_table_find(table, "position", &position) &&
        !table->fields[position].forced) {
        table->fields[position].forced = true;
        table->fields[position].type = PA_COLUMN_CATEGORY;
    }
    log->masked = self->roles.columns[PA_ROLE_ELIGIBLE] != PA_UNKNOWN;
    log->declared = pa_has(settings, "arm_names") || pa_has(settings, "n_arms");
    PA_TRY(pa_table_targets_claim(log));
    pa_fit fit;
    const pullarm_status status = examine(log, &fit);
    pa_fit_free(&fit);
    PA_TRY(status);
    PA_TRY(pa_table_rewind(table));
    PA_TRY(pa_table_encoder(table, self->encoding, &self->view.encoder));
    PA_TRY(pa_table_targets_match(log));
    log->format = self->roles.open_bandit ? "obd" : "table";
    log->shape = (pa_shape){.shared_width = self->encoding->width, .arms = log->arms.count};
    log->has_propensities = self->roles.columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN;
    log->costs = self->roles.costs;
    return PA_ALLOC(self->eligible, log->arms.count);
}

static void release(void *state) {
    pa_table_state *self = state;
    pa_table_targets_free(self);
    PA_FREE_ALL(self->empty, self->eligible);
    pa_encoder_free(&self->view.encoder);
    pa_encoding_destroy(self->encoding);
    pa_table_close(&self->table);
}

pa_context pa_table_context(const pa_log *log, pa_table_view *view) {
    const pa_table_state *self = log->state;
    const size_t width = view->encoder.encoding->width;
    pa_vector x = pa_rows_at(&view->encoder.rows, self->at);
    if (x.count < width && width <= PA_NARROW) {
        pa_vector_to_dense(x, width, view->narrow);
        x = (pa_vector){width, view->narrow, NULL};
    }
    x.columns = x.count == width ? NULL : x.columns;
    return (pa_context){
        .arms = log->shape.arms, .shared = x, .eligible = log->masked ? self->eligible : NULL};
}

/* A name that is no arm's is an error, or ends this reading so that a thorough one can find it. */
static pullarm_status meet_stranger(pa_log *log, const char *what, pa_cell name) {
    if (log->declared || log->thorough)
        return PA_INVALID("the %s '%.*s' is not among the %zu arms: %s", what, PA_SHOW(name),
                          log->shape.arms, pa_log_arms(log).text);
    log->ended = log->outgrown = true;
    return PULLARM_OK;
}

static pullarm_status read_action(pa_log *log, size_t *action) {
    const pa_table_state *self = log->state;
    pa_datum value;
    if (!value_in(self, self->batch, self->batch->begin + self->at, PA_ROLE_ACTION, &value))
        return PA_INVALID("there is a reward, but no action%s",
                          self->batch->lines
                              ? "; if a mark such as NA is an arm's name, pass `not_missing=NA`"
                              : "");
    *action = pa_categories_find(&log->arms, &value);
    return *action == PA_UNKNOWN ? meet_stranger(log, "action", pa_datum_spelling(&value))
                                 : PULLARM_OK;
}

static pullarm_status read_eligible(pa_log *log, size_t action) {
    const pa_table_state *self = log->state;
    pa_datum value;
    const pa_cell cell = eligible_in(log, self->batch, self->batch->begin + self->at, &value);
    memset(self->eligible, cell.length == 0, log->shape.arms);
    for (pa_cell list = cell; list.length;) {
        const pa_cell name = take_name(&list);
        const size_t arm = pa_categories_find_text(&log->arms, name);
        if (arm != PA_UNKNOWN)
            self->eligible[arm] = true;
        else if (name.length)
            return meet_stranger(log, "eligible arm", name);
    }
    if (self->eligible[action])
        return PULLARM_OK;
    return PA_INVALID(
        "the action '%.60s' is not among the eligible arms '%.*s', which are listed as in A|B|C",
        log->arms.words[action].name, PA_SHOW(cell));
}

static inline pullarm_status read_number(const pa_table_state *self, pa_role role, double *value) {
    *value = self->numbers[role][self->at];
    return isnan(*value) ? PA_INVALID("there is a reward, but column '%.80s' has no value",
                                      self->table.names[self->roles.columns[role]])
                         : PULLARM_OK;
}

static pullarm_status read_row(pa_log *log, pa_decision *decision) {
    pa_table_state *self = log->state;
    const double reward = self->numbers[PA_ROLE_REWARD][self->at];
    decision->reward = log->costs ? 0 - reward : reward;
    PA_TRY(pa_check_reward(decision->reward));
    PA_TRY(read_action(log, &decision->action));
    if (log->masked && !log->outgrown)
        PA_TRY(read_eligible(log, decision->action));
    PA_TRY(read_number(self, PA_ROLE_PROPENSITY, &decision->propensity));
    if (log->has_propensities)
        PA_TRY(pa_check_propensity(decision->propensity));
    decision->context = pa_table_context(log, &self->view);
    return read_number(self, PA_ROLE_TIME, &decision->time);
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
    PA_TRY(check_names(log, self->batch));
    PA_TRY(read_numbers(self, PA_ROLE_REWARD));
    PA_TRY(read_numbers(self, PA_ROLE_PROPENSITY));
    PA_TRY(read_numbers(self, PA_ROLE_TIME));
    PA_TRY(pa_encode(&self->view.encoder, self->batch));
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
    pa_encoding named = *((pa_table_state *)log->state)->encoding;
    named.arms = log->arms;
    return pa_policy_set_encoding(policy, &named, NULL);
}

const pa_log_type pa_table_log = {
    sizeof(pa_table_state), open_log,     release, next, pa_table_chances,
    pa_table_saved_view,    name_features};
