/* The checker, on a registered environment that is broken in one way at a time. */
#include "support/flow_testing.h"

/* Counts from 0 to 5 in ones and twos. Every fault shows first at 3. */
typedef struct counter {
    const pullarm_value *options;
    int visits;
} counter;

enum { TOP = 5 };

static bool broken(const void *data, const char *fault, const double *state) {
    return pa_is(((const counter *)data)->options, "fault", fault) && (!state || state[0] == 3);
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    ((counter *)data)->options = options;
    shape->state_dim = shape->action_dim = shape->policy_input_dim = 1;
    shape->action_count = 3;
    shape->max_traj_length = broken(data, "too_long", NULL) ? 3 : TOP + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    shape->action_space[0] = 1;
    shape->action_space[1] = 2;
    return PULLARM_OK;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    if (!backward && broken(data, "dead_end", state))
        return PULLARM_OK;
    for (int a = 0; a < 2; a++)
        mask[a] = backward ? state[0] < a + 1 : state[0] + a + 1 > TOP;
    mask[2] = backward || (broken(data, "mask", state) && ((counter *)data)->visits++ == 0);
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    *valid = move->backward || !broken(data, "step", state);
    if (!move->backward && broken(data, "cycle", state))
        state[0] = 1;
    else if (move->backward && broken(data, "undo", state))
        state[0] = 0;
    else if (*valid)
        state[0] += move->backward ? -move->action[0] : move->action[0];
    return PULLARM_OK;
}

static pullarm_status list_parents(void *data, const double *state, double *parents,
                                   size_t *indices, size_t *count) {
    const size_t most = broken(data, "missing_parent", state) ? 1 : 2;
    for (*count = 0; *count < most && state[0] > (double)*count; ++*count) {
        indices[*count] = *count;
        parents[*count] = broken(data, "wrong_parent", state) ? 0 : state[0] - (double)*count - 1;
    }
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    pa_leaf_write_list(&text->text, broken(data, "text", state) ? &(double){2} : state, 1);
    return PULLARM_OK;
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    input[0] = broken(data, "encoding", state) ? NAN : state[0];
    return PULLARM_OK;
}

static const pullarm_option counter_options[] = {{"fault", PULLARM_STRING, "none", NULL, ""}, {0}};

static const pullarm_flow_env_type rules = {.size = sizeof rules,
                                            .name = "Counter",
                                            .options = counter_options,
                                            .data_size = sizeof(counter),
                                            .init = init,
                                            .mask = fill_mask,
                                            .step = step,
                                            .parents = list_parents,
                                            .write = write_text,
                                            .policy_input = policy_input};

static int register_counter(void **unused) {
    (void)unused;
    return (int)pullarm_flow_env_register(&rules);
}

static pullarm_value *report_on(const pullarm_value *spec) {
    pullarm_flow_env *env = env_from(spec);
    pullarm_value *report = NULL;
    assert_ok(
        pullarm_flow_check(env, parsed("{trajectories: 200, max_states: 5000}"), NULL, &report));
    pullarm_flow_env_destroy(env);
    return report;
}

static const pullarm_value *problem_in(const pullarm_value *report, const char *kind) {
    const pullarm_value *problems = pa_member(report, "problems");
    assert_false(pa_get_bool(report, "ok"));
    for (size_t i = 0; i < problems->count; i++)
        if (pa_is(problems->items[i], "fault", kind))
            return problems->items[i];
    fail_at(__FILE__, __LINE__, "no problem of the kind %s", kind);
}

static const struct {
    const char *fault, *kind, *words;
    size_t steps; /* within the Counter */
} cases[] = {
    {"dead_end", "dead_end", "stage 1 (Counter): it is not done", 2},
    {"step", "step", "stage 1 (Counter): the mask allows (1, 1", 3},
    {"undo", "undo", "and undoing it ends in 'Stage 1;", 2},
    {"missing_parent", "parents", "the backward mask allows (1, 2", 2},
    {"wrong_parent", "parents", "leads elsewhere", 2},
    {"text", "text", "stage 1 (Counter): the text", 2},
    {"encoding", "encoding", "policy input 0 is not finite", 2},
    /* These need the states listed. */
    {"cycle", "cycle", "lead back to where they began", 3},
    {"too_long", "too_long", "max_traj_length, which is 4", 4},
    {"mask", "mask", "asked twice", 2},
};

static void expect_caught(const char *first_stage, size_t first_steps, size_t which) {
    pullarm_value *report =
        report_on(parsed("{type: Stack, subenvs: [%s, {type: Counter, fault: %s}]}", first_stage,
                         cases[which].fault));
    const pullarm_value *problem = problem_in(report, cases[which].kind);
    assert_invalid(pullarm_fail(PULLARM_INVALID, pa_get_string(problem, "message")),
                   cases[which].words);
    assert_int_equal(pa_member(problem, "trajectory")->count, first_steps + cases[which].steps);
    pullarm_value_destroy(report);
}

TEST(each_fault_is_caught_with_its_shortest_trajectory) {
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        expect_caught("{type: Constant, state: [0]}", 1, i);
}

TEST(faults_behind_a_continuous_stage_are_found_by_sampling) {
    for (size_t i = 0; strcmp(cases[i].fault, "cycle") != 0; i++)
        expect_caught("{type: ContinuousCube, n_dim: 1, min_incr: 0.9}", 2, i);
    pullarm_value *report = report_on(parsed("{type: Stack, subenvs: [{type: ContinuousCube, "
                                             "min_incr: 0.9}, {type: Counter, fault: cycle}]}"));
    assert_false(pa_get_bool(report, "exhaustive"));
    problem_in(report, "too_long");
    pullarm_value_destroy(report);
}

TEST(a_constraint_that_leaves_no_option_is_a_dead_end) {
    pullarm_value *report =
        report_on(parsed("{type: Stack, subenvs: [{type: Choice}, {type: Choice}], constraints: "
                         "[{when: {stage: 0, is: 2}, then: {stage: 1, options: []}}]}"));
    const pullarm_value *steps = pa_member(problem_in(report, "dead_end"), "trajectory");
    assert_string_equal(pa_get_string(pullarm_value_at(steps, 1), "state"), "Stage 1; 2; <source>");
    pullarm_value_destroy(report);
}

TEST(sound_environments_pass) {
    static const struct {
        const char *spec;
        size_t states; /* finished and not; 0 if they cannot be listed */
    } sound[] = {
        {"{type: Counter}", 12},
        {"{type: Grid, n_dim: 3, length: 4, max_increment: 2, max_dim_per_action: 2}", 128},
        {"{type: Choice, options: [\"a; b\", \" c\"]}", 5},
        {"{type: Stack, subenvs: [{type: Choice, options: [\"a; b\", c]}, {type: Counter}]}", 27},
        {"{type: Constant, state: [1]}", 2},
        {"{type: Scrabble, letters: ABC, max_length: 3}", 80},
        /* The empty board, three with one O, one with two, and two of those finished. */
        {"{type: Tetris, width: 4, height: 2, pieces: [O], allow_redundant_rotations: true}", 7},
        {"{type: Tetris, width: 5, height: 6}", 0},
        {"{type: ContinuousCube, n_dim: 3}", 0},
    };
    for (size_t i = 0; i < PA_COUNT(sound); i++) {
        pullarm_value *report = report_on(parsed("%s", sound[i].spec));
        assert_true(pa_get_bool(report, "ok"));
        assert_int_equal(pa_get_bool(report, "exhaustive"), sound[i].states > 0);
        if (sound[i].states)
            assert_int_equal(pa_get_size(report, "states"), sound[i].states);
        pullarm_value_destroy(report);
    }
}

TEST(incomplete_rules_are_not_registered) {
    pullarm_flow_env_type partial = rules;
    partial.mask = NULL;
    assert_invalid(pullarm_flow_env_register(&partial), "either mask or");
    pullarm_flow_env_type other = rules;
    other.name = "Grid";
    assert_invalid(pullarm_flow_env_register(&other), "built-in flow environment");
    other.name = "Hider";
    other.options = (const pullarm_option[]){{"kind", PULLARM_STRING, "x", NULL, ""}, {0}};
    assert_invalid(pullarm_flow_env_register(&other), "has an option 'kind' already");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_caught_with_its_shortest_trajectory),
        cmocka_unit_test(faults_behind_a_continuous_stage_are_found_by_sampling),
        cmocka_unit_test(a_constraint_that_leaves_no_option_is_a_dead_end),
        cmocka_unit_test(sound_environments_pass),
        cmocka_unit_test(incomplete_rules_are_not_registered),
    };
    return cmocka_run_group_tests(tests, register_counter, NULL);
}
