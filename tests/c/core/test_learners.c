/* The models behind auto, one at a time. */
#include "models/blend.h"
#include "models/forest/forest.h"
#include "models/gp/gp.h"
#include "models/history.h"
#include "models/lens.h"
#include "models/sparse_filter.h"
#include "support/testing.h"

static void draw(pa_rng *rng, float *x, size_t width) {
    for (size_t j = 0; j < width; j++)
        x[j] = (float)pa_rng_normal(rng);
}

static pa_forest *empty_forest(size_t width) {
    pa_forest *forest = NULL;
    assert_ok(pa_forest_create(width, &forest));
    pa_forest_clear(forest, 8, pa_rng_from(1, "forest"));
    return forest;
}

TEST(a_forest_recalls_clean_rewards_and_finds_their_columns) {
    enum { ROWS = 300, WIDTH = 6 };
    float x[ROWS][WIDTH];
    pa_rng rng = pa_rng_from(1, "rows");
    pa_forest *forest = empty_forest(WIDTH);
    pa_opinion sharp = {0};
    pa_opinion smooth = {0};
    for (size_t i = 0; i < ROWS; i++) {
        draw(&rng, x[i], WIDTH);
        const double reward = x[i][1] > 0 && x[i][4] > 0;
        assert_ok((i < ROWS / 2 ? pa_forest_hold : pa_forest_learn)(forest, 2, x[i], reward, 1));
        if (i + 1 == ROWS / 2)
            assert_ok(pa_forest_grow(forest, 0.01));
    }
    for (size_t i = 0; i < ROWS; i++) {
        assert_true(pa_forest_predict(forest, 2, x[i], &sharp, &smooth));
        assert_close(sharp.mean, x[i][1] > 0 && x[i][4] > 0, 1e-9);
        assert_true(smooth.mean > 0 && smooth.mean < 1);
    }
    const double *gains = pa_forest_gains(forest);
    assert_true(fmin(gains[1], gains[4]) > 2 * (gains[0] + gains[2] + gains[3] + gains[5]));
    assert_false(pa_forest_predict(forest, 1, x[0], &sharp, &smooth));
    pa_forest_destroy(forest);
}

TEST(rows_that_no_cut_can_part_get_their_weighted_mean) {
    pa_forest *forest = empty_forest(1);
    pa_opinion sharp = {0};
    pa_opinion smooth = {0};
    for (size_t i = 0; i < 200; i++)
        assert_ok(pa_forest_learn(forest, 0, (float[]){7}, i % 2 ? 10 : 2, i % 2 ? 3 : 1));
    assert_true(pa_forest_predict(forest, 0, (float[]){7}, &sharp, &smooth));
    assert_close(sharp.mean, 8, 1e-6);
    assert_close(smooth.mean, 8, 1e-6);
    pa_forest_destroy(forest);
}

enum { POINTS = 70, SPACE = 9 };
static const float stretch[SPACE] = {0.25F, 0.25F, 0.25F, 0.25F, 0.25F, 0.25F, 0.125F, 0.125F, 0};

/* Points that the process's 8 bits hold exactly. */
static void draw_points(pa_rng *rng, float *values, size_t count) {
    draw(rng, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = roundf(32 * values[i]) / 32;
}

static double similarity(const float *a, const float *b) {
    double distance = 0;
    for (size_t j = 0; j < SPACE; j++)
        distance += pow(stretch[j] * (a[j] - b[j]), 2);
    return pow(1 + distance, -4);
}

/* Gauss–Jordan elimination; the solution is left in the last column. */
static void solve(double system[POINTS][POINTS + 1]) {
    for (size_t p = 0; p < POINTS; p++)
        for (size_t i = 0; i < POINTS; i++) {
            const double factor = (system[i][p] - (i == p)) / system[p][p];
            for (size_t j = p; j <= POINTS; j++)
                system[i][j] -= factor * system[p][j];
        }
}

static pa_gp *empty_process(size_t budget) {
    pa_gp *process = NULL;
    assert_ok(pa_gp_create(SPACE, budget, &process));
    pa_gp_reset(process, budget, &(pa_gp_prior){5, 2, 0.1, stretch});
    return process;
}

TEST(within_its_budget_the_process_is_an_exact_gaussian_process) {
    float x[POINTS][SPACE];
    double system[POINTS][POINTS + 1];
    pa_rng rng = pa_rng_from(2, "points");
    pa_gp *process = empty_process(POINTS);
    draw_points(&rng, (float *)x, sizeof x / sizeof(float));
    for (size_t i = 0; i < POINTS; i++) {
        const double weight = (double)(1 + i % 3);
        pa_gp_look(process, x[i]);
        const double reward = pa_gp_predict(process, 1).mean + (i % 2 ? 1 : -1); /* so kept */
        assert_ok(pa_gp_learn(process, 1, reward, weight));
        for (size_t j = 0; j < POINTS; j++)
            system[i][j] = similarity(x[i], x[j]) + (i == j ? 0.1 / weight : 0);
        system[i][POINTS] = reward - 5;
    }
    solve(system);
    for (size_t trial = 0; trial < 20; trial++) {
        float query[SPACE];
        draw_points(&rng, query, SPACE);
        double expected = 5;
        for (size_t i = 0; i < POINTS; i++)
            expected += system[i][POINTS] * similarity(x[i], query);
        pa_gp_look(process, query);
        assert_close(pa_gp_predict(process, 1).mean, expected, 1e-5); /* float32 */
        assert_close(pa_gp_predict(process, 0).mean, 5, 0);
    }
    pa_gp_destroy(process);
}

TEST(beyond_its_budget_the_process_still_averages_noise_and_grows_sure) {
    const float x[SPACE] = {1};
    pa_gp *process = empty_process(1);
    pa_gp_look(process, x);
    assert_close(pa_gp_predict(process, 0).deviation, 1, 0);
    for (size_t i = 0; i < 400; i++)
        assert_ok(pa_gp_learn(process, 0, i % 4 ? 0 : 4, 1));
    assert_close(pa_gp_predict(process, 0).mean, 1, 0.01);
    assert_true(pa_gp_predict(process, 0).deviation < 0.05);
    pa_gp_look(process, (float[SPACE]){-9});
    assert_true(pa_gp_predict(process, 0).deviation > 0.99);
    pa_gp_destroy(process);
}

TEST(the_filter_learns_a_product_of_two_columns) {
    pa_sparse_filter *filter = NULL;
    assert_ok(pa_sparse_filter_create(2000, 1000, &filter));
    pa_sparse_filter_reset(filter, 0, 1, 0.5);
    for (uint32_t round = 0; round < 808; round++) {
        const uint32_t columns[] = {round % 2, 1500 + round / 2 % 2};
        const double reward = columns[0] == columns[1] % 2;
        assert_ok(pa_sparse_filter_look(filter, (pa_vector){2, (float[]){1, 1}, columns}));
        if (round >= 800)
            assert_close(pa_sparse_filter_predict(filter, 0).mean, reward, 0.05);
        pa_sparse_filter_learn(filter, 0, reward, 1);
    }
    pa_sparse_filter_destroy(filter);
}

/* The view of the first of 101 normal rows, after column j is multiplied by unitʲ and shifted. */
static float *first_view(size_t width, float unit, float shift, bool signal) {
    pa_rng rng = pa_rng_from(3, "table");
    float *x = scratch(width, sizeof *x);
    pa_rows rows = {0};
    for (size_t i = 0; i < 101; i++) {
        draw(&rng, x, width);
        for (size_t j = 0; j < width; j++)
            x[j] = (x[j] + shift) * powf(unit, (float)j);
        assert_ok(pa_rows_add(&rows, (pa_vector){width, x, NULL}));
    }
    pa_lens lens;
    pa_view view = {0};
    assert_ok(pa_lens_init(&lens, width));
    assert_ok(pa_lens_fit(&lens, &rows, rows.count));
    assert_ok(pa_lens_look(&lens, pa_rows_at(&rows, 0), &view));
    assert_true(lens.signal == signal);
    memcpy(x, view.dense, lens.slots * sizeof *x);
    pa_lens_free(&lens);
    pa_rows_free(&rows);
    return x;
}

TEST(a_table_looks_the_same_in_any_units) {
    const float *plain = first_view(5, 1, 0, false);
    const float *odd = first_view(5, 1000, 50, false);
    for (size_t j = 0; j < 5; j++) {
        assert_true(plain[j] != 0);
        assert_close(odd[j], plain[j], 1e-4);
    }
    first_view(64, 1.5F, 0, false);
}

TEST(a_signal_has_length_one_even_when_hashed) {
    for (size_t width = 64; width <= 4096; width *= 64) {
        const float *view = first_view(width, 1, 0, true);
        double squares = 0;
        for (size_t j = 0; j < PA_MIN(width, PA_LENS_MAX_SLOTS); j++)
            squares += view[j] * view[j];
        assert_close(squares, 1, width > PA_LENS_MAX_SLOTS ? 0.15 : 1e-6);
    }
}

TEST(thinning_keeps_surprises_without_biasing_the_mean) {
    pa_history history = {0};
    for (size_t i = 0; i < 1000; i++) {
        const float x[] = {(float)i + 1, (float)(i % 3)};
        const double click = i % 50 == 0;
        assert_ok(
            pa_history_add(&history, (pa_vector){2, x, NULL}, (pa_example){i, click, 1, click}));
    }
    pa_history_thin(&history, pa_rng_from(4, "thin"));
    double weight = 0;
    double clicks = 0;
    size_t surprises = 0;
    for (size_t i = 0; i < history.rows.count; i++) {
        const pa_example *e = &history.examples[i];
        assert_close(pa_vector_at(pa_rows_at(&history.rows, i), 0), (double)e->model + 1, 0);
        assert_close(pa_vector_at(pa_rows_at(&history.rows, i), 1), (double)(e->model % 3), 0);
        weight += e->weight;
        clicks += e->weight * e->reward;
        surprises += e->reward > 0;
    }
    assert_in_range(history.rows.count, 495, 501);
    assert_int_equal(surprises, 20);
    assert_close(weight, 500, 0.01);
    assert_close(clicks / weight, 0.02, 2e-4);
    pa_history_free(&history);
}

/* Independent errors are best mixed in inverse proportion to their variances. */
TEST(the_blend_finds_the_best_weights_among_those_present) {
    pa_blend blend;
    pa_blend_init(&blend, (double[PA_BLEND_EXPERTS]){1, 1, 1});
    pa_rng rng = pa_rng_from(5, "errors");
    for (size_t round = 0; round < 20000; round++) {
        const double first = pa_rng_normal(&rng);
        const double second = 2 * pa_rng_normal(&rng);
        const pa_opinion opinions[PA_BLEND_EXPERTS] = {{first, 0}, {second, 0}, {2 * first, 0}};
        pa_blend_learn(&blend, opinions, 0, 1);
    }
    const double expected[PA_BLEND_EXPERTS] = {0.8, 0.2};
    for (size_t i = 0; i < PA_BLEND_EXPERTS; i++)
        assert_close(blend.weights[i], expected[i], 0.02);
    assert_close(pa_blend_error(&blend), sqrt(0.8), 0.02);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forest_recalls_clean_rewards_and_finds_their_columns),
        cmocka_unit_test(rows_that_no_cut_can_part_get_their_weighted_mean),
        cmocka_unit_test(within_its_budget_the_process_is_an_exact_gaussian_process),
        cmocka_unit_test(beyond_its_budget_the_process_still_averages_noise_and_grows_sure),
        cmocka_unit_test(the_filter_learns_a_product_of_two_columns),
        cmocka_unit_test(a_table_looks_the_same_in_any_units),
        cmocka_unit_test(a_signal_has_length_one_even_when_hashed),
        cmocka_unit_test(thinning_keeps_surprises_without_biasing_the_mean),
        cmocka_unit_test(the_blend_finds_the_best_weights_among_those_present),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
