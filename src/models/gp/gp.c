#include "models/gp/gp.h"

#include "base/memory.h"
#include "kernels/denormals.h"
#include "kernels/gp.h"
#include "models/vector.h"

#include <math.h>
#include <string.h>

/* Errors, in deviations of the prior. */
static const double worth_keeping = 0.07;
static const double worth_learning = 0.02;

/* One model's points, and its belief about the weights of φ. */
typedef struct basis {
    size_t count;
    pa_panel_column *features; /* [panels][width] */
    pa_panel *panels;
    float *whitener;   /* the triangle L⁻¹ */
    float *covariance; /* a symmetric triangle */
    size_t feature_capacity, panel_capacity, whitener_capacity, covariance_capacity;
} basis;

struct pa_gp {
    const pa_gp_kernels *kernels;
    size_t width, budget;
    pa_gp_prior prior;
    basis *bases;
    size_t basis_capacity;

    pa_query query;
    float *values; /* [width], behind the query */
    uint32_t *columns;
    float *similarities, *phi, *step, *spare; /* [budget], padded to a panel */
};

static size_t triangle(size_t size) { return pa_block_row(pa_round_up(size, PA_PAD_FLOATS)); }
static size_t panels_for(size_t points) { return pa_round_up(points, PA_PANEL) / PA_PANEL; }

static float dot(const float *a, const float *b, size_t count) {
    enum { LANES = 8 }; /* so that the additions need not wait for each other */
    float sums[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    float sum = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane] + (i + lane < count ? a[i + lane] * b[i + lane] : 0);
    return sum;
}

/* The position of the first of the largest. */
static size_t largest(const float *values, size_t count) {
    size_t best = 0;
    float top = values[0];
    for (size_t i = 1; i < count; i++)
        if (values[i] > top) {
            top = values[i];
            best = i;
        }
    return best;
}

pullarm_status pa_gp_create(size_t width, size_t budget, pa_gp **process) {
    PA_TRY(PA_ALLOC(*process, 1));
    pa_gp *self = *process;
    *self = (pa_gp){.kernels = pa_gp_kernels_for(pa_isa()), .width = width};
    const size_t padded = pa_round_up(budget, PA_PANEL);
    PA_TRY(PA_ALLOC(self->similarities, 4 * padded));
    self->phi = self->similarities + padded;
    self->step = self->phi + padded;
    self->spare = self->step + padded;
    PA_TRY(PA_ALLOC(self->values, width));
    return PA_ALLOC(self->columns, width);
}

static void free_bases(pa_gp *self) {
    for (size_t model = 0; model < self->basis_capacity; model++) {
        basis *b = &self->bases[model];
        PA_FREE_ALL(b->features, b->panels, b->whitener, b->covariance);
        *b = (basis){0};
    }
}

void pa_gp_destroy(pa_gp *process) {
    if (!process)
        return;
    free_bases(process);
    PA_FREE_ALL(process->bases, process->values, process->columns, process->similarities, process);
}

void pa_gp_reset(pa_gp *process, size_t budget, const pa_gp_prior *prior) {
    free_bases(process);
    process->budget = budget;
    process->prior = *prior;
}

/* The nearest bfloat16, as the upper half of a float's bits. */
static uint32_t shortened(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + 0x8000) & 0xFFFF0000;
}

/* The query is rounded as the points are, which keeps their kernel matrix positive definite. */
void pa_gp_look(pa_gp *process, const float *x) {
    float *values = process->values;
    for (size_t j = 0; j < process->width; j++) {
        const uint32_t bits = shortened(x[j] * process->prior.stretch[j]);
        memcpy(&values[j], &bits, sizeof bits);
    }
    const pa_vector sparse =
        pa_vector_compress((pa_vector){process->width, values, NULL}, values, process->columns);
    process->query = (pa_query){sparse.count, values, process->columns, 0};
    for (size_t i = 0; i < sparse.count; i++)
        process->query.squares += values[i] * values[i];
}

pa_opinion pa_gp_predict(pa_gp *process, size_t model) {
    float sums[2] = {0};
    if (model < process->basis_capacity) {
        const basis *b = &process->bases[model];
        const uint64_t mode = pa_denormals_flush();
        process->kernels->compare(&process->query, b->features, process->width, b->panels,
                                  panels_for(b->count), process->similarities, sums);
        pa_denormals_restore(mode);
    }
    return (pa_opinion){process->prior.mean + process->prior.deviation * sums[0],
                        1 / sqrt(1 + sums[1] / (0.3 + process->prior.noise))};
}

/* The query becomes a point. It is `novelty` away from the span of the others, in variance, which
 * gives φ one more entry, whose weight nothing is known about. */
static pullarm_status keep(pa_gp *self, basis *b, float novelty) {
    const size_t n = b->count;
    PA_TRY(PA_RESERVE(b->features, b->feature_capacity, panels_for(n + 1) * self->width));
    PA_TRY(PA_RESERVE(b->panels, b->panel_capacity, panels_for(n + 1)));
    PA_TRY(PA_RESERVE(b->whitener, b->whitener_capacity, triangle(n + 1)));
    PA_TRY(PA_RESERVE(b->covariance, b->covariance_capacity, triangle(n + 1)));
    pa_panel_column *panel = b->features + n / PA_PANEL * self->width;
    const int shift = n % PA_PANEL < PA_PANEL / 2 ? 16 : 0;
    for (size_t i = 0; i < self->query.count; i++)
        panel[self->columns[i]].pairs[n % (PA_PANEL / 2)] |= shortened(self->values[i]) >> shift;
    b->panels[n / PA_PANEL].squares[n % PA_PANEL] = self->query.squares;

    self->kernels->transposed_times(b->whitener, n, self->phi, self->spare);
    self->phi[n] = sqrtf(novelty);
    self->spare[n] = -1;
    for (size_t i = 0; i <= n; i++)
        b->whitener[pa_block_row(n) + i] = self->spare[i] / -self->phi[n];
    b->covariance[pa_block_row(n) + n] = 1;
    self->similarities[n] = 1;
    b->count++;
    return PULLARM_OK;
}

/* A Kalman step on the weights of φ, carried over to the points' coefficients. */
static void update(pa_gp *self, basis *b, double error, double noise) {
    const size_t n = b->count;
    self->kernels->symmetric_times(b->covariance, n, self->phi, self->step);
    const double variance = dot(self->step, self->phi, n);
    if (!(variance > 0))
        return; /* all that could be learned here is lost in rounding */
    const double gain = 1 / (variance + noise);
    self->kernels->add_outer(b->covariance, n, self->step, (float)-gain);
    self->kernels->transposed_times(b->whitener, n, self->step, self->spare);
    const float rate = (float)(gain * error);
    for (size_t first = 0; first < n; first += PA_PANEL)
        for (size_t i = 0; i < PA_MIN(n - first, PA_PANEL); i++)
            b->panels[first / PA_PANEL].coefficients[i] += rate * self->spare[first + i];
}

static pullarm_status correct(pa_gp *self, basis *b, double error, double weight) {
    self->kernels->times(b->whitener, b->count, self->similarities, self->phi);
    const float novelty = 1 - dot(self->phi, self->phi, b->count);
    double noise = fmax(self->prior.noise / weight, 1e-3);
    /* A point too like the others would cost precision, and with more noise it adds less. */
    const bool wanted = fabs(error) > worth_keeping && novelty > 0.01 + 0.02 * self->prior.noise;
    if (b->count == 0 || (wanted && b->count < self->budget))
        PA_TRY(keep(self, b, novelty));
    else
        noise += fmaxf(novelty, 0); /* what the points cannot express is noise to them */
    update(self, b, error, noise);
    return PULLARM_OK;
}

pullarm_status pa_gp_learn(pa_gp *process, size_t model, double reward, double weight) {
    PA_TRY(PA_RESERVE(process->bases, process->basis_capacity, model + 1));
    basis *b = &process->bases[model];
    const double miss = reward - pa_gp_predict(process, model).mean;
    const double error = fmax(-1e6, fmin(miss / process->prior.deviation, 1e6));
    if (b->count == 0 || fabs(error) > worth_learning) {
        const uint64_t mode = pa_denormals_flush();
        const pullarm_status status = correct(process, b, error, weight);
        pa_denormals_restore(mode);
        PA_TRY(status);
    }
    const size_t nearest = largest(process->similarities, b->count);
    b->panels[nearest / PA_PANEL].support[nearest % PA_PANEL] += (float)weight;
    return PULLARM_OK;
}
