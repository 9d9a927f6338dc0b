/* Random numbers, and the statistics that judge them. */
#include "base/random.h"
#include "base/stats.h"
#include "support/testing.h"

TEST(the_generator_is_splitmix64) {
    pa_rng rng = {1234567};
    assert_true(pa_rng_bits(&rng) == UINT64_C(6457827717110365317));
    assert_true(pa_rng_bits(&rng) == UINT64_C(3203168211198807973));
}

TEST(normal_draws_follow_the_normal_curve_into_its_tails) {
    enum { DRAWS = 1000000, CUTS = 17 };
    pa_rng rng = pa_rng_from(0, "normal");
    double below[CUTS] = {0};
    for (size_t n = 0; n < DRAWS; n++) {
        const double z = pa_rng_normal(&rng);
        for (int i = CUTS - 1; i >= 0 && z < i / 2.0 - 4; i--)
            below[i]++;
    }
    for (int i = 0; i < CUTS; i++) {
        const double p = pa_normal_cdf(i / 2.0 - 4);
        assert_close(below[i] / DRAWS, p, 4 * sqrt(p * (1 - p) / DRAWS));
    }
}

TEST(neighbouring_streams_are_uncorrelated) {
    pa_moments product = {0};
    for (uint64_t i = 0; i < 50000; i++) {
        pa_rng a = pa_rng_at(pa_rng_from(7, "noise"), i);
        pa_rng b = i % 2 ? pa_rng_at(pa_rng_from(7, "noise"), i + 1)
                         : pa_rng_at(pa_rng_from(8, "noise"), i);
        pa_moments_add(&product, pa_rng_normal(&a) * pa_rng_normal(&b));
    }
    assert_close(product.mean, 0, 2 * pa_moments_margin(&product));
}

TEST(beta_draws_have_their_mean_and_variance) {
    static const double shapes[][2] = {{0.05, 0.2}, {0.5, 3}, {2, 5}, {80, 40}};
    pa_rng rng = pa_rng_from(0, "beta");
    for (size_t s = 0; s < PA_COUNT(shapes); s++) {
        const double total = shapes[s][0] + shapes[s][1];
        const double mean = shapes[s][0] / total;
        pa_moments drawn = {0};
        for (size_t n = 0; n < 40000; n++)
            pa_moments_add(&drawn, pa_rng_beta(&rng, shapes[s][0], shapes[s][1]));
        assert_close(drawn.mean, mean, 2 * pa_moments_margin(&drawn));
        assert_close(pa_moments_variance(&drawn) * (total + 1) / (mean * (1 - mean)), 1, 0.05);
    }
}

TEST(student_agrees_with_the_tables) {
    static const double table[][2] = {{1, 12.7062047}, {2, 4.3026527},   {5, 2.5705818},
                                      {9, 2.2621572},  {100, 1.9839715}, {5000, 1.9604386}};
    for (size_t i = 0; i < PA_COUNT(table); i++)
        assert_close(pa_student_critical(0.05, (size_t)table[i][0]), table[i][1], 1e-6);
}

TEST(intervals_cover_the_mean_95_times_in_100) {
    enum { TRIALS = 4000 };
    pa_rng rng = pa_rng_from(0, "coverage");
    for (size_t seeds = 2; seeds <= 32; seeds *= 4) {
        double covered = 0;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            pa_moments sample = {0};
            for (size_t i = 0; i < seeds; i++)
                pa_moments_add(&sample, 3 + 2 * pa_rng_normal(&rng));
            covered += fabs(sample.mean - 3) <= pa_moments_margin(&sample);
        }
        assert_close(covered / TRIALS, 0.95, 0.015);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_generator_is_splitmix64),
        cmocka_unit_test(normal_draws_follow_the_normal_curve_into_its_tails),
        cmocka_unit_test(neighbouring_streams_are_uncorrelated),
        cmocka_unit_test(beta_draws_have_their_mean_and_variance),
        cmocka_unit_test(student_agrees_with_the_tables),
        cmocka_unit_test(intervals_cover_the_mean_95_times_in_100),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
