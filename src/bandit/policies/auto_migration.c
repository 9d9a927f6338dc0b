/* Format 1 of auto, forest and kernel held no fitted forest or Gaussian process, only the
 * remembered rows, which are learned again. What it knew beyond those lay in each arm's mean reward
 * and, for auto, in a ridge regression. Their forecasts are taught to the generalised linear model.
 */
#include "bandit/order.h"
#include "bandit/policies/auto.h"
#include "bandit/scaling.h"
#include "models/gp/gp.h"
#include "models/ridge/ridge.h"

#include <math.h>

/* The rows that are dealt at random, and their share of the weight. */
enum { ROWS_FOR_AN_ARM = 128, MOST_ROWS = 1 << 16 };
static const double dealt_share = 0.2;

typedef struct old_example {
    uint64_t model;
    double reward, weight, surprise;
} old_example;

/* The old forecasts: the sharp and the smooth forest's, the Gaussian process's, and from LINEAR on
 * a diagonal filter's, the ridge regression's and the arm's mean. */
enum { SHARP, SMOOTH, GP, LINEAR, OLD_FORECASTS = 6 };

typedef struct old_state {
    double time;   /* of all that it learned */
    size_t models; /* one for each arm; with per-arm rows, one for all */
    struct {
        double weights[OLD_FORECASTS], prior[OLD_FORECASTS];
        double products[OLD_FORECASTS][OLD_FORECASTS], seen;
        pa_moments all;
        double within, least, most, scale[3];
        uint64_t graded;
    } head;
    pa_moments *earnings; /* [models] */
    double *remembered;   /* [models]: rows */

    pa_scaling *scaling; /* NULL without a ridge regression */
    struct {
        double centre, penalty, variance, weight;
    } line;
    pa_ridge *ridge;
    pa_joiner joiner;

    pa_rows rows;
    old_example *examples;
} old_state;

static bool had_ridge(const pa_auto *self) {
    const pa_shape *shape = &self->committee.shape;
    const double width = (double)pa_shape_width(shape);
    const double solves = shape->product ? (double)shape->per_arm_width : (double)shape->arms;
    return self->linear &&
           (width <= 64 || width * width * solves <= (shape->product ? 1 << 24 : 1 << 20));
}

static void read_ridge(old_state *old, pa_shape shape, pa_store *store) {
    if (!pa_store_try(store, pa_scaling_create(&shape, false, &old->scaling)))
        return;
    pa_scaling_transfer(old->scaling, SIZE_MAX, store);
    PA_STORE(store, old->line);
    shape.shared_width += shape.shared_width > 0;
    shape.per_arm_width += shape.per_arm_width > 0;
    const pa_ridge_setup setup = {pa_shape_width(&shape), shape.per_arm_width ? 0 : shape.arms,
                                  .penalty = old->line.penalty};
    if (pa_store_check(store, old->line.penalty > 0) &&
        pa_store_try(store, pa_joiner_init(&old->joiner, &shape)) &&
        pa_store_try(store, pa_ridge_create(&setup, &old->ridge)))
        pa_ridge_transfer(old->ridge, store);
}

static bool is_sound(double reward, double weight) {
    return fabs(reward) <= 1e31 && weight >= 0 && weight < 1e100;
}

static void read_rows(old_state *old, size_t width, pa_store *store) {
    pa_rows_transfer(&old->rows, width, store);
    if (store->status || !pa_store_try(store, PA_ALLOC(old->examples, old->rows.count)) ||
        !pa_store_try(store, PA_ALLOC(old->remembered, old->models)))
        return;
    PA_STORE_ARRAY(store, old->examples, old->rows.count);
    for (const old_example *e = old->examples; e < old->examples + old->rows.count; e++)
        if (pa_store_check(store, e->model < old->models && e->weight > 0 &&
                                      is_sound(e->reward, e->weight)))
            old->remembered[e->model]++;
    for (size_t i = 0; i < pa_rows_end(&old->rows); i++)
        pa_store_check(store, isfinite(old->rows.values[i]));
    pa_store_skip(store, 8 * sizeof(uint64_t)); /* the settings of the last fit */
}

static void read_state(const pa_auto *self, old_state *old, pa_store *store) {
    const pa_shape *shape = &self->committee.shape;
    old->models = shape->per_arm_width ? 1 : shape->arms;
    PA_STORE(store, old->head);
    if (!pa_store_try(store, PA_ALLOC(old->earnings, old->models)))
        return;
    PA_STORE_ARRAY(store, old->earnings, old->models);
    for (const pa_moments *e = old->earnings; e < old->earnings + old->models; e++)
        pa_store_check(store, is_sound(e->mean, e->count));
    if (had_ridge(self))
        read_ridge(old, *shape, store);
    if (self->payouts.has_features)
        read_rows(old, self->committee.lens.width, store);
}

/* A remembered row is the shared vector followed by the arm's own row, whose columns this moves
 * down in place. Which arm had that row was not kept, so the rows are dealt out evenly. */
static pa_observation take_row(const pa_shape *shape, old_state *old, size_t index) {
    const pa_vector x = pa_rows_at(&old->rows, index);
    const old_example *e = &old->examples[index];
    uint32_t *columns = old->rows.columns + old->rows.starts[index];
    size_t shared = 0;
    for (size_t i = 0; i < x.count; i++)
        if (columns[i] < shape->shared_width)
            shared++;
        else
            columns[i] -= (uint32_t)shape->shared_width;
    return (pa_observation){.shared = {shared, x.values, columns},
                            .row = {x.count - shared, x.values + shared, columns + shared},
                            .arm = shape->per_arm_width ? index % shape->arms : e->model,
                            .reward = e->reward,
                            .weight = e->weight,
                            .time = old->time};
}

/* Two rewards that stand for many, and the share of the upper one. */
typedef struct two_rewards {
    double values[2], share;
} two_rewards;

static two_rewards between(double low, double high, double mean) {
    high = fmax(high, mean);
    return (two_rewards){{low, high}, high > low ? (mean - low) / (high - low) : 1};
}

/* Two rewards with this mean. If rewards mostly lie at their least, as purchases do at 0, the lower
 * does too, and the upper gives them their variance. Otherwise both lie `noise` away. */
static two_rewards two_rewards_like(const old_state *old, pa_moments rewards, double mean,
                                    double noise) {
    const double least = old->head.least;
    if (!old->head.graded)
        return between(least, old->head.most, mean);
    const double variance = rewards.squares / rewards.count;
    const double above = rewards.mean - least;
    if (above > 0 && above * above < 2 * variance)
        return between(least, rewards.mean + variance / above, mean);
    return between(mean - noise, mean + noise, mean);
}

static double weight_of(two_rewards two, size_t side, double weight) {
    return weight * (side ? two.share : 1 - two.share);
}

/* Without features there were no rows, so each arm's rewards become two. */
static pullarm_status learn_means(pa_auto *self, const old_state *old) {
    for (size_t arm = 0; arm < old->models; arm++) {
        const pa_moments own = old->earnings[arm];
        if (own.count == 0)
            continue;
        const two_rewards two = two_rewards_like(old, own, own.mean, sqrt(own.squares / own.count));
        for (size_t side = 0; side < 2; side++) {
            const pa_observation seen = {.shared = pa_constant_feature,
                                         .arm = arm,
                                         .reward = two.values[side],
                                         .weight = weight_of(two, side, own.count),
                                         .time = old->time};
            if (seen.weight > 1e-100 && is_sound(seen.reward, seen.weight))
                PA_TRY(pa_auto_learn(self, &seen));
        }
    }
    return PULLARM_OK;
}

static pullarm_status old_forecast(old_state *old, pa_observation seen, size_t model,
                                   double *forecast) {
    *forecast = old->earnings[model].mean;
    if (!old->ridge)
        return PULLARM_OK;
    PA_TRY(pa_scale_observation(old->scaling, &seen));
    *forecast = old->line.centre +
                pa_ridge_mean(old->ridge, model, pa_join(&old->joiner, seen.shared, seen.row));
    return PULLARM_OK;
}

/* Adds a row whose mean reward is the old forecast. */
static pullarm_status add_forecast(pa_committee *committee, old_state *old, pa_observation seen,
                                   size_t model, pa_history *summary) {
    const double variance =
        old->ridge ? old->line.variance : old->head.within / old->head.all.count;
    double forecast;
    PA_TRY(old_forecast(old, seen, model, &forecast));
    /* A line runs below the least reward, where log odds would have to plunge to follow it. */
    const double least = committee->rewards.least;
    if (committee->rewards.floor == least)
        forecast = fmax(forecast, least + (old->earnings[model].mean - least) / 8);
    const two_rewards two = two_rewards_like(
        old, old->head.all, pa_believed(&committee->rewards, forecast), sqrt(variance));
    for (size_t side = 0; side < 2; side++) {
        const pa_example example = {seen.arm, two.values[side],
                                    .weight = weight_of(two, side, seen.weight), .time = old->time};
        if (example.weight > 1e-100 && is_sound(example.reward, example.weight))
            PA_TRY(pa_history_add(summary, pa_join(&committee->joiner, seen.shared, seen.row),
                                  example));
    }
    return PULLARM_OK;
}

/* An arm's rows here weigh as much as all that it had. Most of that goes to its own, whose moments
 * a logistic fit shares with the ridge regression. Some goes to rows dealt at random, since those
 * of an arm that was long out of favour are gone. */
static pullarm_status summarize(pa_committee *committee, old_state *old, const pa_observation *rows,
                                pa_history *summary) {
    const bool has_rows = committee->shape.per_arm_width > 0;
    const size_t dealt = has_rows ? 0 : PA_MIN(ROWS_FOR_AN_ARM * old->models, MOST_ROWS);
    const size_t count = PA_MAX(old->rows.count, dealt);
    for (size_t i = 0; i < count; i++) {
        if (i < dealt) {
            pa_observation seen = rows[pa_mix(i) % old->rows.count];
            seen.arm = i % old->models;
            seen.weight =
                dealt_share * old->earnings[seen.arm].count * (double)old->models / (double)dealt;
            PA_TRY(add_forecast(committee, old, seen, seen.arm, summary));
        }
        if (i < old->rows.count) {
            const size_t model = old->examples[i].model;
            pa_observation seen = rows[i];
            seen.weight = (1 - dealt_share) * old->earnings[model].count / old->remembered[model];
            PA_TRY(add_forecast(committee, old, seen, model, summary));
        }
    }
    return PULLARM_OK;
}

/* Sums that one wild reward had ruined are not worth keeping. */
static bool knew_more(const pa_auto *self, const old_state *old) {
    const pa_committee *committee = &self->committee;
    return committee->fit.rows && old->head.all.count > 1.1 * committee->since.weight &&
           (old->ridge || !self->linear) &&
           old->head.most - old->head.least <= 100 * pa_rewards_range(&committee->rewards);
}

static pullarm_status teach_anchor(pa_committee *committee, old_state *old,
                                   const pa_observation *rows) {
    pa_history summary = {0};
    pullarm_status status = summarize(committee, old, rows, &summary);
    const pa_training training = {&summary, &committee->lens, .rewards = &committee->rewards};
    const pa_committee_member *anchor = &committee->members[0];
    for (int fit = 0; fit < 2 && summary.rows.count && !status;
         fit++) /* the first sets the scales */
        status = anchor->type->fit(anchor->state, &training);
    pa_history_free(&summary);
    committee->history.partial = true;
    return status;
}

/* The anchor takes the place of the old linear forecasts, with the errors of the most trusted. */
static void carry_blend(pa_committee *committee, const old_state *old) {
    size_t sources[PA_BLEND_SIZE] = {LINEAR};
    for (size_t i = LINEAR; i < OLD_FORECASTS; i++)
        sources[0] = old->head.weights[i] > old->head.weights[sources[0]] ? i : sources[0];
    for (const pa_committee_member *m = committee->members + 1;
         m < committee->members + committee->count; m++)
        for (size_t i = 0; i < m->type->readings; i++)
            sources[m->first + i] = m->type == &pa_model_gp ? GP : SHARP + i;
    pa_blend *blend = &committee->blend;
    blend->seen = old->head.seen;
    blend->weights[0] = 1;
    for (size_t i = 0; i < committee->readings; i++) {
        for (size_t j = 0; j < committee->readings; j++)
            blend->products[i][j] = old->head.products[sources[i]][sources[j]];
        if (i > 0)
            blend->weights[0] -= blend->weights[i] = old->head.weights[sources[i]];
    }
    blend->weights[0] = fmax(blend->weights[0], 0);
}

/* The old policy took no account of time, so its rows are one batch. */
static pullarm_status learn_rows(pa_auto *self, old_state *old, pa_observation *rows,
                                 pa_order *order) {
    const size_t count = old->rows.count;
    for (size_t i = 0; i < count; i++)
        rows[i] = take_row(&self->committee.shape, old, i);
    PA_TRY(pa_order_observations(order, rows, count, true));
    for (size_t i = 0; i < count; i++)
        PA_TRY(pa_auto_learn(self, &rows[order->places[i].index]));
    const bool more = knew_more(self, old);
    if (more)
        carry_blend(&self->committee, old); /* first, since a model's size follows its weight */
    if (count)
        PA_TRY(pa_committee_refit(&self->committee));
    if (!more)
        return PULLARM_OK;
    for (size_t arm = 0; arm < self->payouts.count && !self->committee.shape.per_arm_width; arm++)
        self->payouts.arms[arm].count = old->earnings[arm].count;
    self->payouts.seen.weight = old->head.all.count;
    return teach_anchor(&self->committee, old, rows);
}

static pullarm_status convert(pa_auto *self, old_state *old) {
    if (!self->payouts.has_features) {
        PA_TRY(learn_means(self, old));
        return self->committee.history.rows.count ? pa_committee_refit(&self->committee)
                                                  : PULLARM_OK;
    }
    pa_observation *rows;
    PA_TRY(PA_ALLOC(rows, old->rows.count));
    pa_order order = {0};
    const pullarm_status status = learn_rows(self, old, rows, &order);
    PA_FREE_ALL(rows, order.places);
    return status;
}

void pa_auto_migrate(pa_auto *self, pa_store *store) {
    old_state old = {.time = (double)self->first_time};
    read_state(self, &old, store);
    if (!store->status)
        pa_store_try(store, convert(self, &old));
    pa_scaling_destroy(old.scaling);
    pa_ridge_destroy(old.ridge);
    pa_joiner_free(&old.joiner);
    pa_rows_free(&old.rows);
    PA_FREE_ALL(old.earnings, old.remembered, old.examples);
}
