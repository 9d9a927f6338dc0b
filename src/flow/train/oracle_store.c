/* The cache in a file. States are stored as their numbers, except where a discrete leaf is the
 * user's: the numbers of one written in Python mean nothing to another process, so there it is
 * their text. */
#include "flow/train/oracle.h"

#include <math.h>
#include <string.h>

/* Most numbers are small and whole, and take a byte. The others follow this one. */
enum { WIDE = UINT8_MAX };

static void transfer_numbers(pa_store *store, double *state, size_t width, uint8_t *codes) {
    for (size_t i = 0; !store->loading && i < width; i++)
        codes[i] = state[i] >= 0 && state[i] < WIDE && state[i] == floor(state[i])
                       ? (uint8_t)state[i]
                       : WIDE;
    PA_STORE_ARRAY(store, codes, width);
    for (size_t i = 0; i < width; i++)
        if (codes[i] == WIDE)
            PA_STORE(store, state[i]);
        else
            state[i] = codes[i];
}

static pullarm_status to_text(pullarm_flow_env *env, const double *state, pullarm_value **value) {
    char *text;
    PA_TRY(pullarm_flow_write(env, state, &text));
    *value = pa_value_new_string(text, strlen(text));
    free(text);
    return *value ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* Leaves the done flag as it is. */
static void transfer_text(pullarm_flow_env *env, pa_store *store, double *state) {
    pullarm_value *value = NULL;
    if (store->loading || pa_store_try(store, to_text(env, state, &value)))
        pa_store_value(store, &value);
    if (store->loading && store->status == PULLARM_OK) {
        const char *text = pullarm_value_string(value);
        const pullarm_status status = pa_stage_read(&env->root, text ? text : "", state + 1);
        pa_store_try(store, PA_WITHIN(status, "a saved object does not read back"));
    }
    pullarm_value_destroy(value);
}

static pullarm_status admit(pa_oracle *oracle, double *state, double log_reward, size_t *place) {
    pullarm_flow_env *env = oracle->reward.env;
    if (!(log_reward < INFINITY))
        return PA_INVALID("a saved reward is not a number");
    PA_TRY(pullarm_flow_validate(env, 1, state));
    if (state[0] != 0)
        PA_TRY(pa_flow_validate_object(env, state));
    pa_flow_canonicalize(env, state);
    return pa_oracle_enter(oracle, state, log_reward, place);
}

static bool has_foreign_leaf(const pullarm_flow_env *env) {
    bool found = false;
    for (size_t l = 0; l < env->root.leaf_count; l++)
        found |= env->leaves[l]->type->registered && !env->leaves[l]->shape.continuous;
    return found;
}

static void transfer_state(pa_oracle *oracle, pa_store *store, double *state, uint8_t *codes,
                           size_t *place) {
    pullarm_flow_env *env = oracle->reward.env;
    const size_t width = oracle->states.width;
    const bool as_text = has_foreign_leaf(env);
    double log_reward = store->loading ? 0 : oracle->logs[*place];
    if (!store->loading)
        memcpy(state, pa_set_at(&oracle->states, *place), width * sizeof *state);
    uint32_t repeats = store->loading ? 0 : oracle->repeats[*place];
    PA_STORE(store, log_reward);
    PA_STORE(store, repeats);
    transfer_numbers(store, state, as_text ? 1 : width, codes);
    if (as_text)
        transfer_text(env, store, state);
    if (store->loading && store->status == PULLARM_OK &&
        pa_store_try(store, admit(oracle, state, log_reward, place)))
        oracle->repeats[*place] = repeats;
}

size_t pa_oracle_transfer(pa_oracle *oracle, pa_store *store) {
    PA_STORE(store, oracle->queries);
    PA_STORE(store, oracle->rechecks);
    pa_store_check(store, (oracle->queries | oracle->rechecks) >> 60 == 0);
    /* Checks that were made without a budget may have taken more than their part of this one. */
    if (store->loading && oracle->rechecks > oracle->most_rechecks)
        oracle->most_queries -=
            PA_MIN(oracle->most_queries, oracle->rechecks - oracle->most_rechecks);
    pa_store_flag(store, &oracle->noisy);
    size_t count = oracle->states.count;
    pa_store_size(store, &count, pa_store_room(store, sizeof(double)));
    double *state = NULL;
    uint8_t *codes = NULL;
    if (pa_store_try(store, PA_ALLOC(state, oracle->states.width)))
        pa_store_try(store, PA_ALLOC(codes, oracle->states.width));
    if (store->loading)
        pa_store_try(store, PA_RESERVE(oracle->places, oracle->place_capacity, count));
    for (size_t i = 0; i < count && state && codes && store->status == PULLARM_OK; i++)
        transfer_state(oracle, store, state, codes,
                       store->loading ? &oracle->places[i] : &(size_t){i});
    PA_FREE_ALL(state, codes);
    return count;
}

void pa_oracle_load_text(pa_oracle *oracle, pa_store *store, size_t *place) {
    double log_reward = 0;
    double *state;
    PA_STORE(store, log_reward);
    if (!pa_store_try(store, PA_ALLOC(state, oracle->states.width)) || !state)
        return;
    state[0] = 1;
    transfer_text(oracle->reward.env, store, state);
    /* That format wrote a reward of 0 as exp(-1000). */
    if (store->status == PULLARM_OK)
        pa_store_try(store,
                     admit(oracle, state, log_reward == -1000 ? -INFINITY : log_reward, place));
    free(state);
}
