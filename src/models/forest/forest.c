#include "models/forest/forest.h"

#include "models/forest/trees.h"
#include "models/tuning.h"

#include <math.h>
#include <string.h>

enum { ABREAST = 16 }; /* trees that are read at once */

static pullarm_status init(void *state, const pa_model_setup *setup) {
    pa_forest *forest = state;
    *forest = (pa_forest){setup->lens->slots, setup->size, .pooled = setup->row_width > 0};
    return PA_ALLOC(forest->gains, forest->width);
}

static void free_groves(pa_forest *forest) {
    for (size_t model = 0; model < forest->grove_capacity; model++) {
        pa_grove *g = &forest->groves[model];
        for (size_t t = 0; g->trees && t < forest->trees; t++)
            free(g->trees[t].nodes);
        PA_FREE_ALL(g->trees, g->rows);
        *g = (pa_grove){0};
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
    pa_grove *g = &forest->groves[model];
    if (!g->trees)
        PA_TRY(PA_ALLOC(g->trees, forest->trees));
    PA_TRY(PA_RESERVE(g->rows, g->capacity, g->count + 1));
    memcpy(forest->features + forest->count * forest->width, x, forest->width * sizeof *x);
    forest->targets[forest->count] = (pa_forest_target){example->reward, example->weight};
    g->rows[g->count++] = (uint32_t)forest->count++;
    return PULLARM_OK;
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

static pullarm_status grow_tree(pa_forest *forest, pa_grove *g, size_t t) {
    const double growth = pa_tuned.forest_growth + pa_rng_uniform(&forest->rng);
    g->trees[t].due = (size_t)(growth * (double)g->count);
    g->trees[t].count = 1;
    memcpy(forest->pending, g->rows, g->count * sizeof *g->rows);
    return pa_forest_grow(forest, g, t, 0, g->count);
}

static pullarm_status grow_all(pa_forest *forest, pa_grove *g) {
    for (size_t t = 0; g->count && t < forest->trees; t++)
        PA_TRY(grow_tree(forest, g, t));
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
        PA_TRY(grow_all(forest, &forest->groves[model]));
    memcpy(training->gains, forest->gains, forest->width * sizeof *forest->gains);
    return PULLARM_OK;
}

static pullarm_status look(void *state, const pa_features *features) {
    ((pa_forest *)state)->x = features->dense;
    return PULLARM_OK;
}

static void absorb(pa_node *n, pa_forest_target t) {
    n->mean += (t.reward - n->mean) * t.weight / (n->weight + t.weight);
    n->weight = pa_node_weight(n->weight + t.weight);
}

/* One tree's way down to its leaf. */
typedef struct descent {
    pa_node *nodes, *at;
    double shrunk; /* the steps of the mean so far, each as far as it is believed */
} descent;

/* Takes the trees down a level at a time, so that they wait for memory together, not in turn. The
 * nodes above the leaves absorb the target, if there is one. */
static inline void descend(const pa_forest_tree *trees, size_t count, const float *x,
                           const pa_forest_target *target, descent ways[ABREAST]) {
    const float shrinkage = (float)pa_tuned.forest_shrinkage;
    uint32_t going = 0;
    for (size_t t = 0; t < count; t++) {
        ways[t] = (descent){trees[t].nodes, trees[t].nodes, 0};
        going |= (uint32_t)(ways[t].at->left != 0) << t;
    }
    while (going)
        for (uint32_t left = going; left; left &= left - 1) {
            const int t = __builtin_ctz(left);
            pa_node *n = ways[t].at;
            /* Added as numbers: added to the pointer, the side becomes a branch. */
            pa_node *child = ways[t].nodes + (n->left + (x[n->column] > n->threshold));
            ways[t].at = child;
            going ^= (uint32_t)(child->left == 0) << t;
            if (target)
                absorb(n, *target);
            else
                ways[t].shrunk += (child->mean - n->mean) * (n->weight / (n->weight + shrinkage));
        }
}

/* A row that disagrees with its leaf splits it. */
static pullarm_status settle(pa_forest *forest, pa_grove *g, size_t t, pa_node *leaf,
                             uint32_t row) {
    const bool agrees = fabs(forest->targets[row].reward - leaf->mean) <= forest->tolerance;
    absorb(leaf, forest->targets[row]);
    pa_leaf_add(forest, t, leaf, row);
    if (agrees || leaf->patience) {
        leaf->patience -= leaf->patience > 0;
        return PULLARM_OK;
    }
    size_t count = 0;
    for (uint32_t at = leaf->first_row; at != PA_NO_ROW; at = forest->links[at * forest->trees + t])
        forest->pending[count++] = at;
    return pa_forest_grow(forest, g, t, (size_t)(leaf - g->trees[t].nodes), count);
}

static pullarm_status learn(void *state, const pa_example *example) {
    pa_forest *forest = state;
    const uint32_t row = (uint32_t)forest->count;
    PA_TRY(hold(forest, forest->x, example));
    pa_grove *g = &forest->groves[forest->pooled ? 0 : example->arm];
    if (g->count == 1)
        return grow_all(forest, g);
    const pa_forest_target target = forest->targets[row];
    for (size_t first = 0; first < forest->trees; first += ABREAST) {
        const size_t count = PA_MIN(ABREAST, forest->trees - first);
        descent ways[ABREAST];
        descend(g->trees + first, count, forest->x, &target, ways);
        for (size_t t = first; t < first + count; t++)
            PA_TRY(g->count >= g->trees[t].due ? grow_tree(forest, g, t)
                                               : settle(forest, g, t, ways[t - first].at, row));
    }
    return PULLARM_OK;
}

static void predict(void *state, size_t arm, pa_forecast *forecasts) {
    const pa_forest *forest = state;
    const size_t model = forest->pooled ? 0 : arm;
    if (model >= forest->grove_capacity || forest->groves[model].count == 0)
        return;
    const pa_forest_tree *trees = forest->groves[model].trees;
    const pa_node *root = trees[0].nodes;
    double leaves = 0;
    double shrunk = 0;
    for (size_t first = 0; first < forest->trees; first += ABREAST) {
        const size_t count = PA_MIN(ABREAST, forest->trees - first);
        descent ways[ABREAST];
        descend(trees + first, count, forest->x, NULL, ways);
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
static bool is_sound(const pa_forest *forest, const pa_grove *g, size_t t) {
    const pa_forest_tree *own = &g->trees[t];
    size_t listed = 0;
    for (size_t index = 0; index < own->count; index++) {
        const pa_node *n = &own->nodes[index];
        if (n->left &&
            (n->left <= index || n->left >= own->count - 1 || n->column >= forest->width))
            return false;
        for (uint32_t row = n->left ? PA_NO_ROW : n->first_row; row != PA_NO_ROW;
             row = forest->links[row * forest->trees + t])
            if (row >= forest->count || ++listed > g->count)
                return false;
    }
    return own->count > 0;
}

static void transfer_tree(pa_forest *forest, pa_grove *g, size_t t, pa_store *store) {
    pa_forest_tree *own = &g->trees[t];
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
    for (const pa_forest_target *t = forest->targets; t < forest->targets + forest->count; t++)
        pa_store_check(store, t->weight > 0 && isfinite(t->weight * t->reward));
    for (pa_grove *g = forest->groves; g < forest->groves + forest->grove_capacity; g++)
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
