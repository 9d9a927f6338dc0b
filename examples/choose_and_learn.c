/* A policy in a program of your own: it picks one of three offers for each visitor, and learns
 * which suits whom. It needs only the core:
 *
 *     cc choose_and_learn.c $(pkg-config --cflags --libs pullarm-core) */
#include <pullarm/policy.h>

#include <stdio.h>

enum { OFFERS = 3, VISITORS = 5000 };

/* Stands in for the world: the young take offer 0, the old offer 2, and the rest offer 1. */
static double show(uint32_t offer, float age) {
    return offer == (age < 35 ? 0U : age < 60 ? 1U : 2U);
}

static pullarm_status serve(pullarm_policy *policy, float age, double *reward) {
    const pullarm_contexts visitor = {
        .size = sizeof visitor, .count = 1, .arms = OFFERS, .shared = {.width = 1, .values = &age}};
    uint32_t offer;
    const pullarm_choices choice = {.size = sizeof choice, .arms = &offer};
    const pullarm_status status = pullarm_policy_choose(policy, &visitor, &choice);
    if (status != PULLARM_OK)
        return status;

    *reward = show(offer, age);
    const pullarm_feedback feedback = {.size = sizeof feedback, .arms = &offer, .rewards = reward};
    return pullarm_policy_learn(policy, &visitor, &feedback);
}

int main(void) {
    pullarm_value *options = NULL;
    pullarm_policy *policy = NULL;
    pullarm_status status = pullarm_value_parse("{scale: standard}", &options);
    if (status == PULLARM_OK)
        status = pullarm_policy_create("lin_ucb", options, &policy);

    double taken = 0;
    for (int i = 0; i < VISITORS && status == PULLARM_OK; i++) {
        double reward = 0;
        status = serve(policy, (float)(18 + i * 37 % 62), &reward);
        taken += reward;
    }
    if (status == PULLARM_OK)
        printf("%.0f%% of visitors took their offer\n", 100 * taken / VISITORS);
    else
        fprintf(stderr, "%s\n", pullarm_last_error());
    pullarm_policy_destroy(policy);
    pullarm_value_destroy(options);
    return status != PULLARM_OK;
}
