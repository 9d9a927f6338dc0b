#include "bandit/chances.h"

#include "base/memory.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

/* In deviations: how far a score can stray, and the width of one panel of the quadrature. */
static const double reach = 7;
static const double panel = 1;

typedef struct contest {
    const double *means, *deviations;
    const pa_offer *offer;
    /* The least that can win. Levels count from here, so the smallest steps keep their digits. */
    double origin;
} contest;

/* A deviation lost in the rounding of its mean counts as none. */
static double spread(const contest *c, size_t arm) {
    return c->deviations[arm] > 1e-13 * fabs(c->means[arm]) ? c->deviations[arm] : 0;
}

static bool can_exceed(const contest *c, size_t arm, double level) {
    return pa_is_offered(c->offer, arm) &&
           c->means[arm] - c->origin + reach * spread(c, arm) > level;
}

/* The chance that no score exceeds `level`. In `hazards`, each arm's density there over its own
 * factor of that chance. */
static double all_below(const contest *c, double level, double *hazards) {
    double product = 1;
    for (size_t arm = 0; arm < c->offer->arms; arm++) {
        hazards[arm] = 0;
        if (!can_exceed(c, arm, level))
            continue;
        const double z = (level - (c->means[arm] - c->origin)) / c->deviations[arm];
        const double below = pa_normal_cdf(z);
        hazards[arm] = pa_normal_pdf(z) / (c->deviations[arm] * below);
        product *= below;
    }
    return product;
}

/* Divides a chance among the arms that can score no less than the origin. */
static void share_origin(const contest *c, double chance, double *chances) {
    double count = 0;
    for (size_t arm = 0; arm < c->offer->arms; arm++) {
        chances[arm] =
            pa_is_offered(c->offer, arm) && c->means[arm] - reach * spread(c, arm) == c->origin;
        count += chances[arm];
    }
    for (size_t arm = 0; arm < c->offer->arms; arm++)
        chances[arm] *= chance / count;
}

/* p(a) = ∫ density_a(t) Π_{j≠a} P(score_j < t) dt. Deviations can differ by many orders, so the
 * panels follow the narrowest arm still in the running, with Gauss–Legendre nodes in each. */
void pa_gaussian_chances(const double *means, const double *deviations, const pa_offer *offer,
                         double *chances, double *room) {
    static const double nodes[] = {-0.9324695142031521, -0.6612093864662645, -0.2386191860831969,
                                   0.2386191860831969,  0.6612093864662645,  0.9324695142031521};
    static const double weights[] = {0.1713244923791704, 0.3607615730481386, 0.4679139345726910,
                                     0.4679139345726910, 0.3607615730481386, 0.1713244923791704};
    contest c = {means, deviations, offer, -INFINITY};
    for (size_t arm = 0; arm < offer->arms; arm++)
        if (pa_is_offered(offer, arm))
            c.origin = fmax(c.origin, means[arm] - reach * spread(&c, arm));
    double level = 0;
    double total = all_below(&c, level, room); /* matters when a score at the origin is certain */
    share_origin(&c, total, chances);
    for (;;) {
        double step = INFINITY;
        for (size_t arm = 0; arm < offer->arms; arm++)
            if (can_exceed(&c, arm, level))
                step = fmin(step, panel * deviations[arm]);
        if (isinf(step))
            break;
        for (size_t n = 0; n < PA_COUNT(nodes); n++) {
            const double mass =
                all_below(&c, level + step * (1 + nodes[n]) / 2, room) * weights[n] * step / 2;
            for (size_t arm = 0; arm < offer->arms; arm++) {
                chances[arm] += mass * room[arm];
                total += mass * room[arm];
            }
        }
        level += step;
    }
    for (size_t arm = 0; arm < offer->arms; arm++)
        chances[arm] /= total;
}

void pa_weighted_chances(const double *weights, const pa_offer *offer, size_t k, double *chances) {
    memset(chances, 0, offer->arms * sizeof *chances);
    for (size_t certain = 0, before = SIZE_MAX; certain != before;) {
        before = certain;
        double total = 0;
        for (size_t arm = 0; arm < offer->arms; arm++)
            total += pa_is_offered(offer, arm) && chances[arm] < 1 ? weights[arm] : 0;
        const double left = (double)(k - PA_MIN(before, k));
        for (size_t arm = 0; arm < offer->arms; arm++) {
            if (!pa_is_offered(offer, arm) || chances[arm] == 1)
                continue;
            const double share =
                total > 0 ? weights[arm] / total : 1 / (double)(offer->eligible_count - before);
            chances[arm] = fmin(left * share, 1);
            certain += chances[arm] == 1;
        }
    }
}

/* Systematic sampling (Madow 1949): lay the chances end to end and take the arms under u, u + 1,
 * and so on. Shuffling first keeps neighbours from shutting each other out. */
void pa_draw_from_chances(double *chances, const pa_offer *offer, size_t k, pa_rng *rng,
                          uint32_t *room) {
    pa_offer_shuffle(offer, k > 1 ? offer->eligible_count : 0, rng, room);
    double gap = pa_rng_uniform(rng);
    for (size_t i = 0; i < offer->eligible_count; i++) {
        gap -= chances[room[i]];
        if (gap < 0) {
            chances[room[i]] += 2;
            gap += 1;
        }
    }
}
