#include "flow/elite.h"

#include <math.h>
#include <string.h>

pullarm_status pa_elite_init(pa_elite *elite, pullarm_flow_env *env, size_t capacity) {
    *elite = (pa_elite){.env = env, .capacity = capacity};
    PA_TRY(PA_ALLOC(elite->ranks, capacity + 1));
    for (size_t i = 0; i <= capacity; i++)
        elite->ranks[i].slot = i;
    return PA_ALLOC(elite->states, pa_times(capacity + 1, env->shape.state_dim));
}

void pa_elite_free(pa_elite *elite) { PA_FREE_ALL(elite->ranks, elite->states); }

void pa_elite_offer(pa_elite *elite, const double *object, double log_reward) {
    const size_t width = elite->env->shape.state_dim;
    struct pa_elite_rank *ranks = elite->ranks;
    size_t at = elite->count;
    while (at > 0 && ranks[at - 1].log_reward < log_reward)
        at--;
    if (at == elite->capacity)
        return;
    const struct pa_elite_rank newcomer = {log_reward, ranks[elite->count].slot};
    double *state = memcpy(pa_elite_object(elite, elite->count), object, width * sizeof *object);
    pa_flow_canonicalize(elite->env, state);
    /* Not only among equal rewards: a user's may differ in the last bit from batch to batch. */
    for (size_t i = 0; i < elite->count; i++)
        if (fabs(ranks[i].log_reward - log_reward) < 1e-3 &&
            pa_same_numbers(pa_elite_object(elite, i), state, width))
            return;
    memmove(ranks + at + 1, ranks + at, (elite->count - at) * sizeof *ranks);
    ranks[at] = newcomer;
    elite->count += elite->count < elite->capacity;
}

static pullarm_status to_text(const pa_elite *elite, size_t rank, pullarm_value **value) {
    char *text;
    PA_TRY(pullarm_flow_write(elite->env, pa_elite_object(elite, rank), &text));
    *value = pa_value_new_string(text, strlen(text));
    free(text);
    return *value ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status from_text(const pa_elite *elite, size_t rank, const pullarm_value *value) {
    double *object = pa_elite_object(elite, rank);
    const char *text = pullarm_value_string(value);
    const pullarm_status status = pullarm_flow_read(elite->env, text ? text : "", object);
    object[0] = 1;
    return PA_WITHIN(status, "a saved object does not read back");
}

void pa_elite_transfer(pa_elite *elite, pa_store *store) {
    pa_store_size(store, &elite->count, elite->capacity);
    for (size_t rank = 0; rank < elite->count && store->status == PULLARM_OK; rank++) {
        pullarm_value *text = NULL;
        PA_STORE(store, elite->ranks[rank].log_reward);
        if (store->loading || pa_store_try(store, to_text(elite, rank, &text)))
            pa_store_value(store, &text);
        if (store->loading && store->status == PULLARM_OK)
            pa_store_try(store, from_text(elite, rank, text));
        pullarm_value_destroy(text);
    }
}
