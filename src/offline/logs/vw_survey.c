/* The first reading of a Vowpal Wabbit log. The commonest features get a column each, by name
 * rather than by hash: policies with a full covariance need few columns, and with so few, hashes
 * would collide. */
#include "offline/logs/vw_log.h"

#include <math.h>

enum { MAX_NAMES = 1 << 21, FEW_VALUES = 32 };

/* What is known of one of the actions' features. */
typedef struct feature_trace {
    size_t repeats; /* blocks whose actions all have it alike */
    bool varies;    /* among the actions of some block */
    /* In the last block that had it: */
    size_t block, uses, actions, last_action;
    double value;
} feature_trace;

typedef struct survey {
    pa_vocabulary names[PA_VW_PARTS];
    feature_trace *traces; /* by the per-arm names */
    size_t *touched;       /* those in the block at hand */
    size_t touched_count, trace_capacity, touched_capacity;
    size_t blocks;
    bool uneven; /* some slot was not filled uniformly from all the actions that were left */
} survey;

/* *id is PA_UNKNOWN for a name beyond the limit. */
static pullarm_status count_name(pa_vocabulary *names, pa_cell name, size_t *id) {
    *id = PA_UNKNOWN;
    return names->count < MAX_NAMES || pa_is_listed(names, name)
               ? pa_vocabulary_add(names, name, id)
               : PULLARM_OK;
}

static pullarm_status trace_feature(survey *found, size_t action, pa_cell name, double value) {
    size_t id;
    PA_TRY(count_name(&found->names[PA_VW_PER_ARM], name, &id));
    if (id == PA_UNKNOWN)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(found->traces, found->trace_capacity, id + 1));
    feature_trace *trace = &found->traces[id];
    if (trace->block != found->blocks) {
        PA_TRY(PA_RESERVE(found->touched, found->touched_capacity, found->touched_count + 1));
        found->touched[found->touched_count++] = id;
        *trace = (feature_trace){trace->repeats, trace->varies, found->blocks,
                                 .last_action = PA_UNKNOWN, .value = value};
    }
    trace->varies |= value != trace->value;
    trace->uses++;
    trace->actions += action != trace->last_action;
    trace->last_action = action;
    return PULLARM_OK;
}

static pullarm_status count_features(pa_vw_state *self, survey *found) {
    const pa_vw_block *block = &self->reader.block;
    const pa_vw_feature *features = block->features;
    const size_t actions = block->action_count;
    for (size_t i = block->shared.first, id; i < block->shared.end; i++)
        PA_TRY(count_name(&found->names[PA_VW_SHARED], pa_vw_text(block, features[i].name), &id));
    found->touched_count = 0;
    for (size_t action = 0; action < actions; action++) {
        const pa_vw_range own = block->actions[action].features;
        pa_cell mark;
        for (size_t i = own.first; i < own.end; i++)
            PA_TRY(trace_feature(found, action, pa_vw_text(block, features[i].name),
                                 features[i].value));
        PA_TRY(pa_vw_twin_mark(&self->twins, block, action, &mark));
        if (mark.length)
            PA_TRY(trace_feature(found, action, mark, 1));
    }
    for (size_t i = 0; actions > 1 && i < found->touched_count; i++) {
        feature_trace *trace = &found->traces[found->touched[i]];
        trace->varies |= trace->actions < actions || trace->uses % actions;
        trace->repeats++;
    }
    return PULLARM_OK;
}

static pullarm_status note_number(const pa_log *log, size_t action) {
    pa_vw_state *self = log->state;
    const size_t most =
        log->declared ? pa_get_size(log->request->settings, "n_arms") : PA_MAX_NAMED_ARMS;
    if (action >= most)
        return PA_INVALID("the action is outside the arms, which --cb numbers from 1 to %zu", most);
    self->top_action = PA_MAX(self->top_action, action + 1);
    return PULLARM_OK;
}

static pullarm_status note_slots(pa_log *log, survey *found) {
    pa_vw_state *self = log->state;
    const pa_vw_block *block = &self->reader.block;
    /* Vowpal Wabbit too takes a decision without slots for a page of one. */
    const bool pages = PA_MIN(block->kind, self->kind) == PA_VW_ADF &&
                       PA_MAX(block->kind, self->kind) == PA_VW_CCB;
    if (found->blocks > 1 && block->kind != self->kind && !pages)
        return PA_INVALID("this decision is of another kind than those before it");
    if (found->blocks > 1 && block->kind == PA_VW_SLATES && block->slot_count != log->slots)
        return PA_INVALID("this slate has %zu slots, and those before it %zu; evaluate each size "
                          "of slate by itself",
                          block->slot_count, log->slots);
    self->kind = PA_MAX(self->kind, block->kind);
    log->slots = PA_MAX(log->slots, self->observed_slots);
    log->shape.arms = PA_MAX(log->shape.arms, block->action_count);
    log->masked |= block->allowed_count && block->slots[0].allowed.end;
    for (size_t i = 0; i < self->observed_slots; i++) {
        const pa_vw_slot *slot = &block->slots[i];
        const double left = (double)block->action_count - (double)i;
        PA_TRY(pa_check_propensity(slot->probability));
        /* There is room for 0.33. */
        found->uneven |= slot->allowed.end || fabs(slot->probability * left - 1) > 0.0101;
    }
    if (block->kind != PA_VW_CB)
        return PULLARM_OK;
    for (size_t i = block->slots->allowed.first; i < block->slots->allowed.end; i++)
        PA_TRY(note_number(log, block->allowed[i]));
    return note_number(log, block->slots->action);
}

static pullarm_status read_all(pa_log *log, survey *found) {
    pa_vw_state *self = log->state;
    for (;;) {
        PA_TRY(pa_vw_next_block(log));
        if (log->ended)
            break;
        found->blocks++;
        PA_TRY(pa_log_blame(log, note_slots(log, found)));
        PA_TRY(count_features(self, found));
        if (found->blocks % 4096 == 0)
            PA_TRY(pa_progress(log->request->observer, "examining rows", found->blocks, 0));
    }
    if (found->blocks)
        return PULLARM_OK;
    if (self->reader.text.supervised)
        return PA_INVALID("no label in %s is action:cost:probability; Vowpal Wabbit's examples for "
                          "--oaa or --csoaa are no log of decisions, and `pullarm run` plays them",
                          log->name);
    return pa_log_refuse_empty(log, log->without_reward);
}

/* What never differs among a block's actions can sway a choice only as its context. */
static pullarm_status move_repeated(pa_vw_state *self, survey *found) {
    pa_vocabulary *own = &found->names[PA_VW_PER_ARM];
    pa_vocabulary *shared = &found->names[PA_VW_SHARED];
    self->repeated.exact = true;
    for (size_t i = 0, id; i < own->count; i++) {
        if (found->traces[i].varies || !found->traces[i].repeats)
            continue;
        PA_TRY(pa_vocabulary_add(&self->repeated, pa_cell_of(own->words[i].name), NULL));
        PA_TRY(pa_vocabulary_add(shared, pa_cell_of(own->words[i].name), &id));
        shared->words[id].uses += found->traces[i].repeats - 1;
        own->words[i].uses = 0;
    }
    return PULLARM_OK;
}

/* A part's features, the commonest first. */
typedef struct feature_ranking {
    struct ranked_feature {
        const struct pa_word *word;
        size_t standing;
    } * features;
    size_t count, kept;
} feature_ranking;

static int commoner(const void *left, const void *right) {
    const struct ranked_feature *a = left;
    const struct ranked_feature *b = right;
    if (a->standing != b->standing)
        return a->standing < b->standing ? 1 : -1;
    if (a->word->uses != b->word->uses)
        return a->word->uses < b->word->uses ? 1 : -1;
    return (a->word > b->word) - (a->word < b->word);
}

/* "tier", of tier=gold; empty if the feature is no category. */
static pa_cell key_of(const struct pa_word *word) {
    const char *mark = strchr(word->name, '=');
    return (pa_cell){word->name, mark ? (size_t)(mark - word->name) : 0};
}

/* The few values of a category are as common as it is, and just ahead of a number that is too.
 * Otherwise a long embedding would push them all out. `totals` is [features], and zero. */
static pullarm_status raise_categories(feature_ranking *ranking, pa_vocabulary *keys,
                                       size_t *totals) {
    struct ranked_feature *end = ranking->features + ranking->count;
    size_t key;
    for (const struct ranked_feature *f = ranking->features; f < end; f++) {
        PA_TRY(pa_vocabulary_add(keys, key_of(f->word), &key));
        totals[key] += f->word->uses;
    }
    for (struct ranked_feature *f = ranking->features; f < end; f++) {
        key = pa_vocabulary_find(keys, key_of(f->word));
        if (keys->words[key].length && keys->words[key].uses <= FEW_VALUES)
            f->standing = totals[key] + 1;
    }
    return PULLARM_OK;
}

static pullarm_status rank_features(const pa_vocabulary *names, feature_ranking *ranking) {
    PA_TRY(PA_ALLOC(ranking->features, names->count));
    for (const struct pa_word *word = names->words; word && word < names->words + names->count;
         word++)
        if (word->uses)
            ranking->features[ranking->count++] = (struct ranked_feature){word, word->uses};
    pa_vocabulary keys = {.exact = true};
    size_t *totals;
    PA_TRY(PA_ALLOC(totals, ranking->count));
    const pullarm_status status = raise_categories(ranking, &keys, totals);
    pa_vocabulary_free(&keys);
    free(totals);
    qsort(ranking->features, ranking->count, sizeof *ranking->features, commoner);
    return status;
}

/* Without the product of the two parts a linear policy would rank the actions alike for everybody,
 * so it is the product, intercepts included, that must fit the budget. Each part is sure of a few
 * features, and the rest goes to the commonest of either. */
static void share_budget(feature_ranking *shared, feature_ranking *own, size_t most) {
    if (!shared->count || !own->count) {
        shared->kept = PA_MIN(shared->count, most);
        own->kept = PA_MIN(own->count, most);
        return;
    }
    const size_t side = (size_t)PA_MAX(sqrt((double)most) - 1, 1);
    own->kept = PA_MIN(own->count, side);
    shared->kept = PA_MIN(shared->count, (side + 1) / 2);
    for (;;) {
        const bool more_shared =
            shared->kept < shared->count && (shared->kept + 2) * (own->kept + 1) <= most;
        const bool more_own =
            own->kept < own->count && (shared->kept + 1) * (own->kept + 2) <= most;
        if (!more_shared && !more_own)
            return;
        if (more_own && (!more_shared || own->features[own->kept].standing >=
                                             shared->features[shared->kept].standing))
            own->kept++;
        else
            shared->kept++;
    }
}

static pullarm_status keep_commonest(pa_log *log, const survey *found, feature_ranking *parts) {
    pa_vw_state *self = log->state;
    pa_vocabulary *names = self->features.names;
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        PA_TRY(rank_features(&found->names[part], &parts[part]));
    const feature_ranking *shared = &parts[PA_VW_SHARED];
    const feature_ranking *own = &parts[PA_VW_PER_ARM];
    share_budget(&parts[PA_VW_SHARED], &parts[PA_VW_PER_ARM],
                 pa_get_size(log->request->settings, "vw_features"));
    for (size_t part = 0; part < PA_VW_PARTS; part++) {
        names[part].exact = true;
        for (size_t i = 0; i < parts[part].kept; i++)
            PA_TRY(pa_vocabulary_add(&names[part], pa_cell_of(parts[part].features[i].word->name),
                                     NULL));
    }
    if (shared->kept + own->kept < shared->count + own->count)
        pa_notice(log->request->observer,
                  "models see the commonest %zu of %zu features; vw_features raises that",
                  shared->kept + own->kept, shared->count + own->count);
    /* A lone action without features still needs a row. */
    return self->kind != PA_VW_CB && own->kept == 0
               ? pa_vocabulary_add(&names[PA_VW_PER_ARM], pa_cell_of("_action=0"), NULL)
               : PULLARM_OK;
}

pullarm_status pa_vw_survey(pa_log *log, bool choose) {
    pa_vw_state *self = log->state;
    survey found = {.names = {{.exact = true}, {.exact = true}}};
    feature_ranking parts[PA_VW_PARTS] = {0};
    pullarm_status status = read_all(log, &found);
    if (!status)
        status = move_repeated(self, &found);
    if (!status && choose)
        status = keep_commonest(log, &found, parts);
    /* Pages that were drawn uniformly need no product of their slots' weights. */
    log->paging = log->slots == 1              ? PA_RANKED
                  : self->kind == PA_VW_SLATES ? PA_FACTORED
                  : found.uneven               ? PA_SEQUENTIAL
                                               : PA_RANKED;
    for (size_t part = 0; part < PA_VW_PARTS; part++) {
        pa_vocabulary_free(&found.names[part]);
        free(parts[part].features);
    }
    PA_FREE_ALL(found.traces, found.touched);
    return status;
}
