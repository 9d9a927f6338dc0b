/* How a forest is laid out, for the two files that work on it. */
#ifndef PA_MODELS_FOREST_TREES_H
#define PA_MODELS_FOREST_TREES_H

#include "base/error.h"
#include "base/random.h"

#define PA_NO_ROW UINT32_MAX

typedef struct pa_node {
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
} pa_node;

typedef struct pa_forest_tree {
    pa_node *nodes;
    size_t count, capacity;
    size_t due; /* the number of rows at which it is grown afresh */
} pa_forest_tree;

/* One model's trees and rows. */
typedef struct pa_grove {
    pa_forest_tree *trees;
    uint32_t *rows;
    size_t count, capacity;
} pa_grove;

typedef struct pa_forest_target {
    double reward, weight;
} pa_forest_target;

/* A node that is still to be grown, and where its rows lie among `pending`. */
typedef struct pa_bud {
    uint32_t node, first, count;
} pa_bud;

typedef struct pa_forest {
    size_t width, most_trees, trees;
    bool pooled;    /* all arms have grove 0, since their rows tell them apart */
    const float *x; /* the row in view */
    pa_rng rng;
    double tolerance; /* rewards within it count as equal */
    double noise;     /* the committee's, at the last fit */
    double *gains;
    pa_grove *groves;
    size_t grove_capacity;

    size_t count;    /* of rows */
    float *features; /* [count][width] */
    pa_forest_target *targets;
    uint32_t *links; /* [count][trees]: the next row of the same leaf */
    uint32_t *pending;
    pa_bud *buds;
    size_t feature_capacity, target_capacity, link_capacity, pending_capacity, bud_capacity;
} pa_forest;

static inline void pa_leaf_add(pa_forest *forest, size_t t, pa_node *leaf, uint32_t row) {
    forest->links[row * forest->trees + t] = leaf->first_row;
    leaf->first_row = row;
}

static inline float pa_node_weight(double weight) { return (float)PA_MAX(weight, 1e-30); }

/* Grows a subtree at a node of tree t, from the first `count` pending rows. */
pullarm_status pa_forest_grow(pa_forest *forest, pa_grove *grove, size_t t, size_t node,
                              size_t count);

#endif
