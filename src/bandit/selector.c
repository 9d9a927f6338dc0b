#include "bandit/selector.h"

#include "base/memory.h"
#include "pullarm/environment.h"

#include <math.h>
#include <string.h>

pullarm_status pa_selector_read(const pullarm_value *options, pa_selector *selector) {
    *selector = (pa_selector){pa_get_size(options, "k"), pa_get_real(options, "epsilon")};
    const char *name = pa_get_string(options, "selector");
    const bool given = pa_has(options, "epsilon");
    if (!name || strcmp(name, "epsilon_greedy") == 0) {
        selector->epsilon = name && !given ? 0.1 : selector->epsilon;
        return PULLARM_OK;
    }
    const double implied = strcmp(name, "random") == 0;
    if (given && selector->epsilon != implied)
        return PA_INVALID("the selector %s has no use for epsilon; take epsilon_greedy", name);
    if (strcmp(name, "argmax") == 0 && selector->k > 1)
        return PA_INVALID("the selector argmax chooses one arm, but k is %zu; take top_k",
                          selector->k);
    selector->epsilon = implied;
    return PULLARM_OK;
}

static uint32_t argmax(const double *scores, size_t arms) {
    uint32_t best = 0;
    double top = scores[0];
    for (uint32_t arm = 1; arm < arms; arm++) {
        best = scores[arm] > top ? arm : best;
        top = PA_MAX(scores[arm], top);
    }
    return best;
}

void pa_top_k(const double *scores, const uint8_t *eligible, size_t arms, size_t k,
              uint32_t *best) {
    if (k == 1 && !eligible) {
        *best = argmax(scores, arms);
        return;
    }
    size_t kept = 0;
    for (size_t arm = 0; arm < arms; arm++) {
        if ((eligible && !eligible[arm]) || (kept == k && scores[arm] <= scores[best[k - 1]]))
            continue;
        size_t at = kept < k ? kept++ : k - 1;
        for (; at > 0 && scores[best[at - 1]] < scores[arm]; at--)
            best[at] = best[at - 1];
        best[at] = (uint32_t)arm;
    }
}

void pa_offer_shuffle(const pa_offer *offer, size_t count, pa_rng *rng, uint32_t *room) {
    size_t listed = 0;
    for (size_t arm = 0; arm < offer->arms; arm++)
        if (!offer->eligible || offer->eligible[arm])
            room[listed++] = (uint32_t)arm;
    pa_rng_shuffle(rng, room, listed, count);
}

void pa_select(const pa_selector *selector, const double *scores, const pa_offer *offer,
               pa_rng *rng, uint32_t *chosen) {
    if (selector->epsilon > 0 && pa_rng_uniform(rng) < selector->epsilon)
        pa_offer_shuffle(offer, selector->k, rng, chosen);
    else
        pa_top_k(scores, offer->eligible, offer->arms, selector->k, chosen);
}

static bool beats(const double *scores, size_t arm, size_t other) {
    return scores[arm] > scores[other] || (scores[arm] == scores[other] && arm < other);
}

double pa_selector_chance(const pa_selector *selector, const double *scores, const pa_offer *offer,
                          const uint32_t *chosen) {
    double uniform = 1;
    size_t worst = chosen[0];
    for (size_t i = 0; i < selector->k; i++) {
        uniform *= (double)(i + 1) / (double)(offer->eligible_count - i);
        worst = beats(scores, worst, chosen[i]) ? chosen[i] : worst;
    }
    size_t ahead = 0;
    for (size_t arm = 0; arm < offer->arms; arm++)
        ahead += (!offer->eligible || offer->eligible[arm]) && beats(scores, arm, worst);
    return selector->epsilon * uniform + (ahead < selector->k ? 1 - selector->epsilon : 0);
}

struct pullarm_selector {
    pa_selector rule;
    pa_rng streams, rng;
};

pullarm_status pullarm_selector_create(const pullarm_value *options, pullarm_selector **selector) {
    static const pullarm_option table[] = {PA_SELECTOR_OPTIONS, {0}};
    PA_REQUIRE(selector);
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&(pa_schema){"selector", {table}}, options, &resolved));
    pullarm_selector made = {.rng = pa_rng_from(pa_get_integer(resolved, "seed"), "selector")};
    made.streams = made.rng;
    const pullarm_status status = pa_selector_read(resolved, &made.rule);
    pullarm_value_destroy(resolved);
    PA_TRY(status);
    PA_TRY(PA_ALLOC(*selector, 1));
    **selector = made;
    return PULLARM_OK;
}

void pullarm_selector_destroy(pullarm_selector *selector) { free(selector); }

pullarm_status pullarm_selector_seek(pullarm_selector *selector, uint64_t stream) {
    PA_REQUIRE(selector);
    selector->rng = pa_rng_at(selector->streams, stream);
    return PULLARM_OK;
}

pullarm_status pullarm_selector_choose(pullarm_selector *selector, const double *scores,
                                       size_t count, size_t arms, uint8_t *chosen,
                                       double *probabilities) {
    PA_REQUIRE(selector);
    PA_REQUIRE(scores);
    PA_REQUIRE(chosen);
    if (selector->rule.k > arms)
        return PA_INVALID("k is %zu, but there are only %zu arms", selector->rule.k, arms);
    for (size_t at = 0; at < count * arms; at++)
        if (isnan(scores[at]))
            return PA_INVALID("scores: row %zu, arm %zu is NaN", at / arms, at % arms);
    const pa_offer offer = {arms, NULL, arms};
    uint32_t *picks;
    PA_TRY(PA_ALLOC(picks, arms));
    memset(chosen, 0, count * arms);
    for (size_t row = 0; row < count; row++, scores += arms, chosen += arms) {
        pa_select(&selector->rule, scores, &offer, &selector->rng, picks);
        for (size_t i = 0; i < selector->rule.k; i++)
            chosen[picks[i]] = 1;
        if (probabilities)
            probabilities[row] = pa_selector_chance(&selector->rule, scores, &offer, picks);
    }
    free(picks);
    return PULLARM_OK;
}
