/* Evaluations and the readers of logs, with each allocation failing in turn. */
#include "offline/study.h"
#include "support/starving.h"

static pullarm_status evaluate_arrays(const void *settings, uint64_t *answer) {
    const float features[] = {1, 2, 3, 4};
    const uint32_t actions[] = {0, 1, 1, 0};
    const double rewards[] = {1, 0, 1, 0};
    const pullarm_contexts contexts = {sizeof contexts, 4, 2,
                                       .shared = {.width = 1, .values = features}};
    const pullarm_decisions log = {sizeof log, &contexts, actions, .rewards = rewards};
    pullarm_value *found;
    char *table = NULL;
    PA_TRY(pullarm_evaluate(settings, &log, NULL, &found));
    const pullarm_status status = pullarm_evaluation_table(found, &table);
    *answer = table ? pa_hash(table, strlen(table), 0) : 0;
    pullarm_free(table);
    pullarm_value_destroy(found);
    return status;
}

TEST(a_whole_evaluation) {
    const pullarm_value *settings =
        parsed("{policies: [ucb1], propensity: estimate, folds: 2, jobs: 1, save: \"%s\"}",
               scratch_path("p"));
    fail_each_allocation(evaluate_arrays, settings);
}

/* Reads every decision, also as the first target, a saved policy, sees it. */
static pullarm_status read_through(pa_log *log, uint64_t *answer) {
    for (*answer = 0;;) {
        pa_decision decision;
        pa_context view;
        PA_TRY(pa_log_next(log, &decision));
        if (log->ended)
            return PULLARM_OK;
        PA_TRY(log->type->view(log, 0, &view));
        *answer = pa_hash(view.shared.values, view.shared.count * sizeof(float),
                          *answer + decision.slot.action + decision.context.shared.count);
    }
}

static pullarm_status read_log(const void *request, uint64_t *answer) {
    pa_log log;
    pullarm_status status = pa_log_open(request, &log);
    if (!status)
        status = read_through(&log, answer);
    pa_log_close(&log);
    return status;
}

static void starve_reader(const char *format, const char *text, const char *fixed) {
    const char *path = scratch_path("log");
    const char *saved = scratch_path("saved.policy");
    pullarm_value *found = NULL;
    pa_request request;
    assert_ok(pa_file_write(path, text, strlen(text)));
    assert_ok(pullarm_evaluate(
        parsed("{log: \"%s\", policies: [lin_ucb, \"%s\"], save: \"%s\"}", path, fixed, saved),
        NULL, NULL, &found));
    pullarm_value_destroy(found);
    assert_ok(pa_request_make(parsed("{log: \"%s\", log_format: %s, policies: [\"%s\", \"%s\"]}",
                                     path, format, saved, fixed),
                              (pa_inputs){0}, NULL, &request));
    fail_each_allocation(read_log, &request);
    pa_request_free(&request);
}

TEST(a_table) {
    starve_reader("table",
                  "x,action,reward,prob,eligible_arms,pi_a,pi_b\n1,a,1,1,a|b,1,0\n2,b,0,1,,0,1\n",
                  "columns:pi_");
}

static pullarm_status evaluate_file(const void *settings, uint64_t *answer) {
    pullarm_value *found;
    PA_TRY(pullarm_evaluate(settings, NULL, NULL, &found));
    *answer = pa_value_hash(pa_member(found, "estimates"), 0);
    pullarm_value_destroy(found);
    return PULLARM_OK;
}

TEST(pages_of_items_for_users) {
    static const char log[] = "user_id,page_id,position,x,action,reward,prob\n1,1,1,0.5,a,1,0.33\n"
                              "1,1,2,0.5,b,0,0.33\n2,2,1,1.5,c,0,0.33\n2,2,2,1.5,a,1,0.33\n";
    static const char items[] = "sku,price\na,1.5\nb,1.5\nc,3\n";
    const char *paths[] = {scratch_path("pages.csv"), scratch_path("items.csv")};
    assert_ok(pa_file_write(paths[0], log, strlen(log)));
    assert_ok(pa_file_write(paths[1], items, strlen(items)));
    fail_each_allocation(evaluate_file,
                         parsed("{log: \"%s\", table_options: {items: \"%s\"}, policies: [ucb1], "
                                "sweep: {epsilon: [0.5]}, folds: 2, jobs: 1, save: \"%s\"}",
                                paths[0], paths[1], scratch_path("items.policy")));
}

TEST(vowpal_wabbit_blocks) {
    starve_reader("auto", "shared | s\n0:1:0.5 | a\n| b\n\nshared | t\n| a\n0:0:0.5 | b\n",
                  "random");
}

TEST(vowpal_wabbit_json) {
    starve_reader(
        "json",
        "{c: {u: [a], \"_multi\": [{id: a, k: 1}, {id: b, k: 1}], _slots: [{_inc: [1]}, {}]}, "
        "_outcomes: [{_label_cost: 1, _a: 1, _p: 1}, {_label_cost: 0, _a: 0, _p: 1}]}\n",
        "random");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_evaluation),       cmocka_unit_test(a_table),
        cmocka_unit_test(pages_of_items_for_users), cmocka_unit_test(vowpal_wabbit_blocks),
        cmocka_unit_test(vowpal_wabbit_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
