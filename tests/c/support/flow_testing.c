#include "support/flow_testing.h"

pullarm_flow_env *env_from(const pullarm_value *spec) {
    pullarm_flow_env *env = NULL;
    assert_ok(pullarm_flow_env_create(spec, &env));
    return env;
}

/* A leaf, and two things that a constraint may ask of it. */
static const struct {
    const char *spec, *effects[2];
} leaves[] = {
    {"{type: Grid, n_dim: 2, length: 3}", {NULL}},
    {"{type: Grid, n_dim: 2, length: 2}", {NULL}},
    {"{type: Grid, n_dim: 2, length: 3, max_increment: 2, max_dim_per_action: -1}", {NULL}},
    {"{type: Choice, options: [x, y, z]}", {"options: [y]", "options: [1, 3]"}},
    {"{type: Choice, n_options: 3, options_available: [2, 3]}", {"options: [2]", "options: [3]"}},
    {"{type: Constant, state: [4, 0.5]}", {"state: [1, 2]", "state: [0, -3.5]"}},
    {"{type: Scrabble, letters: AB, max_length: 2}", {"letters: [B]", "letters: []"}},
    {"{type: Tetris, width: 3, height: 4, pieces: [O, L], rotations: [0, 180]}", {NULL}},
    {"{type: ContinuousCube, n_dim: 2, n_comp: 2, min_incr: 0.3}",
     {"ignored_dims: [true, false]", "ignored_dims: [true, true]"}},
    {"{type: ContinuousCube, n_dim: 2, n_comp: 2, min_incr: 0.15, beta_params_max: 12}",
     {"ignored_dims: [false, true]", "ignored_dims: [false, false]"}},
};

/* Every Stack opens with a Choice, on which the constraints of its later leaves depend. */
static void write_stack(pa_text *spec, pa_rng *rng, int depth) {
    pa_text rules = {0};
    pa_text_add(spec, "{type: Stack, subenvs: [{type: Choice, options: [p, q, r]}");
    for (size_t stage = 1, last = 1 + pa_rng_below(rng, 3); stage <= last; stage++) {
        pa_text_add(spec, ", ");
        if (depth < 2 && pa_rng_below(rng, 4) == 0) {
            write_stack(spec, rng, depth + 1);
            pa_text_printf(&rules,
                           "%s{when: {stage: 0, is: r}, then: {stage: [%zu, 0], options: [q, r]}}",
                           rules.length ? ", " : "", stage);
            continue;
        }
        const size_t kind = pa_rng_below(rng, PA_COUNT(leaves));
        pa_text_add(spec, leaves[kind].spec);
        for (size_t e = 0; e < 2 && leaves[kind].effects[e]; e++)
            pa_text_printf(&rules, "%s{when: {stage: 0, is: %c}, then: {stage: %zu, %s}}",
                           rules.length ? ", " : "", "pq"[e], stage, leaves[kind].effects[e]);
    }
    pa_text_printf(spec, "], constraints: [%s]}", rules.length ? rules.data : "");
    pa_text_free(&rules);
}

pullarm_flow_env *random_env(uint64_t seed) {
    pa_rng rng = pa_rng_from(seed, "random stack");
    pa_text text = {0};
    pullarm_value *spec = NULL;
    write_stack(&text, &rng, 0);
    assert_ok(pullarm_value_parse(text.data, &spec));
    pullarm_flow_env *env = env_from(spec);
    pullarm_value_destroy(spec);
    pa_text_free(&text);
    return env;
}

double *state_from(pullarm_flow_env *env, const char *text, bool done) {
    double *state = scratch(env->shape.state_dim, sizeof *state);
    assert_ok(pullarm_flow_read(env, text, state));
    state[0] = done;
    return state;
}

const char *text_of(pullarm_flow_env *env, const double *state) {
    char *text = NULL;
    assert_ok(pullarm_flow_write(env, state, &text));
    const char *kept = memcpy(scratch(strlen(text) + 1, 1), text, strlen(text) + 1);
    free(text);
    return kept;
}

const char *mask_text(const bool *mask, size_t length) {
    char *text = scratch(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        text[i] = mask[i] ? '1' : '0';
    return text;
}

const char *mask_of(pullarm_flow_env *env, const double *state, bool backward) {
    bool *mask = scratch(env->shape.mask_dim, sizeof *mask);
    assert_ok(pullarm_flow_masks(env, 1, state, backward, mask));
    return mask_text(mask, env->shape.mask_dim);
}
