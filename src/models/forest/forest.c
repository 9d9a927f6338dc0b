#include "models/forest/forest.h"

#include "models/tuning.h"

#include <math.h>
#include <string.h>

#define NO_ROW UINT32_MAX

enum { CUTS = 8 };     /* tried at each node */
enum { ABREAST = 16 }; /* trees that are read at once */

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

typedef struct pa_forest {
    size_t width, most_trees, trees;
    bool pooled;    /* all arms have grove 0, since their rows tell them apart */
    const float *x; /* the row in view */
    pa_rng rng;
    double tolerance; /* rewards within it count as equal */
    double noise;     /* the committee's, at the last fit */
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
} pa_forest;

static pullarm_status init(void *state, const pa_model_setup *setup) {
    pa_forest *forest = state;
    *forest = (pa_forest){setup->lens->slots, setup->size, .pooled = setup->row_width > 0};
    return PA_ALLOC(forest->gains, forest->width);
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

static void release(void *state) {
    pa_forest *forest = state;
    free_groves(forest);
    PA_FREE_ALL(forest->groves, forest->gains, forest->features, forest->targets, forest->links,
                forest->pending, forest->buds);
}

/* Adds a row to the table and to its grove, but to no tree. */
static pullarm_status hold(pa_forest *forest, const float *x, const pa_example *example) {
    const size_t model = forest->pooled ? 0 : example->arm;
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
    forest->targets[forest->count] = (target){example->reward, example->weight};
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
    const double growth = pa_tuned.forest_growth + pa_rng_uniform(&forest->rng);
    g->trees[t].due = (size_t)(growth * (double)g->count);
    g->trees[t].count = 1;
    memcpy(forest->pending, g->rows, g->count * sizeof *g->rows);
    return grow_at(forest, g, t, 0, g->count);
}

static pullarm_status hold_all(pa_forest *forest, const pa_training *training) {
    for (size_t row = 0; row < pa_training_count(training); row++) {
        const pa_example example = pa_training_example(training, row);
        pa_features features;
        PA_TRY(pa_training_features(training, row, &features));
        PA_TRY(hold(forest, features.dense, &example));
    }
    return PULLARM_OK;
}

static pullarm_status fit(void *state, const pa_training *training) {
    pa_forest *forest = state;
    free_groves(forest);
    memset(forest->gains, 0, forest->width * sizeof *forest->gains);
    forest->trees = training->frugal ? (forest->most_trees + 3) / 4 : forest->most_trees;
    forest->count = 0;
    forest->rng = training->rng;
    forest->noise = training->noise;
    forest->tolerance = pa_tuned.forest_tolerance * training->signal;
    PA_TRY(hold_all(forest, training));
    for (size_t model = 0; model < forest->grove_capacity; model++)
        for (size_t t = 0; forest->groves[model].count && t < forest->trees; t++)
            PA_TRY(grow_tree(forest, &forest->groves[model], t));
    memcpy(training->gains, forest->gains, forest->width * sizeof *forest->gains);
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

static pullarm_status look(void *state, const pa_features *features) {
    ((pa_forest *)state)->x = features->dense;
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pa_example *example) {
    pa_forest *forest = state;
    const uint32_t row = (uint32_t)forest->count;
    PA_TRY(hold(forest, forest->x, example));
    grove *g = &forest->groves[forest->pooled ? 0 : example->arm];
    for (size_t t = 0; t < forest->trees; t++)
        PA_TRY(g->count >= g->trees[t].due ? grow_tree(forest, g, t) : insert(forest, g, t, row));
    return PULLARM_OK;
}

/* One tree's way down to its leaf. */
typedef struct descent {
    const node *nodes, *at;
    double shrunk; /* the steps of the mean so far, each as far as it is believed */
} descent;

/* Takes the trees down a level at a time, so that they wait for memory together, not in turn. */
static void descend(descent *ways, size_t count, const float *x) {
    const float shrinkage = (float)pa_tuned.forest_shrinkage;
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

static void predict(void *state, size_t arm, pa_forecast *forecasts) {
    const pa_forest *forest = state;
    const size_t model = forest->pooled ? 0 : arm;
    if (model >= forest->grove_capacity || forest->groves[model].count == 0)
        return;
    const tree *trees = forest->groves[model].trees;
    const node *root = trees[0].nodes;
    double leaves = 0;
    double shrunk = 0;
    for (size_t first = 0; first < forest->trees; first += ABREAST) {
        const size_t count = PA_MIN(ABREAST, forest->trees - first);
        descent ways[ABREAST];
        for (size_t t = 0; t < count; t++)
            ways[t] = (descent){trees[first + t].nodes, trees[first + t].nodes, 0};
        descend(ways, count, forest->x);
        for (size_t t = 0; t < count; t++) {
            leaves += ways[t].at->mean - root->mean;
            shrunk += ways[t].shrunk;
        }
    }
    const double doubt = pa_tuned.forest_doubt * forest->noise / sqrtf(root->weight + 1);
    forecasts[0] = (pa_forecast){root->mean + leaves / (double)forest->trees, doubt};
    forecasts[1] = (pa_forecast){root->mean + shrunk / (double)forest->trees, doubt};
}

/* Every way down must end, and so must every leaf's list of rows. */
static bool is_sound(const pa_forest *forest, const grove *g, size_t t) {
    const tree *own = &g->trees[t];
    size_t listed = 0;
    for (size_t index = 0; index < own->count; index++) {
        const node *n = &own->nodes[index];
        if (n->left &&
            (n->left <= index || n->left >= own->count - 1 || n->column >= forest->width))
            return false;
        for (uint32_t row = n->left ? NO_ROW : n->first_row; row != NO_ROW;
             row = forest->links[row * forest->trees + t])
            if (row >= forest->count || ++listed > g->count)
                return false;
    }
    return own->count > 0;
}

static void transfer_tree(pa_forest *forest, grove *g, size_t t, pa_store *store) {
    tree *own = &g->trees[t];
    PA_STORE(store, own->due);
    pa_store_size(store, &own->count, 2 * g->count);
    if (!pa_store_try(store, PA_RESERVE(own->nodes, own->capacity, own->count)))
        return;
    PA_STORE_ARRAY(store, own->nodes, own->count);
    pa_store_check(store, !store->loading || is_sound(forest, g, t));
}

/* The table's features are not stored twice: they are the history's, through the lens. */
static void transfer(void *state, const pa_training *training, pa_store *store) {
    pa_forest *forest = state;
    pa_store_size(store, &forest->trees, forest->most_trees);
    PA_STORE(store, forest->rng);
    PA_STORE(store, forest->tolerance);
    PA_STORE(store, forest->noise);
    if (store->loading && !(pa_store_check(store, forest->trees > 0) &&
                            pa_store_try(store, hold_all(forest, training))))
        return;
    PA_STORE_ARRAY(store, forest->targets, forest->count);
    PA_STORE_ARRAY(store, forest->links, forest->count * forest->trees);
    for (const target *t = forest->targets; t < forest->targets + forest->count; t++)
        pa_store_check(store, t->weight > 0 && isfinite(t->weight * t->reward));
    for (grove *g = forest->groves; g < forest->groves + forest->grove_capacity; g++)
        for (size_t t = 0; g->count && t < forest->trees && !store->status; t++)
            transfer_tree(forest, g, t, store);
}

const pa_model_type pa_model_forest = {
    .name = "forest",
    .state_size = sizeof(pa_forest),
    .readings = 2,
    .init = init,
    .release = release,
    .fit = fit,
    .look = look,
    .predict = predict,
    .learn = learn,
    .transfer = transfer,
};
