/* An environment, a constraint and a reward of your own, in C: pick a budget, then a subset of six
 * items. The small budget rules out the last two items.
 *
 *     cc flow_custom.c $(pkg-config --cflags --libs pullarm) && ./a.out */
#include <pullarm/pullarm.h>

#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 6 };

/* The state is a flag for each item. Action i adds item i, and the last is EOS. */
static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    (void)data, (void)options;
    shape->state_dim = ITEMS;
    shape->action_dim = 1;
    shape->action_count = shape->max_traj_length = ITEMS + 1;
    const pullarm_status status = pullarm_flow_shape_allocate(shape);
    for (int i = 0; status == PULLARM_OK && i <= ITEMS; i++)
        shape->action_space[i] = i < ITEMS ? i : -1;
    return status;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    (void)data;
    for (int i = 0; i < ITEMS; i++)
        mask[i] = state[i] != backward;
    mask[ITEMS] = backward;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    (void)data;
    state[move->index] = !move->backward;
    *valid = true;
    return PULLARM_OK;
}

static pullarm_status constrain(void *user, const pullarm_flow_restriction *restriction) {
    (void)user;
    if (restriction->leaf == 1 && restriction->finished == 1 && restriction->stages[0][0] == 1)
        restriction->excluded[ITEMS - 2] = restriction->excluded[ITEMS - 1] = true;
    return PULLARM_OK;
}

/* The spec names stage 1, so each state here is the subset's six flags. */
static pullarm_status worth(void *user, const pullarm_value *options, size_t count,
                            const double *states, double *rewards) {
    (void)user, (void)options;
    for (size_t row = 0; row < count; row++) {
        rewards[row] = 1;
        for (int i = 0; i < ITEMS; i++)
            rewards[row] += (i + 1) * states[row * ITEMS + i];
    }
    return PULLARM_OK;
}

static void must(pullarm_status status) {
    if (status == PULLARM_OK)
        return;
    fprintf(stderr, "%s\n", pullarm_last_error());
    exit(1);
}

static void print(pullarm_value *results) {
    char *text;
    must(pullarm_flow_results_table(results, &text));
    puts(text);
    pullarm_free(text);
    pullarm_value_destroy(results);
}

int main(void) {
    const pullarm_flow_env_type subset = {sizeof subset, "Subset",          "Some of six items.",
                                          .init = init,  .mask = fill_mask, .step = step};
    const pullarm_flow_reward_type reward = {sizeof reward, "worth", "What the items are worth.",
                                             .compute = worth};
    must(pullarm_flow_env_register(&subset));
    must(pullarm_flow_reward_register(&reward));

    pullarm_value *spec;
    pullarm_value *stack;
    must(pullarm_value_parse("{type: Stack, subenvs: [{type: Choice, options: [small, large]},"
                             "                        {type: Subset}]}",
                             &stack));
    must(pullarm_value_set_callback(stack, "constrain", (pullarm_function)constrain, NULL));
    must(pullarm_value_parse("{reward: {type: worth, stage: 1},"
                             " train: {trajectories: 20000, hidden: [32, 32], best_count: 3}}",
                             &spec));
    must(pullarm_value_set_value(spec, "env", stack));

    pullarm_flow_env *env;
    pullarm_value *results;
    must(pullarm_flow_env_create(stack, &env));
    must(pullarm_flow_check(env, NULL, NULL, &results));
    print(results);
    must(pullarm_flow_train(spec, NULL, NULL, &results, NULL));
    print(results);

    pullarm_flow_env_destroy(env);
    pullarm_value_destroy(stack);
    pullarm_value_destroy(spec);
    return 0;
}
