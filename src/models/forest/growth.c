/* Grows a tree. Most nodes have a handful of rows, and their time goes to mispredicted branches, so
 * the loops over rows have none inside them. */
#include "base/memory.h"
#include "models/forest/trees.h"

#include <math.h>
#include <string.h>

enum { CUTS = 8 }; /* tried at each node */

static const float *features_of(const pa_forest *forest, size_t row) {
    return forest->features + row * forest->width;
}

/* The rows of a node, summed up. */
typedef struct summary {
    uint32_t *rows;
    uint32_t count;
    uint32_t poor; /* once they are sorted: those at the front, which paid less than the rest */
    double weight, mean, least, most;
} summary;

static summary survey(const pa_forest *forest, pa_bud bud) {
    summary s = {forest->pending + bud.first, bud.count, .least = INFINITY, .most = -INFINITY};
    for (size_t i = 0; i < s.count; i++) {
        const pa_forest_target *t = &forest->targets[s.rows[i]];
        s.weight += t->weight;
        s.mean += t->weight * t->reward;
        s.least = PA_MIN(s.least, t->reward);
        s.most = PA_MAX(s.most, t->reward);
    }
    s.mean = PA_MAX(s.least, PA_MIN(s.mean / s.weight, s.most));
    return s;
}

/* Swaps row i with the first that is not among the `front` ones, and returns it. */
static uint32_t bring_forward(uint32_t *rows, size_t i, size_t front) {
    const uint32_t row = rows[i];
    rows[i] = rows[front];
    return rows[front] = row;
}

/* The rewards must differ, and then neither side is empty. */
static void sort_by_reward(const pa_forest *forest, summary *s) {
    const double pivot = s->mean < s->most ? s->mean : s->least;
    uint32_t poor = 0;
    for (size_t i = 0; i < s->count; i++)
        poor += forest->targets[bring_forward(s->rows, i, poor)].reward <= pivot;
    s->poor = poor;
}

/* Moves the rows that go left to the front, and counts them. */
static uint32_t sort_by_cut(const pa_forest *forest, const summary *s, const pa_node *node) {
    const float *values = forest->features + node->column;
    const float threshold = node->threshold;
    uint32_t left = 0;
    for (size_t i = 0; i < s->count; i++)
        left += values[bring_forward(s->rows, i, left) * forest->width] <= threshold;
    return left;
}

/* One of the four draws below n that 64 random bits hold. */
static uint32_t draw_below(uint64_t bits, int which, size_t n) {
    return (uint32_t)((bits >> 16 * which & 0xFFFF) * n >> 16);
}

/* A random column in which two rows differ, or any if there is none. Guessing is quickest unless
 * they are sparse. */
static size_t draw_difference(pa_rng *rng, const float *a, const float *b, size_t width) {
    for (int round = 0; round < 4; round++) {
        const uint64_t bits = pa_rng_bits(rng);
        unsigned differ = 0;
        for (int guess = 0; guess < 4; guess++) {
            const size_t j = draw_below(bits, guess, width);
            differ |= (unsigned)(a[j] != b[j]) << guess;
        }
        if (differ)
            return draw_below(bits, __builtin_ctz(differ), width);
    }
    uint32_t count = 0;
    for (size_t j = 0; j < width; j++)
        count += a[j] != b[j];
    size_t j = 0;
    for (size_t left = count ? 1 + pa_rng_below(rng, count) : 0; left; j++)
        left -= a[j] != b[j];
    return count ? j - 1 : 0;
}

typedef struct cuts {
    size_t count;
    uint32_t columns[CUTS];
    float thresholds[CUTS];
} cuts;

/* Draws a cut between a row that paid well and one that paid badly. Unlike a cut drawn from a
 * column's range, it is seldom wasted on an outlier or on a flag that is 0 throughout. */
static void propose(const pa_forest *forest, pa_rng *rng, const summary *s, cuts *k) {
    const uint64_t bits = pa_rng_bits(rng);
    const float *bad = features_of(forest, s->rows[draw_below(bits, 0, s->poor)]);
    const float *good =
        features_of(forest, s->rows[s->poor + draw_below(bits, 1, s->count - s->poor)]);
    const size_t j = draw_difference(rng, good, bad, forest->width);
    const float low = PA_MIN(good[j], bad[j]);
    const float high = PA_MAX(good[j], bad[j]);
    const float between = low + (float)(bits >> 48) * 0x1p-16F * (high - low);
    k->columns[k->count] = (uint32_t)j;
    k->thresholds[k->count] = between < high ? between : low;
    k->count += low < high;
}

/* Four lanes are what every processor has, so these need no kernel. */
typedef float quad __attribute__((vector_size(16)));
typedef int32_t quad_mask __attribute__((vector_size(16)));
enum { QUADS = CUTS / 4 };

/* All ones where x goes right, for four of the cuts. The values go straight into their lanes: a
 * vector loaded from four fresh stores would stall, and take as long as the rest of the forest. */
static inline quad_mask sides_of(const float *x, const cuts *k, size_t first) {
    const uint32_t *at = k->columns + first;
    quad thresholds;
    memcpy(&thresholds, k->thresholds + first, sizeof thresholds);
    return (quad){x[at[0]], x[at[1]], x[at[2]], x[at[3]]} > thresholds;
}

static inline quad where(quad_mask mask, float value) {
    return (quad)(mask & (quad_mask)(quad){value, value, value, value});
}

/* The squared error that each cut removes, over the node's weight and its squared range. One pass
 * serves all, so each row is fetched once. */
static void weigh_cuts(const pa_forest *forest, const summary *s, const cuts *k,
                       float gains[CUTS]) {
    const double per_weight = 1 / s->weight;
    const double per_range = 1 / (s->most - s->least);
    quad shares[QUADS] = {0};
    quad excesses[QUADS] = {0};
    for (size_t i = 0; i < s->count; i++) {
        const pa_forest_target *t = &forest->targets[s->rows[i]];
        const float share = (float)(t->weight * per_weight);
        const float excess = share * (float)((t->reward - s->mean) * per_range);
        for (size_t q = 0; q < QUADS; q++) {
            const quad_mask right = sides_of(features_of(forest, s->rows[i]), k, 4 * q);
            shares[q] += where(right, share);
            excesses[q] += where(right, excess);
        }
    }
    for (size_t q = 0; q < QUADS; q++) {
        const quad gain = excesses[q] * excesses[q] / (shares[q] * (1 - shares[q]) + 1e-5F);
        memcpy(gains + 4 * q, &gain, sizeof gain);
    }
}

/* Writes the best of some random cuts into the node. False if none parts the rows. */
static bool choose_cut(pa_forest *forest, summary *s, pa_node *node) {
    sort_by_reward(forest, s);
    cuts k = {0};
    pa_rng rng = forest->rng;
    for (size_t tries = PA_MIN(CUTS, s->count - 1); tries > 0; tries--)
        propose(forest, &rng, s, &k);
    for (size_t tries = s->count > 2 ? CUTS : 0; tries > 0 && k.count == 0; tries--)
        propose(forest, &rng, s, &k); /* where rows repeat, a pair is often alike */
    forest->rng = rng;
    if (k.count == 0)
        return false;
    float gains[CUTS];
    weigh_cuts(forest, s, &k, gains);
    size_t best = 0;
    for (size_t j = 1; j < k.count; j++)
        best = gains[j] > gains[best] ? j : best;
    node->column = k.columns[best];
    node->threshold = k.thresholds[best];
    forest->gains[node->column] += gains[best] * s->weight * pow(s->most - s->least, 2);
    return true;
}

pullarm_status pa_forest_grow(pa_forest *forest, pa_grove *grove, size_t t, size_t node,
                              size_t count) {
    pa_forest_tree *tree = &grove->trees[t];
    size_t buds = 0;
    forest->buds[buds++] = (pa_bud){(uint32_t)node, 0, (uint32_t)count};
    while (buds) {
        PA_TRY(PA_RESERVE(tree->nodes, tree->capacity, tree->count + 2));
        const pa_bud bud = forest->buds[--buds];
        summary s = survey(forest, bud);
        const bool mixed = s.most - s.least > forest->tolerance;
        pa_node *n = &tree->nodes[bud.node];
        *n = (pa_node){.mean = s.mean, .weight = pa_node_weight(s.weight)};
        if (mixed && choose_cut(forest, &s, n)) {
            const uint32_t left = sort_by_cut(forest, &s, n);
            n->left = (uint32_t)tree->count;
            tree->count += 2;
            forest->buds[buds++] = (pa_bud){n->left, bud.first, left};
            forest->buds[buds++] = (pa_bud){n->left + 1, bud.first + left, bud.count - left};
            continue;
        }
        n->first_row = PA_NO_ROW;
        n->patience = mixed ? bud.count / 4 : 0;
        for (size_t i = 0; i < s.count; i++)
            pa_leaf_add(forest, t, n, s.rows[i]);
    }
    return PULLARM_OK;
}
