/* The flow jobs, with each allocation failing in turn. */
#include "base/file.h"
#include "pullarm/flow_jobs.h"
#include "support/starving.h"

typedef struct task {
    const char *file, *out;
    const pullarm_value *settings;
} task;

static task task_for(const char *spec, const char *settings) {
    const task t = {scratch_path("spec.yaml"), NULL, parsed("%s", settings)};
    assert_ok(pa_file_write(t.file, spec, strlen(spec)));
    return t;
}

/* Takes the results over, and makes the answer of them. */
static pullarm_status digest(pullarm_status status, pullarm_value *results, uint64_t *answer) {
    char *table = NULL;
    if (status == PULLARM_OK)
        status = pullarm_flow_results_table(results, &table);
    if (status == PULLARM_OK) {
        pa_remove(results, "seconds");
        *answer = pa_value_hash(results, 0);
    }
    pullarm_free(table);
    pullarm_value_destroy(results);
    return status;
}

static pullarm_status check(const void *input, uint64_t *answer) {
    const task *t = input;
    pullarm_value *spec = NULL;
    pullarm_value *results = NULL;
    pullarm_flow_env *env = NULL;
    pullarm_status status = pullarm_flow_spec_read(t->file, &spec);
    if (status == PULLARM_OK)
        status = pullarm_flow_env_create(pa_member(spec, "env"), &env);
    if (status == PULLARM_OK)
        status = pullarm_flow_check(env, t->settings, NULL, &results);
    pullarm_flow_env_destroy(env);
    pullarm_value_destroy(spec);
    return digest(status, results, answer);
}

static pullarm_status train(const void *input, uint64_t *answer) {
    const task *t = input;
    pullarm_value *spec = NULL;
    pullarm_value *results = NULL;
    if (t->out)
        remove_folder(t->out);
    pullarm_status status = pullarm_flow_spec_read(t->file, &spec);
    if (status == PULLARM_OK)
        status = pullarm_flow_spec_set(spec, t->settings);
    if (status == PULLARM_OK)
        status = pullarm_flow_train(spec, t->out, NULL, &results, NULL);
    pullarm_value_destroy(spec);
    return digest(status, results, answer);
}

static pullarm_status sample(const void *input, uint64_t *answer) {
    const task *t = input;
    pullarm_value *results = NULL;
    const pullarm_status status = pullarm_flow_sample(NULL, t->file, t->settings, NULL, &results);
    return digest(status, results, answer);
}

TEST(checking_a_constrained_stack_with_a_dead_end) {
    const task t = task_for(
        "{type: Stack, subenvs: [{type: Choice, n_options: 2}, {type: Choice, options: [a]},"
        "   {type: Tetris, width: 2, height: 2}, {type: ContinuousCube, n_dim: 1, min_incr: 0.9}],"
        " constraints: [{when: {stage: 0, is: 1}, then: {stage: 1, options: []}}]}",
        "{trajectories: 1}");
    fail_each_allocation(check, &t);
}

TEST(training_with_exact_figures_and_sampling_from_the_file) {
    task t = task_for(
        "{env: {type: Scrabble, letters: A, max_length: 1}, reward: {type: scrabble, words: [a]},"
        " train: {loss: fm, hidden: [2], trajectories: 4, batch_size: 2, mode_threshold: 1}}",
        "{replay_size: 1}");
    t.out = scratch_path("out");
    fail_each_allocation(train, &t);
    assert_ok(train(&t, &(uint64_t){0}));
    t = (task){scratch_path("out/checkpoint.bin"), NULL, parsed("{trajectories: 1}")};
    fail_each_allocation(sample, &t);
}

TEST(training_with_estimates) {
    const task t = task_for(
        "{env: {type: Stack, subenvs: [ContinuousCube]}, reward: {type: sum, terms: [corners]},"
        " train: {loss: db, hidden: 2, trajectories: 2, estimate_trajectories: 2}}",
        "{subenvs.0.min_incr: 0.9}");
    fail_each_allocation(train, &t);
}

TEST(training_with_conditions_data_and_a_budget_and_choosing_the_best) {
    task t = task_for("{env: {type: Stack, subenvs: [{type: Choice, n_options: 2}, Choice]},"
                      " reward: uniform, train: {hidden: [2], trajectories: 4, batch_size: 2,"
                      "   condition: 0, max_queries: 30, max_states: 0, estimate_trajectories: 2,"
                      "   data: ['Stage 1; 1; 1', 'Stage 1; 2; 3'], data_from_target: true}}",
                      "{loss: subtb, cache_size: 1, replay_size: 1, best_count: 1}");
    t.out = scratch_path("conditional");
    fail_each_allocation(train, &t);
    assert_ok(train(&t, &(uint64_t){0}));
    t = (task){scratch_path("conditional/checkpoint.bin"), NULL,
               parsed("{trajectories: 2, given: '2', best: 1}")};
    fail_each_allocation(sample, &t);
}

TEST(training_sets_and_a_table) {
    const task sets = task_for(
        "{env: {type: SetFlex, max_elements: 2, can_alternate_subenvs: false, envs_unique: ["
        "   {type: SetFix, subenvs: [{type: Spins, n_dim: 1, length: 1}]}]}, reward: uniform}",
        "{hidden: [2], trajectories: 2, batch_size: 2}");
    fail_each_allocation(train, &sets);
    static const char rows[] = "word,size,score\nA,0,1\nA,1,2\n";
    char spec[PA_PATH_SIZE + 200];
    assert_ok(pa_file_write(scratch_path("scores.csv"), rows, sizeof rows - 1));
    pa_format(spec, sizeof spec,
              "{env: {type: Stack, subenvs: [{type: Sequence, letters: A, length: 1, grow: both},"
              "   {type: Grid, n_dim: 1, length: 2}]}, reward: {type: table, path: '%s'}}",
              scratch_path("scores.csv"));
    const task table = task_for(spec, "{hidden: [2], trajectories: 2, batch_size: 2}");
    fail_each_allocation(train, &table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checking_a_constrained_stack_with_a_dead_end),
        cmocka_unit_test(training_with_exact_figures_and_sampling_from_the_file),
        cmocka_unit_test(training_with_estimates),
        cmocka_unit_test(training_with_conditions_data_and_a_budget_and_choosing_the_best),
        cmocka_unit_test(training_sets_and_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
