#include "models/glm/regression.h"

#include "base/stats.h"
#include "models/tuning.h"

#include <math.h>

enum { MOST_ENTRIES = 1 << 21 }; /* of the covariances that a choice among all arms would read */
enum { LONGEST_WAIT = 2048 };    /* in rows, for the scales to be set again */

/* Filters with less of the mixture are not consulted. */
static const double least_weight = 0.05;
/* The variance of an amount before any is known, in its unit. */
static const double first_noise = 0.2;
/* The least variance of an amount, and of what one row may leave of a score's. Both keep Σ's
 * rounding errors far below Σ. */
static const double least_noise = 1e-7;
static const double least_left = 1e-8;

/* Filter 0 takes the weights to stay as they are, and each later one to drift faster. */
static double rate_of(size_t filter) {
    const double slower = (double)(PA_FILTERS - 1 - filter);
    return filter ? pa_tuned.fastest_drift / pow(pa_tuned.drift_ratio, slower) : 0;
}

static double prior_weight(size_t filter) {
    return filter ? pa_tuned.drift_prior : 1 - (PA_FILTERS - 1) * pa_tuned.drift_prior;
}

static bool has_rows(const pa_design *design) { return design->split < design->end; }

/* A small covariance costs next to nothing. A larger one is kept only where it matters most: in the
 * filter without drift, for the weights that tell the arms apart. */
static bool affords_covariance(const pa_groups *groups, bool matters, size_t uses) {
    const double width = (double)pa_groups_width(groups);
    return width <= pa_tuned.cheap_width || (matters && width <= pa_tuned.full_width &&
                                             width * width * (double)uses <= MOST_ENTRIES);
}

pullarm_status pa_regression_init(pa_regression *regression, const pa_design *design, size_t arms,
                                  bool logistic) {
    *regression = (pa_regression){.design = design, .logistic = logistic};
    for (size_t f = 0; f < PA_FILTERS; f++) {
        pa_filter *filter = &regression->filters[f];
        const bool shared =
            affords_covariance(&design->shared_groups, f == 0 && has_rows(design), 1);
        const bool own = affords_covariance(&design->own_groups, f == 0 && !has_rows(design), arms);
        filter->fit.noise = first_noise;
        PA_TRY(pa_beliefs_init(&filter->shared, &design->shared_groups, shared, rate_of(f)));
        PA_TRY(pa_beliefs_init(&filter->own, &design->own_groups, own, rate_of(f)));
    }
    return PULLARM_OK;
}

void pa_regression_free(pa_regression *regression) {
    for (pa_filter *f = regression->filters; f < regression->filters + PA_FILTERS; f++) {
        pa_beliefs_free(&f->shared);
        pa_beliefs_free(&f->own);
    }
}

void pa_regression_transfer(pa_regression *regression, pa_store *store) {
    PA_STORE(store, regression->fit);
    for (pa_filter *f = regression->filters; f < regression->filters + PA_FILTERS; f++) {
        PA_STORE(store, f->fit);
        pa_beliefs_transfer(&f->shared, store);
        pa_beliefs_transfer(&f->own, store);
    }
}

/* What the features say of all arms alike, and an arm's own weights beside those of its row, start
 * small: each overlaps with other weights, and the beliefs about the two are kept apart. */
void pa_regression_restart(pa_regression *regression, pa_link link, size_t rows) {
    const double minor = pa_tuned.minor_variance * link.effect;
    const double own = has_rows(regression->design) ? minor : link.effect;
    for (size_t f = 0; f < PA_FILTERS; f++) {
        pa_filter *filter = &regression->filters[f];
        pa_beliefs_restart(&filter->shared,
                           (double[]){link.effect, minor, link.effect, link.effect});
        pa_beliefs_restart(&filter->own, (double[PA_MOST_GROUPS]){own, own});
        filter->fit.weight = prior_weight(f);
        filter->fit.seen = 3; /* the rows that the noise found so far is worth */
    }
    regression->fit.link = link;
    regression->fit.rows = regression->fit.last_rescaling = 0;
    regression->fit.next_rescaling = rows + 16;
}

void pa_regression_look(pa_regression *regression) {
    for (size_t f = 0; f < PA_FILTERS; f++)
        regression->filters[f].looked = false;
}

static pa_gaussian score_of(const pa_regression *self, pa_filter *filter, size_t arm) {
    const pa_design *design = self->design;
    if (!filter->looked)
        filter->common = pa_beliefs_predict(&filter->shared, 0, &design->shared, self->fit.time);
    filter->looked = true;
    const pa_gaussian own = pa_beliefs_predict(&filter->own, pa_arm_slot(arm, has_rows(design)),
                                               &design->own, self->fit.time);
    return (pa_gaussian){filter->common.mean + own.mean, filter->common.variance + own.variance};
}

/* E σ(z) ≈ σ(κ · mean), by the likeness of σ to the normal distribution (MacKay 1992). */
static double moderation(double variance) { return 1 / sqrt(1 + PA_PI / 8 * variance); }
static double sigmoid(double z) { return 1 / (1 + exp(-z)); }

pa_forecast pa_regression_predict(pa_regression *regression, size_t arm) {
    double total = 0;
    double mean = 0;
    double squares = 0;
    for (pa_filter *f = regression->filters; f < regression->filters + PA_FILTERS; f++) {
        if (f->fit.weight < least_weight)
            continue;
        const pa_gaussian score = score_of(regression, f, arm);
        total += f->fit.weight;
        mean += f->fit.weight * score.mean;
        squares += f->fit.weight * (score.variance + score.mean * score.mean);
    }
    mean /= total;
    const double variance = PA_MAX(squares / total - mean * mean, 0);
    const pa_link *link = &regression->fit.link;
    if (!regression->logistic)
        return (pa_forecast){link->offset + link->unit * mean, link->unit * sqrt(variance)};
    const double kappa = moderation(variance);
    const double chance = sigmoid(kappa * (link->offset + mean));
    return (pa_forecast){chance, chance * (1 - chance) * kappa * sqrt(variance)};
}

/* Many rows alike are taken in steps that double, since each changes the slope for the next. */
static double observe_success(pa_gaussian score, bool success, double weight, pa_message *message) {
    const double sign = success ? 1 : -1;
    const double first = score.variance;
    double log_likelihood = 0;
    double left = 1; /* the share of the first variance */
    *message = (pa_message){0};
    for (double done = 0; done < weight && left > least_left;) {
        const double rows = PA_MIN(weight - done, 1 + done);
        const double kappa = moderation(first * left);
        const double miss = sigmoid(-sign * kappa * (score.mean + first * message->slope));
        const double curvature = kappa * kappa * miss * (1 - miss);
        const double share = rows / (1 + (rows - 1) * curvature * first * left);
        message->slope += left * share * sign * kappa * miss;
        message->curvature += left * left * share * curvature;
        left *= 1 - left * first * share * curvature;
        log_likelihood += rows * log(1 - miss + 1e-12);
        done += rows;
    }
    return log_likelihood;
}

/* An error counts up to a number of deviations (Huber 1964). That number grows with the rows, so
 * that the estimate ends at the mean of skewed amounts and not short of it. The noise takes errors
 * in full, or a large reward that keeps coming would never count. */
static double observe_amount(const pa_regression *self, pa_filter *filter, pa_gaussian score,
                             double amount, double weight, pa_message *message) {
    const double spread = filter->fit.noise + score.variance;
    const double limit =
        pa_tuned.huber * sqrt(spread) * pow(1 + (double)self->fit.rows / 1000, 0.25);
    const double error = fmax(-limit, fmin(amount - score.mean, limit));
    const double noise = fmax(filter->fit.noise / weight, least_left * score.variance);
    *message = (pa_message){error / (noise + score.variance), 1 / (noise + score.variance)};
    const double squares = error * error / spread;
    filter->fit.noise *= 1 + (pow(amount - score.mean, 2) / spread - 1) *
                                 fmin(pa_fading_share(&filter->fit.seen, weight), 0.5);
    filter->fit.noise = fmax(filter->fit.noise, least_noise);
    return -weight * (squares + log(spread)) / 2;
}

static void reweigh(pa_regression *self, const double log_likelihoods[PA_FILTERS]) {
    double best = log_likelihoods[0];
    for (size_t f = 1; f < PA_FILTERS; f++)
        best = PA_MAX(best, log_likelihoods[f]);
    double total = 0;
    for (size_t f = 0; f < PA_FILTERS; f++)
        total += self->filters[f].fit.weight *= exp(PA_MAX(log_likelihoods[f] - best, -50));
    for (size_t f = 0; f < PA_FILTERS; f++) {
        double *weight = &self->filters[f].fit.weight;
        *weight = (1 - pa_tuned.switching) * *weight / total + pa_tuned.switching * prior_weight(f);
    }
}

/* It never takes more work than the rows since the last time did. */
static void rescale_when_paid_for(pa_regression *self) {
    const pa_filter *dearest = self->filters;
    const size_t cost =
        pa_beliefs_rescaling_cost(&dearest->own) + pa_beliefs_rescaling_cost(&dearest->shared);
    if (self->fit.rows >= self->fit.last_rescaling + cost) {
        for (pa_filter *f = self->filters; f < self->filters + PA_FILTERS; f++) {
            pa_beliefs_rescale(&f->shared);
            pa_beliefs_rescale(&f->own);
        }
        self->fit.last_rescaling = self->fit.rows;
    }
    self->fit.next_rescaling = self->fit.rows + 1 + PA_MIN(self->fit.rows / 4, LONGEST_WAIT);
}

pullarm_status pa_regression_learn(pa_regression *regression, const pa_example *example) {
    const pa_design *design = regression->design;
    const pa_link *link = &regression->fit.link;
    const double time = regression->fit.time = example->time;
    double log_likelihoods[PA_FILTERS];
    pa_regression_look(regression);
    for (size_t f = 0; f < PA_FILTERS; f++) {
        pa_filter *filter = &regression->filters[f];
        const pa_gaussian score = score_of(regression, filter, example->arm);
        pa_message message;
        log_likelihoods[f] =
            regression->logistic
                ? observe_success((pa_gaussian){link->offset + score.mean, score.variance},
                                  example->reward > 0, example->weight, &message)
                : observe_amount(regression, filter, score,
                                 (example->reward - link->offset) / link->unit, example->weight,
                                 &message);
        PA_TRY(pa_beliefs_learn(&filter->shared, 0, &design->shared, time, message));
        PA_TRY(pa_beliefs_learn(&filter->own, pa_arm_slot(example->arm, has_rows(design)),
                                &design->own, time, message));
    }
    if (regression->fit.rows == 0)
        regression->fit.first_time = time;
    if (time != regression->fit.first_time) /* rows that came at once say nothing of drift */
        reweigh(regression, log_likelihoods);
    if (++regression->fit.rows >= regression->fit.next_rescaling)
        rescale_when_paid_for(regression);
    return PULLARM_OK;
}

double pa_regression_shared_weight(const pa_regression *regression, size_t column) {
    double sum = 0;
    for (const pa_filter *f = regression->filters; f < regression->filters + PA_FILTERS; f++)
        sum += f->fit.weight * pa_beliefs_mean(&f->shared, 0, column, regression->fit.time);
    return regression->fit.link.unit * sum;
}

double pa_regression_own_weight(const pa_regression *regression, size_t arm, size_t column) {
    double sum = 0;
    for (const pa_filter *f = regression->filters; f < regression->filters + PA_FILTERS; f++)
        sum += f->fit.weight * pa_beliefs_mean(&f->own, arm, column, regression->fit.time);
    return regression->fit.link.unit * sum;
}
