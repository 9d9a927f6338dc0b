/* A reward as training sees it: in logarithms, asked once for each state, and within a budget. */
#ifndef PA_FLOW_TRAIN_ORACLE_H
#define PA_FLOW_TRAIN_ORACLE_H

#include "base/store.h"
#include "flow/rewards/reward.h"

typedef struct pa_oracle {
    pa_reward reward;
    double log_zero; /* what a reward of 0 counts as: -inf, unless reward_min is set */
    bool counts;     /* the reward is the user's, or there is a budget */
    bool reuses;     /* its answers, as it does unless cache_size is 0 */
    bool noisy;      /* a state asked again has had another answer */

    /* The cache: canonical states, the log-reward of each, and how often it was asked again. */
    pa_set states;
    double *logs;
    uint32_t *repeats;
    size_t limit, capacity, repeat_capacity;

    /* States asked about; and those asked again, as a check, which have a part of the budget. */
    uint64_t queries, rechecks;
    uint64_t most_queries, most_rechecks;

    /* Scratch */
    double *questions, *answers;
    struct pa_question {
        size_t index, place;
    } * asked;
    size_t *places;
    size_t question_capacity, answer_capacity, asked_capacity, place_capacity;
} pa_oracle;

/* Reads reward_min, cache_size and max_queries among the training options. The cache has room for
 * at least `least` states. pa_oracle_free follows a failure too. */
pullarm_status pa_oracle_init(pa_oracle *oracle, pullarm_flow_env *env, const pullarm_value *spec,
                              const pullarm_value *train, size_t least);
void pa_oracle_free(pa_oracle *oracle);

static inline bool pa_oracle_has_budget(const pa_oracle *oracle) {
    return oracle->most_queries != UINT64_MAX;
}

/* Whether earlier answers of the user's function stand in for new ones. */
static inline bool pa_oracle_trusts_cache(const pa_oracle *oracle) {
    return oracle->reuses && !oracle->noisy && oracle->states.count &&
           pa_reward_is_costly(&oracle->reward);
}

/* Asks the reward, in one call, about the states that need it, for as long as `queries` stays
 * within the allowance; the others get NaN. With `keep`, every state that is answered enters the
 * cache, full or not, and oracle->places says where. A failed call is counted too. */
pullarm_status pa_oracle_ask(pa_oracle *oracle, size_t count, const double *states,
                             uint64_t allowance, bool keep, double *logs);

/* Asks again about some cached states, and refuses an answer that has moved by more than 0.05 or,
 * if it was `stored` by an earlier run, by more than rounding. */
pullarm_status pa_oracle_recheck(pa_oracle *oracle, size_t count, const size_t *places,
                                 bool stored);

/* Enters a canonical state, unless it is there already. */
pullarm_status pa_oracle_enter(pa_oracle *oracle, const double *state, double log_reward,
                               size_t *place);
/* Forgets each state whose `moves` is PA_NO_ROW, and leaves the others' new places there. */
pullarm_status pa_oracle_forget(pa_oracle *oracle, size_t *moves);

/* oracle_store.c */

/* Returns the number of states stored. Loading leaves where each went in oracle->places. */
size_t pa_oracle_transfer(pa_oracle *oracle, pa_store *store);
/* Reads one of the best objects of format 1. */
void pa_oracle_load_text(pa_oracle *oracle, pa_store *store, size_t *place);

#endif
