/* Ridge regression against a reference that shares nothing with it: QR by Givens rotations, which
 * never forms A and so stays accurate however the features are scaled. */
#include "base/stats.h"
#include "models/ridge/ridge_triangle.h"
#include "support/testing.h"

enum { MAX_WIDTH = 70 };

/* RᵀR = A, and R's last column is R⁻ᵀb. */
typedef struct reference {
    size_t width;
    double r[MAX_WIDTH][MAX_WIDTH + 1];
} reference;

static reference *new_reference(size_t width, double penalty) {
    reference *ref = scratch(1, sizeof *ref);
    ref->width = width;
    for (size_t i = 0; i < width; i++)
        ref->r[i][i] = sqrt(penalty);
    return ref;
}

static void reference_learn(reference *ref, const float *x, double reward, double weight) {
    double row[MAX_WIDTH + 1];
    for (size_t j = 0; j <= ref->width; j++)
        row[j] = sqrt(weight) * (j < ref->width ? x[j] : reward);
    for (size_t i = 0; i < ref->width; i++) {
        const double length = sqrt(ref->r[i][i] * ref->r[i][i] + row[i] * row[i]);
        const double c = ref->r[i][i] / length;
        const double s = row[i] / length;
        for (size_t j = i; j <= ref->width; j++) {
            const double above = ref->r[i][j];
            ref->r[i][j] = c * above + s * row[j];
            row[j] = c * row[j] - s * above;
        }
    }
}

static void assert_predicts(const reference *ref, const float *x, double mean, double deviation,
                            double tolerance) {
    double z[MAX_WIDTH];
    double expected_mean = 0;
    double variance = 0;
    for (size_t i = 0; i < ref->width; i++) {
        z[i] = x[i];
        for (size_t j = 0; j < i; j++)
            z[i] -= ref->r[j][i] * z[j];
        z[i] /= ref->r[i][i];
        variance += z[i] * z[i];
        expected_mean += z[i] * ref->r[i][ref->width];
    }
    assert_close(mean, expected_mean, tolerance);
    assert_close(variance > 0 ? deviation / sqrt(variance) : 1 + deviation, 1, tolerance);
}

/* Half of the values are zero, and the last feature always is. */
static pa_vector draw(pa_rng *rng, size_t width, float *x) {
    for (size_t j = 0; j < width; j++)
        x[j] = (j == 0 || j + 1 < width) && pa_rng_bits(rng) % 2 ? (float)pa_rng_normal(rng) : 0;
    return (pa_vector){width, x, NULL};
}

static pa_ridge *new_ridge(size_t width, size_t models, bool diagonal) {
    pa_ridge *ridge = NULL;
    assert_ok(pa_ridge_create(&(pa_ridge_setup){width, models, 0.7, diagonal}, &ridge));
    return ridge;
}

static const size_t widths[] = {1, 2, 3, 5, 8, 9, 12, 13, 31, 32, 33, 39, 40, 41, 70};

TEST(several_models_at_awkward_widths) {
    enum { MODELS = 11 };
    pa_rng rng = pa_rng_from(1, "ridge");
    for (const size_t *width = widths; width < widths + PA_COUNT(widths); width++) {
        pa_ridge *ridge = new_ridge(*width, 3, false);
        reference *refs[MODELS];
        for (size_t m = 0; m < MODELS; m++)
            refs[m] = new_reference(*width, 0.7);
        float x[MAX_WIDTH];
        float values[MAX_WIDTH];
        uint32_t columns[MAX_WIDTH];
        for (size_t t = 0; t < 150; t++) {
            if (t == 30)
                assert_ok(pa_ridge_grow(ridge, MODELS));
            const size_t model = pa_rng_below(&rng, t < 30 ? 3 : MODELS);
            const pa_vector dense = draw(&rng, *width, x);
            const pa_vector given = t % 2 ? dense : pa_vector_compress(dense, values, columns);
            const double reward = pa_rng_normal(&rng);
            const double weight = t % 3 ? 0.1 + 3 * pa_rng_uniform(&rng) : 1;
            reference_learn(refs[model], x, reward, weight);
            if (t % 3) {
                assert_ok(pa_ridge_learn(ridge, model, given, reward, weight));
                continue;
            }
            assert_ok(pa_ridge_anticipate(ridge, model, given));
            pa_ridge_add_reward(ridge, model, given, reward);
            pa_ridge_settle(ridge);
        }
        double means[16];
        double deviations[16];
        const pa_vector probe = draw(&rng, *width, x);
        x[*width - 1] = 2;
        pa_ridge_predict(ridge, probe, means, deviations);
        for (size_t m = 0; m < MODELS; m++)
            assert_predicts(refs[m], x, means[m], deviations[m], 1e-11);
        pa_ridge_destroy(ridge);
    }
}

TEST(a_joint_model_scores_dense_and_sparse_rows) {
    enum { ROWS = 37 };
    pa_rng rng = pa_rng_from(2, "ridge");
    for (const size_t *width = widths; width < widths + PA_COUNT(widths); width++) {
        pa_ridge *ridge = new_ridge(*width, 0, false);
        reference *ref = new_reference(*width, 0.7);
        float *rows = scratch(ROWS * *width, sizeof *rows);
        pa_rows sparse = {0};
        for (size_t r = 0; r < ROWS; r++) {
            float *x = rows + r * *width;
            const pa_vector vector = draw(&rng, *width, x);
            assert_ok(pa_ridge_learn(ridge, 0, vector, (double)(r % 3), 1));
            reference_learn(ref, x, (double)(r % 3), 1);
            x[*width - 1] = (float)(r % 2);
            assert_ok(pa_rows_add(&sparse, vector));
        }
        const pullarm_matrix forms[] = {{*width, rows, NULL, NULL},
                                        pa_rows_matrix(&sparse, *width)};
        for (size_t f = 0; f < PA_COUNT(forms); f++) {
            double means[ROWS];
            double deviations[ROWS];
            pa_ridge_joint_predict(ridge, &forms[f], ROWS, means, deviations);
            for (size_t r = 0; r < ROWS; r++)
                assert_predicts(ref, rows + r * *width, means[r], deviations[r], 1e-11);
        }
        pa_rows_free(&sparse);
        pa_ridge_destroy(ridge);
    }
}

/* A timestamp beside a flag and a tiny rate: A's condition number is over 1e22. */
static void check_badly_scaled(size_t width, size_t models, size_t updates) {
    pa_rng rng = pa_rng_from(3, "ridge");
    pa_ridge *ridge = new_ridge(width, models, false);
    reference *ref = new_reference(width, 0.7);
    float x[MAX_WIDTH];
    for (size_t t = 0; t < updates; t++) {
        const pa_vector vector = draw(&rng, width, x);
        x[0] = (float)(1.7e9 + 1e6 * pa_rng_uniform(&rng));
        x[1] = 1;
        x[2] *= 1e-4F;
        const double reward = 1e-6 * (x[0] - 1.7e9) + 1e4 * x[2] + pa_rng_normal(&rng);
        if (t + 5 >= updates || t == 10) {
            double means[8];
            double deviations[8];
            pa_ridge_predict(ridge, vector, means, deviations);
            assert_predicts(ref, x, means[0], deviations[0], 1e-7);
        }
        assert_ok(pa_ridge_learn(ridge, 0, vector, reward, 1));
        reference_learn(ref, x, reward, 1);
    }
    pa_ridge_destroy(ridge);
}

TEST(raw_features_stay_accurate_over_millions_of_updates) {
    check_badly_scaled(3, 1, 2000000);
    check_badly_scaled(3, 0, 200000);
    check_badly_scaled(36, 1, 3000);
}

TEST(the_diagonal_is_exact) {
    pa_ridge *ridge = new_ridge(2, 2, true);
    assert_ok(pa_ridge_learn(ridge, 1, (pa_vector){2, (float[]){1, 2}, NULL}, 3, 1));
    assert_ok(pa_ridge_learn(ridge, 1, (pa_vector){1, (float[]){4}, (uint32_t[]){1}}, -1, 2));
    double means[8];
    double deviations[8];
    pa_ridge_predict(ridge, (pa_vector){2, (float[]){1, 1}, NULL}, means, deviations);
    assert_close(means[1], 3 / 1.7 + (6 - 8) / 36.7, 1e-14);
    assert_close(deviations[1], sqrt(1 / 1.7 + 1 / 36.7), 1e-14);
    assert_close(deviations[0], sqrt(2 / 0.7), 1e-14);
    pa_ridge_destroy(ridge);
}

static void check_draws(bool diagonal) {
    enum { WIDTH = 4, DRAWS = 20000 };
    pa_rng rng = pa_rng_from(4, "ridge");
    pa_ridge *ridge = new_ridge(WIDTH, 0, diagonal);
    assert_ok(pa_ridge_learn(ridge, 0, (pa_vector){WIDTH, (float[]){0, 2, 1, 0}, NULL}, 1, 1));
    assert_ok(pa_ridge_learn(ridge, 0, (pa_vector){WIDTH, (float[]){3, 2, 2, 0}, NULL}, -2, 1));
    double *inverse = NULL;
    size_t count = 0;
    assert_ok(pa_ridge_inspect(ridge, "inverse", &inverse, &count));
    const double *theta = pa_ridge_joint_theta(ridge);
    pa_moments errors[WIDTH] = {0};
    pa_moments products[WIDTH * WIDTH] = {0};
    for (size_t n = 0; n < DRAWS; n++) {
        const double *drawn = pa_ridge_joint_draw(ridge, 1, &rng);
        for (size_t i = 0; i < WIDTH; i++) {
            pa_moments_add(&errors[i], drawn[i] - theta[i]);
            for (size_t j = 0; j < WIDTH; j++)
                pa_moments_add(&products[i * WIDTH + j],
                               (drawn[i] - theta[i]) * (drawn[j] - theta[j]));
        }
    }
    for (size_t i = 0; i < count; i++) { /* twice the margin is four standard errors */
        assert_close(errors[i % WIDTH].mean, 0, 2 * pa_moments_margin(&errors[i % WIDTH]));
        assert_close(products[i].mean - inverse[i], 0, 2 * pa_moments_margin(&products[i]));
    }
    free(inverse);
    pa_ridge_destroy(ridge);
}

TEST(thompson_draws_have_the_posterior_mean_and_covariance) {
    check_draws(false);
    check_draws(true);
}

TEST(forgetting_follows_a_change_and_never_passes_the_prior) {
    for (size_t layout = 0; layout < 3; layout++) {
        pa_ridge *ridge = new_ridge(2, layout > 0, layout == 2);
        const pa_vector visited = {2, (float[]){1, 0}, NULL};
        assert_ok(pa_ridge_learn(ridge, 0, (pa_vector){2, (float[]){0, 5}, NULL}, 0, 1));
        for (size_t t = 0; t < 20000; t++) {
            pa_ridge_forget(ridge, 0.9);
            assert_ok(pa_ridge_learn(ridge, 0, visited, t < 19800 ? 5 : -1, 1));
        }
        double means[8];
        double deviations[8];
        pa_ridge_predict(ridge, visited, means, deviations);
        assert_close(means[0], -1, 1e-6);
        assert_close(deviations[0], sqrt(1 - 0.9), 1e-6);
        pa_ridge_predict(ridge, (pa_vector){2, (float[]){0, 1}, NULL}, means, deviations);
        assert_close(deviations[0], sqrt(1 / 0.7), 1e-12);
        pa_ridge_destroy(ridge);
    }
}

/* Some contexts repeat with a huge scale, so that an update takes nearly all of a variance. */
TEST(contexts_that_are_foreseen_score_as_any_others) {
    enum { WIDTH = 203, MODELS = 3, BLOCK = 50 };
    pa_ridge *ridges[2];
    for (size_t i = 0; i < 2; i++)
        assert_ok(pa_ridge_create(&(pa_ridge_setup){WIDTH, MODELS, .penalty = 1}, &ridges[i]));
    pa_rng rng = pa_rng_from(1, "contexts");
    float(*x)[WIDTH] = scratch(BLOCK, sizeof *x);
    for (size_t block = 0; block < 6; block++) {
        for (size_t b = 0; b < BLOCK; b++) {
            for (size_t j = 0; j < WIDTH; j++) {
                const bool used = pa_rng_below(&rng, 5) == 0 && j < 50 * (block + 1);
                x[b][j] = b % 10 > 7 ? 1e4F * x[0][j] : (float)(used * pa_rng_normal(&rng));
            }
            assert_ok(pa_ridge_foresee(ridges[0], (pa_vector){WIDTH, x[b], NULL}));
        }
        for (size_t b = 0; b < BLOCK; b++) {
            const pa_vector row = {WIDTH, x[b], NULL};
            const size_t model = pa_rng_below(&rng, MODELS);
            double means[2][PA_PAD_DOUBLES];
            double deviations[2][PA_PAD_DOUBLES];
            assert_non_null(pa_foresight_find(ridges[0], row));
            for (size_t i = 0; i < 2; i++) {
                pa_ridge_predict(ridges[i], row, means[i], deviations[i]);
                assert_ok(pa_ridge_learn(ridges[i], model, row, (double)(b % 2), 2));
            }
            for (size_t m = 0; m < MODELS; m++)
                assert_close(deviations[0][m] / deviations[1][m], 1, 1e-9);
        }
    }
    pa_ridge_destroy(ridges[0]);
    pa_ridge_destroy(ridges[1]);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_models_at_awkward_widths),
        cmocka_unit_test(a_joint_model_scores_dense_and_sparse_rows),
        cmocka_unit_test(raw_features_stay_accurate_over_millions_of_updates),
        cmocka_unit_test(contexts_that_are_foreseen_score_as_any_others),
        cmocka_unit_test(the_diagonal_is_exact),
        cmocka_unit_test(thompson_draws_have_the_posterior_mean_and_covariance),
        cmocka_unit_test(forgetting_follows_a_change_and_never_passes_the_prior),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
