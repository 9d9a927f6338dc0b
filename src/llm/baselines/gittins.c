/* An arm that will have had `end` pulls if it is played to the last turn is one stopping problem,
 * whatever its pulls so far. So one backward induction for each `end` gives all of its indices. */
#include "llm/baselines/gittins.h"

#include "base/memory.h"
#include "base/stats.h"

#include <math.h>

enum { FEES = 257, MEANS = 129, NODES = 25 }; /* points of two grids, and of a quadrature */
static const double reach = 4;                /* of the latter two, in deviations either way */

static size_t triangle(size_t n) { return n * (n + 1) / 2; }

static size_t place_of(const pa_gittins *self, size_t end, size_t pulls, size_t wins) {
    return self->game->bernoulli ? (end - 1) * end * (end + 1) / 6 + triangle(pulls) + wins
                                 : triangle(end - 1) + pulls;
}

/* Where values that rise over a grid from 0 to 1 pass zero. */
static double crossing(const float *values, size_t count) {
    size_t low = 0;
    size_t high = count - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (values[middle] > 0)
            high = middle;
        else
            low = middle;
    }
    return ((double)low + values[low] / (values[low] - values[high])) / (double)(count - 1);
}

/* worth[wins][i] is that of pulling once more, at the fee 1 - i / (FEES - 1). */
static void induce_bernoulli(pa_gittins *self, size_t end, float (*worth)[FEES]) {
    memset(worth, 0, (end + 1) * sizeof *worth);
    for (size_t pulls = end; pulls-- > 0;)
        for (size_t wins = 0; wins <= pulls; wins++) {
            const float chance = (float)(wins + 1) / (float)(pulls + 2);
            float *lost = worth[wins];
            const float *won = worth[wins + 1];
            for (int i = 0; i < FEES; i++)
                lost[i] = chance - 1 + (float)i / (FEES - 1) + chance * PA_MAX(won[i], 0) +
                          (1 - chance) * PA_MAX(lost[i], 0);
            self->table[place_of(self, end, pulls, wins)] = (float)(1 - crossing(lost, FEES));
        }
}

/* Beyond the grid, stopping or going on to the end is all but certain. */
static double worth_at(const float *worth, double z, double slope) {
    const double at = (z + reach) * ((MEANS - 1) / (2 * reach));
    if (at <= 0 || at >= MEANS - 1)
        return at <= 0 ? 0 : slope * z;
    const size_t i = (size_t)at;
    const double between = worth[i] + (at - (double)i) * (worth[i + 1] - worth[i]);
    return PA_MAX(between, 0);
}

/* worth[pulls % 2][i] is that of pulling once more, with a mean that is z_i of its own deviations
 * above the fee. All is in units of the noise. */
static void induce_gaussian(pa_gittins *self, size_t end) {
    double nodes[NODES];
    double weights[NODES];
    for (size_t k = 0; k < NODES; k++) {
        nodes[k] = reach * (2 * (double)k / (NODES - 1) - 1);
        weights[k] = pa_normal_pdf(nodes[k]) * 2 * reach / (NODES - 1);
    }
    float worth[2][MEANS] = {{0}};
    for (size_t pulls = end; pulls-- > 0;) {
        const double now = 1 / sqrt(self->prior_pulls + (double)pulls);
        const double next = 1 / sqrt(self->prior_pulls + (double)pulls + 1);
        const double slope = next * (double)(end - pulls - 1);
        for (size_t i = 0; i < MEANS; i++) {
            const double z = reach * (2 * (double)i / (MEANS - 1) - 1);
            double sum = z * now;
            for (size_t k = 0; k < NODES; k++) /* the mean moves by now * next deviations */
                sum += weights[k] *
                       worth_at(worth[(pulls + 1) % 2], z * now / next + nodes[k] * now, slope);
            worth[pulls % 2][i] = (float)sum;
        }
        self->table[place_of(self, end, pulls, 0)] =
            (float)(reach * (1 - 2 * crossing(worth[pulls % 2], MEANS)) * now);
    }
}

/* A trace of noise keeps the prior of an untried arm from becoming 0 / 0. */
static double noise_of(const pullarm_text_game *game) { return fmax(game->sigma, 1e-6); }

pullarm_status pa_gittins_init(pa_gittins *gittins, const pullarm_text_game *game) {
    *gittins = (pa_gittins){.game = game, .prior_pulls = 12 * noise_of(game) * noise_of(game)};
    if (game->dataset || game->turns > PA_GITTINS_MAX_TURNS)
        return PA_INVALID("gittins plays arms without a dataset, for at most %d turns",
                          PA_GITTINS_MAX_TURNS);
    PA_TRY(PA_ALLOC(gittins->table, place_of(gittins, game->turns + 1, 0, 0)));
    float(*worth)[FEES];
    PA_TRY(PA_ALLOC(worth, game->turns + 1));
    for (size_t end = 1; end <= game->turns; end++)
        if (game->bernoulli)
            induce_bernoulli(gittins, end, worth);
        else
            induce_gaussian(gittins, end);
    free(worth);
    return PULLARM_OK;
}

double pa_gittins_index(const pa_gittins *gittins, size_t pulls, double sum, size_t left) {
    if (gittins->game->bernoulli)
        return gittins->table[place_of(gittins, pulls + left, pulls, (size_t)sum)];
    return (gittins->prior_pulls / 2 + sum) / (gittins->prior_pulls + (double)pulls) +
           noise_of(gittins->game) * gittins->table[place_of(gittins, pulls + left, pulls, 0)];
}

uint32_t pa_gittins_choose(const pa_gittins *gittins, const pa_board *board, pa_rng *rng) {
    const size_t left = board->game->turns - board->totals.turns;
    double highest = -INFINITY;
    uint32_t chosen = 0;
    size_t equals = 0;
    for (uint32_t arm = 0; arm < board->game->arms; arm++) {
        const double index = pa_gittins_index(gittins, board->counts[arm], board->sums[arm], left);
        if (index < highest)
            continue;
        equals = index > highest ? 1 : equals + 1;
        highest = index;
        if (equals == 1 || pa_rng_below(rng, equals) == 0)
            chosen = arm;
    }
    return chosen;
}
