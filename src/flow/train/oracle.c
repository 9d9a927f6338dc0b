#include "flow/train/oracle.h"

#include <math.h>
#include <string.h>

enum { MOST_CACHE_BYTES = 1 << 28 };

pullarm_status pa_oracle_init(pa_oracle *oracle, pullarm_flow_env *env, const pullarm_value *spec,
                              const pullarm_value *train) {
    const size_t width = env->shape.state_dim;
    *oracle = (pa_oracle){.known.width = width};
    oracle->log_floor = pa_has(train, "reward_min") ? log(pa_get_real(train, "reward_min")) : -1000;
    PA_TRY(pa_reward_init(&oracle->reward, env, spec));
    if (pa_reward_is_costly(&oracle->reward))
        oracle->limit =
            PA_MIN(pa_get_size(train, "cache_size"), MOST_CACHE_BYTES / width / sizeof(double));
    return PA_ALLOC(oracle->state, width);
}

void pa_oracle_free(pa_oracle *oracle) {
    pa_reward_free(&oracle->reward);
    pa_set_free(&oracle->known);
    PA_FREE_ALL(oracle->logs, oracle->state, oracle->places);
}

/* States that are new join the end of the set, where they make one batch for the reward. */
static pullarm_status ask_cache(pa_oracle *oracle, size_t count, const double *states,
                                double *logs) {
    pa_set *known = &oracle->known;
    if (known->count >= oracle->limit || known->count > oracle->answered) { /* or a call failed */
        pa_set_clear(known);
        oracle->answered = 0;
    }
    PA_TRY(PA_RESERVE(oracle->places, oracle->place_capacity, count));
    for (size_t i = 0; i < count; i++) {
        memcpy(oracle->state, states + i * known->width, known->width * sizeof *states);
        pa_flow_canonicalize(oracle->reward.env, oracle->state);
        PA_TRY(pa_set_add(known, oracle->state, &oracle->places[i]));
    }
    const size_t first = oracle->answered;
    PA_TRY(PA_RESERVE(oracle->logs, oracle->capacity, known->count));
    if (known->count > first)
        PA_TRY(pa_reward_logs(&oracle->reward, known->count - first, pa_set_at(known, first),
                              oracle->logs + first));
    oracle->answered = known->count;
    for (size_t i = 0; i < count; i++)
        logs[i] = oracle->logs[oracle->places[i]];
    return PULLARM_OK;
}

pullarm_status pa_oracle_ask(pa_oracle *oracle, size_t count, const double *states, double *logs) {
    PA_TRY(oracle->limit ? ask_cache(oracle, count, states, logs)
                         : pa_reward_logs(&oracle->reward, count, states, logs));
    for (size_t i = 0; i < count; i++) {
        const bool finished = states[i * oracle->known.width] != 0;
        oracle->met_zero |= finished && logs[i] == -INFINITY;
        if (logs[i] == -INFINITY)
            logs[i] = finished ? oracle->log_floor : 0;
    }
    return PULLARM_OK;
}
