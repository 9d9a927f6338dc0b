/* What the traces do not cover: constraints, conditioning, twins that differ, and bad input. */
#include "support/flow_testing.h"

#define STACK(stages) "{type: Stack, subenvs: [" stages "]}"

static bool try_step(pullarm_flow_env *env, double *state, const char *action, bool backward,
                     bool skip_mask) {
    bool valid = false;
    assert_ok(pullarm_flow_step(env, 1, state, doubles_of(parsed("%s", action)), backward,
                                skip_mask, &valid));
    return valid;
}

TEST(declared_constraints_follow_the_state) {
    pullarm_flow_env *env = env_from(parsed(
        "{type: Stack, subenvs: [{type: Choice, options: [a, b, c]}, {type: Scrabble, letters: "
        "XYZ},"
        "  {type: Stack, subenvs: [{type: Constant, state: [0]}, {type: ContinuousCube}],"
        "   constraints: [{when: {stage: 0, is: [9]}, then: {stage: 1, ignored_dims: [1, 0]}}]}],"
        " constraints: [{when: {stage: 0, in: [a, b]}, then: {stage: 1, letters: [X, Y]}},"
        "               {when: {stage: 0, is: b}, then: {stage: 1, letters: [Y, Z]}},"
        "               {when: {stage: 1, is: \"Y Y\"}, then: {stage: [2, 0], state: [9]}}]}"));
    static const char *const masks[][2] = {
        {"a", "0100010000"}, {"b", "0101010000"}, {"c", "0100000000"}};
    for (size_t i = 0; i < PA_COUNT(masks); i++) {
        char text[64];
        pa_format(text, sizeof text, "Stage 1; %s; ; Stage 0; [0]; [-1 -1]", masks[i][0]);
        assert_string_equal(mask_of(env, state_from(env, text, false), false), masks[i][1]);
    }
    double *state = state_from(env, "Stage 1; b; Y Y; Stage 0; [0]; [-1 -1]", false);
    assert_true(try_step(env, state, "[1, -1, 0, 0, 0]", false, false));
    assert_true(try_step(env, state, "[2, 0, 0, 0, 0]", false, false));
    assert_string_equal(text_of(env, state), "Stage 2; b; Y Y; Stage 1; [9]; [-1 -1]");
    assert_string_equal(mask_of(env, state, false), "0010100110");
    assert_false(try_step(env, state, "[2, 1, 0.5, 0.5, 1]", false, false));
    assert_true(try_step(env, state, "[2, 0, 0, 0, 0]", true, false));
    assert_true(try_step(env, state, "[1, -1, 0, 0, 0]", true, false));
    assert_string_equal(text_of(env, state), "Stage 1; b; Y Y; Stage 0; [0]; [-1 -1]");
    pullarm_flow_env_destroy(env);
}

/* The second Grid may move only along the dimension that the Choice names. */
static pullarm_status one_dimension(void *user, const pullarm_flow_restriction *r) {
    (void)user;
    if (r->leaf == 1 && r->finished == 1)
        r->excluded[(size_t)r->stages[0][0] - 1] = true;
    return r->stages[0][0] == 3 ? pullarm_fail(PULLARM_FAILED, "no third dimension") : PULLARM_OK;
}

TEST(a_hook_restricts_both_directions) {
    pullarm_value *spec = NULL;
    assert_ok(pullarm_value_parse(STACK("{type: Choice}, {type: Grid}"), &spec));
    assert_ok(pullarm_value_set_callback(spec, "constrain", (pullarm_function)one_dimension, NULL));
    pullarm_flow_env *env = env_from(spec);
    assert_string_equal(mask_of(env, state_from(env, "Stage 1; 1; [0 0]", false), false), "011000");
    assert_string_equal(mask_of(env, state_from(env, "Stage 1; 2; [1 1]", false), true), "010110");
    bool mask[6];
    assert_fails(
        pullarm_flow_masks(env, 1, state_from(env, "Stage 1; 3; [0 0]", false), false, mask),
        PULLARM_FAILED, "constraining stage 1 (Grid): no third dimension");
    pullarm_flow_env_destroy(env);
    pullarm_value_destroy(spec);
}

TEST(twins_share_actions_but_keep_their_settings) {
    pullarm_flow_env *env = env_from(
        parsed(STACK("{type: Grid, length: 2}, {type: Grid, length: 4}, {type: ContinuousCube},"
                     "{type: ContinuousCube, n_comp: 2}")));
    assert_int_equal(env->shape.action_count, 3 + 3 + 3);
    assert_int_equal(env->shape.policy_output_dim, 3 + 8 + 14);
    assert_string_equal(
        mask_of(env, state_from(env, "Stage 1; [1 1]; [1 3]; [-1 -1]; [-1 -1]", false), false),
        "010010000");
    pullarm_flow_env_destroy(env);
}

TEST(conditioning_works_both_ways_on_discrete_cube_and_nested_stages) {
    pullarm_flow_env *env = env_from(parsed(
        STACK("{type: Choice}, " STACK("{type: Grid, max_increment: 2}, {type: ContinuousCube}"))));
    pullarm_flow_env *other =
        env_from(parsed(STACK("{type: Choice, options_available: [2]}, " STACK(
            "{type: Grid}, {type: ContinuousCube, min_incr: 0.4, ignored_dims: [true, false]}"))));
    static const struct {
        const char *text;
        bool backward;
        const char *own, *conditioned;
    } cases[] = {
        {"Stage 0; <source>; Stage 0; [0 0]; [-1 -1]", false, "100001000", "101011000"},
        {"Stage 1; 2; Stage 0; [0 0]; [-1 -1]", true, "101110000", "101110000"},
        {"Stage 1; 2; Stage 0; [0 1]; [-1 -1]", false, "011001000", "011001010"},
        {"Stage 1; 2; Stage 0; [2 2]; [-1 -1]", true, "011000001", "011001011"},
        {"Stage 1; 2; Stage 1; [2 2]; [0.2 0.7]", false, "010101000", "010111010"},
        {"Stage 1; 2; Stage 1; [2 2]; [0.7 0.3]", true, "010101100", "010110110"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        bool mask[9];
        const double *state = state_from(env, cases[i].text, false);
        assert_ok(pullarm_flow_masks(env, 1, state, cases[i].backward, mask));
        assert_string_equal(mask_text(mask, 9), cases[i].own);
        assert_ok(pullarm_flow_condition(env, mask, other, state, cases[i].backward));
        assert_string_equal(mask_text(mask, 9), cases[i].conditioned);
    }
    pullarm_flow_env_destroy(env);
    pullarm_flow_env_destroy(other);
}

TEST(skipping_the_mask_never_leaves_the_states) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        pullarm_flow_env *env = random_env(seed);
        const pullarm_flow_shape *shape = &env->shape;
        pa_rng rng = pa_rng_from(seed, "reckless");
        double *state = scratch(shape->state_dim, sizeof *state);
        memcpy(state, shape->source, shape->state_dim * sizeof *state);
        for (int i = 0; i < 500; i++) {
            const size_t index = pa_rng_below(&rng, shape->action_count);
            bool valid;
            assert_ok(pullarm_flow_step(env, 1, state,
                                        shape->action_space + index * shape->action_dim,
                                        pa_rng_below(&rng, 4) == 0, true, &valid));
        }
        pullarm_flow_env_destroy(env);
    }
    pullarm_flow_env *env = env_from(parsed("{type: Choice, options_available: [1]}"));
    assert_false(try_step(env, state_from(env, "<source>", false), "[2]", false, false));
    assert_true(try_step(env, state_from(env, "<source>", false), "[2]", false, true));
    assert_false(try_step(env, state_from(env, "<source>", false), "[4]", false, true));
    pullarm_flow_env_destroy(env);
}

TEST(a_board_can_hold_more_than_a_hundred_of_one_piece) {
    pullarm_flow_env *env =
        env_from(parsed("{type: Tetris, width: 24, height: 40, pieces: [O, I]}"));
    double *board = scratch(env->shape.state_dim, sizeof *board);
    for (int i = 0; i < 240; i++) {
        bool valid = false;
        assert_ok(
            pullarm_flow_step(env, 1, board, (double[]){4, 0, 2 * (i % 12)}, false, false, &valid));
        assert_true(valid);
    }
    assert_true(try_step(env, board, "[4, 0, 22]", true, false));
    pullarm_flow_env_destroy(env);
}

TEST(bad_specs_name_the_stage) {
    static const char *const cases[][2] = {
        {"[]", "a map with a type"},
        {STACK(""), "Stack: subenvs is empty"},
        {STACK("{type: Grid}, " STACK("")), "stage 1 (Stack): subenvs is empty"},
        {STACK("{type: Grid}, {type: Gird}"),
         "stage 1: unknown flow environment 'Gird'; did you mean"},
        {STACK(STACK("{type: Grid, length: 1}")), "stage 0.0: Grid: length is 1"},
        {"{type: Grid, n_dim: 40, max_dim_per_action: -1}", "more than 1000000 actions"},
        {"{type: Grid, n_dim: 4000, length: 100000}", "policy input takes 400000000 numbers"},
        {"{type: Grid, max_dim_per_action: 0}", "or -1 for all"},
        {"{type: Choice, options: [a, a]}", "'a' is there twice"},
        {"{type: Choice, options: []}", "at least one option"},
        {"{type: Choice, options_available: [0]}", "no option number 0"},
        {"{type: Choice, options: [a], source_readable: a}", "both an option and"},
        {"{type: Choice, options: [a, 'a ; b']}", "'a ; b' would not read back"},
        {"{type: Scrabble, letters: 'a;'}", "or a semicolon"},
        {"{type: Constant, state: []}", "state is empty"},
        {"{type: Scrabble, letters: [\"a b\"]}", "holds a blank"},
        {"{type: Tetris, pieces: [Q]}", "pieces has 'Q'"},
        {"{type: Tetris, rotations: [45]}", "rotations has 45"},
        {"{type: Tetris, width: 1, pieces: [O]}", "no piece fits"},
        {"{type: ContinuousCube, ignored_dims: [true]}", "a list of 2 flags"},
        {"{type: ContinuousCube, beta_params_max: 2}", "must lie in [1, 3]"},
    };
    pullarm_flow_env *env = NULL;
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        assert_invalid(pullarm_flow_env_create(parsed("%s", cases[i][0]), &env), cases[i][1]);

    char nested[1024] = "{type: Grid}";
    for (int depth = 1; depth <= PA_FLOW_MAX_DEPTH + 1; depth++) {
        char inner[sizeof nested];
        pullarm_flow_env_destroy(env_from(parsed("%s", nested)));
        pa_format(nested, sizeof nested, STACK("%s"), (char *)memcpy(inner, nested, sizeof inner));
    }
    assert_invalid(pullarm_flow_env_create(parsed("%s", nested), &env), "nest at most 16 deep");
}

TEST(bad_constraints_say_what_is_wrong) {
    static const char *const cases[][3] = {
        {"stage: 0, is: cubik", "stage: 2, options: [1]", "did you mean 'cubic'"},
        {"stage: 0, equals: cubic", "stage: 2, options: [1]", "`when` must be"},
        {"stage: 0, is: [0]", "stage: 2, options: [1]", "never ends in that state"},
        {"stage: 0, is: [cubic, cubic]", "stage: 2, options: [1]", "for several, use `in`"},
        {"stage: 0, is: cubic", "stage: 4, options: [2]", "or number 2, which is '3'; put names"},
        {"stage: 2, is: 1", "stage: 0, options: [1]", "only later stages"},
        {"stage: 1, is: [0, 0]", "stage: 2, options: [1]", "is continuous"},
        {"stage: 0, is: cubic", "stage: 7, options: [1]", "there is no stage 7"},
        {"stage: 0, is: cubic", "stage: 1, options: [1]", "its 'ignored_dims', not 'options'"},
        {"stage: 0, is: cubic", "stage: 3, options: [1]", "stage 3 (Grid) has no 'options'"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pullarm_flow_env *env = NULL;
        const pullarm_value *spec = parsed(
            "{type: Stack, subenvs: [{type: Choice, options: [cubic]}, {type: ContinuousCube},"
            " {type: Choice}, {type: Grid}, {type: Choice, options: [2, 3]}],"
            " constraints: [{when: {%s}, then: {%s}}]}",
            cases[i][0], cases[i][1]);
        assert_invalid(pullarm_flow_env_create(spec, &env), cases[i][2]);
    }
}

TEST(a_rule_may_restrict_several_stages_and_name_numbers) {
    pullarm_flow_env *env =
        env_from(parsed("{type: Stack, subenvs: [Choice, {type: Scrabble, letters: CNO}, {type: "
                        "Choice, options: [5, 6, 7]}],"
                        " constraints: [{when: {stage: 0, is: 1}, then: [{stage: 1, letters: CO}, "
                        "{stage: 2, options: [7]}]}]}"));
    assert_string_equal(mask_of(env, state_from(env, "Stage 1; 1; ; <source>", false), false),
                        "0100100");
    assert_string_equal(mask_of(env, state_from(env, "Stage 2; 1; ; <source>", false), false),
                        "0011101");
    pullarm_flow_env_destroy(env);
}

TEST(a_rule_knows_a_tetris_board_whatever_its_labels) {
    pullarm_flow_env *env = env_from(parsed("{type: Stack, subenvs: [{type: Tetris, width: 4, "
                                            "height: 2, pieces: [O]}, Choice], constraints: [{"
                                            " when: {stage: 0, is: '[400 400 401 401] [400 400 401 "
                                            "401]'}, then: {stage: 1, options: [1]}}]}"));
    const char *other_order = "Stage 1; [401 401 400 400] [401 401 400 400]; <source>";
    assert_string_equal(mask_of(env, state_from(env, other_order, false), false), "010111");
    pullarm_flow_env_destroy(env);
}

TEST(the_leaves_have_limits_together) {
    static const struct {
        const char *leaf;
        size_t most;
        const char *words;
    } cases[] = {
        {"{type: Constant, state: [0]}", 512, "at most 1024 leaves"},
        {"{type: Grid, n_dim: 1, max_increment: 249999}", 4, "2000000 actions together"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pa_text half = {0};
        for (size_t n = 0; n < cases[i].most; n++)
            pa_text_printf(&half, "%s%s", n ? ", " : "", cases[i].leaf);
        pullarm_value *spec = NULL;
        pullarm_value *stack = NULL;
        pa_text text = {0};
        pa_text_printf(&text, STACK("%s"), half.data);
        assert_ok(pullarm_value_parse(text.data, &stack));
        assert_ok(pullarm_value_parse(STACK(""), &spec));
        pa_put_copy(pa_member(spec, "subenvs"), NULL, stack);
        pa_put(pa_member(spec, "subenvs"), NULL, stack);
        pullarm_flow_env_destroy(env_from(spec));
        pullarm_flow_env *env = NULL;
        pa_put_string(pa_member(spec, "subenvs"), NULL, "Choice");
        assert_invalid(pullarm_flow_env_create(spec, &env), cases[i].words);
        pullarm_value_destroy(spec);
        pa_text_free(&text);
        pa_text_free(&half);
    }
}

TEST(bad_text_names_the_stage) {
    pullarm_flow_env *env = env_from(parsed(
        STACK("{type: Grid}, " STACK("{type: Scrabble, max_length: 2}, {type: ContinuousCube, "
                                     "n_dim: 1}") ","
                                                  "{type: Tetris, width: 2, height: 2}")));
    static const char *const cases[][2] = {
        {"[0 0]", "Stack: its text starts like"},
        {"Stage 3; [0 0]; Stage 0; ; [-1]; [0 0] [0 0]", "the active stage is 3"},
        {"Stage 0; [0 3]; Stage 0; ; [-1]; [0 0] [0 0]", "stage 0 (Grid): the state has 3"},
        {"Stage 0; [0 0 0]; Stage 0; ; [-1]; [0 0] [0 0]", "stage 0 (Grid): '[0 0 0]' is not 2"},
        {"Stage 0; [0-0]; Stage 0; ; [-1]; [0 0] [0 0]", "is not 2 numbers"},
        {"Stage 1; [0 0]; Stage 0; é; [-1]; [0 0] [0 0]",
         "stage 1.0 (Scrabble): there is no letter"},
        {"Stage 1; [0 0]; Stage 0; A B C; [-1]; [0 0] [0 0]", "more than 2 letters"},
        {"Stage 1; [0 0]; Stage 1; A; [1.5]; [0 0] [0 0]", "stage 1.1 (ContinuousCube): the state"},
        {"Stage 2; [0 0]; Stage 0; A; [0.5]; [0 0] [0 0]", "stage 1 (Stack): it is finished"},
        {"Stage 2; [0 0]; Stage 1; A; [0.5]; [0 0] [400 400]", "stage 2 (Tetris): the cells"},
        {"Stage 2; [0 0]; Stage 1; A; [0.5]; [0 0] [0 0]; more", "is not 2 rows of 2"},
        {"Stage 1; [0 0]; Stage 1; A; [0.5]", "stage 2 (Tetris): the text ends before it"},
    };
    double state[16];
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        assert_invalid(pullarm_flow_read(env, cases[i][0], state), cases[i][1]);
    assert_string_equal(
        text_of(env,
                state_from(env, " Stage 1;[1, 2] ;Stage 0; A  0;[-1.0];[0 0]\r\n[0 0]\n", false)),
        "Stage 1; [1 2]; Stage 0; A; [-1]; [0 0]\n[0 0]");
    pullarm_flow_env_destroy(env);
}

TEST(bad_rows_name_the_row_and_the_stage) {
    pullarm_flow_env *env = env_from(parsed(STACK("{type: Constant, state: [1]}, {type: Grid}")));
    double outputs[] = {0, 0, 0, 0};
    bool mask[] = {false, true, false, true, false};
    double action[3];
    const pullarm_flow_outputs batch = {sizeof batch, 1, outputs, mask, NULL, false};
    assert_invalid(pullarm_flow_sample_actions(env, &batch, 0, 0, 0, action), "temperature is 0");
    assert_invalid(pullarm_flow_sample_actions(env, &batch, 2, 1, 0, action), "random_action_prob");
    double log_prob = 0;
    assert_ok(pullarm_flow_log_probs(env, &batch, (double[]){1, 1, 0}, &log_prob, NULL));
    assert_true(log_prob == -INFINITY);
    assert_invalid(pullarm_flow_log_probs(env, &batch, (double[]){1, 5, 0}, &log_prob, NULL),
                   "(1, 5, 0) is not one of its actions");
    outputs[2] = NAN;
    assert_invalid(pullarm_flow_sample_actions(env, &batch, 0, 1, 0, action),
                   "row 0: stage 1 (Grid): policy output 2 is NaN");
    mask[2] = mask[4] = true;
    assert_invalid(pullarm_flow_sample_actions(env, &batch, 0, 1, 0, action),
                   "stage 1 (Grid): every forward action is masked");
    mask[0] = true;
    assert_invalid(pullarm_flow_sample_actions(env, &batch, 0, 1, 0, action), "marks 2 stages");
    pullarm_flow_env_destroy(env);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declared_constraints_follow_the_state),
        cmocka_unit_test(a_hook_restricts_both_directions),
        cmocka_unit_test(twins_share_actions_but_keep_their_settings),
        cmocka_unit_test(conditioning_works_both_ways_on_discrete_cube_and_nested_stages),
        cmocka_unit_test(skipping_the_mask_never_leaves_the_states),
        cmocka_unit_test(a_board_can_hold_more_than_a_hundred_of_one_piece),
        cmocka_unit_test(bad_specs_name_the_stage),
        cmocka_unit_test(bad_constraints_say_what_is_wrong),
        cmocka_unit_test(a_rule_may_restrict_several_stages_and_name_numbers),
        cmocka_unit_test(a_rule_knows_a_tetris_board_whatever_its_labels),
        cmocka_unit_test(the_leaves_have_limits_together),
        cmocka_unit_test(bad_text_names_the_stage),
        cmocka_unit_test(bad_rows_name_the_row_and_the_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
