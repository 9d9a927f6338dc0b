#include "flow/train/elite.h"

#include <string.h>

pullarm_status pa_elite_init(pa_elite *elite, pullarm_flow_env *env, size_t capacity) {
    *elite = (pa_elite){.env = env, .capacity = capacity};
    PA_TRY(PA_ALLOC(elite->ranks, capacity + 1));
    for (size_t i = 0; i <= capacity; i++)
        elite->ranks[i].slot = i;
    return PA_ALLOC(elite->states, pa_times(capacity + 1, env->shape.state_dim));
}

void pa_elite_free(pa_elite *elite) { PA_FREE_ALL(elite->ranks, elite->states); }

/* Puts the object at `rank` in its canonical form, and notes its hash. */
static void settle(pa_elite *elite, size_t rank) {
    double *object = pa_elite_object(elite, rank);
    pa_flow_canonicalize(elite->env, object);
    elite->ranks[rank].hash = pa_hash_numbers(object, elite->env->shape.state_dim);
}

/* Equal objects may come with rewards that differ in their last bits, so all are looked at. */
static bool is_repeat(const pa_elite *elite, size_t rank) {
    for (size_t i = 0; i < elite->count; i++)
        if (elite->ranks[i].hash == elite->ranks[rank].hash &&
            pa_same_numbers(pa_elite_object(elite, i), pa_elite_object(elite, rank),
                            elite->env->shape.state_dim))
            return true;
    return false;
}

void pa_elite_offer(pa_elite *elite, const double *object, double log_reward) {
    struct pa_elite_rank *ranks = elite->ranks;
    const size_t spare = elite->count;
    size_t at = spare;
    while (at > 0 && ranks[at - 1].log_reward < log_reward)
        at--;
    if (at == elite->capacity)
        return;
    memcpy(pa_elite_object(elite, spare), object, elite->env->shape.state_dim * sizeof *object);
    settle(elite, spare);
    if (is_repeat(elite, spare))
        return;
    struct pa_elite_rank newcomer = ranks[spare];
    newcomer.log_reward = log_reward;
    memmove(ranks + at + 1, ranks + at, (spare - at) * sizeof *ranks);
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

static pullarm_status from_text(pa_elite *elite, size_t rank, const pullarm_value *value) {
    double *object = pa_elite_object(elite, rank);
    const char *text = pullarm_value_string(value);
    pullarm_status status = pullarm_flow_read(elite->env, text ? text : "", object);
    if (status == PULLARM_OK)
        status = pa_flow_validate_object(elite->env, object);
    PA_TRY(PA_WITHIN(status, "a saved object does not read back"));
    object[0] = 1;
    settle(elite, rank);
    return PULLARM_OK;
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
