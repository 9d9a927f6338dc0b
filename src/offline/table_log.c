/* A log that is a table: a row for each decision, in which every column without a role is a
 * feature.
 *
 * The Open Bandit Dataset is one. Its row is an item shown in one of three positions, and its
 * propensity is the item's at that position. So the position is a feature like any other, and the
 * result is in clicks for each position shown. */
#include "base/number.h"
#include "offline/log.h"
#include "offline/table_roles.h"

#include <math.h>

/* Rows from which the columns' types and the arms are first taken. */
enum { LOOK_AHEAD = 50000 };

/* What one target reads from each row. */
typedef struct reading {
    pa_encoding *encoding; /* a saved policy's, fitted to this table */
    pa_rows row;
    size_t count;    /* of its columns of probabilities, or 1 for one of choices */
    size_t *places;  /* [count] */
    size_t *arms;    /* [count]: the log's arm behind each, or PA_UNKNOWN */
    double *chances; /* [count] */
} reading;

typedef struct table_log {
    pa_lines lines;
    pa_table table;
    pa_encoding *encoding;
    pa_roles roles;
    pa_rows row;
    reading *readings; /* [targets] */
    size_t reading_count;
} table_log;

static pullarm_status add_action(pa_log *log, pa_cell cell) {
    const table_log *self = log->state;
    if (pa_encoding_is_missing(self->encoding, cell))
        return PULLARM_OK;
    PA_TRY(pa_vocabulary_add(&log->arms, cell, NULL));
    if (log->arms.count > PA_MAX_NAMED_ARMS)
        return PA_INVALID("%s: column '%.80s' has over %d different values, too many for arms",
                          log->name, self->table.names[self->roles.columns[PA_ROLE_ACTION]],
                          PA_MAX_NAMED_ARMS);
    return PULLARM_OK;
}

static pullarm_status open_table(const pa_log *log, pa_lines *lines, pa_table *table,
                                 const pullarm_observer *observer) {
    const char *named[PA_ROLES + 1];
    pa_roles_named(log->request->settings, named);
    PA_TRY(pa_log_lines(log, lines));
    PA_TRY(pa_table_open(table, lines, log->request->table_options, named[0] ? named : NULL,
                         observer));
    return PULLARM_OK;
}

static pullarm_status scan_for_actions(pa_log *log, pa_lines *lines, pa_table *table) {
    const size_t column = ((table_log *)log->state)->roles.columns[PA_ROLE_ACTION];
    PA_TRY(open_table(log, lines, table, NULL));
    for (size_t row = 0;; row++) {
        PA_TRY(pa_table_next(table));
        if (!table->cells || (!log->thorough && row == LOOK_AHEAD))
            return PULLARM_OK;
        PA_TRY(add_action(log, table->cells[column]));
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
    const table_log *self = log->state;
    const pullarm_value *settings = log->request->settings;
    log->arms.exact = self->encoding->arms.exact;
    log->declared = pa_has(settings, "arm_names") || pa_has(settings, "n_arms");
    if (pa_has(settings, "arm_names"))
        return pa_vocabulary_add_list(&log->arms, pa_member(settings, "arm_names"));
    pa_lines lines = {0};
    pa_table table = {0};
    const pullarm_status status = scan_for_actions(log, &lines, &table);
    pa_table_close(&table);
    pa_lines_free(&lines);
    PA_TRY(status);
    if (log->declared)
        return number_arms(log, pa_get_size(settings, "n_arms"));
    pa_report_variant(self->table.observer, self->table.names[self->roles.columns[PA_ROLE_ACTION]],
                      &log->arms);
    return pa_vocabulary_sort(&log->arms, NULL);
}

static bool has_role(const table_log *self, size_t column) {
    for (pa_role role = 0; role < PA_ROLES; role++)
        if (self->roles.columns[role] == column)
            return true;
    return false;
}

static bool is_number(const char *text) { return pa_parse_real(text, strlen(text), &(double){0}); }

/* columns:pi_ takes pi_tea, pi_coffee and so on. Among numbered arms, p takes p0 but not price.
 */
static void gather_columns(const pa_log *log, const char *prefix, reading *own) {
    const table_log *self = log->state;
    bool numbered = true;
    for (size_t action = 0; action < log->arms.count; action++)
        numbered &= is_number(log->arms.words[action].name);
    for (size_t column = 0; column < self->table.width; column++) {
        const pa_cell name = pa_cell_of(self->table.names[column]);
        if (!pa_cell_starts(name, prefix) || has_role(self, column))
            continue;
        const char *rest = name.text + strlen(prefix);
        if (!*rest || (numbered && !is_number(rest)))
            continue;
        own->places[own->count] = column;
        own->arms[own->count++] = pa_vocabulary_find(&log->arms, pa_cell_trim(pa_cell_of(rest)));
    }
}

static pullarm_status find_columns(pa_log *log, size_t index) {
    table_log *self = log->state;
    const pa_table *table = &self->table;
    const pa_target *target = &log->request->targets[index];
    const bool choices = target->kind == PA_TARGET_CHOICE;
    reading *own = &self->readings[index];
    PA_TRY(PA_ALLOC(own->places, table->width));
    PA_TRY(PA_ALLOC(own->arms, table->width));
    PA_TRY(PA_ALLOC(own->chances, table->width));
    if (choices || pa_find_name(table->names, table->width, target->argument, 0) != PA_UNKNOWN) {
        log->logged_only[index] = !choices;
        PA_TRY(pa_table_find(table, target->argument, &own->places[own->count++]));
    } else {
        gather_columns(log, target->argument, own);
    }
    if (own->count == 0)
        return PA_INVALID("%s has no column '%.60s', nor one for each arm, such as '%.60s%.60s'",
                          log->name, target->argument, target->argument, log->arms.words[0].name);
    if (choices && has_role(self, own->places[0]))
        return PA_INVALID("a policy cannot know the logger's action, or what came of it");
    for (size_t i = 0; i < own->count; i++)
        pa_hold_out(&self->encoding->columns[own->places[i]],
                    choices ? PA_COLUMN_IGNORED : PA_COLUMN_NUMBER);
    return PULLARM_OK;
}

static pullarm_status read_as_numbers(const table_log *self, bool all, pa_encoding *encoding) {
    const pullarm_value *ignored = pa_member(self->table.options, "ignore");
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pa_column *here = &self->encoding->columns[i];
        const bool used = !here->held_out && (all || here->type == PA_COLUMN_NUMBER);
        encoding->columns[i].type = used ? PA_COLUMN_NUMBER : PA_COLUMN_IGNORED;
        encoding->columns[i].notation.comma = here->notation.comma;
        encoding->columns[i].mean = here->mean;
    }
    for (size_t i = 0, column; i < ignored->count; i++) {
        PA_TRY(pa_table_find_value(&self->table, ignored->items[i], &column));
        encoding->columns[column].type = PA_COLUMN_IGNORED;
    }
    return pa_encoding_lay_out(encoding);
}

/* A policy that knows no names takes the columns in order: all, or else those that hold numbers. */
static pullarm_status match_features(table_log *self, const pullarm_policy *policy, reading *own) {
    const size_t width = policy->shape.shared_width;
    if (policy->encoder.encoding && !policy->encoder.encoding->numbered)
        return pa_columns_adopt(&self->table, self->encoding, policy->encoder.encoding,
                                &own->encoding);
    if (policy->shape.per_arm_width || policy->feature_names)
        return PA_INVALID("its features are not the columns of a table");
    PA_TRY(pa_columns_create(&self->table, &own->encoding));
    if (width == 0)
        return PULLARM_OK;
    PA_TRY(read_as_numbers(self, true, own->encoding));
    const size_t offered = own->encoding->width;
    if (offered != width)
        PA_TRY(read_as_numbers(self, false, own->encoding));
    if (own->encoding->width != width)
        return PA_INVALID("it takes %zu unnamed features in order, but %s has %zu such columns; "
                          "--set 'ignore=[A, B]' leaves some out",
                          width, self->table.file, offered);
    return PULLARM_OK;
}

/* Columns are claimed before the others' types are inferred, and saved policies matched after. */
static pullarm_status serve_targets(pa_log *log, bool inferred) {
    table_log *self = log->state;
    for (size_t index = 0; index < self->reading_count; index++) {
        const pa_target *target = &log->request->targets[index];
        pullarm_status status = PULLARM_OK;
        if (target->kind == PA_TARGET_GIVEN)
            status = PA_INVALID("a table's probabilities are its columns: columns:PREFIX");
        else if (!inferred &&
                 (target->kind == PA_TARGET_COLUMNS || target->kind == PA_TARGET_CHOICE))
            status = find_columns(log, index);
        else if (inferred && target->saved)
            status = match_features(self, target->saved, &self->readings[index]);
        PA_TRY(PA_WITHIN(status, "%.80s", target->label));
    }
    return PULLARM_OK;
}

static pullarm_status open_log(pa_log *log) {
    table_log *self = log->state;
    pa_table *table = &self->table;
    bool whole;
    PA_TRY(open_table(log, &self->lines, table, log->thorough ? NULL : log->request->observer));
    PA_TRY(pa_table_look_ahead(table, LOOK_AHEAD, &whole));
    PA_TRY(pa_columns_create(table, &self->encoding));
    PA_TRY(pa_roles_find(table, log->request->settings, self->encoding, &self->roles));
    pullarm_value *types = pa_member(log->request->table_options, "types");
    if (self->roles.open_bandit && !pa_member(types, "position"))
        PA_TRY(pullarm_value_set(types, "position", "category"));
    PA_TRY(list_arms(log));
    if (log->arms.count == 0)
        return PA_INVALID("%s has no actions in it", log->name);
    PA_TRY(PA_ALLOC(self->readings, log->request->target_count));
    self->reading_count = log->request->target_count;
    PA_TRY(serve_targets(log, false));
    PA_TRY(pa_columns_infer(table, &table->checked.sheet, whole, self->encoding));
    PA_TRY(serve_targets(log, true));
    log->format = self->roles.open_bandit ? "obd" : "table";
    log->shape = (pa_shape){.shared_width = self->encoding->width, .arms = log->arms.count};
    log->has_propensities = self->roles.columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN;
    log->costs = self->roles.costs;
    return PULLARM_OK;
}

static void release(void *state) {
    table_log *self = state;
    for (size_t i = 0; i < self->reading_count; i++) {
        reading *own = &self->readings[i];
        pa_encoding_destroy(own->encoding);
        pa_rows_free(&own->row);
        PA_FREE_ALL(own->places, own->arms, own->chances);
    }
    free(self->readings);
    pa_rows_free(&self->row);
    pa_encoding_destroy(self->encoding);
    pa_table_close(&self->table);
    pa_lines_free(&self->lines);
}

static pullarm_status encode(const pa_log *log, const pa_encoding *encoding, pa_rows *row,
                             pa_context *context) {
    row->count = 0;
    PA_TRY(pa_encode_onto(encoding, ((table_log *)log->state)->table.cells, NULL, row));
    *context = (pa_context){.arms = log->shape.arms, .shared = pa_rows_at(row, 0)};
    if (context->shared.count == encoding->width)
        context->shared.columns = NULL;
    return PULLARM_OK;
}

static pullarm_status read_action(pa_log *log, size_t *action) {
    const table_log *self = log->state;
    const pa_cell cell = self->table.cells[self->roles.columns[PA_ROLE_ACTION]];
    *action = pa_vocabulary_find(&log->arms, cell);
    if (*action != PA_UNKNOWN)
        return PULLARM_OK;
    if (pa_encoding_is_missing(self->encoding, cell))
        return PA_INVALID("there is a reward, but no action");
    if (log->declared || log->thorough)
        return PA_INVALID("the action '%.*s' is not among the %zu arms, '%.60s' to '%.60s'",
                          PA_SHOW(cell), log->shape.arms, log->arms.words[0].name,
                          log->arms.words[log->shape.arms - 1].name);
    log->ended = log->outgrown = true;
    return PULLARM_OK;
}

static pullarm_status read_number(const table_log *self, pa_role role, double *value) {
    PA_TRY(pa_role_value(&self->roles, role, &self->table, self->encoding, value));
    if (isnan(*value) && role != PA_ROLE_REWARD)
        return PA_INVALID("there is a reward, but column '%.80s' has no value",
                          self->table.names[self->roles.columns[role]]);
    return PULLARM_OK;
}

static pullarm_status read_row(pa_log *log, pa_decision *decision) {
    table_log *self = log->state;
    PA_TRY(read_number(self, PA_ROLE_REWARD, &decision->reward));
    if (isnan(decision->reward))
        return PULLARM_OK;
    decision->reward = log->costs ? 0 - decision->reward : decision->reward;
    PA_TRY(pa_check_reward(decision->reward));
    PA_TRY(read_action(log, &decision->action));
    PA_TRY(read_number(self, PA_ROLE_PROPENSITY, &decision->propensity));
    if (log->has_propensities)
        PA_TRY(pa_check_propensity(decision->propensity));
    PA_TRY(read_number(self, PA_ROLE_TIME, &decision->time));
    return encode(log, self->encoding, &self->row, &decision->context);
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    table_log *self = log->state;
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

static pullarm_status read_choice(const pa_log *log, size_t place, double *out) {
    const table_log *self = log->state;
    const pa_cell cell = self->table.cells[place];
    const size_t action = pa_vocabulary_find(&log->arms, cell);
    if (action != PA_UNKNOWN)
        out[action] = 1;
    else if (pa_encoding_is_missing(self->encoding, cell))
        return PA_INVALID("column '%.80s' has no choice", self->table.names[place]);
    return PULLARM_OK;
}

static pullarm_status chances(pa_log *log, size_t target, size_t action, double *out) {
    const table_log *self = log->state;
    const reading *own = &self->readings[target];
    const char *label = log->request->targets[target].label;
    memset(out, 0, log->shape.arms * sizeof *out);
    if (log->request->targets[target].kind == PA_TARGET_CHOICE)
        return read_choice(log, own->places[0], out);
    bool covered = log->declared;
    for (size_t i = 0; i < own->count; i++) {
        const size_t place = own->places[i];
        const size_t arm = log->logged_only[target] ? action : own->arms[i];
        PA_TRY(pa_encoding_value(self->encoding, &self->encoding->columns[place],
                                 self->table.cells[place], &own->chances[i]));
        if (arm != PA_UNKNOWN)
            out[arm] += own->chances[i];
        covered |= arm == action;
    }
    if (!covered)
        return PA_INVALID("the action '%.80s' is not among the arms of %.80s, which has no column "
                          "for it",
                          log->arms.words[action].name, label);
    return pa_check_chances(own->chances, own->count, !log->logged_only[target], label);
}

static pullarm_status view(pa_log *log, size_t target, pa_context *context) {
    reading *own = &((table_log *)log->state)->readings[target];
    return encode(log, own->encoding, &own->row, context);
}

static pullarm_status christen(const pa_log *log, pullarm_policy *policy) {
    pa_encoding named = *((table_log *)log->state)->encoding;
    named.arms = log->arms;
    return pa_policy_set_encoding(policy, &named);
}

const pa_log_type pa_table_log = {sizeof(table_log), open_log, release, next,
                                  chances,           view,     christen};
