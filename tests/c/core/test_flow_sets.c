/* Properties of Stacks and Sets that are nested in each other at random. */
#include "pullarm/flow_sampler.h"
#include "support/flow_testing.h"

static const struct {
    const char *spec;
    double objects; /* 0 for a continuous one */
} leaves[] = {
    {"{type: Choice, n_options: 2}", 2},
    {"{type: Grid, n_dim: 1, length: 3}", 3},
    {"{type: Constant, state: [4]}", 1},
    {"{type: Sequence, letters: A, max_length: 2, grow: both}", 2},
    {"{type: Spins, n_dim: 1, length: 1}", 2},
    {"{type: Torus, n_dim: 1, n_angles: 3, length_traj: 1}", 3},
    {"{type: ContinuousCube, n_dim: 1, min_incr: 0.4}", 0},
    {"{type: ContinuousTorus, n_dim: 1, length_traj: 2}", 0},
};

typedef struct writer {
    pa_text spec;
    pa_rng rng;
    size_t leaf_count; /* to choose from */
} writer;

static double write_stage(writer *w, int depth);

/* Writes the last stage again. */
static void repeat(writer *w, size_t from) {
    const size_t length = w->spec.length - from;
    const char *twin = memcpy(scratch(length + 1, 1), w->spec.data + from, length);
    pa_text_printf(&w->spec, ", %s", twin);
}

/* Each of these writes a spec, and returns the number of its objects. */
static double write_twins(writer *w, int depth, bool alternate) {
    pa_text_printf(&w->spec, "{type: SetFix, can_alternate_subenvs: %s, subenvs: [",
                   alternate ? "true" : "false");
    const size_t from = w->spec.length;
    const double n = write_stage(w, depth + 1);
    repeat(w, from);
    pa_text_add(&w->spec, "]}");
    return alternate ? n * n : n * (n + 1) / 2;
}

static double write_flexible(writer *w, int depth, bool alternate) {
    const bool given = pa_rng_below(&w->rng, 3) == 0;
    pa_text_printf(&w->spec,
                   "{type: SetFlex, can_alternate_subenvs: %s, max_elements: %d, subenvs: %s,"
                   " envs_unique: [{type: Choice, n_options: 1}, ",
                   alternate ? "true" : "false", given ? 5 : 2, given ? "[1, 0, 1]" : "null");
    const double n = write_stage(w, depth + 1);
    pa_text_add(&w->spec, "]}");
    const double pairs = alternate ? n * n : n * (n + 1) / 2;
    return given ? pairs : 2 + 2 * n + pairs;
}

static double write_stage(writer *w, int depth) {
    const size_t shape = depth == 2 ? 3 : pa_rng_below(&w->rng, depth ? 5 : 3);
    const bool flag = pa_rng_below(&w->rng, 2);
    if (shape == 0)
        return write_twins(w, depth, flag);
    if (shape == 1)
        return write_flexible(w, depth, flag);
    if (shape > 2) {
        const size_t leaf = pa_rng_below(&w->rng, w->leaf_count);
        pa_text_add(&w->spec, leaves[leaf].spec);
        return leaves[leaf].objects;
    }
    pa_text_printf(&w->spec, "{type: %s, subenvs: [", flag ? "Stack" : "SetFix");
    const double first = write_stage(w, depth + 1);
    pa_text_add(&w->spec, ", ");
    const double second = write_stage(w, depth + 1);
    pa_text_add(&w->spec, "]}");
    return first * second;
}

static const char *random_spec(uint64_t seed, size_t leaf_count, double *objects) {
    writer w = {.rng = pa_rng_from(seed, "random sets"), .leaf_count = leaf_count};
    *objects = write_stage(&w, 0);
    const char *spec = memcpy(scratch(w.spec.length + 1, 1), w.spec.data, w.spec.length);
    pa_text_free(&w.spec);
    return spec;
}

static pullarm_value *trained(const char *env, const char *options) {
    pullarm_flow_sampler *sampler = NULL;
    pullarm_value *results = NULL;
    assert_ok(pullarm_flow_sampler_create(
        parsed("{env: %s, reward: uniform, train: {hidden: [8], %s}}", env, options), &sampler));
    if (pullarm_flow_sampler_train(sampler, NULL, NULL) ||
        pullarm_flow_sampler_describe(sampler, NULL, &results))
        fail_at(__FILE__, __LINE__, "%s: %s", env, pullarm_last_error());
    pullarm_flow_sampler_destroy(sampler);
    return results;
}

TEST(the_checker_passes_them_and_every_loss_runs) {
    static const char *const options[] = {"loss: tb", "loss: db", "loss: subtb", "loss: vargrad"};
    for (uint64_t seed = 0; seed < 60; seed++) {
        const char *spec = random_spec(seed, PA_COUNT(leaves), &(double){0});
        pullarm_flow_env *env = env_from(parsed("%s", spec));
        pullarm_value *report = NULL;
        assert_ok(
            pullarm_flow_check(env, parsed("{max_states: 300, trajectories: 5}"), NULL, &report));
        const pullarm_value *first = pullarm_value_at(pa_member(report, "problems"), 0);
        if (first)
            fail_at(__FILE__, __LINE__, "%s: %s", spec, pa_get_string(first, "message"));
        pullarm_value_destroy(report);
        pullarm_flow_env_destroy(env);

        char train[100];
        pa_format(train, sizeof train,
                  "%s, trajectories: 48, max_states: 0, estimate_trajectories: 8",
                  options[seed % PA_COUNT(options)]);
        pullarm_value *results = trained(spec, train);
        assert_true(isfinite(pa_get_real(results, "loss")));
        pullarm_value_destroy(results);
    }
}

/* The importance weights have that mean only if the ways back from each object sum to 1. */
TEST(listing_and_importance_sampling_both_count_the_objects) {
    size_t tried = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        double objects;
        const char *spec = random_spec(seed, PA_COUNT(leaves) - 2, &objects);
        if (objects > 25 || strlen(spec) > 260)
            continue;
        pullarm_value *listed = trained(spec, "trajectories: 16");
        pullarm_value *sampled =
            trained(spec, "trajectories: 320, max_states: 0, estimate_trajectories: 1000");
        assert_close(pa_get_real(listed, "object_count"), objects, 0);
        assert_close(pa_get_real(pa_member(sampled, "estimate"), "log_z"), log(objects), 0.15);
        pullarm_value_destroy(listed);
        pullarm_value_destroy(sampled);
        tried++;
    }
    assert_true(tried >= 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checker_passes_them_and_every_loss_runs),
        cmocka_unit_test(listing_and_importance_sampling_both_count_the_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
