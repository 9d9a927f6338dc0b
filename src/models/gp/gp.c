#include "models/gp/gp.h"

#include "kernels/denormals.h"
#include "kernels/gp.h"
#include "models/tuning.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_ROWS = 256 }; /* that set the kernel's width */

/* Of one row, in the prior's variance. With less, float32 could not keep the covariance positive.
 */
static const double least_noise = 1e-3;

/* One model's points, and its belief about the weights of φ. */
typedef struct basis {
    size_t count;
    pa_panel_column *features; /* [panels][width] */
    pa_panel *panels;
    float *whitener;   /* the triangle L⁻¹ */
    float *covariance; /* a symmetric triangle */
    size_t feature_capacity, panel_capacity, whitener_capacity, covariance_capacity;
} basis;

typedef struct pa_gp {
    const pa_gp_kernels *kernels;
    size_t width, most_points, budget;
    bool pooled; /* all arms have basis 0, since their rows tell them apart */
    struct {
        double mean, deviation;
        double noise; /* a reward's variance, over that of the prior */
    } prior;
    float *stretch;  /* [width]: k(x, y) = (1 + |stretch ∘ (x − y)|²)⁻⁴ */
    double *moments; /* [2][width], for fitting that */
    basis *bases;
    size_t basis_capacity;

    pa_query query;
    float *values; /* [width], behind the query */
    uint32_t *columns;
    float *similarities, *phi, *step, *spare; /* [budget], padded to a panel */
    double predicted;                         /* for the query, with those similarities */
} pa_gp;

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

static pullarm_status init(void *state, const pa_model_setup *setup) {
    pa_gp *self = state;
    const size_t width = setup->lens->slots;
    *self =
        (pa_gp){pa_gp_kernels_for(pa_isa()), width, setup->size, .pooled = setup->row_width > 0};
    const size_t padded = pa_round_up(setup->size, PA_PANEL);
    PA_TRY(PA_ALLOC(self->stretch, width));
    PA_TRY(PA_ALLOC(self->moments, 2 * width));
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

static void release(void *state) {
    pa_gp *self = state;
    free_bases(self);
    PA_FREE_ALL(self->bases, self->stretch, self->moments, self->values, self->columns,
                self->similarities);
}

/* The nearest bfloat16, as the upper half of a float's bits. */
static uint32_t shortened(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + 0x8000) & 0xFFFF0000;
}

/* The query is rounded as the points are, which keeps their kernel matrix positive definite. */
static pullarm_status look(void *state, const pa_features *features) {
    pa_gp *self = state;
    float *values = self->values;
    for (size_t j = 0; j < self->width; j++) {
        const uint32_t bits = shortened(features->dense[j] * self->stretch[j]);
        memcpy(&values[j], &bits, sizeof bits);
    }
    const pa_vector sparse =
        pa_vector_compress((pa_vector){self->width, values, NULL}, values, self->columns);
    self->query = (pa_query){sparse.count, values, self->columns, 0};
    for (size_t i = 0; i < sparse.count; i++)
        self->query.squares += values[i] * values[i];
    return PULLARM_OK;
}

static void predict(void *state, size_t arm, pa_forecast *forecast) {
    pa_gp *self = state;
    const size_t model = self->pooled ? 0 : arm;
    float sums[2] = {0};
    if (model < self->basis_capacity) {
        const basis *b = &self->bases[model];
        const uint64_t mode = pa_denormals_flush();
        self->kernels->compare(&self->query, b->features, self->width, b->panels,
                               panels_for(b->count), self->similarities, sums);
        pa_denormals_restore(mode);
    }
    self->predicted = self->prior.mean + self->prior.deviation * sums[0];
    *forecast = (pa_forecast){self->predicted, self->prior.deviation /
                                                   sqrt(1 + sums[1] / (0.3 + self->prior.noise))};
}

static pullarm_status reserve(const pa_gp *self, basis *b, size_t points) {
    PA_TRY(PA_RESERVE(b->features, b->feature_capacity, panels_for(points) * self->width));
    PA_TRY(PA_RESERVE(b->panels, b->panel_capacity, panels_for(points)));
    PA_TRY(PA_RESERVE(b->whitener, b->whitener_capacity, triangle(points)));
    return PA_RESERVE(b->covariance, b->covariance_capacity, triangle(points));
}

/* The query becomes a point. It is `novelty` away from the span of the others, in variance, which
 * gives φ one more entry, whose weight nothing is known about. */
static pullarm_status keep(pa_gp *self, basis *b, float novelty) {
    const size_t n = b->count;
    PA_TRY(reserve(self, b, n + 1));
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
    double noise = fmax(self->prior.noise / weight, least_noise);
    /* A point too like the others would cost precision, and with more noise it adds less. */
    const bool wanted = fabs(error) > pa_tuned.gp_worth_keeping &&
                        novelty > 0.01 + 0.02 * self->prior.noise / fmax(weight, 1);
    if (b->count == 0 || (wanted && b->count < self->budget))
        PA_TRY(keep(self, b, novelty));
    else
        noise += fmaxf(novelty, 0); /* what the points cannot express is noise to them */
    update(self, b, error, noise);
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pa_example *example) {
    pa_gp *self = state;
    const size_t model = self->pooled ? 0 : example->arm;
    PA_TRY(PA_RESERVE(self->bases, self->basis_capacity, model + 1));
    basis *b = &self->bases[model];
    const double miss = example->reward - self->predicted;
    const double error = fmax(-1e6, fmin(miss / self->prior.deviation, 1e6));
    if (b->count == 0 || fabs(error) * fmax(example->weight, 1) > pa_tuned.gp_worth_learning) {
        const uint64_t mode = pa_denormals_flush();
        const pullarm_status status = correct(self, b, error, example->weight);
        pa_denormals_restore(mode);
        PA_TRY(status);
    }
    const size_t nearest = largest(self->similarities, b->count);
    b->panels[nearest / PA_PANEL].support[nearest % PA_PANEL] += (float)example->weight;
    return PULLARM_OK;
}

/* Leaves each column's variance in the first row of `moments`. */
static pullarm_status measure_spread(pa_gp *self, const pa_training *training) {
    const size_t count = pa_training_count(training);
    const size_t rows = PA_MIN(count, SAMPLE_ROWS);
    double *squares = memset(self->moments, 0, 2 * self->width * sizeof *self->moments);
    double *means = squares + self->width;
    for (size_t r = 0; r < rows; r++) {
        pa_features x;
        PA_TRY(pa_training_features(training, r * count / rows, &x));
        for (size_t j = 0; j < self->width; j++) {
            means[j] += x.dense[j] / (double)rows;
            squares[j] += x.dense[j] * x.dense[j] / (double)rows;
        }
    }
    for (size_t j = 0; j < self->width; j++)
        squares[j] = fmax(squares[j] - means[j] * means[j], 0);
    return PULLARM_OK;
}

/* Stretches the columns that other models found useful, and sets the kernel's width by the mean
 * distance between rows. */
static void fit_stretch(pa_gp *self, const double *gains) {
    const double *variances = self->moments;
    double gain = 0;
    double variance = 0;
    for (size_t j = 0; j < self->width; j++) {
        gain += gains[j];
        variance += variances[j];
    }
    const double even =
        pa_tuned.gp_even_relevance / (double)self->width; /* so that none is written off */
    double distance = 0;
    for (size_t j = 0; j < self->width; j++) {
        const double relevance = gain > 0 && variance > 0
                                     ? (gains[j] / gain + even) / (variances[j] / variance + even)
                                     : 1;
        self->stretch[j] = (float)relevance;
        distance += 2 * relevance * variances[j];
    }
    for (size_t j = 0; j < self->width; j++)
        self->stretch[j] = (float)sqrt(self->stretch[j] * pa_tuned.gp_reach / fmax(distance, 1e-3));
}

/* The noise starts well below what the errors suggest. Early errors are mostly ignorance, and a
 * model that smooths them over lets one arm take the ground of others that are then never tried. */
static double noise_for(const pa_training *training) {
    const double rows = (double)pa_training_count(training);
    return pa_tuned.gp_noise +
           pa_tuned.gp_noise_slope * pa_training_noise_odds(training) * sqrt(1 + rows / 1000);
}

/* Heavy rows must stay above the least noise, or their weights would all count the same. */
static double noise_for_weights(const pa_training *training) {
    double weight = 0;
    for (size_t row = 0; row < pa_training_count(training); row++)
        weight += training->history->examples[row].weight;
    return 4 * least_noise * weight / (double)pa_training_count(training);
}

static pullarm_status fit(void *state, const pa_training *training) {
    pa_gp *self = state;
    free_bases(self);
    self->budget = training->frugal ? (self->most_points + 3) / 4 : self->most_points;
    self->prior.mean = training->base;
    self->prior.deviation = training->signal > 0 ? training->signal : 1;
    self->prior.noise = fmax(noise_for(training), noise_for_weights(training));
    PA_TRY(measure_spread(self, training));
    fit_stretch(self, training->gains);
    for (size_t row = 0; row < pa_training_count(training); row++) {
        const pa_example example = pa_training_example(training, row);
        pa_features features;
        PA_TRY(pa_training_features(training, row, &features));
        PA_TRY(look(self, &features));
        predict(self, example.arm, &(pa_forecast){0});
        PA_TRY(learn(self, &example));
    }
    return PULLARM_OK;
}

static void transfer_basis(pa_gp *self, basis *b, pa_store *store) {
    pa_store_size(store, &b->count, self->budget);
    if (b->count == 0 || !pa_store_try(store, reserve(self, b, b->count)))
        return;
    PA_STORE_ARRAY(store, b->features, panels_for(b->count) * self->width);
    PA_STORE_ARRAY(store, b->panels, panels_for(b->count));
    PA_STORE_ARRAY(store, b->whitener, triangle(b->count));
    PA_STORE_ARRAY(store, b->covariance, triangle(b->count));
}

static void transfer(void *state, const pa_training *training, pa_store *store) {
    pa_gp *self = state;
    pa_store_size(store, &self->budget, self->most_points);
    PA_STORE(store, self->prior);
    PA_STORE_ARRAY(store, self->stretch, self->width);
    size_t models = 1;
    for (size_t row = 0; row < pa_training_count(training) && !self->pooled; row++)
        models = PA_MAX(models, training->history->examples[row].arm + 1);
    pa_store_try(store, PA_RESERVE(self->bases, self->basis_capacity, models));
    for (size_t model = 0; model < models && !store->status; model++)
        transfer_basis(self, &self->bases[model], store);
}

const float *pa_gp_stretch(const void *state) { return ((const pa_gp *)state)->stretch; }

const pa_model_type pa_model_gp = {
    .name = "gp",
    .state_size = sizeof(pa_gp),
    .readings = 1,
    .init = init,
    .release = release,
    .fit = fit,
    .look = look,
    .predict = predict,
    .learn = learn,
    .transfer = transfer,
};
