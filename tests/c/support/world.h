/* A small bandit problem in any form of context, with linear rewards, for testing policies. */
#ifndef TESTS_SUPPORT_WORLD_H
#define TESTS_SUPPORT_WORLD_H

#include "base/random.h"
#include "pullarm/policy.h"
#include "support/testing.h"

enum { WORLD_MAX_ARMS = 16, WORLD_MAX_WIDTH = 48 };

typedef struct world_form {
    const char *name;
    size_t arms, shared_width, per_arm_width;
    bool product, sparse;
} world_form;

typedef struct world_matrix {
    float values[WORLD_MAX_ARMS * WORLD_MAX_WIDTH];
    uint32_t columns[WORLD_MAX_ARMS * WORLD_MAX_WIDTH];
    size_t starts[WORLD_MAX_ARMS + 1];
} world_matrix;

/* One round. It depends only on the form's sizes and the round's number. Do not copy it. */
typedef struct world_round {
    pullarm_contexts contexts;
    double rewards[WORLD_MAX_ARMS];
    world_matrix shared, per_arm;
} world_round;

void world_draw(const world_form *form, size_t number, world_round *round);

uint32_t choose_one(pullarm_policy *policy, const pullarm_contexts *contexts);
void learn_one(pullarm_policy *policy, const pullarm_contexts *contexts, uint32_t arm,
               double reward);

/* Plays rounds [first, last), and returns a hash of the choices. Adds their regret to *regret
 * unless that is NULL. */
uint64_t world_play(const world_form *form, pullarm_policy *policy, size_t first, size_t last,
                    double *regret);

#endif
