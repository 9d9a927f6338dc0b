/* The pieces of a benchmark loop that the bandit classes in Python drive one at a time: disjoint
 * contexts written out and recognised again, selectors, and the playing of a choice. */
#include "bandit/context.h"
#include "bandit/environment.h"
#include "bandit/selector.h"
#include "base/memory.h"
#include "pullarm/private.h"

#include <math.h>
#include <string.h>

pullarm_status pullarm_contextualize(const float *features, size_t count, size_t width, size_t arms,
                                     float *out) {
    PA_REQUIRE(features);
    PA_REQUIRE(out);
    PA_TRY(pa_shape_check(&(pa_shape){.shared_width = width, .arms = arms}));
    memset(out, 0, count * arms * arms * width * sizeof *out);
    for (size_t i = 0; i < count; i++)
        for (size_t arm = 0; arm < arms; arm++)
            memcpy(out + ((i * arms + arm) * arms + arm) * width, features + i * width,
                   width * sizeof *out);
    return PULLARM_OK;
}

static bool is_zero(const float *values, size_t count) {
    uint32_t any = 0; /* on the bits, this loop vectorises */
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        any |= bits;
    }
    return any << 1 == 0; /* -0 is zero too */
}

static bool is_zero_outside(const float *row, size_t width, size_t arms, size_t arm) {
    return is_zero(row, arm * width) && is_zero(row + (arm + 1) * width, (arms - arm - 1) * width);
}

bool pullarm_decontextualize(const float *contexts, size_t count, size_t width, size_t arms,
                             float *features) {
    if (!contexts || !features)
        return false;
    const size_t bytes = width * sizeof *features;
    for (size_t i = 0; i < count; i++, features += width) {
        memcpy(features, contexts, bytes);
        for (size_t arm = 0; arm < arms; arm++, contexts += arms * width)
            if (memcmp(contexts + arm * width, features, bytes) != 0 ||
                !is_zero_outside(contexts, width, arms, arm))
                return false;
    }
    return true;
}

bool pullarm_decontextualize_rows(const float *rows, size_t count, size_t width, size_t arms,
                                  float *features, uint32_t *blocks) {
    if (!rows || !features || !blocks || arms == 0)
        return false;
    for (size_t i = 0; i < count; i++, rows += arms * width) {
        size_t arm = arms - 1;
        while (arm > 0 && is_zero(rows + arm * width, width))
            arm--;
        if (!is_zero(rows, arm * width))
            return false;
        memcpy(features + i * width, rows + arm * width, width * sizeof *features);
        blocks[i] = (uint32_t)arm;
    }
    return true;
}

struct pullarm_selector {
    pa_selector rule;
    pa_rng streams;
};

pullarm_status pullarm_selector_create(const pullarm_value *options, pullarm_selector **selector) {
    static const pullarm_option table[] = {PA_SELECTOR_OPTIONS, {0}};
    PA_REQUIRE(selector);
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&(pa_schema){"selector", {table}}, options, &resolved));
    pullarm_selector made = {.streams = pa_rng_from(pa_get_integer(resolved, "seed"), "selector")};
    const pullarm_status status = pa_selector_read(resolved, &made.rule);
    made.rule.fair_ties = false;
    pullarm_value_destroy(resolved);
    PA_TRY(status);
    PA_TRY(PA_ALLOC(*selector, 1));
    **selector = made;
    return PULLARM_OK;
}

void pullarm_selector_destroy(pullarm_selector *selector) { free(selector); }

pullarm_status pullarm_selector_choose(pullarm_selector *selector, uint64_t stream,
                                       const double *scores, size_t count, size_t arms,
                                       uint8_t *chosen, double *probabilities) {
    PA_REQUIRE(selector);
    PA_REQUIRE(scores);
    PA_REQUIRE(chosen);
    if (selector->rule.k > arms)
        return PA_INVALID("k is %zu, but there are only %zu arms", selector->rule.k, arms);
    for (size_t at = 0; at < count * arms; at++)
        if (isnan(scores[at]))
            return PA_INVALID("scores: row %zu, arm %zu is NaN", at / arms, at % arms);
    const pa_offer offer = {arms, NULL, arms};
    pa_rng rng = pa_rng_at(selector->streams, stream);
    uint32_t *picks;
    PA_TRY(PA_ALLOC(picks, arms));
    memset(chosen, 0, count * arms);
    for (size_t row = 0; row < count; row++, scores += arms, chosen += arms) {
        pa_select(&selector->rule, scores, &offer, &rng, picks);
        for (size_t i = 0; i < selector->rule.k; i++)
            chosen[picks[i]] = 1;
        if (probabilities)
            probabilities[row] = pa_selector_chance(&selector->rule, scores, &offer, picks);
    }
    free(picks);
    return PULLARM_OK;
}

pullarm_status pullarm_environment_check(size_t context_count, size_t context_arms, size_t count,
                                         size_t arms) {
    if (context_count != count)
        return PA_INVALID("the batch has %zu rows of contexts but %zu of rewards", context_count,
                          count);
    if (context_arms != arms && context_arms != 1)
        return PA_INVALID("the batch has rewards for %zu arms but contexts for %zu; give a context "
                          "for each arm, or one for all",
                          arms, context_arms);
    return PULLARM_OK;
}

static pullarm_status count_chosen(const double *rewards, const double *chosen, size_t count,
                                   size_t arms, size_t *k) {
    for (size_t row = 0; row < count; row++) {
        size_t ones = 0;
        for (size_t at = row * arms; at < (row + 1) * arms; at++) {
            if (chosen[at] != 0 && chosen[at] != 1)
                return PA_INVALID("chosen: row %zu holds %g; it must hold 0 and 1", row,
                                  chosen[at]);
            if (!isfinite(rewards[at]))
                return PA_INVALID("rewards: row %zu holds %g; they must be finite", row,
                                  rewards[at]);
            ones += chosen[at] == 1;
        }
        if (ones == 0)
            return PA_INVALID("chosen: row %zu chooses no arm", row);
        if (row > 0 && ones != *k)
            return PA_INVALID("chosen: row %zu chooses %zu arms, but row 0 chooses %zu", row, ones,
                              *k);
        *k = ones;
    }
    return PULLARM_OK;
}

pullarm_status pullarm_environment_play(const double *rewards, const double *chosen, size_t count,
                                        size_t arms, size_t *k, const pullarm_outcome *outcome) {
    pullarm_outcome out;
    PA_REQUIRE(rewards);
    PA_REQUIRE(chosen);
    PA_REQUIRE(k);
    PA_TRY(PA_STRUCT_READ(out, outcome));
    *k = 0;
    PA_TRY(count_chosen(rewards, chosen, count, arms, k));
    uint32_t *played;
    PA_TRY(PA_ALLOC(played, 2 * *k));
    for (size_t row = 0; row < count; row++, rewards += arms, chosen += arms) {
        for (size_t arm = 0, i = 0; arm < arms; arm++) {
            if (chosen[arm] == 0)
                continue;
            if (out.arms)
                out.arms[row * *k + i] = (uint32_t)arm;
            if (out.rewards)
                out.rewards[row * *k + i] = rewards[arm];
            played[i++] = (uint32_t)arm;
        }
        if (out.regrets)
            out.regrets[row] = pa_payoff_of(rewards, NULL, arms, played, *k, played + *k).regret;
    }
    free(played);
    return PULLARM_OK;
}
