/* The estimators against worked figures and Open Bandit Pipeline, and their intervals against logs
 * whose truth is known. */
#include "base/random.h"
#include "offline/verdict.h"
#include "pullarm/evaluate.h"
#include "support/testing.h"

static const pa_bounds clicks = {0.95, 1, false, {0, 1}, {0, 1}, true, {1, 1}, 0, 0};

static void add_row(pa_ledger *ledger, pa_scored row) {
    assert_ok(pa_ledger_add(ledger, &row, 1, ledger->rows % PA_MAX_GROUPS));
}

/* Evaluates one policy that is given by its probabilities. */
static pullarm_value *evaluated(size_t count, size_t arms, pullarm_decisions log,
                                double threshold) {
    const pullarm_contexts contexts = {sizeof contexts, .count = count, .arms = arms};
    log.size = sizeof log;
    log.contexts = &contexts;
    log.given_count = 1;
    pullarm_value *evaluation;
    assert_ok(pullarm_evaluate(parsed("{policies: [\"given:0\"], switch_threshold: %g}", threshold),
                               &log, NULL, &evaluation));
    return evaluation;
}

static double figure(const pullarm_value *evaluation, const char *estimator, const char *key) {
    const pullarm_value *estimates = pa_member(evaluation, "estimates");
    for (size_t i = 0; i < estimates->count; i++)
        if (pa_is(estimates->items[i], "estimator", estimator))
            return pa_get_real(estimates->items[i], key);
    fail_at(__FILE__, __LINE__, "no estimate is called %s", estimator);
}

TEST(four_rows_by_hand) {
    const double *always_first = (const double[]){1, 0, 1, 0, 1, 0, 1, 0};
    const pullarm_decisions log = {
        .actions = (const uint32_t[]){0, 1, 0, 0},
        .rewards = (const double[]){1, 0, 0, 1},
        .propensities = (const double[]){0.5, 0.5, 0.25, 0.8},
        .predictions = (const double[]){0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5},
        .given = &always_first,
    };
    pullarm_value *found = evaluated(4, 2, log, 3); /* the weights are 2, 0, 4 and 1.25 */
    assert_close(figure(found, "ips", "value"), 0.8125, 1e-15);
    assert_close(figure(found, "snips", "value"), 0.448276, 5e-7);
    assert_close(figure(found, "dm", "value"), 0.5, 1e-15);
    assert_close(figure(found, "dr", "value"), 0.40625, 1e-15);
    assert_close(figure(found, "switch", "value"), 0.5 + (1 + 0.625) / 4, 1e-15);
    assert_close(figure(found, "dr", "ess"), 2.437681, 5e-7);
    assert_close(figure(found, "dr", "difference"), 0.40625 - 0.5, 1e-15);
    assert_close(figure(found, "ips", "standard_error"),
                 sqrt((4 + 1.25 * 1.25 - 4 * 0.8125 * 0.8125) / 3 / 4), 1e-15);
    const double v = 3.25 / 7.25;
    assert_close(figure(found, "snips", "standard_error"),
                 sqrt(((4 + 1.25 * 1.25) * (1 - v) * (1 - v) + 16 * v * v) * 4 / 3) / 7.25, 1e-15);
    pullarm_value_destroy(found);
}

TEST(agrees_with_open_bandit_pipeline) {
    const pullarm_value *cases = pa_member(vector_file("offline/obp.json"), "cases");
    size_t compared = 0;
    for (size_t c = 0; c < cases->count; c++) {
        const pullarm_value *one = cases->items[c];
        const pullarm_value *listed = pa_member(one, "actions");
        uint32_t *actions = scratch(listed->count, sizeof *actions);
        for (size_t i = 0; i < listed->count; i++)
            actions[i] = (uint32_t)listed->items[i]->integer;
        const double *target = doubles_of(pa_member(one, "target"));
        const pullarm_decisions log = {.actions = actions,
                                       .rewards = doubles_of(pa_member(one, "rewards")),
                                       .propensities = doubles_of(pa_member(one, "propensities")),
                                       .predictions = doubles_of(pa_member(one, "predictions")),
                                       .given = &target};
        pullarm_value *found = evaluated(listed->count, pa_get_size(one, "arms"), log,
                                         pa_get_real(one, "switch_threshold"));
        const pullarm_value *expected = pa_member(one, "expected");
        for (size_t i = 0; i < expected->count; i++, compared++)
            assert_close(figure(found, expected->items[i]->key, "value"),
                         pullarm_value_real(expected->items[i]), 1e-12);
        pullarm_value_destroy(found);
    }
    assert_int_equal(compared, 16);
}

/* In a share `differs` of the rows the target takes an action that the logger takes with chance
 * `rare`, and that pays with chance `theirs`. In the rest it follows the logger's usual one. */
typedef struct world {
    size_t rows;
    double differs, rare, usual, theirs;
} world;

static double truth_of(const world *w) {
    return w->differs * w->theirs + (1 - w->differs) * w->usual;
}

static pa_ledger simulate(const world *w, pa_rng *rng) {
    pa_ledger ledger = {.threshold = 10};
    for (size_t i = 0; i < w->rows; i++) {
        const bool differs = pa_rng_uniform(rng) < w->differs;
        const bool explored = pa_rng_uniform(rng) < w->rare;
        const double propensity = explored ? w->rare : 1 - w->rare;
        const double reward = pa_rng_uniform(rng) < (explored ? w->theirs : w->usual);
        /* The model is wrong: it knows nothing of the rare action. */
        add_row(&ledger, (pa_scored){reward, (differs == explored) / propensity, 1 / propensity,
                                     w->usual, w->usual});
    }
    return ledger;
}

TEST(intervals_cover_where_the_normal_one_fails) {
    static const world worlds[] = {
        {300, 1, 0.1, 0.02, 0.02},    /* rare clicks */
        {500, 0.2, 0.01, 0.9, 0.1},   /* one heavy row to a log */
        {500, 0.05, 0.02, 0.98, 0.0}, /* often none */
    };
    enum { LOGS = 400 };
    pa_rng rng = pa_rng_from(1, "coverage");
    for (const world *w = worlds; w < worlds + PA_COUNT(worlds); w++) {
        size_t covered[PA_ESTIMATORS] = {0};
        size_t normal = 0;
        for (size_t log = 0; log < LOGS; log++) {
            pa_ledger ledger = simulate(w, &rng);
            for (pa_estimator e = PA_IPS; e <= PA_SWITCH; e++) {
                const pa_estimate found = pa_ledger_estimate(&ledger, e, &clicks);
                covered[e] += found.value.low <= truth_of(w) && truth_of(w) <= found.value.high;
                normal += e == PA_DR &&
                          fabs(found.value.value - truth_of(w)) <= 1.96 * found.standard_error;
            }
            pa_ledger_clear(&ledger);
        }
        assert_in_range(normal, 0, LOGS * 80 / 100);
        for (pa_estimator e = PA_IPS; e <= PA_SWITCH; e++)
            assert_in_range(covered[e], LOGS * 93 / 100, LOGS);
    }
}

TEST(intervals_become_the_normal_one_in_a_large_log) {
    pa_rng rng = pa_rng_from(2, "width");
    pa_ledger ledger = simulate(&(world){100000, 0.5, 0.2, 0.6, 0.4}, &rng);
    for (pa_estimator e = PA_IPS; e <= PA_DR; e += e == PA_SNIPS ? 2 : 1) {
        const pa_estimate found = pa_ledger_estimate(&ledger, e, &clicks);
        assert_close((found.value.high - found.value.low) / (2 * 1.96 * found.standard_error), 1,
                     0.02);
    }
    pa_ledger_clear(&ledger);
}

TEST(the_interval_of_a_proportion_is_the_likelihood_ratios) {
    const double rows = 2000;
    for (size_t hits = 0; hits < 500; hits = 4 * hits + 1) {
        pa_ledger ledger = {.threshold = INFINITY};
        for (size_t i = 0; i < (size_t)rows; i++)
            add_row(&ledger, (pa_scored){i < hits, 1, 1, 0, 0});
        const pa_interval found = pa_ledger_estimate(&ledger, PA_SNIPS, &clicks).value;
        const double ends[] = {found.high, found.low};
        const double k = (double)hits;
        for (const double *p = ends; p <= ends + (hits > 0); p++) {
            const double deviance = 2 * ((hits ? k * log(k / rows / *p) : 0) +
                                         (rows - k) * log((1 - k / rows) / (1 - *p)));
            assert_close(deviance, 3.84, 0.03);
        }
        pa_ledger_clear(&ledger);
    }
}

TEST(a_value_outside_the_rewards_range_is_not_its_own_limit) {
    pa_ledger ledger = {.threshold = INFINITY};
    for (size_t i = 0; i < 500; i++) /* three quarters of the target's choices are never tried */
        add_row(&ledger, (pa_scored){1.0 + (double)(i % 2), 0.25, 0.25, 1.5, 1.5});
    const pa_interval ips =
        pa_ledger_estimate(&ledger, PA_IPS,
                           &(pa_bounds){0.95, 1, false, {1, 2}, {1.5, 1.5}, true, {1, 1}, 0, 0})
            .value;
    assert_true(ips.low < ips.value && ips.value < 1);
    assert_close(ips.high, 0.375 + 0.75 * 2, 0.01);
    pa_ledger_clear(&ledger);
}

static const char *cause_in(world w) {
    pa_rng rng = pa_rng_from(3, "verdicts");
    pa_ledger ledger = simulate(&w, &rng);
    const pa_verdict verdict =
        pa_judge(&ledger, &(pa_evidence){clicks, .deterministic = w.rare == 0});
    pa_ledger_clear(&ledger);
    return strcmp(verdict.verdict, "cannot tell") == 0 ? verdict.cause : verdict.verdict;
}

TEST(verdicts_name_their_cause) {
    assert_string_equal(cause_in((world){5000, 1, 0.2, 0.4, 0.6}), "better");
    assert_string_equal(cause_in((world){5000, 1, 0.2, 0.6, 0.4}), "worse");
    assert_string_equal(cause_in((world){5000, 1, 0.2, 0.5, 0.5}), "interval");
    assert_string_equal(cause_in((world){5000, 1, 0.002, 0.1, 0.9}), "few_matches");
    assert_string_equal(cause_in((world){5000, 0.5, 0.002, 0.1, 0.9}), "huge_weights");
    assert_string_equal(cause_in((world){5000, 0.5, 1e-9, 0.1, 0.9}), "mean_weight");
    assert_string_equal(cause_in((world){5000, 1, 0, 0.1, 0.9}), "deterministic_logger");
    assert_string_equal(cause_in((world){5000, 0.03, 0, 0.1, 0.9}), "deterministic_logger");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_rows_by_hand),
        cmocka_unit_test(agrees_with_open_bandit_pipeline),
        cmocka_unit_test(intervals_cover_where_the_normal_one_fails),
        cmocka_unit_test(intervals_become_the_normal_one_in_a_large_log),
        cmocka_unit_test(the_interval_of_a_proportion_is_the_likelihood_ratios),
        cmocka_unit_test(a_value_outside_the_rewards_range_is_not_its_own_limit),
        cmocka_unit_test(verdicts_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
