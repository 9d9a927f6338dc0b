#include "models/glm/glm.h"

#include "base/stats.h"
#include "models/glm/regression.h"
#include "models/tuning.h"

#include <math.h>

/* A baseline is a value that at least this share of the rewards have, and more than two rows. */
static const double baseline_share = 0.1;
/* The work that a fit may spend on going over heavy rows several times, in rows. */
enum { MOST_PASSES = 64, PASS_BUDGET = 1 << 15 };

typedef struct glm {
    pa_design design;
    pa_regression chance, amount;
    struct {
        uint64_t has_baseline, has_amounts; /* the second is false while all amounts are alike */
        double baseline;
        pa_forecast usual_amount;
    } form;
} glm;

static pullarm_status init(void *state, const pa_model_setup *setup) {
    glm *self = state;
    PA_TRY(pa_design_init(&self->design, setup));
    PA_TRY(pa_regression_init(&self->chance, &self->design, setup->arms, true));
    return pa_regression_init(&self->amount, &self->design, setup->arms, false);
}

static void release(void *state) {
    glm *self = state;
    pa_design_free(&self->design);
    pa_regression_free(&self->chance);
    pa_regression_free(&self->amount);
}

static pullarm_status look(void *state, const pa_features *features) {
    glm *self = state;
    pa_design_look(&self->design, features->terms);
    pa_regression_look(&self->chance);
    pa_regression_look(&self->amount);
    return PULLARM_OK;
}

static pa_forecast chance_for(glm *self, size_t arm) {
    return self->form.has_baseline ? pa_regression_predict(&self->chance, arm)
                                   : (pa_forecast){1, 0};
}

static pa_forecast amount_for(glm *self, size_t arm) {
    return self->form.has_amounts ? pa_regression_predict(&self->amount, arm)
                                  : self->form.usual_amount;
}

static void predict(void *state, size_t arm, pa_forecast *forecast) {
    glm *self = state;
    const pa_forecast chance = chance_for(self, arm);
    const pa_forecast amount = amount_for(self, arm);
    const double by_chance = chance.deviation * amount.mean;
    const double by_amount = chance.mean * amount.deviation;
    *forecast = (pa_forecast){self->form.baseline + chance.mean * amount.mean,
                              sqrt(by_chance * by_chance + by_amount * by_amount)};
}

pa_tangent pa_glm_tangent(void *state, size_t arm) {
    glm *self = state;
    const double chance = chance_for(self, arm).mean;
    /* Both slopes leave out a factor of the chance, which may be all but 0. */
    const double by_chance =
        self->form.has_baseline ? fmax(1 - chance, 1e-6) * amount_for(self, arm).mean : 0;
    const double by_amount = self->form.has_amounts ? self->amount.fit.link.unit : 0;
    const double length = hypot(by_chance, by_amount);
    pa_tangent tangent = {.design = &self->design};
    if (by_chance != 0)
        pa_tangent_add(&tangent, &self->chance, by_chance / length);
    if (by_amount != 0)
        pa_tangent_add(&tangent, &self->amount, by_amount / length);
    return tangent;
}

static bool has_amount(const glm *self, double reward) {
    return !self->form.has_baseline || reward != self->form.baseline;
}

static pullarm_status learn_chance(glm *self, pa_example example) {
    example.reward = has_amount(self, example.reward);
    return self->form.has_baseline ? pa_regression_learn(&self->chance, &example) : PULLARM_OK;
}

static pullarm_status learn_amount(glm *self, pa_example example) {
    if (!self->form.has_amounts || !has_amount(self, example.reward))
        return PULLARM_OK;
    example.reward -= self->form.baseline;
    return pa_regression_learn(&self->amount, &example);
}

static pullarm_status learn(void *state, const pa_example *example) {
    PA_TRY(learn_chance(state, *example));
    return learn_amount(state, *example);
}

/* The likeliest baseline is 0, and after that an end of the rewards. */
static void choose_baseline(glm *self, const pa_training *training) {
    const double values[] = {0, training->rewards->least, training->rewards->most};
    double weights[PA_COUNT(values)] = {0};
    double total = 0;
    bool two_valued = true;
    for (size_t row = 0; row < pa_training_count(training); row++) {
        const pa_example example = pa_training_example(training, row);
        for (size_t v = 0; v < PA_COUNT(values); v++)
            weights[v] += example.reward == values[v] ? example.weight : 0;
        two_valued &= example.reward == values[1] || example.reward == values[2];
        total += example.weight;
    }
    self->form.has_baseline = false;
    self->form.baseline = 0;
    for (size_t v = 0; v < PA_COUNT(values) && !self->form.has_baseline; v++)
        if (weights[v] > (two_valued ? 0 : fmax(baseline_share * total, 2))) {
            self->form.has_baseline = true;
            self->form.baseline = values[v];
        }
}

typedef struct census {
    size_t rows;        /* that have an amount */
    pa_moments amounts; /* less the baseline */
    double deviation;   /* of those */
    double others;      /* the weight of the rows at the baseline */
} census;

static census take_census(const glm *self, const pa_training *training) {
    census found = {0};
    for (size_t row = 0; row < pa_training_count(training); row++) {
        const pa_example example = pa_training_example(training, row);
        if (has_amount(self, example.reward)) {
            pa_moments_add_weighted(&found.amounts, example.reward - self->form.baseline,
                                    example.weight);
            found.rows++;
        } else {
            found.others += example.weight;
        }
    }
    found.deviation = found.rows ? sqrt(found.amounts.squares / found.amounts.count) : 0;
    return found;
}

/* A filter takes a row's whole weight at once, as though a thousand failures had come before the
 * first success. So heavy rows are dealt out over several passes. */
static size_t passes_for(const pa_training *training) {
    const size_t count = pa_training_count(training);
    double heaviest = 1;
    for (size_t row = 0; row < count && !training->history->partial; row++)
        heaviest = fmax(heaviest, training->history->examples[row].weight);
    const size_t affordable = PA_MIN(MOST_PASSES, 1 + PASS_BUDGET / (count + 1));
    return (size_t)fmin(heaviest, (double)affordable);
}

/* The passes grow, so that the early ones find the place at which the later ones are linearised.
 * Only the last lets time go by. */
static pullarm_status replay(glm *self, const pa_training *training, size_t passes,
                             pullarm_status (*learn_part)(glm *, pa_example)) {
    for (size_t pass = 0; pass < passes; pass++) {
        const double share = (double)(3 * pass * (pass + 1) + 1) / pow((double)passes, 3);
        for (size_t row = 0; row < pa_training_count(training); row++) {
            pa_example example = pa_training_example(training, row);
            if (learn_part == learn_amount && !has_amount(self, example.reward))
                continue;
            example.weight *= share;
            example.time = pass + 1 < passes ? training->history->examples[0].time : example.time;
            pa_features features;
            PA_TRY(pa_training_features(training, row, &features));
            PA_TRY(look(self, &features));
            PA_TRY(learn_part(self, example));
        }
    }
    return PULLARM_OK;
}

static pullarm_status fit_chance(glm *self, const pa_training *training, census found) {
    const size_t passes = passes_for(training);
    const double log_odds = log((found.amounts.count + 0.5) / (found.others + 0.5));
    pa_regression_restart(&self->chance, (pa_link){log_odds, 1, pa_tuned.chance_variance},
                          passes * pa_training_count(training));
    return replay(self, training, passes, learn_chance);
}

/* Purchases vary far more by luck than by arm, so effects are expected in proportion to their mean
 * where that is the smaller. */
static pullarm_status fit_amount(glm *self, const pa_training *training, census found) {
    pa_link link = {found.amounts.mean, found.deviation, 1};
    if (self->form.has_baseline)
        link.effect =
            pa_tuned.purchase_variance * fmax(0.01, fmin(pow(link.offset / link.unit, 2), 1));
    pa_regression_restart(&self->amount, link, found.rows);
    return replay(self, training, 1, learn_amount);
}

static pullarm_status fit(void *state, const pa_training *training) {
    glm *self = state;
    const bool knows_nothing = !self->form.has_amounts && self->form.usual_amount.mean == 0;
    const bool afresh = knows_nothing || !training->history->partial;
    if (afresh) {
        PA_TRY(pa_design_fit(&self->design, training));
        choose_baseline(self, training);
    }
    const census found = take_census(self, training);
    if (afresh && self->form.has_baseline)
        PA_TRY(fit_chance(self, training, found));
    const bool suited =
        self->form.has_amounts ? found.deviation < 8 * self->amount.fit.link.unit : found.rows == 0;
    if (!afresh && suited)
        return PULLARM_OK;
    /* Before the first amount, neither its size nor its sign is known. */
    self->form.usual_amount =
        (pa_forecast){found.amounts.mean, found.rows ? 0 : fmax(fabs(self->form.baseline), 1)};
    self->form.has_amounts = found.deviation > 0;
    return self->form.has_amounts ? fit_amount(self, training, found) : PULLARM_OK;
}

static void transfer(void *state, const pa_training *training, pa_store *store) {
    (void)training;
    glm *self = state;
    PA_STORE(store, self->form);
    PA_STORE(store, self->design.factors);
    pa_regression_transfer(&self->chance, store);
    pa_regression_transfer(&self->amount, store);
}

/* The weight of a term as the lens gives it. `group` is that of its place among the shared ones. */
static double weight_of(const pa_regression *part, size_t arm, size_t group, size_t index) {
    const pa_design *design = part->design;
    double weight =
        pa_regression_shared_weight(part, pa_design_column(&design->shared_groups, group, index));
    if (group <= PA_CONTEXT && design->split == design->end)
        weight += pa_regression_own_weight(part, arm,
                                           pa_design_column(&design->own_groups, group, index));
    if (group == PA_CONTEXT || group == PA_PRODUCT)
        weight *= design->factors[0];
    return group >= PA_ROW ? weight * design->factors[1] : weight;
}

static void write_weights(const pa_regression *part, size_t arm, const pa_coefficients *out,
                          double *row) {
    const size_t split = part->design->split;
    const size_t rest = part->design->end - split;
    row[pa_coefficients_length(out) - 1] =
        part->fit.link.offset + weight_of(part, arm, PA_INTERCEPT, 0);
    for (size_t i = 0; i < split; i++)
        row[i] = weight_of(part, arm, PA_CONTEXT, i);
    for (size_t j = 0; j < rest; j++)
        row[out->shared_width + j] = weight_of(part, arm, PA_ROW, j);
    for (size_t k = 0; out->product && k < split * rest; k++)
        row[pa_coefficient_at(out, k / rest, k % rest)] = weight_of(part, arm, PA_PRODUCT, k);
}

void pa_glm_coefficients(const void *state, const pa_lens *lens, pa_coefficients *out) {
    const glm *self = state;
    const size_t length = pa_coefficients_length(out);
    for (size_t arm = 0; arm < out->rows; arm++)
        write_weights(self->form.has_baseline ? &self->chance : &self->amount, arm, out,
                      out->numbers + arm * length);
    if (self->form.has_baseline && self->form.usual_amount.mean < 0)
        for (size_t i = 0; i < out->rows * length; i++)
            out->numbers[i] = -out->numbers[i];
    for (size_t term = 0; term < self->design.end; term++)
        pa_coefficients_unscale(out, term, lens->columns[term].centre, pa_lens_slope(lens, term));
}

const pa_model_type pa_model_glm = {
    .name = "glm",
    .state_size = sizeof(glm),
    .readings = 1,
    .init = init,
    .release = release,
    .fit = fit,
    .look = look,
    .predict = predict,
    .learn = learn,
    .transfer = transfer,
};
