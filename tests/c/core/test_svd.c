#include "support/testing.h"

#include "base/random.h"
#include "models/svd.h"

static pa_pattern pattern_of(const double *dense, size_t rows, size_t width) {
    pa_pattern matrix = {rows, width, scratch(rows + 1, sizeof(size_t)),
                         scratch(rows * width, sizeof(uint32_t))};
    for (size_t row = 0, count = 0; row < rows; matrix.starts[++row] = count)
        for (uint32_t column = 0; column < width; column++)
            if (dense[row * width + column] != 0)
                matrix.columns[count++] = column;
    return matrix;
}

static double columns_dot(const float *matrix, size_t rows, size_t rank, size_t a, size_t b) {
    double sum = 0;
    for (size_t row = 0; row < rows; row++)
        sum += (double)matrix[row * rank + a] * matrix[row * rank + b];
    return sum;
}

/* Checks that V is orthonormal and HᵀUΣ = VΣ², and returns the squared singular values. The
 * tolerances are float32's, over sums of up to 100 terms. */
static double *checked_spectrum(const double *dense, size_t rows, size_t width, size_t rank) {
    const pa_pattern matrix = pattern_of(dense, rows, width);
    float *left = scratch(rows * rank, sizeof *left);
    float *right = scratch(width * rank, sizeof *right);
    double *squares = scratch(rank, sizeof *squares);
    assert_ok(pa_truncated_svd(&matrix, rank, NULL, left, right));
    for (size_t k = 0; k < rank; k++) {
        squares[k] = columns_dot(left, rows, rank, k, k);
        assert_true(k == 0 || squares[k] <= squares[k - 1] + 1e-4);
        for (size_t j = 0; j <= k; j++)
            assert_close(columns_dot(right, width, rank, j, k), j == k, 1e-6);
        for (size_t column = 0; column < width; column++) {
            double sum = 0;
            for (size_t row = 0; row < rows; row++)
                sum += dense[row * width + column] * left[row * rank + k];
            assert_close(sum, squares[k] * right[column * rank + k], 1e-5);
        }
    }
    return squares;
}

/* A block of ones of m by n has the one singular value √(mn). */
TEST(blocks_give_repeated_and_zero_singular_values) {
    static const size_t blocks[][2] = {{2, 3}, {5, 4}, {3, 2}, {1, 6}, {1, 1}};
    static const double expected[] = {20, 6, 6, 6, 1, 0, 0};
    enum { ROWS = 14, WIDTH = 40 };
    double *dense = scratch((size_t)ROWS * WIDTH, sizeof *dense);
    for (size_t b = 0, top = 0, side = 0; b < PA_COUNT(blocks); side += blocks[b++][1])
        for (size_t row = 0; row < blocks[b][0]; row++, top++)
            for (size_t column = 0; column < blocks[b][1]; column++)
                dense[top * WIDTH + side + column] = 1;
    for (size_t rank = 1; rank <= PA_COUNT(expected); rank++) {
        const double *squares = checked_spectrum(dense, ROWS, WIDTH, rank);
        for (size_t k = 0; k < rank; k++)
            assert_close(squares[k], expected[k], 1e-6);
    }
}

TEST(a_low_rank_finds_the_top_of_the_whole_spectrum) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        pa_rng rng = pa_rng_from(seed, "test");
        const size_t rows = 1 + pa_rng_below(&rng, 60);
        const size_t width = 1 + pa_rng_below(&rng, 30);
        const size_t rank = 1 + pa_rng_below(&rng, PA_MIN(width, 4));
        const double density = (double)(seed % 6) / 5; /* from all zeros to all ones */
        double *dense = scratch(rows * width, sizeof *dense);
        double ones = 0;
        for (size_t i = 0; i < rows * width; i++)
            ones += dense[i] = pa_rng_uniform(&rng) < density;
        const double *all = checked_spectrum(dense, rows, width, width);
        const double *top = checked_spectrum(dense, rows, width, rank);
        double total = 0;
        for (size_t k = 0; k < width; k++)
            total += all[k];
        assert_close(total, ones, 1e-6);
        for (size_t k = 0; k < rank; k++)
            assert_close(top[k], all[k], 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_give_repeated_and_zero_singular_values),
        cmocka_unit_test(a_low_rank_finds_the_top_of_the_whole_spectrum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
