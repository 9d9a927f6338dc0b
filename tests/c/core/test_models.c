/* The models behind auto, one at a time. */
#include "models/blend.h"
#include "models/forest/forest.h"
#include "models/gp/gp.h"
#include "models/history.h"
#include "models/lens.h"
#include "models/tuning.h"
#include "support/testing.h"

static void draw(pa_rng *rng, float *x, size_t width) {
    for (size_t j = 0; j < width; j++)
        x[j] = (float)pa_rng_normal(rng);
}

/* A model on its own, whose lens leaves small features as they are. */
typedef struct bench {
    const pa_model_type *type;
    void *state;
    pa_lens lens;
    pa_history history;
    double gains[16];
} bench;

static bench *set_up(const pa_model_type *type, size_t width, size_t size) {
    bench *b = scratch(1, sizeof *b);
    *b = (bench){type, .state = scratch(1, type->state_size)};
    assert_ok(pa_lens_init(&b->lens, width));
    for (uint32_t j = 0; j < width; j++)
        b->lens.columns[j] = (pa_lens_column){0, 8, j};
    assert_ok(type->init(b->state, &(pa_model_setup){&b->lens, width, .arms = 3, .size = size}));
    return b;
}

static void tear_down(bench *b) {
    b->type->release(b->state);
    pa_lens_free(&b->lens);
    pa_history_free(&b->history);
}

static void remember(bench *b, const float *x, size_t arm, double reward) {
    const pa_vector row = {b->lens.width, x, NULL};
    assert_ok(pa_history_add(&b->history, row, (pa_example){arm, reward, .weight = 1}));
}

static void fit(bench *b, double base, double signal) {
    const pa_rewards any = {.floor = -INFINITY, .ceiling = INFINITY};
    const pa_training training = {&b->history, &b->lens, &any, base, signal, .gains = b->gains};
    assert_ok(b->type->fit(b->state, &training));
}

typedef struct readings {
    pa_forecast of[2];
} readings;

/* A model that has nothing to say leaves -1. */
static readings predict(bench *b, const float *x, size_t arm) {
    pa_features features;
    readings out = {{{-1, -1}, {-1, -1}}};
    assert_ok(pa_lens_look(&b->lens, (pa_vector){b->lens.width, x, NULL}, &features));
    assert_ok(b->type->look(b->state, &features));
    b->type->predict(b->state, arm, out.of);
    return out;
}

static void learn(bench *b, const float *x, size_t arm, double reward, double weight) {
    predict(b, x, arm);
    assert_ok(b->type->learn(b->state, &(pa_example){arm, reward, .weight = weight}));
}

TEST(a_forest_recalls_clean_rewards_and_finds_their_columns) {
    enum { ROWS = 300, WIDTH = 6 };
    float x[ROWS][WIDTH];
    pa_rng rng = pa_rng_from(1, "rows");
    bench *b = set_up(&pa_model_forest, WIDTH, 8);
    for (size_t i = 0; i < ROWS; i++) {
        draw(&rng, x[i], WIDTH);
        const double reward = x[i][1] > 0 && x[i][4] > 0;
        if (i < ROWS / 2)
            remember(b, x[i], 2, reward);
        else
            learn(b, x[i], 2, reward, 1);
        if (i + 1 == ROWS / 2)
            fit(b, 0, 0.5);
    }
    for (size_t i = 0; i < ROWS; i++) {
        const readings found = predict(b, x[i], 2);
        assert_close(found.of[0].mean, x[i][1] > 0 && x[i][4] > 0, 1e-9);
        assert_true(found.of[1].mean > 0 && found.of[1].mean < 1);
    }
    const double *gains = b->gains;
    assert_true(fmin(gains[1], gains[4]) > 2 * (gains[0] + gains[2] + gains[3] + gains[5]));
    assert_close(predict(b, x[0], 1).of[0].mean, -1, 0);
    tear_down(b);
}

TEST(rows_that_no_cut_can_part_get_their_weighted_mean) {
    const float x[] = {7};
    bench *b = set_up(&pa_model_forest, 1, 8);
    fit(b, 0, 1);
    for (size_t i = 0; i < 200; i++)
        learn(b, x, 0, i % 2 ? 10 : 2, i % 2 ? 3 : 1);
    assert_close(predict(b, x, 0).of[0].mean, 8, 1e-6);
    assert_close(predict(b, x, 0).of[1].mean, 8, 1e-6);
    tear_down(b);
}

enum { POINTS = 70, SPACE = 9 };

/* Points that the process's 8 bits hold exactly. */
static void draw_points(pa_rng *rng, float *values, size_t count) {
    draw(rng, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = roundf(32 * values[i]) / 32;
}

static double similarity(const float *a, const float *b) {
    double distance = 0;
    for (size_t j = 0; j < SPACE; j++)
        distance += pow(0.25 * (a[j] - b[j]), 2);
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

/* Fitted to two rows of arm 2, whose spread makes the kernel's stretch a quarter. */
static bench *fitted_gp(size_t budget) {
    bench *b = set_up(&pa_model_gp, SPACE, budget);
    const float reach = 4 * sqrtf((float)pa_tuned.gp_reach / 2);
    remember(b, (float[SPACE]){reach}, 2, 5);
    remember(b, (float[SPACE]){-reach}, 2, 5);
    fit(b, 5, 2);
    return b;
}

TEST(within_its_budget_the_gaussian_process_is_exact) {
    float x[POINTS][SPACE];
    double system[POINTS][POINTS + 1];
    pa_rng rng = pa_rng_from(2, "points");
    bench *b = fitted_gp(POINTS);
    draw_points(&rng, (float *)x, sizeof x / sizeof(float));
    for (size_t i = 0; i < POINTS; i++) {
        const double weight = 1 / (double)(1 + i % 3);
        const double reward = predict(b, x[i], 1).of[0].mean + (i % 2 ? 1 : -1); /* so kept */
        learn(b, x[i], 1, reward, weight);
        for (size_t j = 0; j < POINTS; j++)
            system[i][j] = similarity(x[i], x[j]) + (i == j ? pa_tuned.gp_noise / weight : 0);
        system[i][POINTS] = reward - 5;
    }
    solve(system);
    for (size_t trial = 0; trial < 20; trial++) {
        float query[SPACE];
        draw_points(&rng, query, SPACE);
        double expected = 5;
        for (size_t i = 0; i < POINTS; i++)
            expected += system[i][POINTS] * similarity(x[i], query);
        assert_close(predict(b, query, 1).of[0].mean, expected, 1e-5); /* float32 */
        assert_close(predict(b, query, 0).of[0].mean, 5, 0);
    }
    tear_down(b);
}

TEST(beyond_its_budget_the_gaussian_process_still_averages_noise_and_grows_sure) {
    const float x[SPACE] = {1};
    bench *b = fitted_gp(1);
    assert_close(predict(b, x, 0).of[0].deviation, 2, 0);
    for (size_t i = 0; i < 400; i++)
        learn(b, x, 0, i % 4 ? 0 : 4, 1);
    assert_close(predict(b, x, 0).of[0].mean, 1, 0.01);
    assert_true(predict(b, x, 0).of[0].deviation < 0.1);
    assert_true(predict(b, (float[SPACE]){-9}, 0).of[0].deviation > 1.98);
    tear_down(b);
}

TEST(a_far_reward_is_believed_once_it_has_been_repeated) {
    pa_rng rng = pa_rng_from(6, "rewards");
    pa_rewards clicks = {0};
    pa_rewards amounts = {0};
    for (size_t i = 0; i < 1000; i++) {
        const double click = i % 100 == 99;
        const double amount = pa_rng_normal(&rng);
        pa_rewards_add(&clicks, click, 1);
        pa_rewards_add(&amounts, amount, 1);
        assert_close(pa_believed(&clicks, click), click, 0);
        assert_true(i < 10 || pa_believed(&amounts, amount) == amount);
    }
    for (int sign = -1; sign <= 1; sign += 2) {
        pa_rewards_add(&clicks, sign * 1e4, 1);
        pa_rewards_add(&amounts, sign * 1e4, 1);
        assert_close(pa_believed(&clicks, sign * 1e4), sign > 0, 0);
        assert_true(fabs(pa_believed(&amounts, sign * 1e4)) < 10);
    }
    pa_rewards_add(&clicks, 1e4, 5);
    pa_rewards_add(&amounts, 1e4, 5);
    assert_close(pa_believed(&clicks, 1e4), 1e4, 0);
    assert_close(pa_believed(&amounts, 1e4), 1e4, 0);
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
    pa_features view = {0};
    assert_ok(pa_lens_init(&lens, width));
    assert_ok(pa_lens_fit(&lens, &rows, false));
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
            pa_history_add(&history, (pa_vector){2, x, NULL}, (pa_example){i, click, 1, click, 0}));
    }
    pa_history_thin(&history, pa_rng_from(4, "thin"));
    double weight = 0;
    double clicks = 0;
    size_t surprises = 0;
    for (size_t i = 0; i < history.rows.count; i++) {
        const pa_example *e = &history.examples[i];
        assert_close(pa_vector_at(pa_rows_at(&history.rows, i), 0), (double)e->arm + 1, 0);
        assert_close(pa_vector_at(pa_rows_at(&history.rows, i), 1), (double)(e->arm % 3), 0);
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
    pa_blend_init(&blend, (double[PA_BLEND_SIZE]){1, 1, 1});
    pa_rng rng = pa_rng_from(5, "errors");
    for (size_t round = 0; round < 20000; round++) {
        const double first = pa_rng_normal(&rng);
        const double second = 2 * pa_rng_normal(&rng);
        const pa_forecast forecasts[PA_BLEND_SIZE] = {{first, 0}, {second, 0}, {2 * first, 0}};
        pa_blend_learn(&blend, forecasts, 0, 1);
    }
    const double expected[PA_BLEND_SIZE] = {0.8, 0.2};
    for (size_t i = 0; i < PA_BLEND_SIZE; i++)
        assert_close(blend.weights[i], expected[i], 0.02);
    assert_close(pa_blend_error(&blend), sqrt(0.8), 0.02);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forest_recalls_clean_rewards_and_finds_their_columns),
        cmocka_unit_test(rows_that_no_cut_can_part_get_their_weighted_mean),
        cmocka_unit_test(within_its_budget_the_gaussian_process_is_exact),
        cmocka_unit_test(
            beyond_its_budget_the_gaussian_process_still_averages_noise_and_grows_sure),
        cmocka_unit_test(a_far_reward_is_believed_once_it_has_been_repeated),
        cmocka_unit_test(a_table_looks_the_same_in_any_units),
        cmocka_unit_test(a_signal_has_length_one_even_when_hashed),
        cmocka_unit_test(thinning_keeps_surprises_without_biasing_the_mean),
        cmocka_unit_test(the_blend_finds_the_best_weights_among_those_present),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
