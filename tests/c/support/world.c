#include "support/world.h"

#include "kernels/vector.h"

static pullarm_matrix draw_matrix(pa_rng *rng, size_t rows, size_t width, bool sparse,
                                  world_matrix *room) {
    size_t count = 0;
    room->starts[0] = 0;
    for (size_t row = 0; row < rows; row++) {
        for (uint32_t column = 0; column < width; column++) {
            const bool present = column == 0 || pa_rng_uniform(rng) < 0.6;
            room->values[count] = present ? (float)pa_rng_normal(rng) : 0;
            room->columns[count] = column;
            count += present || !sparse;
        }
        room->starts[row + 1] = count;
    }
    return (pullarm_matrix){width, room->values, sparse ? room->columns : NULL,
                            sparse ? room->starts : NULL};
}

/* A fixed linear function of x, one for each `which`, that leans on the first features. */
static double response(pa_vector x, size_t which) {
    double sum = 0;
    for (size_t i = 0; i < x.count; i++) {
        const size_t column = pa_vector_column(x, i);
        pa_rng rng = pa_rng_at(pa_rng_at(pa_rng_from(0, "weights"), which), column);
        sum += x.values[i] * pa_rng_normal(&rng) / (double)(1 + column);
    }
    return sum;
}

void world_draw(const world_form *form, size_t number, world_round *round) {
    pa_rng rng = pa_rng_at(pa_rng_from(0, "world"), number);
    pullarm_contexts *contexts = &round->contexts;
    *contexts = (pullarm_contexts){.size = sizeof *contexts, .count = 1, .arms = form->arms};
    contexts->product = form->product;
    contexts->shared = draw_matrix(&rng, 1, form->shared_width, form->sparse, &round->shared);
    contexts->per_arm =
        draw_matrix(&rng, form->arms, form->per_arm_width, form->sparse, &round->per_arm);
    const pa_vector shared = pa_matrix_row(&contexts->shared, 0);
    for (size_t arm = 0; arm < form->arms; arm++) {
        const double own = response(pa_matrix_row(&contexts->per_arm, arm), 0);
        const double mean = form->product         ? own * response(shared, 1)
                            : form->per_arm_width ? own + 0.3 * response(shared, 1)
                            : form->shared_width  ? response(shared, arm)
                                                  : (arm == 2 ? 0.9 : 0.2);
        round->rewards[arm] = mean + 0.05 * pa_rng_normal(&rng);
    }
}

uint32_t choose_one(pullarm_policy *policy, const pullarm_contexts *contexts) {
    uint32_t arm = UINT32_MAX;
    const pullarm_choices choices = {.size = sizeof choices, .arms = &arm};
    assert_ok(pullarm_policy_choose(policy, contexts, &choices));
    return arm;
}

void learn_one(pullarm_policy *policy, const pullarm_contexts *contexts, uint32_t arm,
               double reward) {
    const pullarm_feedback feedback = {.size = sizeof feedback, .arms = &arm, .rewards = &reward};
    assert_ok(pullarm_policy_learn(policy, contexts, &feedback));
}

uint64_t world_play(const world_form *form, pullarm_policy *policy, size_t first, size_t last,
                    double *regret) {
    uint64_t trail = 0;
    world_round round;
    for (size_t number = first; number < last; number++) {
        world_draw(form, number, &round);
        const uint32_t arm = choose_one(policy, &round.contexts);
        learn_one(policy, &round.contexts, arm, round.rewards[arm]);
        trail = pa_mix(trail + arm + 1);
        double best = -INFINITY;
        for (size_t other = 0; other < form->arms; other++)
            best = fmax(best, round.rewards[other]);
        if (regret)
            *regret += best - round.rewards[arm];
    }
    return trail;
}
