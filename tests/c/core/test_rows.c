/* The kernels over dense rows, against plain loops, at every awkward size. */
#include "base/random.h"
#include "kernels/rows.h"
#include "support/testing.h"

enum { WIDEST = 37, SIZE = PA_TILE_ROWS * WIDEST };

static float *random_rows(void) {
    pa_rng rng = pa_rng_from(0, "rows");
    float *rows = scratch(SIZE, sizeof *rows);
    for (size_t i = 0; i < SIZE; i++)
        rows[i] = (float)pa_rng_normal(&rng);
    return rows;
}

TEST(one_value_that_is_not_finite_is_found_anywhere) {
    const pa_rows_kernels *kernels = pa_rows_kernels_for(pa_isa());
    float *rows = random_rows();
    for (size_t at = 0; at < 300; at++) {
        rows[at] = at % 2 ? NAN : -INFINITY;
        assert_false(kernels->all_finite(rows, 300));
        assert_true(kernels->all_finite(rows, at));
        rows[at] = 3e38F;
    }
}

TEST(products_match_a_plain_sum) {
    const float *rows = random_rows();
    double weights[WIDEST];
    double out[3];
    for (size_t width = 1; width <= WIDEST; width++) {
        weights[width - 1] = 1.0 / (double)width;
        pa_rows_kernels_for(pa_isa())->times(rows, PA_COUNT(out), width, weights, out);
        for (size_t r = 0; r < PA_COUNT(out); r++) {
            double sum = 0;
            for (size_t j = 0; j < width; j++)
                sum += rows[r * width + j] * weights[j];
            assert_close(out[r], sum, 1e-14);
        }
    }
}

static void check_tile(const float *rows, size_t count, size_t width) {
    uint32_t places[WIDEST];
    double tile[SIZE];
    double weights[WIDEST];
    pa_tile_sums sums;
    for (size_t j = 0; j < width; j++) {
        places[j] = j % 5 == 3 ? 0 : (uint32_t)(width - j);
        weights[j] = 1.0 / (double)(j + 1);
    }
    pa_rows_kernels_for(pa_isa())->to_tile(rows, count, width, places, weights, tile, &sums);
    for (size_t r = 0; r < count; r++) {
        double squares = 0;
        double product = 0;
        for (size_t j = 0; j < width; j++) {
            const double x = rows[r * width + j];
            product += x * weights[j];
            if (places[j])
                assert_close(tile[(size_t)(places[j] - 1) * PA_TILE_ROWS + r], x, 0);
            else
                squares += x * x;
        }
        assert_close(sums.squares[r], squares, 0);
        assert_close(sums.products[r], product, 1e-14);
    }
}

TEST(a_tile_holds_each_feature_in_its_place) {
    const float *rows = random_rows();
    for (size_t width = 1; width <= WIDEST; width++) {
        check_tile(rows, PA_TILE_ROWS, width);
        check_tile(rows, 21, width);
    }
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_value_that_is_not_finite_is_found_anywhere),
        cmocka_unit_test(products_match_a_plain_sum),
        cmocka_unit_test(a_tile_holds_each_feature_in_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
