/* V holds the leading eigenvectors of G = HᵀH, and UΣ = HV. They are found by subspace iteration
 * with Rayleigh–Ritz projection (Rutishauser 1970), which repeated singular values and a low rank
 * do not trouble. Squaring H loses only directions far below float32's resolution of the rest. */
#include "models/svd.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

/* Vectors that have not settled by the limit lie among singular values that all but tie. */
enum { MAX_ITERATIONS = 2000, MAX_SWEEPS = 50 };
static const double tolerance = 1e-11; /* on residuals, relative to the largest eigenvalue */

typedef struct solver {
    const pa_pattern *matrix;
    size_t width, size; /* the subspace's size is above the rank, which speeds convergence */
    double *gram;       /* [width][width], if that is cheaper to apply than H and Hᵀ */
    double *basis, *images, *spare; /* [size][width]; an image is G times a basis vector */
    double *projected, *turn;       /* [size][size] */
    pa_rng rng;
} solver;

static double dot(const double *a, const double *b, size_t count) {
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void add_multiple(double *to, double factor, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

static double row_times(const pa_pattern *matrix, size_t row, const double *vector) {
    double sum = 0;
    for (size_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
        sum += vector[matrix->columns[at]];
    return sum;
}

static void fill_gram(const pa_pattern *matrix, double *gram) {
    const size_t width = matrix->width;
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t a = matrix->starts[row]; a < matrix->starts[row + 1]; a++) {
            double *sums = gram + matrix->columns[a] * width;
            for (size_t b = a; b < matrix->starts[row + 1]; b++)
                sums[matrix->columns[b]] += 1;
        }
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < i; j++)
            gram[i * width + j] = gram[j * width + i];
}

static void apply(const solver *self, const double *vector, double *image) {
    const pa_pattern *matrix = self->matrix;
    for (size_t i = 0; i < self->width; i++)
        image[i] = self->gram ? dot(self->gram + i * self->width, vector, self->width) : 0;
    for (size_t row = 0; !self->gram && row < matrix->rows; row++) {
        const double sum = row_times(matrix, row, vector);
        for (size_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
            image[matrix->columns[at]] += sum;
    }
}

/* Gram–Schmidt, twice over. A vector that the earlier ones leave nothing of is drawn afresh. */
static void orthonormalise(solver *self) {
    const size_t width = self->width;
    for (size_t k = 0; k < self->size;) {
        double *vector = self->basis + k * width;
        const double before = sqrt(dot(vector, vector, width));
        for (size_t step = 0; step < 2 * k; step++) {
            const double *earlier = self->basis + step % k * width;
            add_multiple(vector, -dot(vector, earlier, width), earlier, width);
        }
        const double after = sqrt(dot(vector, vector, width));
        const bool sound = after > 1e-12 * before;
        for (size_t i = 0; i < width; i++)
            vector[i] = sound ? vector[i] / after : pa_rng_normal(&self->rng);
        k += sound;
    }
}

static void rotate(double *a, double *b, size_t count, size_t stride, double cosine, double sine) {
    for (size_t i = 0; i < count * stride; i += stride) {
        const double first = a[i];
        a[i] = cosine * first - sine * b[i];
        b[i] = sine * first + cosine * b[i];
    }
}

/* Turns axes p and q of the projected matrix, and of the eigenvectors so far. */
static void turn_plane(solver *self, size_t p, size_t q, double cosine, double sine) {
    const size_t n = self->size;
    rotate(self->projected + p * n, self->projected + q * n, n, 1, cosine, sine);
    rotate(self->projected + p, self->projected + q, n, n, cosine, sine);
    rotate(self->turn + p * n, self->turn + q * n, n, 1, cosine, sine);
}

/* Jacobi's method: leaves the eigenvalues falling along the diagonal, and their vectors in the rows
 * of `turn`. */
static void diagonalise(solver *self) {
    const size_t n = self->size;
    const double *a = self->projected;
    const double negligible = 1e-15 * sqrt(dot(a, a, n * n));
    memset(self->turn, 0, n * n * sizeof *self->turn);
    for (size_t i = 0; i < n; i++)
        self->turn[i * n + i] = 1;
    for (size_t sweep = 0, turns = 1; turns && sweep < MAX_SWEEPS; sweep++) {
        turns = 0;
        for (size_t p = 0; p < n; p++)
            for (size_t q = p + 1; q < n; q++) {
                const double gap = a[p * n + p] - a[q * n + q];
                if (fabs(a[p * n + q]) <= negligible && gap >= -negligible)
                    continue;
                /* Of the two angles that clear the entry, this puts the larger value first. */
                const double angle = atan2(-2 * a[p * n + q], gap) / 2;
                turn_plane(self, p, q, cos(angle), sin(angle));
                turns++;
            }
    }
}

static void turn_vectors(solver *self, double *vectors) {
    const size_t width = self->width;
    memcpy(self->spare, vectors, self->size * width * sizeof *vectors);
    memset(vectors, 0, self->size * width * sizeof *vectors);
    for (size_t k = 0; k < self->size; k++)
        for (size_t j = 0; j < self->size; j++)
            add_multiple(vectors + k * width, self->turn[k * self->size + j],
                         self->spare + j * width, width);
}

/* Makes the basis the best guess at eigenvectors that its span holds. */
static void project(solver *self) {
    const size_t width = self->width;
    const size_t n = self->size;
    for (size_t k = 0; k < n; k++) {
        apply(self, self->basis + k * width, self->images + k * width);
        for (size_t j = 0; j <= k; j++)
            self->projected[k * n + j] = self->projected[j * n + k] =
                dot(self->basis + j * width, self->images + k * width, width);
    }
    diagonalise(self);
    turn_vectors(self, self->basis);
    turn_vectors(self, self->images);
}

static bool has_settled(const solver *self, size_t rank) {
    const size_t width = self->width;
    for (size_t k = 0; k < rank; k++) {
        memcpy(self->spare, self->images + k * width, width * sizeof *self->spare);
        add_multiple(self->spare, -self->projected[k * self->size + k], self->basis + k * width,
                     width);
        if (sqrt(dot(self->spare, self->spare, width)) > tolerance * self->projected[0])
            return false;
    }
    return true;
}

static pullarm_status solve(solver *self, size_t rank, const pullarm_observer *observer) {
    const size_t count = self->size * self->width;
    PA_TRY(PA_ALLOC(self->basis, count));
    PA_TRY(PA_ALLOC(self->images, count));
    PA_TRY(PA_ALLOC(self->spare, count));
    PA_TRY(PA_ALLOC(self->projected, self->size * self->size));
    PA_TRY(PA_ALLOC(self->turn, self->size * self->size));
    if (self->width * self->width <= 4 * self->matrix->starts[self->matrix->rows]) {
        PA_TRY(PA_ALLOC(self->gram, self->width * self->width));
        fill_gram(self->matrix, self->gram);
    }
    for (size_t iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        PA_TRY(pa_progress(observer, "factoring", iteration, 0));
        memcpy(self->basis, self->images, count * sizeof *self->basis); /* zero at first: drawn */
        orthonormalise(self);
        project(self);
        if (has_settled(self, rank))
            break;
    }
    return PULLARM_OK;
}

static void write_factors(const solver *self, size_t rank, float *left, float *right) {
    for (size_t k = 0; k < rank; k++) {
        const double *vector = self->basis + k * self->width;
        double largest = 0;
        for (size_t i = 0; i < self->width; i++)
            largest = fabs(vector[i]) > fabs(largest) ? vector[i] : largest;
        const double sign = copysign(1, largest);
        for (size_t i = 0; i < self->width; i++)
            right[i * rank + k] = (float)(sign * vector[i]);
        for (size_t row = 0; row < self->matrix->rows; row++)
            left[row * rank + k] = (float)(sign * row_times(self->matrix, row, vector));
    }
}

pullarm_status pa_truncated_svd(const pa_pattern *matrix, size_t rank,
                                const pullarm_observer *observer, float *left, float *right) {
    solver self = {.matrix = matrix,
                   .width = matrix->width,
                   .size = PA_MIN(matrix->width, 2 * rank + 8),
                   .rng = pa_rng_from(0, "svd")};
    const pullarm_status status = solve(&self, rank, observer);
    if (!status)
        write_factors(&self, rank, left, right);
    PA_FREE_ALL(self.gram, self.basis, self.images, self.spare, self.projected, self.turn);
    return status;
}
