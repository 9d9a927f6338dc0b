/* A policy that was saved from a table, on raw rows, with the core library alone. */
#include "bandit/context.h"
#include "pullarm/record.h"
#include "support/testing.h"
#include "table/encoding.h"

static const char *const names[] = {"visits", "device", "seen", "note"};

/* Saved by `pullarm run visits.csv --label offer --policy lin_ucb --set text_features=8`. In that
 * table phones take the coupon, desktops the video and tablets the banner. */
static pullarm_policy *saved_policy(void) {
    pullarm_policy *policy;
    assert_ok(pullarm_policy_load(source_path("tests/fixtures/table-policy-1.bin"), &policy));
    assert_ok(pullarm_policy_resume(policy));
    return policy;
}

static pullarm_records row_of(const char *const *cells) {
    return (pullarm_records){sizeof(pullarm_records), 1, PA_COUNT(names), names, cells, NULL};
}

static const char *choice(pullarm_policy *policy, pullarm_records row) {
    const pullarm_contexts *contexts;
    uint32_t arm;
    assert_ok(pullarm_policy_encode(policy, &row, &contexts));
    assert_ok(pullarm_policy_choose(
        policy, contexts, &(pullarm_choices){.size = sizeof(pullarm_choices), .arms = &arm}));
    return pullarm_policy_arm_name(policy, arm);
}

static float *features(pullarm_policy *policy, pullarm_records row) {
    const pullarm_contexts *contexts;
    assert_ok(pullarm_policy_encode(policy, &row, &contexts));
    float *dense = scratch(64, sizeof *dense);
    assert_ok(pa_contexts_check(contexts));
    pa_vector_to_dense(pa_matrix_row(&contexts->shared, 0), contexts->shared.width, dense);
    return dense;
}

TEST(a_saved_policy_chooses_by_name) {
    pullarm_policy *policy = saved_policy();
    assert_string_equal(choice(policy, row_of((const char *[]){"3", "phone", "2024-02-03", ""})),
                        "coupon");
    assert_string_equal(
        choice(policy, row_of((const char *[]){NULL, " Desktop", "2024-02-03", ""})), "video");
    assert_non_null(choice(policy, row_of((const char *[]){"3", "watch", NULL, "new words"})));
    assert_null(pullarm_policy_arm_name(policy, 3));
    pullarm_policy_destroy(policy);
}

/* A change here would make saved policies misread their rows. */
TEST(stored_encodings_keep_their_meaning) {
    pullarm_policy *policy = saved_policy();
    const float *x = features(
        policy, row_of((const char *[]){"1,200", "tablet", "1 Jan 2024", "Free RETURNS, free"}));
    const float known[] = {1200, 0, 0, 0, 1, -29.5F, 1, 0, 0, 0, 0, 0, 0};
    for (size_t i = 0; i < PA_COUNT(known); i++)
        assert_close(x[i], known[i], 0);
    const double season = 2 * M_PI * 19723 / 365.2425;
    assert_close(x[13], sin(season), 1e-6);
    assert_close(x[14], cos(season), 1e-6);
    for (size_t bucket = 0; bucket < 8; bucket++)
        assert_close(x[15 + bucket], bucket == 5 || bucket == 7 ? sqrt(0.5) : 0, 1e-6);
    pullarm_policy_destroy(policy);
}

TEST(order_spelling_and_form_do_not_matter) {
    pullarm_policy *policy = saved_policy();
    const float *plain =
        features(policy, row_of((const char *[]){"2.5", "phone", "2024-01-31", "NA"}));
    const pullarm_records other = {
        sizeof other,
        1,
        5,
        (const char *[]){"Note", "offer", "SEEN", "device ", "visits"},
        (const char *[]){NULL, "video", "31 January 2024", "PHONE", NULL},
        (const double[]){NAN, NAN, NAN, NAN, 2.5}};
    assert_memory_equal(features(policy, other), plain, 64 * sizeof *plain);
    pullarm_policy_destroy(policy);
}

TEST(a_new_arm_is_learned_and_saved_by_name) {
    pullarm_policy *policy = saved_policy();
    const pullarm_records row = row_of((const char *[]){"3", "phone", "2024-02-03", ""});
    uint32_t arm;
    assert_invalid(pullarm_policy_find_arm(policy, "gift", &arm), "it has banner, coupon, video");
    assert_invalid(pullarm_policy_add_arms(policy, 1), "add_named_arm");
    assert_invalid(pullarm_policy_add_named_arm(policy, "Video"), "already");
    assert_ok(pullarm_policy_add_named_arm(policy, "gift"));
    assert_ok(pullarm_policy_find_arm(policy, "gift", &arm));
    const pullarm_contexts *contexts;
    assert_ok(pullarm_policy_encode(policy, &row, &contexts));
    const pullarm_feedback feedback = {
        .size = sizeof feedback, .arms = &arm, .rewards = &(double){50}, .weights = &(double){10}};
    assert_ok(pullarm_policy_learn(policy, contexts, &feedback));
    assert_ok(pullarm_policy_save(policy, scratch_path("policy")));
    pullarm_policy_destroy(policy);
    assert_ok(pullarm_policy_load(scratch_path("policy"), &policy));
    assert_ok(pullarm_policy_resume(policy));
    assert_string_equal(choice(policy, row), "gift");
    pullarm_policy_destroy(policy);
}

TEST(bad_records_are_refused) {
    pullarm_policy *policy = saved_policy();
    const pullarm_contexts *contexts;
    pullarm_records row = row_of((const char *[]){"2,5", "phone", "2024-01-31", ""});
    assert_invalid(pullarm_policy_encode(policy, &row, &contexts), "'visits' has '2,5'");
    row.numbers = (const double[]){INFINITY, NAN, NAN, NAN};
    assert_invalid(pullarm_policy_encode(policy, &row, &contexts), "'visits' has 'inf'");
    row.names = (const char *[]){"visits", "devise", "seen", "note"};
    assert_invalid(pullarm_policy_encode(policy, &row, &contexts), "nearest given is 'devise'");
    pullarm_policy_destroy(policy);
    assert_ok(pullarm_policy_create("random", NULL, &policy));
    assert_invalid(pullarm_policy_encode(policy, &row, &contexts), "not trained on a table");
    pullarm_policy_destroy(policy);
}

TEST(a_damaged_encoding_is_refused) {
    static const char *const damaged[] = {
        "{columns: [{name: a, type: text, buckets: 0}]}",
        "{columns: [{name: a, type: text, buckets: 65537}]}",
        "{columns: [{name: a, type: number, mean: 1e39}]}",
        "{columns: [{name: a, type: number, unit: abcdefghijklmnop}]}",
        "{columns: [{name: a, type: colour}]}",
        "{columns: [{name: a, type: number}], numbered: 3}",
        "{numbered: -1}",
    };
    pa_encoding *encoding;
    for (size_t i = 0; i < PA_COUNT(damaged); i++)
        assert_invalid(pa_encoding_restore(parsed("%s", damaged[i]), &encoding), "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_policy_chooses_by_name),
        cmocka_unit_test(stored_encodings_keep_their_meaning),
        cmocka_unit_test(order_spelling_and_form_do_not_matter),
        cmocka_unit_test(a_new_arm_is_learned_and_saved_by_name),
        cmocka_unit_test(bad_records_are_refused),
        cmocka_unit_test(a_damaged_encoding_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
