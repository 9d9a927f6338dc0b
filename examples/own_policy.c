/* A policy of your own, raced against the built-in ones:
 *
 *     cc own_policy.c $(pkg-config --cflags --libs pullarm) */
#include <pullarm/pullarm.h>

#include <stdio.h>
#include <stdlib.h>

/* Ignores the context, and plays the arm with the best mean so far, starting from a hopeful one. */
typedef struct arm {
    double total, pulls;
} arm;

static pullarm_status create(void *user, const pullarm_value *options, const pullarm_shape *shape,
                             void **state) {
    (void)user;
    arm *arms = *state = calloc(shape->arms, sizeof *arms);
    if (!arms)
        return pullarm_fail(PULLARM_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < shape->arms; i++)
        arms[i] = (arm){pullarm_value_real(pullarm_value_get(options, "hope")), 1};
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pullarm_contexts *context,
                            const pullarm_scores *scores) {
    const arm *arms = state;
    for (size_t i = 0; i < context->arms; i++)
        scores->values[i] = arms[i].total / arms[i].pulls;
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pullarm_observation *seen) {
    arm *played = (arm *)state + seen->arm;
    played->total += seen->weight * seen->reward;
    played->pulls += seen->weight;
    return PULLARM_OK;
}

int main(void) {
    static const pullarm_option options[] = {
        {"hope", PULLARM_REAL, "100", NULL, "the reward that an untried arm is expected to pay"},
        {0},
    };
    const pullarm_policy_type optimist = {.size = sizeof optimist,
                                          .name = "optimist",
                                          .options = options,
                                          .create = create,
                                          .destroy = free,
                                          .score = score,
                                          .learn = learn};
    pullarm_value *settings = NULL;
    pullarm_results *results = NULL;
    char *table = NULL;
    const bool failed =
        pullarm_policy_register(&optimist) ||
        pullarm_value_parse("{dataset: wheel, policies: [optimist, lin_ucb]}", &settings) ||
        pullarm_run(settings, NULL, NULL, &results) || pullarm_results_table(results, &table);
    if (failed)
        fprintf(stderr, "%s\n", pullarm_last_error());
    else
        fputs(table, stdout);
    pullarm_free(table);
    pullarm_results_destroy(results);
    pullarm_value_destroy(settings);
    return failed;
}
