/* Properties of randomly built, nested and constrained Stacks, under random policy outputs. */
#include "support/flow_testing.h"

enum { MOST = 512 };

/* A state on a random trajectory, and a policy's outputs there. */
typedef struct visit {
    pullarm_flow_env *env;
    uint64_t seed;
    pa_rng rng;
    double state[MOST], outputs[MOST];
    bool backward, mask[MOST];
    const pa_stage *leaf;
} visit;

static pullarm_flow_outputs batch_of(const visit *v, const double *outputs) {
    return (pullarm_flow_outputs){
        sizeof(pullarm_flow_outputs), 1, outputs, v->mask, v->state, v->backward};
}

static void draw(visit *v, double random_action_prob, double temperature, double *action) {
    const pullarm_flow_outputs batch = batch_of(v, v->outputs);
    assert_ok(pullarm_flow_sample_actions(v->env, &batch, random_action_prob, temperature,
                                          pa_rng_bits(&v->rng), action));
}

static double log_prob(const visit *v, const double *outputs, const double *action,
                       double *gradient) {
    const pullarm_flow_outputs batch = batch_of(v, outputs);
    double result = NAN;
    assert_ok(pullarm_flow_log_probs(v->env, &batch, action, &result, gradient));
    return result;
}

static void step(const visit *v, double *state, const double *action, bool backward) {
    bool valid = false;
    assert_ok(pullarm_flow_step(v->env, 1, state, action, backward, false, &valid));
    if (!valid)
        fail_at(__FILE__, __LINE__, "seed %d: refused at %s", (int)v->seed, text_of(v->env, state));
}

static bool has_arrived(const visit *v) {
    bool at_source = false;
    assert_ok(pullarm_flow_is_source(v->env, v->state, &at_source));
    return v->backward ? at_source : v->state[0] != 0;
}

/* In each of `count` environments, walks to an object and back again by another way. */
static void for_each_visit(size_t count, void (*property)(visit *)) {
    for (uint64_t seed = 0; seed < count; seed++) {
        visit v = {.env = random_env(seed), .seed = seed, .rng = pa_rng_from(seed, "walk")};
        const pullarm_flow_shape *shape = pullarm_flow_env_shape(v.env);
        memcpy(v.state, shape->source, shape->state_dim * sizeof(double));
        for (int pass = 0; pass < 2; pass++) {
            size_t steps = 0;
            for (v.backward = pass; !has_arrived(&v); steps++) {
                double action[MOST];
                for (size_t i = 0; i < shape->policy_output_dim; i++)
                    v.outputs[i] = pa_rng_normal(&v.rng);
                assert_ok(pullarm_flow_masks(v.env, 1, v.state, v.backward, v.mask));
                assert_ok(pa_flow_unwrap_mask(v.env, v.mask, v.state, &v.leaf));
                property(&v);
                draw(&v, 0.3, 1, action);
                step(&v, v.state, action, v.backward);
            }
            assert_true(steps <= shape->max_traj_length);
        }
        assert_memory_equal(v.state, shape->source, shape->state_dim * sizeof(double));
        pullarm_flow_env_destroy(v.env);
    }
}

static void undoes(visit *v) {
    double action[MOST];
    double there[MOST];
    double here[MOST];
    memcpy(here, v->state, sizeof here);
    memcpy(there, v->state, sizeof there);
    draw(v, 0, 1, action);
    step(v, there, action, v->backward);
    step(v, there, action, !v->backward);
    pa_flow_canonicalize(v->env, here);
    pa_flow_canonicalize(v->env, there);
    for (size_t i = 0; i < v->env->shape.state_dim; i++)
        assert_close(there[i], here[i], 1e-15);
}

TEST(steps_undo_in_both_directions) { for_each_visit(150, undoes); }

static void reads_back(visit *v) {
    assert_memory_equal(state_from(v->env, text_of(v->env, v->state), v->state[0] != 0), v->state,
                        v->env->shape.state_dim * sizeof(double));
}

TEST(text_reads_back) { for_each_visit(150, reads_back); }

static void is_undisturbed(visit *v) {
    double other[MOST];
    double before[MOST];
    double input[MOST];
    memcpy(before, v->state, sizeof before);
    assert_ok(pullarm_flow_rollouts(v->env, pa_rng_bits(&v->rng), 0, 1, other, NULL));
    mask_of(v->env, other, true);
    assert_ok(pullarm_flow_policy_inputs(v->env, 1, other, input));
    assert_string_equal(mask_of(v->env, v->state, v->backward),
                        mask_text(v->mask, v->env->shape.mask_dim));
    assert_memory_equal(before, v->state, sizeof before);
}

TEST(queries_about_other_states_change_nothing) { for_each_visit(60, is_undisturbed); }

/* The probability of an action's class and, by the midpoint rule if it is continuous, the mean of
 * its first live increment. The Cubes here have two dimensions. */
static double integrate(const visit *v, const double *outputs, size_t index, double *moment) {
    const pullarm_flow_shape *shape = &v->env->shape;
    double action[MOST];
    memcpy(action, shape->action_space + index * shape->action_dim,
           shape->action_dim * sizeof *action);
    double *delta = action + v->leaf->depth;
    const double *point = v->state + v->leaf->state_at;
    const bool *ignored = v->mask + v->leaf->mask_at + 3;
    *moment = 0;
    if (!v->leaf->shape.continuous || isinf(delta[0]) || (v->backward && delta[2] == 1))
        return exp(log_prob(v, outputs, action, NULL));
    enum { CELLS = 48 };
    const double low = delta[2] == 1 ? 0 : pa_get_real(v->leaf->options, "min_incr");
    double total = 0;
    for (int cell = 0; cell < (ignored[0] ? 1 : CELLS) * (ignored[1] ? 1 : CELLS); cell++) {
        double volume = 1;
        for (int i = 0, rest = cell; i < 2; i++) {
            if (ignored[i])
                continue;
            /* Smoothstep crowds the nodes at the ends, where a Beta density is not smooth. */
            const double high = delta[2] == 1 ? 1 : v->backward ? point[i] : 1 - point[i];
            const double t = (rest % CELLS + 0.5) / CELLS;
            delta[i] = low + (high - low) * t * t * (3 - 2 * t);
            volume *= (high - low) * 6 * t * (1 - t) / CELLS;
            rest /= CELLS;
        }
        const double mass = volume * exp(log_prob(v, outputs, action, NULL));
        total += mass;
        *moment += mass * delta[ignored[0]];
    }
    return total;
}

static void sums_to_one(visit *v) {
    double total = 0;
    double moment;
    size_t open[MOST];
    size_t count = 0;
    assert_ok(pullarm_flow_valid_actions(v->env, v->mask, v->backward, open, &count));
    for (size_t i = 0; i < count; i++)
        total += integrate(v, v->outputs, open[i], &moment);
    assert_close(total, 1, v->leaf->shape.continuous ? 1e-4 : 1e-12);
}

TEST(probabilities_sum_and_densities_integrate_to_one) { for_each_visit(60, sums_to_one); }

static void matches_frequencies(visit *v) {
    enum { DRAWS = 1500 };
    const double temperature = 1.7;
    const double random_share = 0.25;
    const pullarm_flow_shape *shape = &v->env->shape;
    double counts[MOST] = {0};
    double sums[MOST] = {0};
    double tempered[MOST];
    size_t open[MOST];
    size_t count = 0;
    assert_ok(pullarm_flow_valid_actions(v->env, v->mask, v->backward, open, &count));
    if (count == 1 && !v->leaf->shape.continuous)
        return;
    for (int i = 0; i < DRAWS; i++) {
        double action[MOST];
        size_t index = 0;
        draw(v, random_share, temperature, action);
        assert_ok(pullarm_flow_action_index(v->env, action, &index));
        counts[index] += 1.0 / DRAWS;
        if (v->leaf->shape.continuous)
            sums[index] += action[v->leaf->depth + v->mask[v->leaf->mask_at + 3]] / DRAWS;
    }
    for (size_t i = 0; i < shape->policy_output_dim; i++)
        tempered[i] = v->outputs[i] / temperature;
    for (size_t i = 0; i < count; i++) {
        double own;
        double random;
        const double p = (1 - random_share) * integrate(v, tempered, open[i], &own) +
                         random_share * integrate(v, shape->random_policy_output, open[i], &random);
        const double mean = (1 - random_share) * own + random_share * random;
        /* Five standard errors; a number in [0, 1] has a variance of at most mean (1 - mean). */
        assert_close(counts[open[i]], p, 5 * sqrt(fabs(p * (1 - p)) / DRAWS) + 1e-4);
        if (mean > 0)
            assert_close(sums[open[i]], mean, 5 * sqrt(mean * (1 - mean) / DRAWS));
    }
}

TEST(frequencies_match_under_temperature_and_random_actions) {
    for_each_visit(20, matches_frequencies);
}

static void has_true_gradient(visit *v) {
    const double h = 1e-5;
    double action[MOST];
    double gradient[MOST];
    double nudged[MOST];
    draw(v, 0, 1, action);
    log_prob(v, v->outputs, action, gradient);
    memcpy(nudged, v->outputs, sizeof nudged);
    for (size_t i = 0; i < v->env->shape.policy_output_dim; i++) {
        nudged[i] = v->outputs[i] + h;
        const double above = log_prob(v, nudged, action, NULL);
        nudged[i] = v->outputs[i] - h;
        assert_close(gradient[i], (above - log_prob(v, nudged, action, NULL)) / (2 * h), 1e-6);
        nudged[i] = v->outputs[i];
    }
}

TEST(gradients_agree_with_finite_differences) { for_each_visit(60, has_true_gradient); }

TEST(the_checker_passes_them) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        pullarm_flow_env *env = random_env(seed);
        pullarm_value *report = NULL;
        assert_ok(
            pullarm_flow_check(env, parsed("{max_states: 400, trajectories: 10}"), NULL, &report));
        const pullarm_value *first = pullarm_value_at(pa_member(report, "problems"), 0);
        if (first)
            fail_at(__FILE__, __LINE__, "seed %d: %s", (int)seed, pa_get_string(first, "message"));
        assert_true(pa_get_bool(report, "ok"));
        pullarm_value_destroy(report);
        pullarm_flow_env_destroy(env);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_undo_in_both_directions),
        cmocka_unit_test(text_reads_back),
        cmocka_unit_test(queries_about_other_states_change_nothing),
        cmocka_unit_test(probabilities_sum_and_densities_integrate_to_one),
        cmocka_unit_test(frequencies_match_under_temperature_and_random_actions),
        cmocka_unit_test(gradients_agree_with_finite_differences),
        cmocka_unit_test(the_checker_passes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
