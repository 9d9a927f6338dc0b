#include "bandit/committee.h"

#include "base/memory.h"

#include <math.h>

/* The seats after the learners'. */
enum { TREND = PA_LEARNER_COUNT, AVERAGE, SEATS };
_Static_assert((int)SEATS == (int)PA_BLEND_EXPERTS, "the blend has a weight for each seat");

pullarm_status pa_committee_add_arms(pa_committee *committee, size_t arms) {
    PA_TRY(PA_RESERVE(committee->earnings, committee->capacity, arms));
    if (committee->trend)
        PA_TRY(pa_trend_add_arms(committee->trend, arms));
    committee->models = arms;
    return PULLARM_OK;
}

pullarm_status pa_committee_init(pa_committee *committee, const pa_committee_setup *setup) {
    const pa_shape *shape = &setup->shape;
    const pa_shape joined = {shape->shared_width, shape->per_arm_width, false, shape->arms};
    const bool trend = setup->linear && pa_trend_is_affordable(shape);
    const pa_learners_setup learners = {.width = pa_shape_width(&joined),
                                        .memory = setup->memory,
                                        .trees = setup->trees,
                                        .budget = setup->budget,
                                        .filter = setup->linear && !trend,
                                        .product_at = shape->product ? shape->shared_width : 0,
                                        .seed = setup->seed};
    PA_TRY(pa_joiner_init(&committee->joiner, &joined));
    PA_TRY(pa_committee_add_arms(committee, shape->per_arm_width ? 1 : shape->arms));
    if (trend)
        PA_TRY(pa_trend_create(shape, &committee->trend));
    if (learners.trees || learners.budget || learners.filter)
        PA_TRY(pa_learners_create(&learners, &committee->learners));
    pa_blend_init(&committee->blend, (double[SEATS]){[PA_SHARP_FOREST] = setup->trees ? 1 : 0,
                                                     [PA_SMOOTH_FOREST] = setup->trees ? 0.5 : 0,
                                                     [PA_PROCESS] = setup->budget ? 1 : 0,
                                                     [PA_FILTER] = learners.filter ? 1 : 0,
                                                     [TREND] = trend ? 2 : 0,
                                                     [AVERAGE] = 0.01});
    return PULLARM_OK;
}

void pa_committee_free(pa_committee *committee) {
    pa_joiner_free(&committee->joiner);
    pa_learners_destroy(committee->learners);
    pa_trend_destroy(committee->trend);
    free(committee->earnings);
}

void pa_committee_transfer(pa_committee *committee, pa_store *store) {
    PA_STORE(store, committee->blend);
    PA_STORE(store, committee->payouts);
    PA_STORE_ARRAY(store, committee->earnings, committee->models);
    if (committee->trend)
        pa_trend_transfer(committee->trend, store);
    if (committee->learners)
        pa_learners_transfer(committee->learners, committee->models, store);
}

double pa_committee_noise(const pa_committee *committee) {
    const double error = committee->payouts.scale.noise;
    return committee->trend ? fmin(error, pa_trend_noise(committee->trend)) : error;
}

/* One average for all rows ranks none of them, and with rare successes it often predicts best. So
 * it leans a little towards the others, whose hunches beat a choice at random. */
static double lean(const pa_blend *blend, const pa_opinion opinions[SEATS]) {
    double others = 0;
    for (size_t seat = 0; seat < SEATS; seat++)
        others += blend->prior[seat] * opinions[seat].mean;
    return 0.2 * (others - opinions[AVERAGE].mean);
}

/* Those who have nothing to say yet repeat the arm's average. */
static void consult(pa_committee *self, size_t model, size_t position, pa_opinion opinions[SEATS]) {
    const pa_reward_scale *scale = &self->payouts.scale;
    const pa_earnings *own = &self->earnings[model];
    const double weight = own->weight + 0.5; /* half an observation of the base */
    const pa_opinion average = {scale->base + (own->mean - scale->base) * (own->weight / weight),
                                scale->noise / sqrt(weight)};
    for (size_t seat = 0; seat < SEATS; seat++)
        opinions[seat] = average;
    if (self->learners)
        pa_learners_predict(self->learners, model, scale, opinions);
    if (self->trend)
        opinions[TREND] = pa_trend_opinion(self->trend, position);
    if (pa_committee_has_rows(self))
        opinions[AVERAGE].mean += lean(&self->blend, opinions);
}

static pullarm_status look(pa_committee *self, pa_vector shared, pa_vector row) {
    return self->learners ? pa_learners_look(self->learners, pa_join(&self->joiner, shared, row))
                          : PULLARM_OK;
}

pullarm_status pa_committee_predict(pa_committee *committee, const pa_context *context,
                                    double *means, double *deviations) {
    if (committee->trend)
        PA_TRY(pa_trend_predict(committee->trend, context));
    bool looked = false;
    for (size_t arm = 0; arm < context->arms; arm++) {
        means[arm] = deviations[arm] = 0;
        if (!pa_is_eligible(context, arm))
            continue;
        if (!looked)
            PA_TRY(look(committee, context->shared, pa_matrix_row(&context->per_arm, arm)));
        looked = !pa_committee_has_rows(committee);
        pa_opinion opinions[SEATS];
        consult(committee, pa_committee_model(committee, pa_arm_id(context, arm)), arm, opinions);
        const pa_opinion mix = pa_blend_mix(&committee->blend, opinions);
        means[arm] = mix.mean;
        deviations[arm] = mix.deviation;
    }
    return PULLARM_OK;
}

/* Returns how much the squares grew. */
static double add_to(pa_earnings *sum, double x, double weight) {
    const double step = x - sum->mean;
    const double share = weight / (sum->weight + weight);
    const double squares = sum->weight * share * step * step;
    *sum = (pa_earnings){sum->weight + weight, sum->mean + share * step, sum->squares + squares};
    return squares;
}

/* Where an arm has not been seen, a graded reward is expected to be the average. But a success
 * owes much to the choice of arm, so its rate is shared out: otherwise the first arm to succeed
 * would be expected to do so everywhere. */
static double base_of(const pa_committee *self) {
    const pa_payouts *p = &self->payouts;
    if (p->scale.graded || !self->learners)
        return p->all.mean;
    return p->least + (p->all.mean - p->least) / (double)self->models;
}

static void note_reward(pa_committee *self, size_t model, double reward, double weight) {
    pa_payouts *p = &self->payouts;
    if (p->all.weight == 0)
        p->least = p->most = reward;
    if (!p->scale.graded && p->least < p->most && reward != p->least && reward != p->most) {
        p->scale.graded = true;
        pa_blend_favour(&self->blend, TREND, 6); /* a line makes most of a few graded rewards */
    }
    p->least = fmin(p->least, reward);
    p->most = fmax(p->most, reward);
    add_to(&p->all, reward, weight);
    p->within += add_to(&self->earnings[model], reward, weight);
    p->scale.base = base_of(self);
    p->scale.signal = hypot(sqrt(p->all.squares / p->all.weight), p->all.mean - p->scale.base);
    p->scale.noise = pa_blend_error(&self->blend);
}

/* Every member first predicts the reward, so the blend is judged on what none of them has seen. */
pullarm_status pa_committee_learn(pa_committee *committee, const pa_observation *seen) {
    const size_t model = pa_committee_model(committee, seen->arm);
    pa_example example = {model, seen->reward, seen->weight, 0};
    PA_TRY(look(committee, seen->shared, seen->row));
    if (committee->trend)
        PA_TRY(pa_trend_predict_played(committee->trend, seen));
    if (committee->payouts.all.weight > 0) {
        pa_opinion opinions[SEATS];
        consult(committee, model, 0, opinions);
        example.surprise = fabs(seen->reward - pa_blend_mix(&committee->blend, opinions).mean);
        pa_blend_learn(&committee->blend, opinions, seen->reward, seen->weight);
    }
    note_reward(committee, model, seen->reward, seen->weight);
    const pa_reward_scale *scale = &committee->payouts.scale;
    if (committee->trend)
        PA_TRY(pa_trend_learn(committee->trend, seen, scale));
    return committee->learners
               ? pa_learners_learn(committee->learners, example, scale, committee->blend.weights)
               : PULLARM_OK;
}
