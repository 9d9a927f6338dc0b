/* Vowpal Wabbit's logs, as text or JSON. Labels hold costs.
 *
 * The arms are --cb's numbers, or the items of a catalogue, or else the places in a block. */
#include "offline/logs/vw_log.h"

_Static_assert((int)PA_VW_MAX_SLOTS <= (int)PA_MAX_SLOTS, "a block's slots must fit a page");

static const char *const kind_names[] = {"cb", "cb_adf", "ccb", "slates"};

pullarm_status pa_vw_next_block(pa_log *log) {
    pa_vw_state *self = log->state;
    const pa_vw_block *block = &self->reader.block;
    size_t slots = 0;
    while (slots == 0) {
        PA_TRY(pa_vw_reader_next(&self->reader, &log->ended));
        if (log->ended)
            break;
        /* A slot's chance depends on those before it, and a slate's reward on all. */
        while (slots < block->slot_count && block->slots[slots].observed)
            slots++;
        slots = block->kind == PA_VW_SLATES && slots < block->slot_count ? 0 : slots;
        log->without_reward += PA_MAX(block->slot_count, 1) - slots;
    }
    log->source = self->reader.source;
    log->line = self->reader.line;
    self->next_slot = 0;
    self->observed_slots = slots;
    return pa_vw_twins_find(&self->twins, block);
}

static pullarm_status open_reader(pa_log *log) {
    pa_vw_state *self = log->state;
    pa_vw_kind kind = PA_VW_CB;
    while (kind < PA_VW_SLATES && !pa_is(log->request->settings, "log_format", kind_names[kind]))
        kind++;
    const bool given = pa_is(log->request->settings, "log_format", kind_names[kind]);
    const pa_table_request files = pa_log_files(log);
    return pa_vw_reader_open(&self->reader, &files, given ? &kind : NULL);
}

/* A policy that goes on learning may have its numbers in another order, and more of them. */
static pullarm_status number_arms(pa_log *log, pullarm_policy *start) {
    pa_vw_state *self = log->state;
    if (log->declared)
        self->top_action = pa_get_size(log->request->settings, "n_arms");
    if (start && !start->encoding) {
        self->top_action = PA_MAX(self->top_action, start->shape.arms);
        PA_TRY(pa_policy_add_arms(start, self->top_action - start->shape.arms));
    }
    PA_TRY(pa_log_number_arms(log, 1, self->top_action));
    if (start && start->encoding)
        PA_TRY(pa_log_adopt_arms(log, start));
    log->shape.arms = log->arms.count;
    PA_TRY(PA_ALLOC(self->arms, self->top_action));
    for (size_t action = 0; action < self->top_action; action++) {
        char name[24];
        pa_format(name, sizeof name, "%zu", action + 1);
        self->arms[action] = pa_categories_find_text(&log->arms, pa_cell_of(name));
    }
    return PULLARM_OK;
}

static pullarm_status open_view(const pa_log *log, const pa_target *target, pa_vw_view *view) {
    const pa_vw_state *self = log->state;
    const pullarm_policy *policy = target->saved;
    if (pa_is_logged(target))
        return PA_INVALID("a log in Vowpal Wabbit's formats has no columns");
    if (!policy)
        return PULLARM_OK;
    PA_TRY(pa_vw_features_adopt(&view->features, policy));
    if (!policy->shape.per_arm_width != (self->kind == PA_VW_CB))
        return PA_INVALID("its actions have %sfeatures, unlike those of a --%s log",
                          policy->shape.per_arm_width ? "" : "no ", kind_names[self->kind]);
    pa_vw_features_prepare(&view->features);
    return policy->catalogue ? pa_vw_items_index(policy->catalogue, &view->items) : PULLARM_OK;
}

static pullarm_status open_views(pa_log *log) {
    pa_vw_state *self = log->state;
    const pa_request *request = log->request;
    PA_TRY(PA_ALLOC(self->views, request->target_count));
    self->view_count = request->target_count;
    for (size_t t = 0; t < request->target_count; t++) {
        const pullarm_status status = open_view(log, &request->targets[t], &self->views[t]);
        PA_TRY(PA_WITHIN(status, "%.80s", request->targets[t].label));
    }
    return PULLARM_OK;
}

static pullarm_status settle_features(pa_log *log, const pullarm_policy *start) {
    pa_vw_state *self = log->state;
    if (start)
        PA_TRY(pa_vw_features_adopt(&self->features, start));
    pa_vw_features_prepare(&self->features);
    for (pa_vw_part part = 0; part < PA_VW_PARTS; part++)
        self->encodings[part] = pa_vw_encoding(&self->features, part);
    self->catalogue = (pa_catalogue){"", &self->encodings[PA_VW_PER_ARM], {0}};
    log->encoding = &self->encodings[PA_VW_SHARED];
    log->shape = pa_shape_of_table(log->encoding, &self->catalogue, log->shape.arms);
    log->shape.product = start ? start->shape.product : log->shape.product;
    return PULLARM_OK;
}

static pullarm_status open_log(pa_log *log) {
    static const char *const unused[] = {"action",   "reward", "cost",      "propensity",
                                         "eligible", "time",   "arm_names", "page",
                                         "position", "unit",   "weight",    NULL};
    pa_vw_state *self = log->state;
    pullarm_policy *start = pa_request_start(log->request);
    PA_TRY(pa_log_refuse(log, unused,
                         "it reads as a log of Vowpal Wabbit's, which has no columns and lists its "
                         "own arms; for a table, pass `log_format=table`"));
    log->has_propensities = log->costs = true;
    log->declared = pa_has(log->request->settings, "n_arms");
    log->shape = (pa_shape){0};
    PA_TRY(open_reader(log));
    PA_TRY(pa_vw_survey(log, !start));
    log->format = !self->reader.is_json       ? kind_names[self->kind]
                  : self->reader.json.wrapped ? "dsjson"
                                              : "json";
    PA_TRY(open_views(log));
    PA_TRY(settle_features(log, start));
    if (self->kind == PA_VW_CB) {
        PA_TRY(number_arms(log, start));
    } else {
        log->masked = true;
        PA_TRY(pa_vw_items_gather(log));
        PA_TRY(PA_ALLOC(self->arms, log->shape.arms));
    }
    if (log->paging == PA_FACTORED)
        pa_notice(log->request->observer,
                  "a slate's cost is shared among its %zu slots, and values are per slot",
                  log->slots);
    PA_TRY(PA_ALLOC(self->eligible, log->shape.arms));
    return pa_log_rewind(log);
}

static void release(void *state) {
    pa_vw_state *self = state;
    for (size_t t = 0; t < self->view_count; t++) {
        pa_vw_features_free(&self->views[t].features);
        pa_vocabulary_free(&self->views[t].items);
        pa_rows_free(&self->views[t].rows);
        free(self->views[t].ids);
    }
    PA_FREE_ALL(self->views, self->arms, self->eligible);
    pa_vw_reader_close(&self->reader);
    pa_vw_twins_free(&self->twins);
    pa_vw_features_free(&self->features);
    pa_vocabulary_free(&self->repeated);
    pa_vocabulary_free(&self->items);
    pa_rows_free(&self->catalogue.rows);
}

static pullarm_status rewind_log(pa_log *log) {
    pa_vw_state *self = log->state;
    self->next_slot = self->observed_slots = 0;
    return pa_vw_reader_rewind(&self->reader);
}

/* Works out the block's features, and which arm each of its actions is. */
static pullarm_status take_block(pa_log *log) {
    pa_vw_state *self = log->state;
    const pa_vw_block *block = &self->reader.block;
    const pa_rows *rows = &self->features.rows[PA_VW_PER_ARM];
    if (block->action_count > log->shape.arms ||
        (block->kind == PA_VW_CB) != (self->kind == PA_VW_CB))
        return pa_log_refuse_change(log);
    PA_TRY(pa_vw_features_read(&self->features, block, &self->twins, &self->repeated));
    for (size_t action = 0; action < block->action_count; action++) {
        self->arms[action] = log->catalogue
                                 ? pa_vw_items_find(self, action, pa_rows_at(rows, action),
                                                    self->named ? &log->arms : NULL, &self->items)
                                 : action;
        if (self->arms[action] == PA_UNKNOWN)
            return pa_log_refuse_change(log);
    }
    return PULLARM_OK;
}

static pa_context context_of(const pa_log *log, const pa_vw_features *features) {
    const pa_rows *rows = &features->rows[PA_VW_PER_ARM];
    pa_context context = {.arms = log->arms.count ? log->arms.count : rows->count};
    if (features->names[PA_VW_SHARED].count)
        context.shared = pa_rows_at(&features->rows[PA_VW_SHARED], 0);
    context.per_arm = log->catalogue ? pa_catalogue_matrix(log->catalogue)
                                     : pa_rows_matrix(rows, features->names[PA_VW_PER_ARM].count);
    return context;
}

static pullarm_status take_slot(pa_log *log, pa_decision *decision) {
    pa_vw_state *self = log->state;
    const pa_vw_block *block = &self->reader.block;
    const size_t position = self->next_slot++;
    const pa_vw_slot *slot = &block->slots[position];
    const size_t actions = self->kind == PA_VW_CB ? self->top_action : block->action_count;
    const size_t listed = slot->allowed.end - slot->allowed.first;
    pa_context *context = &decision->context;
    *context = context_of(log, &self->features);
    if (listed || log->catalogue) {
        context->eligible = memset(self->eligible, 0, context->arms);
        for (size_t i = 0; i < (listed ? listed : actions); i++) {
            const size_t action = listed ? block->allowed[slot->allowed.first + i] : i;
            if (action >= actions)
                return pa_log_refuse_change(log);
            self->eligible[self->arms[action]] = true;
        }
    }
    if (slot->action >= actions)
        return pa_log_refuse_change(log);
    const bool uniform_page = log->paging == PA_RANKED && log->slots > 1;
    const double sharers = block->kind == PA_VW_SLATES ? (double)block->slot_count : 1;
    decision->slot =
        (pa_slot){position, self->arms[slot->action],
                  uniform_page ? 1 / (double)actions : slot->probability, 0 - slot->cost / sharers};
    decision->continues = position > 0;
    decision->weight = block->weight;
    decision->time = block->time;
    /* A block is a page by itself, even where an id has been used before. */
    decision->id = log->slots > 1 ? 0 : block->id;
    log->line = slot->line;
    return pa_log_blame(log, pa_check_weight(block->weight));
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    const pa_vw_state *self = log->state;
    if (self->next_slot == self->observed_slots) {
        PA_TRY(pa_vw_next_block(log));
        if (log->ended)
            return PULLARM_OK;
        PA_TRY(take_block(log));
    }
    return take_slot(log, decision);
}

/* A saved policy gets the block's actions with the features that they have now, so it can choose
 * one that it has never met. Those that it has met keep their ids. */
static pullarm_status offer_actions(pa_log *log, const pullarm_policy *policy, pa_vw_view *own,
                                    pa_context *context) {
    const pa_vw_state *self = log->state;
    const pa_rows *rows = &own->features.rows[PA_VW_PER_ARM];
    if (!own->ids)
        PA_TRY(PA_ALLOC(own->ids, log->shape.arms));
    memset(own->ids, 0, context->arms * sizeof *own->ids);
    for (size_t action = 0; action < rows->count; action++)
        own->ids[self->arms[action]] = (uint32_t)(1 + action); /* until the next loop */
    own->rows.count = 0;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const bool offered = own->ids[arm];
        const size_t action = own->ids[arm] - offered;
        const pa_vector row = offered ? pa_rows_at(rows, action) : (pa_vector){0};
        size_t id = offered && !pa_lists_items(policy->catalogue) ? action : PA_UNKNOWN;
        if (offered && id == PA_UNKNOWN)
            id = pa_vw_items_find(self, action, row, &policy->encoding->arms, &own->items);
        own->ids[arm] = (uint32_t)(id == PA_UNKNOWN ? policy->shape.arms + arm : id);
        PA_TRY(pa_rows_add(&own->rows, row));
    }
    context->per_arm = pa_rows_matrix(&own->rows, policy->shape.per_arm_width);
    context->arm_ids = own->ids;
    return PULLARM_OK;
}

static pullarm_status view(pa_log *log, size_t target, pa_context *context) {
    pa_vw_state *self = log->state;
    pa_vw_view *own = &self->views[target];
    PA_TRY(pa_vw_features_read(&own->features, &self->reader.block, &self->twins, &self->repeated));
    *context = context_of(log, &own->features);
    return self->kind == PA_VW_CB
               ? PULLARM_OK
               : offer_actions(log, log->request->targets[target].saved, own, context);
}

/* Where the actions make no list, the catalogue has an empty row for each place in a block. */
static pullarm_status name_places(const pa_log *log, pullarm_policy *policy) {
    const pa_vw_state *self = log->state;
    pa_encoding named = *log->encoding;
    pa_catalogue places = {self->catalogue.key, self->catalogue.encoding, {0}};
    pullarm_status status = PULLARM_OK;
    for (size_t place = 0; place < log->shape.arms && !status; place++) {
        char name[24];
        pa_format(name, sizeof name, "%zu", place);
        status = pa_vocabulary_add(&named.arms, pa_cell_of(name), NULL);
        if (!status)
            status = pa_rows_add(&places.rows, (pa_vector){0});
    }
    if (!status)
        status = pa_policy_set_encoding(policy, &named, &places);
    pa_vocabulary_free(&named.arms);
    pa_rows_free(&places.rows);
    return status;
}

static pullarm_status name_features(const pa_log *log, pullarm_policy *policy) {
    pa_encoding named = *log->encoding;
    named.arms = log->arms;
    return log->arms.count ? pa_policy_set_encoding(policy, &named, log->catalogue)
                           : name_places(log, policy);
}

const pa_log_type pa_vw_log = {sizeof(pa_vw_state), open_log, release, rewind_log, next, NULL, view,
                               name_features,       NULL};
