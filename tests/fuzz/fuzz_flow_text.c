/* States as text. What reads must write and read back, and be safe to ask anything about. */
#include "flow/env.h"
#include "fuzzing.h"

#define EVERY_LEAF                                                                                 \
    "{type: Stack, subenvs: ["                                                                     \
    "   {type: Choice, options: [red, 'a; b', ' c', '']},"                                         \
    "   {type: Stack, subenvs: [{type: Constant, state: [7, 0.5]}, {type: Grid, length: 4},"       \
    "                           {type: Scrabble, letters: [A, B, é, ch], max_length: 3}]},"       \
    "   {type: Tetris, width: 4, height: 4},"                                                      \
    "   ContinuousCube],"                                                                          \
    " constraints: [{when: {stage: 0, is: red}, then: {stage: [1, 0], state: [1, 2]}},"            \
    "               {when: {stage: [1, 2], is: A B}, then: {stage: 3, ignored_dims: [1, 0]}}]}"

#define SETS                                                                                       \
    "{type: SetFix, subenvs: ["                                                                    \
    "   {type: SetFlex, max_elements: 2, can_alternate_subenvs: false,"                            \
    "    envs_unique: [{type: Sequence, letters: AC, max_length: 2, grow: both}, Torus]},"         \
    "   {type: Stack, subenvs: [{type: Spins, length: 2}, ContinuousTorus]}]}"

enum { MOST = 256 }; /* above every size of those environments */

/* Every action that a mask allows must lead to a well-formed state. */
static void try_actions(pullarm_flow_env *env, const double *state, bool backward) {
    bool mask[MOST];
    size_t indices[MOST];
    size_t count;
    fuzz_assert(accepted(pullarm_flow_masks(env, 1, state, backward, mask)));
    fuzz_assert(
        accepted(pullarm_flow_valid_actions_in(env, state, mask, backward, indices, &count)));
    for (size_t i = 0; i < count; i++) {
        const double *action = env->shape.action_space + indices[i] * env->shape.action_dim;
        double next[MOST];
        bool valid;
        memcpy(next, state, env->shape.state_dim * sizeof *next);
        fuzz_assert(accepted(pullarm_flow_step(env, 1, next, action, backward, false, &valid)));
        fuzz_assert(accepted(pullarm_flow_validate(env, 1, next)));
    }
}

static void try_text(pullarm_flow_env *env, const char *bytes) {
    double state[MOST];
    double other[MOST];
    char *text = NULL;
    if (!accepted(pullarm_flow_read(env, bytes, state)))
        return;
    fuzz_assert(accepted(pullarm_flow_write(env, state, &text)));
    fuzz_assert(accepted(pullarm_flow_read(env, text, other)));
    fuzz_assert(pa_same_numbers(state, other, env->shape.state_dim));
    pullarm_free(text);

    fuzz_assert(accepted(pullarm_flow_policy_inputs(env, 1, state, other)));
    try_actions(env, state, false);
    try_actions(env, state, true);
    pa_flow_canonicalize(env, state);
    fuzz_assert(accepted(pullarm_flow_validate(env, 1, state)));
}

void fuzz(const char *bytes, size_t length) {
    (void)length;
    static const char *const specs[] = {EVERY_LEAF, SETS};
    static pullarm_flow_env *envs[PA_COUNT(specs)];
    for (size_t i = 0; i < PA_COUNT(specs); i++) {
        if (!envs[i])
            fuzz_assert(accepted(pullarm_flow_env_create(parsed("%s", specs[i]), &envs[i])));
        try_text(envs[i], bytes);
    }
}
