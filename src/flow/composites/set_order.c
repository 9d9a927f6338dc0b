/* Exchangeable twins. Training keeps the finished ones sorted, so that an object has one state. Any
 * of them may then have been the last, and the toggle that undoes one takes each distinct one as
 * often. */
#include "flow/composites/sets.h"

static pullarm_status hash_spec(const pa_stage *stage, uint64_t *hash) {
    pullarm_value *spec = pa_value_new(PULLARM_MAP);
    pa_stage_spec(stage, spec);
    const pullarm_status status = pa_value_status(spec);
    *hash = status ? 0 : pa_value_hash(spec, 0);
    pullarm_value_destroy(spec);
    return status;
}

/* Twins that have other settings, or that a constraint tells apart, are just built in order. */
static pullarm_status are_alike(const pa_stage *set, ptrdiff_t kind, bool *alike) {
    size_t count = 0;
    uint64_t first = 0;
    *alike = true;
    for (const pa_stage *stage = set->stages; stage < set->stages + set->stage_count; stage++) {
        uint64_t hash;
        if (stage->kind != kind)
            continue;
        PA_TRY(hash_spec(stage, &hash));
        first = count++ ? first : hash;
        *alike &= hash == first && !stage->named;
    }
    *alike &= count > 1;
    return PULLARM_OK;
}

pullarm_status pa_set_find_exchangeable(pa_stage *set, pullarm_flow_env *env) {
    for (ptrdiff_t kind = 0; !pa_set_rules_of(set)->alternates && kind < (ptrdiff_t)set->kind_count;
         kind++) {
        bool alike;
        PA_TRY(are_alike(set, kind, &alike));
        for (size_t i = 0; i < set->stage_count; i++)
            set->stages[i].exchangeable |= alike && set->stages[i].kind == kind;
        env->permutes |= alike;
    }
    return PULLARM_OK;
}

/* Whether a stage is an exchangeable one that is finished and put by. */
static bool is_settled(const pa_stage *stage, const double *state) {
    const pa_stage *set = stage->parent;
    const double *numbers = state + set->state_at;
    const double active = numbers[PA_SET_ACTIVE];
    return stage->exchangeable && pa_set_has_finished(stage, state) &&
           (active < 0 || pa_set_element(pa_set_rules_of(set), numbers, (size_t)active) != stage);
}

static int compare(const pa_stage *a, const pa_stage *b, const double *state) {
    for (size_t i = 0; i < a->shape.state_dim; i++)
        if (state[a->state_at + i] != state[b->state_at + i])
            return state[a->state_at + i] < state[b->state_at + i] ? -1 : 1;
    return 0;
}

static void exchange(const pa_stage *a, const pa_stage *b, double *state) {
    for (size_t i = 0; i < a->shape.state_dim; i++) {
        const double number = state[a->state_at + i];
        state[a->state_at + i] = state[b->state_at + i];
        state[b->state_at + i] = number;
    }
}

/* The settled twin before one, or NULL. */
static const pa_stage *twin_before(const pa_stage *stage, const double *state) {
    for (size_t i = stage->position; i-- > 0;) {
        const pa_stage *other = &stage->parent->stages[i];
        if (other->kind == stage->kind && is_settled(other, state))
            return other;
    }
    return NULL;
}

/* By insertion, since at most one is out of place as a rule. */
void pa_set_sort(const pa_stage *set, double *state) {
    for (size_t i = 1; i < set->stage_count; i++) {
        const pa_stage *stage = &set->stages[i];
        if (!is_settled(stage, state))
            continue;
        for (const pa_stage *before;
             (before = twin_before(stage, state)) && compare(before, stage, state) > 0;
             stage = before)
            exchange(before, stage, state);
    }
}

static const pa_stage *last_settled(pa_site site, const double *state, size_t index) {
    const pa_stage *set = site.leaf->parent;
    if (!site.backward || site.done || !pa_stage_is_toggles(site.leaf) ||
        state[set->state_at + PA_SET_ACTIVE] >= 0)
        return NULL;
    for (size_t i = set->stage_count; i-- > 0;)
        if (set->stages[i].kind == (ptrdiff_t)index && is_settled(&set->stages[i], state))
            return &set->stages[i];
    return NULL;
}

/* Counts the twins up to `last` that differ from every later one, and stops at the `wanted`-th. */
static size_t count_distinct(const pa_stage *last, const double *state, size_t wanted,
                             const pa_stage **found) {
    size_t count = 0;
    for (*found = last; *found; *found = twin_before(*found, state)) {
        const pa_stage *later = last;
        while (later != *found && compare(later, *found, state) != 0)
            later = twin_before(later, state);
        if (later == *found && count++ == wanted)
            break;
    }
    return count;
}

size_t pa_flow_count_ways(pa_site site, const double *state, size_t index) {
    const pa_stage *last = last_settled(site, state, index);
    return last ? count_distinct(last, state, PA_NO_ROW, &last) : 1;
}

void pa_flow_choose_way(pa_site site, double *state, size_t index, size_t way) {
    const pa_stage *last = last_settled(site, state, index);
    const pa_stage *chosen = NULL;
    if (last)
        count_distinct(last, state, way, &chosen);
    if (chosen)
        exchange(chosen, last, state);
}
