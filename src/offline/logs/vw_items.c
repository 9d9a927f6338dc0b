/* The actions of a Vowpal Wabbit log as a catalogue, so that they have names wherever they stand in
 * a block. That takes few enough of them, each with the same features throughout. */
#include "offline/logs/vw_log.h"

static uint64_t key_of(pa_vector row) { return pa_vector_hash(row, 0) | 1; }

/* What follows id= or item_id= in a feature's name; empty for any other. */
static pa_cell id_in(pa_cell name) {
    const char *mark = memchr(name.text, '=', name.length);
    const size_t key = mark ? (size_t)(mark - name.text) : 0;
    const bool is_id = key >= 2 && pa_cell_among((pa_cell){mark - 2, 2}, "id") &&
                       (key == 2 || mark[-3] == '^' || mark[-3] == '_');
    return is_id ? (pa_cell){mark + 1, name.length - key - 1} : pa_cell_of(NULL);
}

static pa_cell name_of(const pa_vw_state *self, size_t action) {
    const pa_vw_block *block = &self->reader.block;
    const pa_vw_action *own = &block->actions[action];
    pa_cell name = self->twins.tagged ? pa_vw_text(block, own->tag) : pa_cell_of(NULL);
    for (size_t i = own->features.first; i < own->features.end && !name.length; i++) {
        const pa_cell feature = pa_vw_text(block, block->features[i].name);
        name = id_in(feature);
        name.length = name.length && pa_is_listed(&self->repeated, feature) ? 0 : name.length;
    }
    return name;
}

pullarm_status pa_vw_items_index(const pa_catalogue *catalogue, pa_vocabulary *index) {
    for (size_t item = 0; item < catalogue->rows.count; item++)
        PA_TRY(pa_vocabulary_add_key(index, key_of(pa_rows_at(&catalogue->rows, item)), item));
    return PULLARM_OK;
}

size_t pa_vw_items_find(const pa_vw_state *state, size_t action, pa_vector row,
                        const pa_vocabulary *names, const pa_vocabulary *index) {
    const pa_cell name = names ? name_of(state, action) : pa_cell_of(NULL);
    return name.length ? pa_vocabulary_find(names, name)
                       : pa_vocabulary_find_key(index, key_of(row));
}

typedef struct item_census {
    size_t blocks, offers;
    size_t *last_block; /* [PA_MAX_NAMED_ARMS]: in which each item was offered, from 1 */
    bool failed;
} item_census;

/* Either all items have names, or none has until the end. */
static pullarm_status meet_action(pa_log *log, size_t action, item_census *g) {
    pa_vw_state *self = log->state;
    pa_rows *rows = &self->catalogue.rows;
    const pa_vector row = pa_rows_at(&self->features.rows[PA_VW_PER_ARM], action);
    const pa_cell name = name_of(self, action);
    size_t item =
        pa_vw_items_find(self, action, row, self->named ? &log->arms : NULL, &self->items);
    g->failed = (self->named && !name.length) ||
                (item == PA_UNKNOWN ? rows->count == PA_MAX_NAMED_ARMS
                                    : g->last_block[item] == g->blocks ||
                                          key_of(row) != key_of(pa_rows_at(rows, item)));
    if (g->failed)
        return PULLARM_OK;
    if (item == PA_UNKNOWN) {
        item = rows->count;
        PA_TRY(self->named ? pa_vocabulary_add(&log->arms, name, NULL)
                           : pa_vocabulary_add_key(&self->items, key_of(row), item));
        PA_TRY(pa_rows_add(rows, row));
    }
    g->last_block[item] = g->blocks;
    g->offers++;
    return PULLARM_OK;
}

static pullarm_status read_actions(pa_log *log, item_census *g) {
    pa_vw_state *self = log->state;
    const pa_vw_block *block = &self->reader.block;
    PA_TRY(pa_log_rewind(log));
    while (!g->failed) {
        PA_TRY(pa_vw_next_block(log));
        if (log->ended)
            break;
        if (++g->blocks % 4096 == 0)
            PA_TRY(pa_progress(log->request->observer, "listing actions", g->blocks, 0));
        PA_TRY(pa_vw_features_read(&self->features, block, &self->twins, &self->repeated));
        for (size_t action = 0; action < block->action_count && !g->failed; action++)
            PA_TRY(meet_action(log, action, g));
    }
    /* Actions that seldom return are described anew each time, unless a policy has them listed. */
    const size_t items = self->catalogue.rows.count;
    g->failed |= items > log->shape.arms && g->offers < 3 * items && !log->request->continued;
    return PULLARM_OK;
}

static pullarm_status try_gathering(pa_log *log, bool named, bool *done) {
    pa_vw_state *self = log->state;
    item_census g = {0};
    self->named = named;
    PA_TRY(PA_ALLOC(g.last_block, PA_MAX_NAMED_ARMS));
    log->arms.exact = true;
    const pullarm_status status = read_actions(log, &g);
    free(g.last_block);
    *done = !g.failed;
    if (g.failed) {
        pa_vocabulary_free(&log->arms);
        pa_vocabulary_free(&self->items);
        self->catalogue.rows.count = 0;
    }
    return status;
}

/* "tea", for item^tea or item^kind=tea. */
static pa_cell last_part(const char *name) {
    const char *mark = strchr(name, '=') ? strchr(name, '=') : strchr(name, '^');
    return pa_cell_of(mark ? mark + 1 : name);
}

/* Names each item after a feature that it alone has, for as long as that can be done. `owners` is
 * [features], and zero. */
static pullarm_status name_by_features(pa_log *log, size_t *owners) {
    const pa_vw_state *self = log->state;
    const pa_rows *rows = &self->catalogue.rows;
    for (size_t i = 0; i < pa_rows_end(rows); i++)
        owners[rows->columns[i]]++;
    for (size_t item = 0; item < rows->count && log->arms.count == item; item++) {
        const pa_vector row = pa_rows_at(rows, item);
        for (size_t i = 0; i < row.count && log->arms.count == item; i++) {
            const pa_cell name =
                last_part(self->features.names[PA_VW_PER_ARM].words[row.columns[i]].name);
            if (owners[row.columns[i]] == 1 && row.values[i] == 1 && name.length)
                PA_TRY(pa_vocabulary_add(&log->arms, name, NULL));
        }
    }
    return PULLARM_OK;
}

static pullarm_status invent_names(pa_log *log) {
    const pa_vw_state *self = log->state;
    size_t *owners;
    PA_TRY(PA_ALLOC(owners, log->shape.per_arm_width));
    const pullarm_status status = name_by_features(log, owners);
    free(owners);
    const size_t items = self->catalogue.rows.count;
    return status || log->arms.count == items ? status : pa_log_number_arms(log, 0, items);
}

/* Finds each of the log's items among the policy's, or adds it there. `sources` is by the policy's
 * items, and gets 1 + the log's own. */
static pullarm_status match_items(pa_log *log, pullarm_policy *start, size_t *sources) {
    pa_vw_state *self = log->state;
    pa_vocabulary *names = &start->encoding->arms;
    pa_vocabulary_free(&self->items);
    PA_TRY(pa_vw_items_index(start->catalogue, &self->items));
    for (size_t item = 0; item < log->arms.count; item++) {
        pa_cell name = pa_cell_of(log->arms.words[item].name);
        const uint64_t key = key_of(pa_rows_at(&self->catalogue.rows, item));
        size_t arm = self->named ? pa_vocabulary_find(names, name)
                                 : pa_vocabulary_find_key(&self->items, key);
        char number[24];
        for (size_t n = names->count; arm == PA_UNKNOWN && pa_is_listed(names, name); n++)
            name = (pa_cell){number, pa_format(number, sizeof number, "%zu", n)};
        if (arm == PA_UNKNOWN)
            PA_TRY(pa_vocabulary_add(names, name, &arm));
        sources[arm] = 1 + item;
    }
    return pa_categories_index(names);
}

/* A policy that goes on learning gains the new items, and the new features of those it knows. */
static pullarm_status extend(pa_log *log, pullarm_policy *start) {
    pa_vw_state *self = log->state;
    pa_rows *known = &start->catalogue->rows;
    pa_rows rows = {0};
    size_t *sources;
    PA_TRY(PA_ALLOC(sources, known->count + log->arms.count));
    pullarm_status status = match_items(log, start, sources);
    for (size_t arm = 0; arm < start->encoding->arms.count && !status; arm++)
        status =
            pa_rows_add(&rows, sources[arm] ? pa_rows_at(&self->catalogue.rows, sources[arm] - 1)
                                            : pa_rows_at(known, arm));
    free(sources);
    pa_rows_free(known);
    *known = rows;
    PA_TRY(status);
    PA_TRY(pa_policy_add_arms(start, rows.count - start->shape.arms));
    PA_TRY(pa_log_adopt_arms(log, start));
    pa_vocabulary_free(&self->items);
    return pa_vw_items_index(log->catalogue, &self->items);
}

pullarm_status pa_vw_items_gather(pa_log *log) {
    pa_vw_state *self = log->state;
    pullarm_policy *start = pa_request_start(log->request);
    bool done = false;
    if (start && !pa_lists_items(start->catalogue))
        return PULLARM_OK;
    PA_TRY(try_gathering(log, true, &done));
    if (!done)
        PA_TRY(try_gathering(log, false, &done));
    if (!done)
        return start ? PA_INVALID("%.80s has a list of actions, each with fixed features, and "
                                  "cannot go on learning from %s, whose actions make no such list",
                                  log->request->continued->label, log->name)
                     : PULLARM_OK;
    if (!self->named)
        PA_TRY(invent_names(log));
    self->catalogue.key = "_tag";
    log->catalogue = &self->catalogue;
    PA_TRY(start ? extend(log, start) : pa_categories_index(&log->arms));
    log->shape.arms = log->arms.count;
    return PULLARM_OK;
}
