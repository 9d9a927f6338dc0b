/* What targets read from a table's row: their probabilities, or a saved policy's features. */
#include "base/number.h"
#include "offline/table_log.h"

struct pa_table_target {
    pa_encoding *encoding; /* a saved policy's, fitted to this table */
    pa_table_features features;

    size_t count;    /* of its columns of probabilities, or 1 for one of choices */
    size_t *places;  /* [count] */
    size_t *arms;    /* [count]: the log's arm behind each, or PA_UNKNOWN */
    double *chances; /* [count] */
};

static bool has_role(const pa_table_state *self, size_t column) {
    for (pa_role role = 0; role < PA_ROLES; role++)
        if (self->roles.columns[role] == column)
            return true;
    return false;
}

static bool is_number(const char *text) { return pa_parse_real(text, strlen(text), &(double){0}); }

/* columns:pi_ takes pi_tea, pi_coffee and so on. Among numbered arms, p takes p0 but not price.
 */
static void gather_columns(const pa_log *log, const char *prefix, pa_table_target *own) {
    const pa_table_state *self = log->state;
    bool numbered = true;
    for (size_t arm = 0; arm < log->arms.count; arm++)
        numbered &= is_number(log->arms.words[arm].name);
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
    pa_table_state *self = log->state;
    const pa_table *table = &self->table;
    const pa_target *target = &log->request->targets[index];
    const bool choices = target->kind == PA_TARGET_CHOICE;
    pa_table_target *own = &self->targets[index];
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

static pullarm_status read_as_numbers(const pa_table_state *self, bool all, pa_encoding *encoding) {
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
static pullarm_status match_features(pa_table_state *self, const pullarm_policy *policy,
                                     pa_table_target *own) {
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

pullarm_status pa_table_targets_claim(pa_log *log) {
    pa_table_state *self = log->state;
    PA_TRY(PA_ALLOC(self->targets, log->request->target_count));
    self->target_count = log->request->target_count;
    for (size_t index = 0; index < self->target_count; index++) {
        const pa_target *target = &log->request->targets[index];
        pullarm_status status = PULLARM_OK;
        if (target->kind == PA_TARGET_GIVEN)
            status = PA_INVALID("a table's probabilities are its columns: columns:PREFIX");
        else if (target->kind == PA_TARGET_COLUMNS || target->kind == PA_TARGET_CHOICE)
            status = find_columns(log, index);
        PA_TRY(PA_WITHIN(status, "%.80s", target->label));
    }
    return PULLARM_OK;
}

pullarm_status pa_table_targets_match(pa_log *log) {
    pa_table_state *self = log->state;
    for (size_t index = 0; index < self->target_count; index++) {
        const pa_target *target = &log->request->targets[index];
        if (!target->saved)
            continue;
        const pullarm_status status = match_features(self, target->saved, &self->targets[index]);
        PA_TRY(PA_WITHIN(status, "%.80s", target->label));
    }
    return PULLARM_OK;
}

void pa_table_targets_free(pa_table_state *state) {
    for (pa_table_target *own = state->targets; own && own < state->targets + state->target_count;
         own++) {
        pa_encoding_destroy(own->encoding);
        pa_rows_free(&own->features.wide);
        PA_FREE_ALL(own->places, own->arms, own->chances);
    }
    free(state->targets);
}

static pullarm_status read_choice(const pa_log *log, size_t place, double *chances) {
    const pa_table_state *self = log->state;
    const pa_cell cell = self->table.cells[place];
    const size_t action = pa_vocabulary_find(&log->arms, cell);
    if (action != PA_UNKNOWN)
        chances[action] = 1;
    else if (pa_encoding_is_missing(self->encoding, cell))
        return PA_INVALID("column '%.80s' has no choice", self->table.names[place]);
    return PULLARM_OK;
}

pullarm_status pa_table_chances(pa_log *log, size_t target, size_t action, double *chances) {
    const pa_table_state *self = log->state;
    const pa_table_target *own = &self->targets[target];
    const char *label = log->request->targets[target].label;
    memset(chances, 0, log->shape.arms * sizeof *chances);
    if (log->request->targets[target].kind == PA_TARGET_CHOICE)
        return read_choice(log, own->places[0], chances);
    bool covered = log->declared;
    for (size_t i = 0; i < own->count; i++) {
        const size_t place = own->places[i];
        const size_t arm = log->logged_only[target] ? action : own->arms[i];
        PA_TRY(pa_encoding_value(self->encoding, &self->encoding->columns[place],
                                 self->table.cells[place], &own->chances[i]));
        if (arm != PA_UNKNOWN)
            chances[arm] += own->chances[i];
        covered |= arm == action;
    }
    if (!covered)
        return PA_INVALID("the action '%.80s' is not among the arms of %.80s, which has no column "
                          "for it",
                          log->arms.words[action].name, label);
    return pa_check_chances(own->chances, own->count, !log->logged_only[target], label);
}

pullarm_status pa_table_view(pa_log *log, size_t target, pa_context *context) {
    pa_table_target *own = &((pa_table_state *)log->state)->targets[target];
    return pa_table_context(log, own->encoding, &own->features, context);
}
