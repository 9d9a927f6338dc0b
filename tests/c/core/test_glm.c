/* The beliefs behind the generalised linear model, against Bayesian regression worked out in full.
 */
#include "base/random.h"
#include "models/glm/belief.h"
#include "support/testing.h"

enum { WIDTH = 19, PADDED = 24, ROWS = 60 };
static const pa_groups groups = {2, {0, 1, WIDTH}};
static const double usual[PA_MOST_GROUPS] = {2, 0.5};
static const double noise = 0.3;

typedef struct row {
    double values[PADDED], reward;
    uint32_t columns[WIDTH];
    pa_regressors x;
} row;

/* About a third of the values are zero. The weights are small, and the first has no effect. */
static void draw_row(pa_rng *rng, row *out) {
    *out = (row){.x = {0, out->columns, out->values}};
    for (uint32_t j = WIDTH; j-- > 0;)
        if (j == 0 || pa_rng_uniform(rng) > 0.3) {
            out->columns[out->x.count++] = j;
            out->values[j] = j ? pa_rng_normal(rng) : 1;
            out->reward += 0.1 * (j % 3) * out->values[j];
        }
    out->reward += sqrt(noise) * pa_rng_normal(rng);
}

static void observe(pa_beliefs *beliefs, size_t index, const row *seen, double time) {
    const pa_gaussian before = pa_beliefs_predict(beliefs, index, &seen->x, time);
    const double precision = 1 / (noise + before.variance);
    const pa_message message = {(seen->reward - before.mean) * precision, precision};
    assert_ok(pa_beliefs_learn(beliefs, index, &seen->x, time, message));
}

/* The belief about query · w, by Gauss–Jordan elimination on the normal equations. */
static pa_gaussian exact(const double *prior, const row *rows, const row *query) {
    double system[WIDTH][WIDTH + 2] = {{0}};
    for (size_t i = 0; i < WIDTH; i++) {
        system[i][i] = 1 / prior[i];
        system[i][WIDTH + 1] = query->values[i];
        for (const row *r = rows; r < rows + ROWS; r++) {
            system[i][WIDTH] += r->values[i] * r->reward / noise;
            for (size_t j = 0; j < WIDTH; j++)
                system[i][j] += r->values[i] * r->values[j] / noise;
        }
    }
    for (size_t p = 0; p < WIDTH; p++)
        for (size_t i = 0; i < WIDTH; i++) {
            const double factor = (system[i][p] - (i == p)) / system[p][p];
            for (size_t j = p; j < WIDTH + 2; j++)
                system[i][j] -= factor * system[p][j];
        }
    pa_gaussian belief = {0};
    for (size_t i = 0; i < WIDTH; i++) {
        belief.mean += query->values[i] * system[i][WIDTH];
        belief.variance += query->values[i] * system[i][WIDTH + 1];
    }
    return belief;
}

static pa_beliefs started(bool full, double rate) {
    pa_beliefs beliefs;
    assert_ok(pa_beliefs_init(&beliefs, &groups, full, rate));
    pa_beliefs_restart(&beliefs, usual);
    return beliefs;
}

TEST(a_full_belief_is_the_exact_posterior_before_and_after_rescaling) {
    pa_rng rng = pa_rng_from(1, "rows");
    pa_beliefs beliefs = started(true, 0);
    row *rows = scratch(ROWS + 1, sizeof *rows);
    for (size_t i = 0; i < ROWS; i++) {
        draw_row(&rng, &rows[i]);
        observe(&beliefs, 3, &rows[i], (double)i);
    }
    for (size_t rescalings = 0; rescalings < 4; rescalings++) {
        draw_row(&rng, &rows[ROWS]);
        const pa_gaussian expected = exact(beliefs.prior, rows, &rows[ROWS]);
        const pa_gaussian found = pa_beliefs_predict(&beliefs, 3, &rows[ROWS].x, ROWS);
        assert_close(found.mean, expected.mean, 1e-9);
        assert_close(found.variance, expected.variance, 1e-9);
        pa_beliefs_rescale(&beliefs);
    }
    assert_true(beliefs.prior[1] < usual[1] / 4); /* or nothing was tested */
    pa_beliefs_free(&beliefs);
}

TEST(the_scales_find_the_size_of_the_weights) {
    for (int full = 0; full < 2; full++) {
        pa_rng rng = pa_rng_from(2, "rows");
        pa_beliefs beliefs = started(full, 0);
        for (size_t i = 0; i < 8000; i++) {
            row seen;
            draw_row(&rng, &seen);
            observe(&beliefs, i % 20, &seen, 0);
            if (i % 500 == 499)
                pa_beliefs_rescale(&beliefs);
        }
        for (size_t j = 1; j < WIDTH; j++) {
            const double square = pow(0.1 * (double)(j % 3), 2);
            assert_true(square > 0 ? fabs(log(beliefs.prior[j] / square)) < 0.6
                                   : beliefs.prior[j] < 0.003);
        }
        pa_beliefs_free(&beliefs);
    }
}

TEST(a_belief_drifts_back_to_the_prior_whether_or_not_it_is_touched) {
    for (int full = 0; full < 2; full++) {
        pa_rng rng = pa_rng_from(3, "rows");
        pa_beliefs beliefs = started(full, 0.01);
        row seen;
        draw_row(&rng, &seen);
        const pa_gaussian prior = pa_beliefs_predict(&beliefs, 0, &seen.x, 0);
        observe(&beliefs, 0, &seen, 0);
        const pa_gaussian fresh = pa_beliefs_predict(&beliefs, 0, &seen.x, 0);
        for (int touched = 0; touched < 2; touched++) {
            const pa_gaussian later = pa_beliefs_predict(&beliefs, 0, &seen.x, 100);
            assert_close(later.mean, exp(-1) * fresh.mean, 1e-12);
            assert_close(later.variance,
                         prior.variance + exp(-2) * (fresh.variance - prior.variance), 1e-12);
            assert_ok(pa_beliefs_learn(&beliefs, 0, &seen.x, 100, (pa_message){0}));
        }
        pa_beliefs_free(&beliefs);
    }
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_belief_is_the_exact_posterior_before_and_after_rescaling),
        cmocka_unit_test(the_scales_find_the_size_of_the_weights),
        cmocka_unit_test(a_belief_drifts_back_to_the_prior_whether_or_not_it_is_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
