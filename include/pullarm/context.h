/* Contexts: what a policy sees before it chooses.
 *
 * A context has a vector that all arms share, a row for each arm, both, or neither:
 *
 *   shared alone      the policy learns a model for each arm (a table's row; an image)
 *   per-arm alone     one model scores every row, and the number of arms may change by round
 *   both              one model scores the shared vector followed by the row, or with `product`,
 *                     their outer product (user ⊗ item)
 *   neither           a multi-armed bandit without features */
#ifndef PULLARM_CONTEXT_H
#define PULLARM_CONTEXT_H

#include "pullarm/base.h"

/* Rows of features, dense or in compressed sparse row form. */
typedef struct pullarm_matrix {
    size_t width;            /* 0 for a part that is absent; at most 2^26 */
    const float *values;     /* dense: [rows][width] */
    const uint32_t *columns; /* sparse: the column of each value, ascending within a row */
    const size_t *starts;    /* sparse: [rows + 1] offsets into both; NULL when dense */
} pullarm_matrix;

/* A batch of contexts. The library keeps none of these pointers. */
typedef struct pullarm_contexts {
    size_t size;
    size_t count;
    size_t arms;            /* on offer in each context; at most 2^24 */
    pullarm_matrix shared;  /* `count` rows */
    pullarm_matrix per_arm; /* `count * arms` rows */
    bool product;
    const uint8_t *eligible; /* optional [count][arms]: 0 forbids the arm */
    const uint32_t *arm_ids; /* optional [arms]: which of the policy's arms each position offers */
} pullarm_contexts;

#endif
