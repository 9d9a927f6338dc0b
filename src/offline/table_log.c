/* A log that is a table: a row for each decision, in which every column without a role is a
 * feature.
 *
 * The Open Bandit Dataset is one. Its row is an item shown in one of three positions, and its
 * propensity is the item's at that position. So the position is a feature like any other, and the
 * result is in clicks for each position shown. */
#include "offline/table_log.h"

#include <math.h>

/* Rows from which the columns' types and the arms are first taken. */
enum { LOOK_AHEAD = 50000 };

static pa_cell cell_in(const pa_log *log, const pa_table *table, pa_role role) {
    return table->cells[((pa_table_state *)log->state)->roles.columns[role]];
}

/* Takes the next of the names in tea|coffee off the list. */
static pa_cell take_name(pa_cell *list) {
    const char *bar = memchr(list->text, '|', list->length);
    const pa_cell name = {list->text, bar ? (size_t)(bar - list->text) : list->length};
    const size_t taken = name.length + (bar != NULL);
    *list = (pa_cell){list->text + taken, list->length - taken};
    return pa_cell_trim(name);
}

static pullarm_status add_arm(pa_log *log, pa_role role, pa_cell name) {
    const pa_table_state *self = log->state;
    if (pa_encoding_is_missing(self->encoding, name))
        return PULLARM_OK;
    PA_TRY(pa_vocabulary_add(&log->arms, name, NULL));
    if (log->arms.count > PA_MAX_NAMED_ARMS)
        return PA_INVALID("%s: column '%.80s' has over %d different values, too many for arms",
                          log->name, self->table.names[self->roles.columns[role]],
                          PA_MAX_NAMED_ARMS);
    return PULLARM_OK;
}

static pullarm_status add_arms(pa_log *log, const pa_table *table) {
    PA_TRY(add_arm(log, PA_ROLE_ACTION, cell_in(log, table, PA_ROLE_ACTION)));
    pa_cell list = log->masked ? cell_in(log, table, PA_ROLE_ELIGIBLE) : pa_cell_of("");
    while (list.length)
        PA_TRY(add_arm(log, PA_ROLE_ELIGIBLE, take_name(&list)));
    return PULLARM_OK;
}

static pullarm_status open_table(const pa_log *log, pa_lines *lines, pa_table *table,
                                 const pullarm_observer *observer) {
    const char *named[PA_ROLES + 1];
    pa_roles_named(log->request->settings, named);
    PA_TRY(pa_log_lines(log, lines));
    return pa_table_open(table, lines, log->request->table_options, named[0] ? named : NULL,
                         observer);
}

static pullarm_status scan_for_arms(pa_log *log, pa_lines *lines, pa_table *table) {
    PA_TRY(open_table(log, lines, table, NULL));
    for (size_t row = 0;; row++) {
        PA_TRY(pa_table_next(table));
        if (!table->cells || (!log->thorough && row == LOOK_AHEAD))
            return PULLARM_OK;
        PA_TRY(add_arms(log, table));
        if (row % 65536 == 0)
            PA_TRY(pa_progress(log->request->observer, "listing the arms", row, 0));
    }
}

/* A number of arms stands for 0 to n - 1, or 1 to n if the log counts that way. */
static pullarm_status number_arms(pa_log *log, size_t count) {
    char name[24];
    pa_format(name, sizeof name, "%zu", count);
    const size_t first = pa_vocabulary_find(&log->arms, pa_cell_of("0")) == PA_UNKNOWN &&
                         pa_vocabulary_find(&log->arms, pa_cell_of(name)) != PA_UNKNOWN;
    return pa_log_number_arms(log, first, count);
}

static pullarm_status list_arms(pa_log *log) {
    const pa_table_state *self = log->state;
    const pullarm_value *settings = log->request->settings;
    log->arms.exact = self->encoding->arms.exact;
    log->declared = pa_has(settings, "arm_names") || pa_has(settings, "n_arms");
    if (pa_has(settings, "arm_names"))
        return pa_vocabulary_add_list(&log->arms, pa_member(settings, "arm_names"));
    pa_lines lines = {0};
    pa_table table = {0};
    const pullarm_status status = scan_for_arms(log, &lines, &table);
    pa_table_close(&table);
    pa_lines_free(&lines);
    PA_TRY(status);
    if (log->declared)
        return number_arms(log, pa_get_size(settings, "n_arms"));
    pa_report_variant(self->table.observer, self->table.names[self->roles.columns[PA_ROLE_ACTION]],
                      &log->arms);
    if (log->arms.count == 0)
        return PA_INVALID("%s has no actions in it", log->name);
    PA_TRY(pa_vocabulary_sort(&log->arms, NULL));
    pa_notice(log->request->observer, "arms: %s; if others were on offer, list all with --arms",
              pa_log_arms(log).text);
    return PULLARM_OK;
}

static pullarm_status open_log(pa_log *log) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    bool whole;
    PA_TRY(open_table(log, &self->lines, table, log->thorough ? NULL : log->request->observer));
    PA_TRY(pa_table_look_ahead(table, LOOK_AHEAD, &whole));
    PA_TRY(pa_columns_create(table, &self->encoding));
    PA_TRY(pa_roles_find(table, log->request->settings, self->encoding, &self->roles));
    pullarm_value *types = pa_member(log->request->table_options, "types");
    if (self->roles.open_bandit && !pa_member(types, "position"))
        PA_TRY(pullarm_value_set(types, "position", "category"));
    log->masked = self->roles.columns[PA_ROLE_ELIGIBLE] != PA_UNKNOWN;
    PA_TRY(list_arms(log));
    PA_TRY(PA_ALLOC(self->eligible, log->arms.count));
    PA_TRY(PA_ALLOC(self->numbers, table->width));
    PA_TRY(pa_table_targets_claim(log));
    PA_TRY(pa_columns_infer(table, &table->checked.sheet, whole, self->encoding));
    PA_TRY(pa_table_targets_match(log));
    log->format = self->roles.open_bandit ? "obd" : "table";
    log->shape = (pa_shape){.shared_width = self->encoding->width, .arms = log->arms.count};
    log->has_propensities = self->roles.columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN;
    log->costs = self->roles.costs;
    return PULLARM_OK;
}

static void release(void *state) {
    pa_table_state *self = state;
    pa_table_targets_free(self);
    PA_FREE_ALL(self->numbers, self->eligible);
    pa_rows_free(&self->features.wide);
    pa_encoding_destroy(self->encoding);
    pa_table_close(&self->table);
    pa_lines_free(&self->lines);
}

pullarm_status pa_table_context(const pa_log *log, const pa_encoding *encoding,
                                pa_table_features *room, pa_context *context) {
    const pa_table_state *self = log->state;
    *context = (pa_context){.arms = log->shape.arms,
                            .shared = {encoding->width, room->narrow, NULL},
                            .eligible = log->masked ? self->eligible : NULL};
    if (encoding->width <= PA_NARROW)
        return pa_encode_narrow(encoding, self->table.cells, self->numbers, room->narrow);
    room->wide.count = 0;
    PA_TRY(pa_encode_onto(encoding, self->table.cells, self->numbers, &room->wide));
    context->shared = pa_rows_at(&room->wide, 0);
    if (context->shared.count == encoding->width)
        context->shared.columns = NULL;
    return PULLARM_OK;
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
    const pa_cell cell = cell_in(log, &self->table, PA_ROLE_ACTION);
    *action = pa_vocabulary_find(&log->arms, cell);
    if (*action != PA_UNKNOWN)
        return PULLARM_OK;
    if (pa_encoding_is_missing(self->encoding, cell))
        return PA_INVALID("there is a reward, but no action");
    return meet_stranger(log, "action", cell);
}

static pullarm_status read_eligible(pa_log *log, size_t action) {
    const pa_table_state *self = log->state;
    const pa_cell cell = cell_in(log, &self->table, PA_ROLE_ELIGIBLE);
    memset(self->eligible, pa_encoding_is_missing(self->encoding, cell), log->shape.arms);
    for (pa_cell list = cell; list.length;) {
        const pa_cell name = take_name(&list);
        const size_t arm = pa_vocabulary_find(&log->arms, name);
        if (arm != PA_UNKNOWN)
            self->eligible[arm] = true;
        else if (!pa_encoding_is_missing(self->encoding, name))
            return meet_stranger(log, "eligible arm", name);
    }
    if (self->eligible[action])
        return PULLARM_OK;
    return PA_INVALID(
        "the action '%.60s' is not among the eligible arms '%.*s', which are listed as in A|B|C",
        log->arms.words[action].name, PA_SHOW(cell));
}

static pullarm_status read_unusual(const pa_table_state *self, pa_role role, double *value) {
    PA_TRY(pa_role_value(&self->roles, role, &self->table, self->encoding, value));
    if (isnan(*value) && role != PA_ROLE_REWARD)
        return PA_INVALID("there is a reward, but column '%.80s' has no value",
                          self->table.names[self->roles.columns[role]]);
    return PULLARM_OK;
}

/* A missing reward is NaN, and the number of a column that the log lacks is 0. */
static inline pullarm_status read_number(const pa_table_state *self, pa_role role, double *value) {
    const size_t column = self->roles.columns[role];
    *value = column == PA_UNKNOWN ? 0 : self->numbers[column];
    return isnan(*value) ? read_unusual(self, role, value) : PULLARM_OK;
}

static pullarm_status read_row(pa_log *log, pa_decision *decision) {
    pa_table_state *self = log->state;
    pa_encoding_numbers(self->encoding, self->table.cells, self->numbers);
    PA_TRY(read_number(self, PA_ROLE_REWARD, &decision->reward));
    if (isnan(decision->reward))
        return PULLARM_OK;
    decision->reward = log->costs ? 0 - decision->reward : decision->reward;
    PA_TRY(pa_check_reward(decision->reward));
    PA_TRY(read_action(log, &decision->action));
    if (log->masked && !log->outgrown)
        PA_TRY(read_eligible(log, decision->action));
    PA_TRY(read_number(self, PA_ROLE_PROPENSITY, &decision->propensity));
    if (log->has_propensities)
        PA_TRY(pa_check_propensity(decision->propensity));
    PA_TRY(read_number(self, PA_ROLE_TIME, &decision->time));
    return pa_table_context(log, self->encoding, &self->features, &decision->context);
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    pa_table_state *self = log->state;
    for (;; log->without_reward++) {
        PA_TRY(pa_table_next(&self->table));
        log->ended = !self->table.cells;
        if (log->ended)
            return PULLARM_OK;
        log->line = self->table.record.line;
        PA_TRY(pa_log_blame(log, read_row(log, decision)));
        if (!isnan(decision->reward))
            return PULLARM_OK;
    }
}

static pullarm_status name_features(const pa_log *log, pullarm_policy *policy) {
    pa_encoding named = *((pa_table_state *)log->state)->encoding;
    named.arms = log->arms;
    return pa_policy_set_encoding(policy, &named);
}

const pa_log_type pa_table_log = {sizeof(pa_table_state), open_log,      release,      next,
                                  pa_table_chances,       pa_table_view, name_features};
