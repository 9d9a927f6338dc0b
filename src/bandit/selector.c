#include "bandit/selector.h"

#include "base/memory.h"

#include <string.h>

pullarm_status pa_selector_read(const pullarm_value *options, pa_selector *selector) {
    *selector =
        (pa_selector){pa_get_size(options, "k"), .epsilon = pa_get_real(options, "epsilon")};
    const char *name = pa_get_string(options, "selector");
    selector->fair_ties = !name;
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

static bool beats(const double *scores, size_t arm, size_t other) {
    return scores[arm] > scores[other] || (scores[arm] == scores[other] && arm < other);
}

/* Puts `arm` into a heap of `count`, whose root is the worst, from the vacant place `at` down. */
static void sink(const double *scores, uint32_t *heap, size_t count, size_t at, uint32_t arm) {
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && beats(scores, heap[child], heap[child + 1]);
        if (!beats(scores, arm, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = arm;
}

/* By a heap, so that ranking all of a million arms does not take their square. */
void pa_top_k(const double *scores, const uint8_t *eligible, size_t arms, size_t k,
              uint32_t *best) {
    if (k == 1 && !eligible) {
        *best = argmax(scores, arms);
        return;
    }
    size_t kept = 0;
    uint32_t arm = 0;
    for (; arm < arms && kept < k; arm++)
        if (!eligible || eligible[arm])
            best[kept++] = arm;
    for (size_t at = kept / 2; at-- > 0;)
        sink(scores, best, kept, at, best[at]);
    for (; arm < arms; arm++)
        if ((!eligible || eligible[arm]) && scores[arm] > scores[best[0]])
            sink(scores, best, kept, 0, arm);
    while (kept-- > 1) {
        const uint32_t worst = best[0];
        sink(scores, best, kept, 0, best[kept]);
        best[kept] = worst;
    }
}

void pa_offer_shuffle(const pa_offer *offer, size_t count, pa_rng *rng, uint32_t *room) {
    size_t listed = 0;
    for (size_t arm = 0; arm < offer->arms; arm++)
        if (pa_is_offered(offer, arm))
            room[listed++] = (uint32_t)arm;
    pa_rng_shuffle(rng, room, listed, count);
}

/* The arms that score as the last of the k best does, and the places that they tie for. */
typedef struct tie {
    double score;
    size_t arms, places;
} tie;

static tie find_tie(const double *scores, const pa_offer *offer, const uint32_t *best, size_t k) {
    tie found = {scores[best[k - 1]], 0, 1};
    while (found.places < k && scores[best[k - 1 - found.places]] == found.score)
        found.places++;
    for (size_t arm = 0; arm < offer->arms; arm++)
        found.arms += (size_t)(scores[arm] >= found.score) & (scores[arm] <= found.score) &
                      pa_is_offered(offer, arm);
    return found;
}

void pa_add_top_chances(const pa_selector *selector, const double *scores, const pa_offer *offer,
                        const uint32_t *best, double share, double *chances, size_t stride) {
    const tie last = selector->fair_ties ? find_tie(scores, offer, best, selector->k) : (tie){0};
    const size_t settled = selector->k - (last.arms > 1 ? last.places : 0);
    for (size_t slot = 0; slot < settled; slot++)
        chances[slot * stride + best[slot]] += share;
    for (size_t arm = 0; settled < selector->k && arm < offer->arms; arm++)
        if (scores[arm] == last.score && pa_is_offered(offer, arm))
            for (size_t slot = settled; slot < selector->k; slot++)
                chances[slot * stride + arm] += share / (double)last.arms;
}

static void break_tie(const double *scores, const pa_offer *offer, size_t k, pa_rng round,
                      uint32_t *chosen) {
    const tie last = find_tie(scores, offer, chosen, k);
    if (last.arms == 1)
        return;
    uint32_t *tied = chosen + k - last.places;
    size_t count = 0;
    for (uint32_t arm = 0; arm < offer->arms; arm++)
        if (scores[arm] == last.score && pa_is_offered(offer, arm))
            tied[count++] = arm;
    pa_rng rng = pa_rng_at(round, 0);
    pa_rng_shuffle(&rng, tied, count, last.places);
}

void pa_select(const pa_selector *selector, const double *scores, const pa_offer *offer,
               pa_rng *rng, uint32_t *chosen) {
    if (selector->epsilon > 0 && pa_rng_uniform(rng) < selector->epsilon) {
        pa_offer_shuffle(offer, selector->k, rng, chosen);
        return;
    }
    pa_top_k(scores, offer->eligible, offer->arms, selector->k, chosen);
    if (selector->fair_ties)
        break_tie(scores, offer, selector->k, selector->round, chosen);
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
        ahead += pa_is_offered(offer, arm) && beats(scores, arm, worst);
    return selector->epsilon * uniform + (ahead < selector->k ? 1 - selector->epsilon : 0);
}
