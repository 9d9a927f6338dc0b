#include "models/glm/belief.h"

#include "base/memory.h"
#include "models/tuning.h"

#include <math.h>
#include <string.h>

enum { MOST_BELIEFS = 1 << 24 };

/* Drift and changes of D take a pass over Σ, so smaller ones than these wait until they add up. */
static const double least_drift = 0.005;
static const double least_change = 0.1;
/* As logarithms: the longest step of a scale, and how far it may stray in all. */
static const double longest_step = 1.5;
static const double farthest = 8;

static size_t width_of(const pa_beliefs *self) { return pa_groups_width(&self->groups); }
static size_t padded(const pa_beliefs *self) { return pa_round_up(width_of(self), PA_PAD_DOUBLES); }

static size_t length_of(const pa_beliefs *self) {
    return padded(self) + (self->full ? pa_covariance_row(padded(self)) : width_of(self));
}

static double *covariance_of(const pa_beliefs *self, const pa_belief *belief) {
    return belief->numbers + padded(self);
}

static double *variance_of(const pa_beliefs *self, const pa_belief *belief, size_t j) {
    return covariance_of(self, belief) + (self->full ? pa_covariance_row(j) + j : j);
}

pullarm_status pa_beliefs_init(pa_beliefs *beliefs, const pa_groups *groups, bool full,
                               double rate) {
    *beliefs = (pa_beliefs){pa_covariance_kernels_for(pa_isa()), *groups, full, .rate = rate};
    PA_TRY(PA_ALLOC(beliefs->relevances, width_of(beliefs)));
    PA_TRY(PA_ALLOC(beliefs->prior, width_of(beliefs)));
    return PA_ALLOC(beliefs->room, 2 * padded(beliefs));
}

static void forget_all(pa_beliefs *self) {
    for (size_t i = 0; i < self->capacity; i++) {
        free(self->list[i].numbers);
        self->list[i].numbers = NULL;
    }
}

void pa_beliefs_free(pa_beliefs *beliefs) {
    forget_all(beliefs);
    PA_FREE_ALL(beliefs->list, beliefs->relevances, beliefs->prior, beliefs->room);
}

static pullarm_status start_belief(pa_beliefs *self, size_t index, double time) {
    PA_TRY(PA_RESERVE(self->list, self->capacity, index + 1));
    pa_belief *belief = &self->list[index];
    PA_TRY(PA_ALLOC(belief->numbers, length_of(self)));
    for (size_t j = 0; j < width_of(self); j++)
        *variance_of(self, belief, j) = self->prior[j];
    belief->time = time;
    return PULLARM_OK;
}

static const pa_belief *find(const pa_beliefs *self, size_t index) {
    return index < self->capacity && self->list[index].numbers ? &self->list[index] : NULL;
}

static size_t count_started(const pa_beliefs *self) {
    size_t count = 0;
    for (size_t index = 0; index < self->capacity; index++)
        count += find(self, index) != NULL;
    return count;
}

void pa_beliefs_transfer(pa_beliefs *beliefs, pa_store *store) {
    PA_STORE(store, beliefs->scales);
    PA_STORE(store, beliefs->usual);
    PA_STORE(store, beliefs->overlap);
    PA_STORE_ARRAY(store, beliefs->relevances, width_of(beliefs));
    PA_STORE_ARRAY(store, beliefs->prior, width_of(beliefs));
    size_t count = count_started(beliefs);
    pa_store_size(store, &count, MOST_BELIEFS);
    for (size_t index = 0; count > 0 && !store->status; count--, index++) {
        while (!store->loading && !find(beliefs, index))
            index++;
        pa_store_size(store, &index, MOST_BELIEFS - 1);
        if (store->loading && !(pa_store_check(store, !find(beliefs, index)) &&
                                pa_store_try(store, start_belief(beliefs, index, 0))))
            return;
        PA_STORE(store, beliefs->list[index].time);
        PA_STORE_ARRAY(store, beliefs->list[index].numbers, length_of(beliefs));
    }
}

/* ρ. A diagonal may be far longer than x, and then waits until the pass has been paid for. */
static double kept_share(const pa_beliefs *self, const pa_belief *belief, double time) {
    const double elapsed = time - belief->time;
    const bool due = self->rate * elapsed > least_drift && 256 * elapsed > (double)width_of(self);
    return due ? exp(-self->rate * elapsed) : 1;
}

static double weighted_squares(const double *weights, const pa_regressors *x) {
    double sum = 0;
    for (const uint32_t *j = x->columns; j < x->columns + x->count; j++)
        sum += weights[*j] * x->values[*j] * x->values[*j];
    return sum;
}

pa_gaussian pa_beliefs_predict(const pa_beliefs *beliefs, size_t index, const pa_regressors *x,
                               double time) {
    const pa_belief *belief = find(beliefs, index);
    if (!belief)
        return (pa_gaussian){0, weighted_squares(beliefs->prior, x)};
    const double *covariance = covariance_of(beliefs, belief);
    double mean = 0;
    double variance = 0;
    if (beliefs->full) {
        variance = beliefs->kernels->quadratic(covariance, x->values, x->columns, x->count);
        for (const uint32_t *j = x->columns; j < x->columns + x->count; j++)
            mean += belief->numbers[*j] * x->values[*j];
    } else {
        for (const uint32_t *j = x->columns; j < x->columns + x->count; j++) {
            mean += belief->numbers[*j] * x->values[*j];
            variance += covariance[*j] * x->values[*j] * x->values[*j];
        }
    }
    const double kept = kept_share(beliefs, belief, time);
    if (kept < 1)
        variance += (1 - kept * kept) * (weighted_squares(beliefs->prior, x) - variance);
    return (pa_gaussian){kept * mean, PA_MAX(variance, 0)};
}

pa_gaussian pa_beliefs_weight(const pa_beliefs *beliefs, size_t index, size_t column) {
    const pa_belief *belief = find(beliefs, index);
    if (!belief)
        return (pa_gaussian){0, beliefs->prior[column]};
    return (pa_gaussian){belief->numbers[column], PA_MAX(*variance_of(beliefs, belief, column), 0)};
}

/* This waits on memory, and Σ's diagonal is strewn over many cache lines. So of that it reads only
 * the intercept's entry, which follows μ, and takes the other weights to be as doubtful as ever. */
void pa_beliefs_add_arms(const pa_beliefs *beliefs, const pa_regressors *x, double slope,
                         const uint32_t *arms, size_t count, bool have_rows, float *means,
                         float *variances) {
    const double unknown = weighted_squares(beliefs->prior, x);
    const double others = unknown - beliefs->prior[0];
    for (size_t i = 0; i < count; i++) {
        const pa_belief *belief = find(beliefs, pa_arm_slot(arms ? arms[i] : i, have_rows));
        if (!belief) {
            variances[i] += (float)(slope * slope * unknown);
            continue;
        }
        double mean = 0;
        for (const uint32_t *j = x->columns; j < x->columns + x->count; j++)
            mean += belief->numbers[*j] * x->values[*j];
        means[i] += (float)(slope * mean);
        variances[i] +=
            (float)(slope * slope * PA_MAX(*covariance_of(beliefs, belief) + others, 0));
    }
}

double pa_beliefs_mean(const pa_beliefs *beliefs, size_t index, size_t column, double time) {
    const pa_belief *belief = find(beliefs, index);
    return belief ? kept_share(beliefs, belief, time) * belief->numbers[column] : 0;
}

static void drift(const pa_beliefs *self, pa_belief *belief, double time) {
    const double kept = kept_share(self, belief, time);
    if (kept == 1)
        return;
    double *covariance = covariance_of(self, belief);
    const size_t entries = length_of(self) - padded(self);
    for (size_t i = 0; i < entries; i++)
        covariance[i] *= kept * kept;
    for (size_t j = 0; j < width_of(self); j++) {
        belief->numbers[j] *= kept;
        *variance_of(self, belief, j) += (1 - kept * kept) * self->prior[j];
    }
    belief->time = time;
}

/* `direction` is Σx. */
static void move_full(const pa_beliefs *self, pa_belief *belief, const double *direction,
                      pa_message message) {
    const size_t width = width_of(self);
    for (size_t j = 0; j < width; j++)
        belief->numbers[j] += message.slope * direction[j];
    self->kernels->add_outer(covariance_of(self, belief), width, direction, -message.curvature);
}

static void move_one(double *mean, double *variance, double x, pa_message message) {
    const double direction = *variance * x;
    *mean += message.slope * direction;
    *variance -= message.curvature * direction * direction;
}

pullarm_status pa_beliefs_learn(pa_beliefs *beliefs, size_t index, const pa_regressors *x,
                                double time, pa_message message) {
    if (!find(beliefs, index))
        PA_TRY(start_belief(beliefs, index, time));
    pa_belief *belief = &beliefs->list[index];
    double *covariance = covariance_of(beliefs, belief);
    beliefs->overlap = PA_MAX((double)x->count, 0.99 * beliefs->overlap);
    drift(beliefs, belief, time);
    if (beliefs->full) {
        beliefs->kernels->times(covariance, width_of(beliefs), x->values, beliefs->room);
        move_full(beliefs, belief, beliefs->room, message);
        return PULLARM_OK;
    }
    for (const uint32_t *j = x->columns; j < x->columns + x->count; j++)
        move_one(&belief->numbers[*j], &covariance[*j], x->values[*j], message);
    return PULLARM_OK;
}

/* With Γ = I − D^-½ Σ D^-½, the log evidence has the slope (μⱼ²/Dⱼ − Γⱼⱼ) / 2 in log Dⱼ, and the
 * Fisher information Γⱼₖ² / 2. Adds up the slopes, and the information's rows within the group. A
 * diagonal lacks the rest of its row, which is taken to be like it for each weight that it
 * overlaps, and cannot bring the sum above Γⱼⱼ / 2. */
static void weigh_evidence(const pa_beliefs *self, const pa_belief *belief, size_t first,
                           size_t end, double *slopes, double *informations) {
    for (size_t j = first; j < end; j++) {
        const double precision = 1 / self->prior[j];
        const double known = 1 - *variance_of(self, belief, j) * precision;
        slopes[j] += (belief->numbers[j] * belief->numbers[j] * precision - known) / 2;
        informations[j] +=
            (self->full ? known * known : fmin(fabs(known), self->overlap * known * known)) / 2;
        for (size_t k = first; self->full && k < j; k++) {
            const double entry = covariance_of(self, belief)[pa_covariance_row(j) + k];
            const double information = entry * entry * precision / (2 * self->prior[k]);
            informations[j] += information;
            informations[k] += information;
        }
    }
}

/* A step of Fisher scoring for a logarithm whose own prior is N(0, doubt). Upwards the evidence is
 * linear in the variance rather than in its logarithm, and a plain step would overshoot. */
static double score_step(double *value, double slope, double information, double doubt) {
    const double step = (doubt * slope - *value) / (doubt * information + 1);
    const double taken = step > 0 ? fmin(log1p(step), longest_step) : fmax(step, -longest_step);
    *value = fmax(-farthest, fmin(*value + taken, farthest));
    return step;
}

static void improve_scales(pa_beliefs *self) {
    double *slopes = self->room;
    double *informations = self->room + padded(self);
    memset(self->room, 0, 2 * padded(self) * sizeof *self->room);
    for (size_t g = 0; g < self->groups.count; g++) {
        const size_t first = self->groups.starts[g];
        const size_t end = self->groups.starts[g + 1];
        for (size_t index = 0; index < self->capacity; index++)
            if (find(self, index))
                weigh_evidence(self, find(self, index), first, end, slopes, informations);
        double slope = 0;
        double information = 0;
        for (size_t j = first; j < end; j++) {
            slope += slopes[j];
            information += informations[j];
        }
        const double step = score_step(&self->scales[g], slope, information, pa_tuned.scale_doubt);
        for (size_t j = first; j < end && end - first > 1; j++)
            score_step(&self->relevances[j], slopes[j] - step * informations[j], informations[j],
                       pa_tuned.relevance_doubt);
    }
}

static double wanted_prior(const pa_beliefs *self, size_t group, size_t j) {
    return self->usual[group] * exp(self->scales[group] + self->relevances[j]);
}

void pa_beliefs_restart(pa_beliefs *beliefs, const double usual[PA_MOST_GROUPS]) {
    improve_scales(beliefs);
    forget_all(beliefs);
    memcpy(beliefs->usual, usual, sizeof beliefs->usual);
    for (size_t g = 0; g < beliefs->groups.count; g++)
        for (size_t j = beliefs->groups.starts[g]; j < beliefs->groups.starts[g + 1]; j++)
            beliefs->prior[j] = wanted_prior(beliefs, g, j);
}

/* Another prior for weight j is an observation that it is 0, whose precision may be negative. */
static void change_prior(pa_beliefs *self, pa_belief *belief, size_t j, double precision) {
    double *variance = variance_of(self, belief, j);
    const double curvature = precision / (1 + precision * *variance);
    const pa_message message = {-curvature * belief->numbers[j], curvature};
    if (!self->full) {
        move_one(&belief->numbers[j], variance, 1, message);
        return;
    }
    const double *covariance = covariance_of(self, belief);
    for (size_t k = 0; k < padded(self); k++)
        self->room[k] = covariance[pa_covariance_row(PA_MAX(j, k)) + PA_MIN(j, k)];
    move_full(self, belief, self->room, message);
}

void pa_beliefs_rescale(pa_beliefs *beliefs) {
    improve_scales(beliefs);
    for (size_t g = 0; g < beliefs->groups.count; g++)
        for (size_t j = beliefs->groups.starts[g]; j < beliefs->groups.starts[g + 1]; j++) {
            const double wanted = wanted_prior(beliefs, g, j);
            if (fabs(wanted - beliefs->prior[j]) < least_change * wanted)
                continue;
            for (pa_belief *b = beliefs->list; b < beliefs->list + beliefs->capacity; b++)
                if (b->numbers)
                    change_prior(beliefs, b, j, 1 / wanted - 1 / beliefs->prior[j]);
            beliefs->prior[j] = wanted;
        }
}

size_t pa_beliefs_rescaling_cost(const pa_beliefs *beliefs) {
    const double rows_for_one =
        beliefs->full ? 1 : 1 / fmax(beliefs->overlap, 256); /* a row has a cost of its own */
    return (size_t)((double)(count_started(beliefs) * width_of(beliefs)) * rows_for_one);
}
