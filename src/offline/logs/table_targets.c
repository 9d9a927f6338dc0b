/* What targets read from a table's rows: their probabilities, or a saved policy's features. */
#include "offline/logs/table_log.h"

struct pa_table_target {
    pa_table_view view;    /* of a saved policy */
    pa_encoding *encoding; /* made for one that has none of its own */

    size_t count;    /* of its columns of probabilities, or 1 for one of choices */
    size_t *places;  /* [count] */
    size_t *arms;    /* [count]: the log's arm behind each, or PA_UNKNOWN */
    double *chances; /* [count][PA_BATCH_ROWS], and then [count] for one row */
};

static bool has_role(const pa_table_state *self, size_t column) {
    for (pa_role role = 0; role < PA_ROLES; role++)
        if (self->roles.columns[role] == column)
            return true;
    return false;
}

static bool is_number(const char *text) { return pa_parse_real(text, strlen(text), &(double){0}); }

/* What follows the prefix in a column's name, or NULL if it lacks that or has a role. */
static const char *after_prefix(const pa_table_state *self, size_t column, const char *prefix) {
    const pa_cell name = pa_cell_of(self->table.names[column]);
    const bool fits =
        name.length > strlen(prefix) && pa_cell_starts(name, prefix) && !has_role(self, column);
    return fits ? name.text + strlen(prefix) : NULL;
}

/* columns:pi_ takes pi_tea, pi_coffee and so on. Where it takes p0 and p1, p does not take price.
 */
static void gather_columns(const pa_table_state *self, const char *prefix, pa_table_target *own) {
    size_t numbered = 0;
    for (size_t column = 0; column < self->table.width; column++) {
        const char *rest = after_prefix(self, column, prefix);
        numbered += rest && is_number(rest);
    }
    const bool only_numbered = numbered && pa_is_letter(prefix[PA_MAX(strlen(prefix), 1) - 1]);
    for (size_t column = 0; column < self->table.width; column++) {
        const char *rest = after_prefix(self, column, prefix);
        if (rest && (!only_numbered || is_number(rest)))
            own->places[own->count++] = column;
    }
}

static pullarm_status find_columns(pa_log *log, size_t index) {
    pa_table_state *self = log->state;
    pa_table *table = &self->table;
    const pa_target *target = &log->request->targets[index];
    const bool choices = target->kind == PA_TARGET_CHOICE;
    pa_table_target *own = &self->targets[index];
    PA_TRY(PA_ALLOC(own->places, table->width));
    if (choices || pa_find_name(table->names, table->width, target->argument, 0) != PA_UNKNOWN) {
        log->logged_only[index] = !choices;
        PA_TRY(pa_table_find(table, target->argument, &own->places[own->count++]));
    } else {
        gather_columns(self, target->argument, own);
    }
    if (own->count == 0)
        return PA_INVALID("%s has no column '%.60s', nor one for each arm, such as '%.60sARM'",
                          log->name, target->argument, target->argument);
    if (choices && has_role(self, own->places[0]))
        return PA_INVALID("a policy cannot know the logger's action, or what came of it");
    const pa_use use = choices ? PA_USE_NAMES : PA_USE_AMOUNTS;
    for (size_t i = 0; i < own->count; i++)
        if (table->fields[own->places[i]].use != use) /* targets may share columns */
            PA_TRY(pa_table_claim(table, own->places[i], use, false));
    PA_TRY(PA_ALLOC(own->arms, own->count));
    return PA_ALLOC(own->chances, own->count * (PA_BATCH_ROWS + 1));
}

/* The log's own column of numbers of that name, or NULL. */
static const pa_column *fitted_number(const pa_table_state *self, const char *name) {
    for (const pa_column *c = self->encoding->columns;
         c < self->encoding->columns + self->encoding->column_count; c++)
        if (c->type == PA_COLUMN_NUMBER && pa_names_alike(pa_cell_of(c->name), pa_cell_of(name)))
            return c;
    return NULL;
}

pullarm_status pa_table_add_number(const pa_table_state *state, const char *name,
                                   pa_encoding *encoding) {
    const pa_column *fitted = fitted_number(state, name);
    pa_column column = {pa_copy_text(name, strlen(name)), PA_COLUMN_NUMBER,
                        .mean = fitted ? fitted->mean : 0};
    if (fitted)
        column.notation = fitted->notation;
    const pullarm_status status =
        column.name ? pa_encoding_add(encoding, &column) : PULLARM_NO_MEMORY;
    pa_column_free(&column);
    return status;
}

static bool is_offered(const pa_table *table, size_t column) {
    return table->fields[column].use == PA_USE_FEATURES &&
           table->fields[column].type != PA_COLUMN_IGNORED;
}

/* A policy that knows no names takes the columns in order: all, or else those that hold numbers. */
static pullarm_status take_in_order(const pa_table_state *self, size_t width,
                                    pa_encoding *encoding) {
    const pa_table *table = &self->table;
    size_t offered = 0;
    for (size_t column = 0; column < table->width; column++)
        offered += is_offered(table, column);
    for (size_t column = 0; column < table->width && width; column++)
        if (is_offered(table, column) &&
            (offered == width || fitted_number(self, table->names[column])))
            PA_TRY(pa_table_add_number(self, table->names[column], encoding));
    if (encoding->width != width)
        return PA_INVALID("it takes %zu unnamed features in order, but %s has %zu such columns; "
                          "`ignore=[A, B]` leaves some out",
                          width, table->name, offered);
    return PULLARM_OK;
}

static pullarm_status make_encoding(const pa_table_state *self, const pullarm_policy *policy,
                                    pa_encoding **encoding) {
    const pullarm_value *names = pa_member(policy->feature_names, "shared");
    if (policy->shape.per_arm_width || (names && names->count != policy->shape.shared_width))
        return PA_INVALID("its features are not the columns of a table");
    PA_TRY(pa_encoding_create(encoding));
    for (size_t i = 0; names && i < names->count; i++)
        PA_TRY(pa_table_add_number(self, pa_cell_of(names->items[i]->text).text, *encoding));
    return names ? PULLARM_OK : take_in_order(self, policy->shape.shared_width, *encoding);
}

static pullarm_status match_features(const pa_table_state *self, const pullarm_policy *policy,
                                     pa_table_target *own) {
    const pa_encoding *encoding = policy->encoding;
    const bool fitted = encoding && (!encoding->sparse.width || encoding->sparse.names.count);
    const pa_shape *shape = &policy->shape;
    if (self->grid.arms && !encoding && shape->shared_width == self->grid.shared_width &&
        shape->per_arm_width == self->grid.per_arm_width)
        return PULLARM_OK; /* it takes the log's own */
    if (!fitted)
        PA_TRY(make_encoding(self, policy, &own->encoding));
    return pa_table_encoder(&self->table, fitted ? policy->encoding : own->encoding,
                            &own->view.encoder);
}

/* Among numbered arms, a column such as p_total is no arm's. */
static void match_arms(const pa_log *log, const char *prefix, pa_table_target *own) {
    bool numbered = true;
    for (size_t arm = 0; arm < log->arms.count; arm++)
        numbered &= is_number(log->arms.words[arm].name);
    const size_t count = own->count;
    own->count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *rest = after_prefix(log->state, own->places[i], prefix);
        own->places[own->count] = own->places[i];
        own->arms[own->count] = pa_categories_find_text(&log->arms, pa_cell_trim(pa_cell_of(rest)));
        own->count += !numbered || is_number(rest);
    }
}

static pullarm_status keep_marks(pa_missing *missing, const pa_vocabulary *names) {
    for (size_t id = 0; id < names->count; id++) {
        const pa_cell name = pa_cell_of(names->words[id].name);
        if (name.length && pa_cell_is_missing(name) && !pa_is_listed(&missing->also, name))
            PA_TRY(pa_vocabulary_add(&missing->except, name, NULL));
    }
    return PULLARM_OK;
}

/* What a saved policy tells apart stays apart: a mark such as NA from no value, and Pro from pro.
 */
static pullarm_status keep_names(pa_table *table, const pa_encoding *encoding) {
    for (size_t i = 0; i < encoding->column_count; i++)
        PA_TRY(keep_marks(&table->missing, &encoding->columns[i].categories));
    PA_TRY(keep_marks(&table->missing, &encoding->arms));
    pa_vocabulary merged = {0};
    pullarm_status status = PULLARM_OK;
    for (size_t arm = 0; arm < encoding->arms.count && !status; arm++)
        status = pa_vocabulary_add(&merged, pa_cell_of(encoding->arms.words[arm].name), NULL);
    table->exact |= merged.count < encoding->arms.count;
    pa_vocabulary_free(&merged);
    return status;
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
        else if (target->saved && target->saved->encoding)
            status = keep_names(&self->table, target->saved->encoding);
        PA_TRY(PA_WITHIN(status, "%.80s", target->label));
    }
    return PULLARM_OK;
}

pullarm_status pa_table_targets_match(pa_log *log) {
    pa_table_state *self = log->state;
    for (size_t index = 0; index < self->target_count; index++) {
        const pa_target *target = &log->request->targets[index];
        pa_table_target *own = &self->targets[index];
        if (target->kind == PA_TARGET_COLUMNS && !log->logged_only[index])
            match_arms(log, target->argument, own);
        const pullarm_status status =
            target->saved ? match_features(self, target->saved, own) : PULLARM_OK;
        PA_TRY(PA_WITHIN(status, "%.80s", target->label));
    }
    return PULLARM_OK;
}

pullarm_status pa_table_targets_read(pa_log *log) {
    pa_table_state *self = log->state;
    for (size_t index = 0; index < self->target_count; index++) {
        const pa_target *target = &log->request->targets[index];
        pa_table_target *own = &self->targets[index];
        if (own->view.encoder.encoding)
            PA_TRY(pa_table_view_read(&own->view, self->batch, false));
        for (size_t i = 0; i < own->count; i++) {
            const pa_column column = pa_table_column(&self->table, own->places[i]);
            PA_TRY(target->kind == PA_TARGET_CHOICE
                       ? pa_column_check(&column, self->batch)
                       : pa_column_measures(&column, &self->table.missing, self->batch,
                                            own->chances + i * PA_BATCH_ROWS));
        }
    }
    return PULLARM_OK;
}

void pa_table_targets_rewind(pa_table_state *state) {
    for (const pa_table_target *own = state->targets; own < state->targets + state->target_count;
         own++)
        for (size_t i = 0; i < own->view.encoder.count; i++)
            own->view.encoder.unseen[i] = 0;
}

void pa_table_report_unseen(const pa_log *log) {
    const pa_table_state *self = log->state;
    for (size_t index = 0; index < self->target_count; index++) {
        const pa_encoder *encoder = &self->targets[index].view.encoder;
        pa_listing columns = {0};
        for (size_t i = 0; i < encoder->count; i++)
            if (encoder->unseen[i])
                pa_listing_add(&columns, "%.60s (%zu rows)", encoder->columns[i].name,
                               encoder->unseen[i]);
        if (columns.count)
            pa_notice(log->request->observer, "%.80s has never seen some categories of %s",
                      log->request->targets[index].label, columns.text);
    }
}

void pa_table_targets_free(pa_table_state *state) {
    for (pa_table_target *own = state->targets; own && own < state->targets + state->target_count;
         own++) {
        pa_encoding_destroy(own->encoding);
        pa_table_view_free(&own->view);
        PA_FREE_ALL(own->places, own->arms, own->chances);
    }
    free(state->targets);
}

static pullarm_status read_choice(const pa_log *log, size_t place, double *chances) {
    const pa_table_state *self = log->state;
    pa_datum value;
    pa_array_at(&self->batch->arrays[place], self->batch->begin + self->at, &value);
    if (pa_missing_value(&self->table.missing, &value))
        return PA_INVALID("column '%.80s' has no choice", self->table.names[place]);
    const size_t action = pa_categories_find(&log->arms, &value);
    if (action != PA_UNKNOWN)
        chances[action] = 1;
    return PULLARM_OK;
}

pullarm_status pa_table_chances(pa_log *log, size_t target, size_t action, double *chances) {
    const pa_table_state *self = log->state;
    const pa_table_target *own = &self->targets[target];
    const char *label = log->request->targets[target].label;
    memset(chances, 0, log->shape.arms * sizeof *chances);
    if (log->request->targets[target].kind == PA_TARGET_CHOICE)
        return read_choice(log, own->places[0], chances);
    double *row = own->chances + own->count * PA_BATCH_ROWS;
    bool covered = log->declared;
    for (size_t i = 0; i < own->count; i++) {
        const size_t arm = log->logged_only[target] ? action : own->arms[i];
        row[i] = own->chances[i * PA_BATCH_ROWS + self->at];
        if (arm != PA_UNKNOWN)
            chances[arm] += row[i];
        covered |= arm == action;
    }
    if (!covered)
        return PA_INVALID("the action '%.80s' is not among the arms of %.80s, which has no column "
                          "for it",
                          log->arms.words[action].name, label);
    return pa_check_chances(row, own->count, !log->logged_only[target], label);
}

pullarm_status pa_table_saved_view(pa_log *log, size_t target, pa_context *context) {
    pa_table_state *self = log->state;
    pa_table_view *own = &self->targets[target].view;
    pa_table_context(log, own->encoder.encoding ? own : &self->view, context);
    return PULLARM_OK;
}
