#include "kernels/gram.h"

#include "kernels/isa/simd.h"

enum { ROWS = 4, VECTORS = 2 };

PA_INLINE void add_tile(size_t rows, size_t stride, const double *left, const double *right,
                        double *gram) {
    vd sums[ROWS][VECTORS];
    for (size_t r = 0; r < ROWS; r++)
        for (size_t v = 0; v < VECTORS; v++)
            sums[r][v] = vd_load(gram + r * stride + v * VD_LANES);
    for (size_t at = 0; at < rows * stride; at += stride)
        for (size_t r = 0; r < ROWS; r++)
            for (size_t v = 0; v < VECTORS; v++)
                sums[r][v] =
                    vd_fma(vd_all(left[at + r]), vd_load(right + at + v * VD_LANES), sums[r][v]);
    for (size_t r = 0; r < ROWS; r++)
        for (size_t v = 0; v < VECTORS; v++)
            vd_store(gram + r * stride + v * VD_LANES, sums[r][v]);
}

static void add(size_t rows, size_t width, size_t stride, const double *x, double *gram) {
    for (size_t i = 0; i < width; i += ROWS)
        for (size_t j = 0; j < i + ROWS; j += (size_t)VECTORS * VD_LANES)
            add_tile(rows, stride, x + i, x + j, gram + i * stride + j);
}

PA_KERNEL_TABLE(gram) = {add};
