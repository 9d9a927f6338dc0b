/* Replays the traces recorded from Mila's gflownet library, through the public API. We differ from
 * it in documented ways: text starts "Stage", every probe is refused, the parent by a Cube's EOS is
 * listed, as is each of several twins that may have been the last, and a finished Set masks its
 * EOS. Traces with Sets give each state as text too, which is how they are read here. */
#include "base/file.h"
#include "support/flow_testing.h"

typedef struct trace {
    pullarm_flow_env *env;
    const pullarm_flow_shape *shape;
    const pullarm_value *header, *line;
    bool has_sets, is_set, flexible, in_turn;
} trace;

static struct { size_t states, steps, probes, extra_parents, twin_parents; } seen;

/* Flattens lists, Stack states and Set proxies; an infinity is spelled "inf". */
static double *flatten_into(const pullarm_value *value, double *out) {
    if (value->type == PULLARM_MAP && pa_has(value, "toggle"))
        return flatten_into(pa_member(value, "sub"), out);
    if (value->type == PULLARM_MAP)
        return flatten_into(pa_member(value, "sub"), flatten_into(pa_member(value, "active"), out));
    for (size_t i = 0; i < value->count; i++)
        out = flatten_into(value->items[i], out);
    if (value->type != PULLARM_LIST)
        *out++ = value->type == PULLARM_STRING ? INFINITY : pullarm_value_real(value);
    return out;
}

enum { MOST_NUMBERS = 256 };

typedef struct numbers {
    double at[MOST_NUMBERS];
    size_t count;
} numbers;

static numbers numbers_of(const pullarm_value *value) {
    numbers flat = {0};
    flat.count = (size_t)(flatten_into(value, flat.at) - flat.at);
    return flat;
}

static numbers state_of(const trace *t, const pullarm_value *state, const pullarm_value *text,
                        bool done) {
    numbers flat = {.at = {done}, .count = t->shape->state_dim};
    if (t->has_sets)
        memcpy(flat.at, state_from(t->env, text->text, done), flat.count * sizeof *flat.at);
    else
        flat.count = (size_t)(flatten_into(state, flat.at + 1) - flat.at);
    return flat;
}

static numbers position_of(const trace *t, const pullarm_value *line) {
    return state_of(t, pa_member(line, "state"), pa_member(line, "readable"),
                    pa_get_bool(line, "done"));
}

/* Whatever the order of exchangeable twins. */
static bool are_alike(const trace *t, const double *actual, numbers expected) {
    numbers ours = {0};
    memcpy(ours.at, actual, t->shape->state_dim * sizeof *actual);
    if (t->in_turn) {
        assert_ok(pullarm_flow_canonicalize(t->env, 1, ours.at));
        assert_ok(pullarm_flow_canonicalize(t->env, 1, expected.at));
    }
    bool alike = expected.count == t->shape->state_dim;
    for (size_t i = 0; i < expected.count; i++)
        alike &= ours.at[i] == expected.at[i];
    return alike;
}

static void expect_numbers(const double *actual, size_t count, numbers expected, double tolerance) {
    assert_int_equal(count, expected.count);
    for (size_t i = 0; i < count; i++)
        if (actual[i] != expected.at[i])
            assert_close(actual[i], expected.at[i], tolerance);
}

static void expect_field(const double *actual, size_t count, const pullarm_value *map,
                         const char *key) {
    expect_numbers(actual, count, numbers_of(pa_member(map, key)), 1e-9);
}

static void expect_action(const trace *t, size_t index, const pullarm_value *action) {
    expect_numbers(t->shape->action_space + index * t->shape->action_dim, t->shape->action_dim,
                   numbers_of(action), 0);
}

static void check_header(const trace *t) {
    const pullarm_flow_shape *s = t->shape;
    const pullarm_value *h = t->header;
    assert_int_equal(s->action_dim, pa_get_size(h, "action_dim"));
    assert_int_equal(s->mask_dim, pa_get_size(h, "mask_dim"));
    assert_int_equal(s->policy_input_dim, pa_get_size(h, "policy_input_dim"));
    assert_int_equal(s->policy_output_dim, pa_get_size(h, "policy_output_dim"));
    assert_int_equal(s->max_traj_length, pa_get_size(h, "max_traj_length"));
    assert_int_equal(s->continuous, pa_get_bool(h, "continuous"));
    expect_field(s->action_space, s->action_count * s->action_dim, h, "action_space");
    expect_action(t, s->eos, pa_member(h, "eos"));
    expect_numbers(s->source, s->state_dim,
                   state_of(t, pa_member(h, "source"), pa_member(h, "source_readable"), false), 0);
    expect_field(s->fixed_policy_output, s->policy_output_dim, h, "fixed_policy_output");
    expect_field(s->random_policy_output, s->policy_output_dim, h, "random_policy_output");
    pullarm_value *description = NULL;
    assert_ok(pullarm_flow_env_describe(t->env, &description));
    const numbers kinds = numbers_of(pa_member(description, "unique_indices"));
    if (!t->flexible)
        expect_field(kinds.at, kinds.count, h, "unique_indices");
    pullarm_value_destroy(description);
}

static double log_prob(const trace *t, const double *state, const double *action, bool backward) {
    const numbers outputs =
        numbers_of(pa_member(t->header, "policy_outputs")->items[pa_get_size(t->line, "po")]);
    bool mask[MOST_NUMBERS];
    double result = NAN;
    assert_ok(pullarm_flow_masks(t->env, 1, state, backward, mask));
    const pullarm_flow_outputs batch = {sizeof batch, 1, outputs.at, mask, state, backward};
    assert_ok(pullarm_flow_log_probs(t->env, &batch, action, &result, NULL));
    return result;
}

static void check_direction(const trace *t, const double *state, bool backward) {
    bool mask[MOST_NUMBERS];
    size_t indices[MOST_NUMBERS];
    size_t count = 0;
    const pullarm_value *valid = pa_member(t->line, backward ? "valid_b" : "valid_f");
    const pullarm_value *logps = pa_member(t->line, backward ? "logp_valid_b" : "logp_valid_f");
    assert_ok(pullarm_flow_masks(t->env, 1, state, backward, mask));
    assert_ok(pullarm_flow_valid_actions_in(t->env, state, mask, backward, indices, &count));
    if (t->is_set && state[0] != 0 && !backward) {
        assert_int_equal(count, 0);
        return;
    }
    assert_string_equal(mask_text(mask, t->shape->mask_dim),
                        pa_get_string(t->line, backward ? "mask_b" : "mask_f"));
    if (!t->flexible)
        assert_ok(pullarm_flow_valid_actions(t->env, mask, backward, indices, &count));
    assert_int_equal(count, valid->count);
    for (size_t i = 0; i < count; i++) {
        const numbers action = numbers_of(valid->items[i]);
        expect_action(t, indices[i], valid->items[i]);
        if (logps->type == PULLARM_LIST)
            assert_close(log_prob(t, state, action.at, backward),
                         pullarm_value_real(logps->items[i]), 1e-9);
    }
}

static void check_parents(const trace *t, const double *state) {
    double *parents = NULL;
    size_t *indices = NULL;
    size_t count = 0;
    const pullarm_value *expected = pa_member(t->line, "parents");
    const pullarm_status status = pullarm_flow_parents(t->env, state, &parents, &indices, &count);
    if (expected->type == PULLARM_NULL && status) {
        assert_invalid(status, "(ContinuousCube): it is continuous");
        return;
    }
    assert_ok(status);
    if (expected->type == PULLARM_NULL) {
        assert_int_equal(count, 1);
        assert_true(isinf(t->shape->action_space[indices[0] * t->shape->action_dim + 1]));
        seen.extra_parents++;
    } else if (t->in_turn && count > expected->count) {
        seen.twin_parents += count - expected->count;
    } else {
        assert_int_equal(count, expected->count);
    }
    for (size_t p = 0; p < expected->count; p++) {
        const numbers theirs =
            state_of(t, expected->items[p],
                     t->has_sets ? pa_member(t->line, "parents_readable")->items[p] : NULL, false);
        size_t ours = t->has_sets ? 0 : p;
        while (t->has_sets && ours + 1 < count &&
               !are_alike(t, parents + ours * t->shape->state_dim, theirs))
            ours++;
        assert_true(are_alike(t, parents + ours * t->shape->state_dim, theirs));
        expect_action(t, indices[ours], pa_member(t->line, "parent_actions")->items[p]);
    }
    PA_FREE_ALL(parents, indices);
}

static void check_text(const trace *t, const double *state) {
    const char *theirs = pa_get_string(t->line, "readable");
    pa_text ours = {0};
    const char *at = theirs;
    for (const char *found; (found = strstr(at, "Active: ")); at = found + strlen("Active: "))
        pa_text_printf(&ours, "%.*sStage ", (int)(found - at), at);
    pa_text_add(&ours, at);
    assert_string_equal(text_of(t->env, state), ours.data);
    const size_t bytes = t->shape->state_dim * sizeof *state;
    assert_memory_equal(state_from(t->env, ours.data, state[0] != 0), state, bytes);
    assert_memory_equal(state_from(t->env, theirs, state[0] != 0), state, bytes);
    pa_text_free(&ours);
}

static void check_position(const trace *t, double *state) {
    double encoded[MOST_NUMBERS];
    bool flag = false;
    check_text(t, state);
    check_direction(t, state, false);
    check_direction(t, state, true);
    check_parents(t, state);
    assert_ok(pullarm_flow_is_source(t->env, state, &flag));
    assert_int_equal(flag, pa_get_bool(t->line, "is_source"));
    assert_ok(pullarm_flow_policy_inputs(t->env, 1, state, encoded));
    expect_field(encoded, t->shape->policy_input_dim, t->line, "policy");
    assert_ok(pullarm_flow_proxies(t->env, 1, state, encoded));
    if (!t->flexible) /* whose proxy in C has a place for every kind in every slot */
        expect_field(encoded, t->shape->proxy_dim, t->line, "proxy");
    const pullarm_value *probes = pa_member(t->line, "invalid");
    for (size_t i = 0; i < probes->count; i++, seen.probes++) {
        const numbers action = numbers_of(pa_member(probes->items[i], "action"));
        assert_ok(pullarm_flow_step(t->env, 1, state, action.at,
                                    pa_is(probes->items[i], "dir", "backward"), false, &flag));
        assert_false(flag);
    }
    expect_numbers(state, t->shape->state_dim, position_of(t, t->line), 0);
    seen.states++;
}

/* Where a step back picks one of several twins at random, some seed must pick theirs. */
static void take(const trace *t, double *state, const double *action, bool backward, numbers next) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        numbers after = position_of(t, t->line);
        bool valid = false;
        if (backward)
            assert_ok(pullarm_flow_shuffle(t->env, 1, after.at, action, seed));
        assert_ok(pullarm_flow_step(t->env, 1, after.at, action, backward, false, &valid));
        assert_true(valid);
        if (are_alike(t, after.at, next)) {
            memcpy(state, next.at, next.count * sizeof *state);
            return;
        }
    }
    fail_at(__FILE__, __LINE__, "the step leads elsewhere");
}

static void check_step(const trace *t, double *state, const pullarm_value *next) {
    const numbers action = numbers_of(pa_member(t->line, "action"));
    const bool backward = pa_is(t->line, "dir", "backward");
    size_t index = 0;
    assert_ok(pullarm_flow_action_index(t->env, action.at, &index));
    expect_action(t, index, pa_member(t->line, "representative"));
    assert_close(log_prob(t, state, action.at, backward), pa_get_real(t->line, "logp"), 1e-9);
    take(t, state, action.at, backward, position_of(t, next));
    assert_close(log_prob(t, state, action.at, !backward), pa_get_real(t->line, "logp_reverse"),
                 1e-9);
    seen.steps++;
}

static void replay(const char *folder, const char *name) {
    char path[PA_PATH_SIZE];
    pa_text file = {0};
    pa_format(path, sizeof path, "tests/vectors/%s/%s.jsonl", folder, name);
    assert_ok(pa_file_read(source_path(path), SIZE_MAX, &file));
    pullarm_value *header = NULL;
    char *rest = file.data;
    assert_ok(pullarm_value_parse(strsep(&rest, "\n"), &header));
    const pullarm_value *config = pa_member(header, "config");
    trace t = {.env = env_from(config),
               .header = header,
               .has_sets = pa_has(header, "source_readable"),
               .is_set = !pa_is(config, "type", "Stack"),
               .flexible = pa_is(config, "type", "SetFlex"),
               .in_turn = pa_has(config, "can_alternate_subenvs")};
    t.shape = pullarm_flow_env_shape(t.env);
    check_header(&t);
    pullarm_value *lines = pa_value_new(PULLARM_LIST);
    for (pullarm_value *line; rest && *rest; pa_put(lines, NULL, line))
        assert_ok(pullarm_value_parse(strsep(&rest, "\n"), &line));
    for (size_t i = 0; i < lines->count; i++) {
        t.line = lines->items[i];
        numbers state = position_of(&t, t.line);
        check_position(&t, state.at);
        if (pa_has(t.line, "action"))
            check_step(&t, state.at, lines->items[i + 1]);
    }
    pullarm_value_destroy(lines);
    pullarm_flow_env_destroy(t.env);
    pullarm_value_destroy(header);
    pa_text_free(&file);
}

TEST(every_field_of_every_stack_matches) {
    static const char *const names[] = {
        "grid_grid",   "grid_scrabble", "choice_grid_constant", "grid_choice_grid_twins",
        "tetris_grid", "grid_cube",     "choice_cube_ignored",  "cube_tetris",
        "nested",      "nested_cube"};
    for (size_t i = 0; i < PA_COUNT(names); i++)
        replay("stack", names[i]);
    assert_int_equal(seen.states, 1479);
    assert_int_equal(seen.steps, 1299);
    assert_int_equal(seen.probes, 2479);
    assert_int_equal(seen.extra_parents, 14);
}

TEST(every_field_of_every_set_matches) {
    static const char *const names[] = {"fixed",         "fixed_in_turn",    "fixed_cube",
                                        "flexible",      "flexible_in_turn", "set_of_stacks",
                                        "stack_of_sets", "set_of_sets"};
    memset(&seen, 0, sizeof seen);
    for (size_t i = 0; i < PA_COUNT(names); i++)
        replay("sets", names[i]);
    assert_int_equal(seen.states, 584);
    assert_int_equal(seen.steps, 556);
    assert_true(seen.twin_parents > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_field_of_every_stack_matches),
                                       cmocka_unit_test(every_field_of_every_set_matches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
