#include "bandit/policies/tally.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

void pa_tally_release(void *state) { free(((pa_tally *)state)->arms); }

pullarm_status pa_tally_learn(void *state, const pa_observation *observation) {
    pa_tally *tally = state;
    const size_t id = observation->arm;
    PA_TRY(PA_RESERVE(tally->arms, tally->capacity, id + 1));
    tally->count = PA_MAX(tally->count, id + 1);
    if (tally->arms[id].pulls > 0)
        pa_errors_add(&tally->errors,
                      observation->reward - tally->arms[id].sum / tally->arms[id].pulls,
                      observation->weight);
    tally->arms[id].pulls += observation->weight;
    tally->arms[id].sum += observation->weight * observation->reward;
    tally->pulls += observation->weight;
    return PULLARM_OK;
}

pullarm_status pa_tally_update(void *state, size_t contexts) {
    ((pa_tally *)state)->rounds += contexts;
    return PULLARM_OK;
}

pullarm_status pa_tally_predict(void *state, const pa_context *context, double *means,
                                double *deviations) {
    const pa_tally *tally = state;
    const double noise = pa_errors_size(&tally->errors);
    double usual = 0;
    for (size_t id = 0; id < tally->count && tally->pulls > 0; id++)
        usual += tally->arms[id].sum / tally->pulls;
    for (size_t position = 0; position < context->arms; position++) {
        const pa_arm_tally arm = pa_tally_at(tally, context, position);
        means[position] = arm.pulls > 0 ? arm.sum / arm.pulls : usual;
        deviations[position] = noise / sqrt(fmax(arm.pulls, 1));
    }
    return PULLARM_OK;
}

void pa_tally_transfer(void *state, pa_store *store) {
    pa_tally *tally = state;
    size_t count = tally->count;
    pa_store_size(store, &count, PA_MAX_ARMS);
    if (!pa_store_try(store, PA_RESERVE(tally->arms, tally->capacity, count)))
        return;
    tally->count = count;
    PA_STORE_ARRAY(store, tally->arms, count);
    PA_STORE(store, tally->pulls);
    PA_STORE(store, tally->rounds);
    if (store->format > 1)
        PA_STORE(store, tally->errors);
    for (size_t id = 0; id < count; id++)
        pa_store_check(store, tally->arms[id].pulls >= 0 &&
                                  isfinite(tally->arms[id].pulls + tally->arms[id].sum));
}

pullarm_status pa_tally_inspect(void *state, const char *part, double **numbers, size_t *count) {
    const pa_tally *tally = state;
    const bool pulls = strcmp(part, "pulls") == 0;
    if (!pulls && strcmp(part, "sums") != 0)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(*numbers, tally->count));
    for (size_t id = 0; id < tally->count; id++)
        (*numbers)[id] = pulls ? tally->arms[id].pulls : tally->arms[id].sum;
    *count = tally->count;
    return PULLARM_OK;
}

const pullarm_option pa_prior_options[] = {
    {"prior_mean", PULLARM_REAL, "0.5", "[-1e15, 1e15]", "what an untried arm is expected to pay"},
    {"prior_std", PULLARM_REAL, "0.28867513459481287", "[1e-15, 1e15]",
     "how far arms' means stray from that; the default is that of U(0, 1)"},
    {"noise_std", PULLARM_REAL, "0.3", "[0, 1e15]",
     "standard deviation of a reward about its arm's mean; a game that knows it sets it"},
    {0},
};

pa_prior pa_prior_read(const pullarm_value *options) {
    const double spread = pa_get_real(options, "prior_std");
    /* A trace of noise keeps the prior of an untried arm from becoming 0 / 0. */
    const double noise = PA_MAX(pa_get_real(options, "noise_std"), 1e-9 * spread);
    return (pa_prior){pa_get_real(options, "prior_mean"), noise * noise / (spread * spread), noise};
}
