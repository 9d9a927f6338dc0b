#include "models/forest/forest.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

#define NO_ROW UINT32_MAX

enum { CUTS = 8 };     /* tried at each node */
enum { ABREAST = 16 }; /* trees that are read at once */

/* In the smooth reading, a split of this many rows is half believed. */
static const float shrinkage = 30;

typedef struct node {
    double mean;
    float weight;
    uint32_t left; /* the right child follows it; 0 in a leaf */
    union {
        struct { /* a row goes right if its value is above the threshold */
            uint32_t column;
            float threshold;
        };
        struct { /* in a leaf */
            uint32_t first_row;
            uint32_t patience; /* rows to take in before a split that failed is tried again */
        };
    };
} node;

typedef struct tree {
    node *nodes;
    size_t count, capacity;
    size_t due; /* the number of rows at which it is grown afresh */
} tree;

/* One model's trees and rows. */
typedef struct grove {
    tree *trees;
    uint32_t *rows;
    size_t count, capacity;
} grove;

typedef struct target {
    double reward, weight;
} target;

/* A node that is still to be grown, and where its rows lie among `pending`. */
typedef struct bud {
    uint32_t node, first, count;
} bud;

struct pa_forest {
    size_t width, trees;
    pa_rng rng;
    double tolerance;
    double *gains;
    grove *groves;
    size_t grove_capacity;

    size_t count;    /* of rows */
    float *features; /* [count][width] */
    target *targets;
    uint32_t *links; /* [count][trees]: the next row of the same leaf */
    uint32_t *pending;
    bud *buds;
    size_t feature_capacity, target_capacity, link_capacity, pending_capacity, bud_capacity;
};

pullarm_status pa_forest_create(size_t width, pa_forest **forest) {
    PA_TRY(PA_ALLOC(*forest, 1));
    (*forest)->width = width;
    return PA_ALLOC((*forest)->gains, width);
}

static void free_groves(pa_forest *forest) {
    for (size_t model = 0; model < forest->grove_capacity; model++) {
        grove *g = &forest->groves[model];
        for (size_t t = 0; g->trees && t < forest->trees; t++)
            free(g->trees[t].nodes);
        free(g->trees);
        free(g->rows);
        *g = (grove){0};
    }
}

void pa_forest_destroy(pa_forest *forest) {
    if (!forest)
        return;
    free_groves(forest);
    PA_FREE_ALL(forest->groves, forest->gains, forest->features, forest->targets, forest->links,
                forest->pending, forest->buds, forest);
}

void pa_forest_clear(pa_forest *forest, size_t trees, pa_rng rng) {
    free_groves(forest);
    memset(forest->gains, 0, forest->width * sizeof *forest->gains);
    forest->trees = trees;
    forest->count = 0;
    forest->rng = rng;
}

const double *pa_forest_gains(const pa_forest *forest) { return forest->gains; }

pullarm_status pa_forest_hold(pa_forest *forest, size_t model, const float *x, double reward,
                              double weight) {
    const size_t rows = forest->count + 1;
    PA_TRY(PA_RESERVE(forest->features, forest->feature_capacity, rows * forest->width));
    PA_TRY(PA_RESERVE(forest->targets, forest->target_capacity, rows));
    PA_TRY(PA_RESERVE(forest->links, forest->link_capacity, rows * forest->trees));
    PA_TRY(PA_RESERVE(forest->pending, forest->pending_capacity, rows));
    PA_TRY(PA_RESERVE(forest->buds, forest->bud_capacity, rows));
    PA_TRY(PA_RESERVE(forest->groves, forest->grove_capacity, model + 1));
    grove *g = &forest->groves[model];
    if (!g->trees)
        PA_TRY(PA_ALLOC(g->trees, forest->trees));
    PA_TRY(PA_RESERVE(g->rows, g->capacity, g->count + 1));
    memcpy(forest->features + forest->count * forest->width, x, forest->width * sizeof *x);
    forest->targets[forest->count] = (target){reward, weight};
    g->rows[g->count++] = (uint32_t)forest->count++;
    return PULLARM_OK;
}

static const float *features_of(const pa_forest *forest, size_t row) {
    return forest->features + row * forest->width;
}

/* The rows of a node, summed up. */
typedef struct crowd {
    uint32_t *rows;
    size_t count;
    double weight, mean, least, most;
} crowd;

static crowd survey(const pa_forest *forest, bud b) {
    crowd c = {forest->pending + b.first, b.count, 0, 0, INFINITY, -INFINITY};
    for (size_t i = 0; i < c.count; i++) {
        const target *t = &forest->targets[c.rows[i]];
        c.weight += t->weight;
        c.mean += t->weight * t->reward;
        c.least = PA_MIN(c.least, t->reward);
        c.most = PA_MAX(c.most, t->reward);
    }
    c.mean = PA_MAX(c.least, PA_MIN(c.mean / c.weight, c.most));
    return c;
}

/* A random row whose reward is at least the mean if `side` is 1, and at most the mean if -1. */
static const float *draw_row(pa_forest *forest, const crowd *c, double side) {
    size_t i = pa_rng_below(&forest->rng, c->count);
    while (side * (forest->targets[c->rows[i]].reward - c->mean) < 0)
        i = i + 1 < c->count ? i + 1 : 0;
    return features_of(forest, c->rows[i]);
}

/* A random column in which two rows differ, or any if there is none. Guessing is quickest unless
 * they are sparse. */
static size_t draw_difference(pa_forest *forest, const float *a, const float *b) {
    for (int guess = 0; guess < 12; guess++) {
        const size_t j = pa_rng_below(&forest->rng, forest->width);
        if (a[j] != b[j])
            return j;
    }
    uint32_t count = 0;
    for (size_t j = 0; j < forest->width; j++)
        count += a[j] != b[j];
    size_t j = 0;
    for (size_t left = count ? 1 + pa_rng_below(&forest->rng, count) : 0; left; j++)
        left -= a[j] != b[j];
    return count ? j - 1 : 0;
}

/* Draws a cut between a row that paid well and one that paid badly. Unlike a cut drawn from a
 * column's range, it is seldom wasted on an outlier or on a flag that is 0 throughout. */
static bool propose(pa_forest *forest, const crowd *c, uint32_t *column, float *threshold) {
    const float *good = draw_row(forest, c, 1);
    const float *bad = draw_row(forest, c, -1);
    const size_t j = draw_difference(forest, good, bad);
    const float low = PA_MIN(good[j], bad[j]);
    const float high = PA_MAX(good[j], bad[j]);
    const float between = low + (float)pa_rng_uniform(&forest->rng) * (high - low);
    *column = (uint32_t)j;
    *threshold = between < high ? between : low;
    return low < high;
}

typedef struct cuts {
    size_t count;
    uint32_t columns[CUTS];
    float thresholds[CUTS];
} cuts;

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

/* The squared error that each cut removes. One pass serves all, so each row is fetched once. */
static void weigh_cuts(const pa_forest *forest, const crowd *c, const cuts *k, double gains[CUTS]) {
    const double range = c->most - c->least;
    const double per_weight = 1 / c->weight;
    const double per_range = 1 / range;
    quad shares[QUADS] = {0};
    quad excesses[QUADS] = {0};
    for (size_t i = 0; i < c->count; i++) {
        const target *t = &forest->targets[c->rows[i]];
        const float share = (float)(t->weight * per_weight);
        const float excess = share * (float)((t->reward - c->mean) * per_range);
        for (size_t q = 0; q < QUADS; q++) {
            const quad_mask right = sides_of(features_of(forest, c->rows[i]), k, 4 * q);
            shares[q] += where(right, share);
            excesses[q] += where(right, excess);
        }
    }
    for (size_t j = 0; j < k->count; j++) {
        const float share = shares[j / 4][j % 4];
        const float excess = excesses[j / 4][j % 4];
        gains[j] = c->weight * range * range * excess * excess / PA_MAX(share * (1 - share), 1e-5);
    }
}

/* Writes the best of some random cuts into the node. False if none parts the rows. */
static bool choose_cut(pa_forest *forest, const crowd *c, node *n) {
    cuts k = {0};
    for (size_t tries = PA_MIN(CUTS, c->count - 1); tries > 0; tries--)
        k.count += propose(forest, c, &k.columns[k.count], &k.thresholds[k.count]);
    if (k.count == 0)
        return false;
    double gains[CUTS];
    weigh_cuts(forest, c, &k, gains);
    size_t best = 0;
    for (size_t j = 1; j < k.count; j++)
        best = gains[j] > gains[best] ? j : best;
    n->column = k.columns[best];
    n->threshold = k.thresholds[best];
    forest->gains[n->column] += gains[best];
    return true;
}

/* Moves the rows that go left to the front, and counts them. */
static uint32_t partition(const pa_forest *forest, const crowd *c, const node *n) {
    uint32_t left = 0;
    for (size_t i = 0; i < c->count; i++) { /* without a branch, which would be mispredicted */
        const uint32_t row = c->rows[i];
        c->rows[i] = c->rows[left];
        c->rows[left] = row;
        left += features_of(forest, row)[n->column] <= n->threshold;
    }
    return left;
}

static void add_to_leaf(pa_forest *forest, size_t t, node *leaf, uint32_t row) {
    forest->links[row * forest->trees + t] = leaf->first_row;
    leaf->first_row = row;
}

static float node_weight(double weight) { return (float)PA_MAX(weight, 1e-30); }

/* Grows a subtree at a node of tree t, from the first `count` pending rows. */
static pullarm_status grow_at(pa_forest *forest, grove *g, size_t t, size_t index, size_t count) {
    tree *own = &g->trees[t];
    size_t buds = 0;
    forest->buds[buds++] = (bud){(uint32_t)index, 0, (uint32_t)count};
    while (buds) {
        PA_TRY(PA_RESERVE(own->nodes, own->capacity, own->count + 2));
        const bud b = forest->buds[--buds];
        const crowd c = survey(forest, b);
        const bool mixed = c.most - c.least > forest->tolerance;
        node *n = &own->nodes[b.node];
        *n = (node){.mean = c.mean, .weight = node_weight(c.weight)};
        if (mixed && choose_cut(forest, &c, n)) {
            const uint32_t left = partition(forest, &c, n);
            n->left = (uint32_t)own->count;
            own->count += 2;
            forest->buds[buds++] = (bud){n->left, b.first, left};
            forest->buds[buds++] = (bud){n->left + 1, b.first + left, b.count - left};
            continue;
        }
        n->first_row = NO_ROW;
        n->patience = mixed ? b.count / 4 : 0;
        for (size_t i = 0; i < c.count; i++)
            add_to_leaf(forest, t, n, c.rows[i]);
    }
    return PULLARM_OK;
}

static pullarm_status grow_tree(pa_forest *forest, grove *g, size_t t) {
    const double growth = 1 + pa_rng_uniform(&forest->rng);
    g->trees[t].due = (size_t)(growth * (double)g->count);
    g->trees[t].count = 1;
    memcpy(forest->pending, g->rows, g->count * sizeof *g->rows);
    return grow_at(forest, g, t, 0, g->count);
}

pullarm_status pa_forest_grow(pa_forest *forest, double tolerance) {
    forest->tolerance = tolerance;
    for (size_t model = 0; model < forest->grove_capacity; model++)
        for (size_t t = 0; forest->groves[model].count && t < forest->trees; t++)
            PA_TRY(grow_tree(forest, &forest->groves[model], t));
    return PULLARM_OK;
}

static void absorb(node *n, const target *t) {
    n->mean += (t->reward - n->mean) * t->weight / (n->weight + t->weight);
    n->weight = node_weight(n->weight + t->weight);
}

static pullarm_status insert(pa_forest *forest, grove *g, size_t t, uint32_t row) {
    const float *x = features_of(forest, row);
    const target *own = &forest->targets[row];
    node *nodes = g->trees[t].nodes;
    node *n = nodes;
    for (; n->left; n = nodes + n->left + (x[n->column] > n->threshold))
        absorb(n, own);
    const bool agrees = fabs(own->reward - n->mean) <= forest->tolerance;
    absorb(n, own);
    add_to_leaf(forest, t, n, row);
    if (agrees || n->patience) {
        n->patience -= n->patience > 0;
        return PULLARM_OK;
    }
    size_t count = 0;
    for (uint32_t at = n->first_row; at != NO_ROW; at = forest->links[at * forest->trees + t])
        forest->pending[count++] = at;
    return grow_at(forest, g, t, (size_t)(n - nodes), count);
}

pullarm_status pa_forest_learn(pa_forest *forest, size_t model, const float *x, double reward,
                               double weight) {
    const uint32_t row = (uint32_t)forest->count;
    PA_TRY(pa_forest_hold(forest, model, x, reward, weight));
    grove *g = &forest->groves[model];
    for (size_t t = 0; t < forest->trees; t++)
        PA_TRY(g->count >= g->trees[t].due ? grow_tree(forest, g, t) : insert(forest, g, t, row));
    return PULLARM_OK;
}

static void add_departure(double sums[2], double departure) {
    sums[0] += departure;
    sums[1] += departure * departure;
}

/* From the sum and the sum of squares of the trees' departures from `base`. */
static pa_opinion opinion_of(double base, const double sums[2], size_t trees) {
    const double mean = sums[0] / (double)trees;
    return (pa_opinion){base + mean, sqrt(fmax(sums[1] / (double)trees - mean * mean, 0))};
}

/* One tree's way down to its leaf. */
typedef struct descent {
    const node *nodes, *at;
    double shrunk; /* the steps of the mean so far, each as far as it is believed */
} descent;

/* Takes the trees down a level at a time, so that they wait for memory together, not in turn. */
static void descend(descent *ways, size_t count, const float *x) {
    uint32_t going = 0;
    for (size_t t = 0; t < count; t++)
        going |= (uint32_t)(ways[t].at->left != 0) << t;
    while (going)
        for (uint32_t left = going; left; left &= left - 1) {
            const int t = __builtin_ctz(left);
            const node *n = ways[t].at;
            const node *child = ways[t].nodes + n->left + (x[n->column] > n->threshold);
            ways[t].at = child;
            ways[t].shrunk += (child->mean - n->mean) * (n->weight / (n->weight + shrinkage));
            going ^= (uint32_t)(child->left == 0) << t;
        }
}

bool pa_forest_predict(const pa_forest *forest, size_t model, const float *x, pa_opinion *sharp,
                       pa_opinion *smooth) {
    if (model >= forest->grove_capacity || forest->groves[model].count == 0)
        return false;
    const tree *trees = forest->groves[model].trees;
    const double base = trees[0].nodes[0].mean;
    double leaves[2] = {0};
    double shrunk[2] = {0};
    for (size_t first = 0; first < forest->trees; first += ABREAST) {
        const size_t count = PA_MIN(ABREAST, forest->trees - first);
        descent ways[ABREAST];
        for (size_t t = 0; t < count; t++)
            ways[t] = (descent){trees[first + t].nodes, trees[first + t].nodes, 0};
        descend(ways, count, x);
        for (size_t t = 0; t < count; t++) {
            add_departure(leaves, ways[t].at->mean - base);
            add_departure(shrunk, ways[t].shrunk);
        }
    }
    *sharp = opinion_of(base, leaves, forest->trees);
    *smooth = opinion_of(base, shrunk, forest->trees);
    return true;
}
