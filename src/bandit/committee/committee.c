#include "bandit/committee/committee.h"

#include "models/tuning.h"

#include <math.h>
#include <string.h>

static pullarm_status add_member(pa_committee *self, const pa_member_setup *member,
                                 double *shares) {
    const pa_shape *shape = &self->shape;
    pa_model_setup setup = {&self->lens, .arms = shape->arms, .size = member->size};
    if (!member->featureless) {
        setup.shared_width = shape->shared_width;
        setup.row_width = shape->per_arm_width;
        setup.product = shape->product;
    }
    void *state = pa_allocate(1, member->type->state_size);
    if (!state)
        return PULLARM_NO_MEMORY;
    self->members[self->count++] = (pa_committee_member){member->type, state, self->readings};
    for (size_t i = 0; i < member->type->readings; i++)
        shares[self->readings++] = member->shares[i];
    return member->type->init(state, &setup);
}

pullarm_status pa_committee_init(pa_committee *committee, const pa_committee_setup *setup) {
    const pa_shape *shape = &setup->shape;
    const pa_shape joined = {shape->shared_width, shape->per_arm_width, false, shape->arms};
    *committee = (pa_committee){*setup, .shape = *shape};
    PA_TRY(pa_joiner_init(&committee->joiner, &joined));
    PA_TRY(pa_lens_init(&committee->lens, pa_shape_width(&joined)));
    PA_TRY(PA_ALLOC(committee->gains, committee->lens.slots));
    double shares[PA_BLEND_SIZE] = {0};
    for (size_t m = 0; m < setup->count; m++)
        PA_TRY(add_member(committee, &setup->members[m], shares));
    pa_blend_init(&committee->blend, shares);
    return PULLARM_OK;
}

void pa_committee_free(pa_committee *committee) {
    for (size_t m = 0; m < committee->count; m++) {
        committee->members[m].type->release(committee->members[m].state);
        free(committee->members[m].state);
    }
    pa_joiner_free(&committee->joiner);
    pa_lens_free(&committee->lens);
    pa_history_free(&committee->history);
    PA_FREE_ALL(committee->gains, committee->remembered);
}

double pa_committee_weight(const pa_committee *committee, const pa_committee_member *member) {
    double weight = 0;
    for (size_t i = 0; i < member->type->readings; i++)
        weight += committee->blend.weights[member->first + i];
    return weight;
}

/* The members with at least `least` of the blend, as bits. The first is always among them. */
static unsigned members_with(const pa_committee *self, double least) {
    unsigned members = 1;
    for (size_t m = 1; m < self->count; m++)
        members |= (unsigned)(!(pa_committee_weight(self, &self->members[m]) < least)) << m;
    return members;
}

static pullarm_status look(pa_committee *self, unsigned members, pa_vector x) {
    PA_TRY(pa_lens_look(&self->lens, x, &self->features));
    for (size_t m = 0; m < self->count; m++)
        if (members >> m & 1)
            PA_TRY(self->members[m].type->look(self->members[m].state, &self->features));
    return PULLARM_OK;
}

/* The remembered weight that bears on an arm. */
static double rows_of(const pa_committee *self, size_t arm) {
    if (self->shape.per_arm_width)
        return self->since.weight;
    return arm < self->remembered_capacity ? self->remembered[arm] : 0;
}

/* How far local models are believed about an arm. A few rows may all have been lucky. */
static double trust_in(const pa_committee *self, size_t arm) {
    if (self->shape.per_arm_width || !(self->fit.lucky_rows > 0))
        return 1;
    const double rows = rows_of(self, arm);
    return rows / (rows + self->fit.lucky_rows);
}

/* Models that err, err together, so their deviations add up as their means do. */
static pa_forecast consult(pa_committee *self, unsigned members, size_t arm,
                           pa_forecast forecasts[PA_BLEND_SIZE]) {
    self->members[0].type->predict(self->members[0].state, arm, forecasts);
    const pa_forecast anchor = forecasts[0];
    for (size_t i = 1; i < PA_BLEND_SIZE; i++)
        forecasts[i] = anchor;
    if (members == 1)
        return anchor;
    for (size_t m = 1; m < self->count; m++)
        if (members >> m & 1)
            self->members[m].type->predict(self->members[m].state, arm,
                                           forecasts + self->members[m].first);
    const double trust = trust_in(self, arm);
    pa_forecast mix = anchor;
    for (size_t i = 1; i < self->readings; i++) {
        forecasts[i].mean = anchor.mean + trust * (forecasts[i].mean - anchor.mean);
        mix.mean += self->blend.weights[i] * (forecasts[i].mean - anchor.mean);
        mix.deviation += self->blend.weights[i] * (forecasts[i].deviation - anchor.deviation);
    }
    return mix;
}

pullarm_status pa_committee_consult(pa_committee *committee, pa_vector x, size_t arm,
                                    pa_forecast readings[PA_BLEND_SIZE], pa_forecast *mix) {
    const unsigned members = members_with(committee, readings ? 0 : pa_tuned.least_weight);
    pa_forecast unwanted[PA_BLEND_SIZE];
    PA_TRY(look(committee, members, x));
    *mix = consult(committee, members, arm, readings ? readings : unwanted);
    return PULLARM_OK;
}

/* Local models do not know how wrong they are, so this adds three variances to the one they report:
 * how far they disagree here, what they have yet to learn of the signal that they show, and signal
 * too faint to show in this many rows. The two factors were set by coverage, on generated problems
 * with smooth and rough rewards. */
static double full_deviation(const pa_committee *self, size_t arm, const pa_forecast *forecasts,
                             pa_forecast mix) {
    const pa_blend *blend = &self->blend;
    const double squares = pow(pa_blend_error(blend), 2);
    /* An anchor that sees the features is taken at its word, as far as it has the blend. */
    const double vouched = self->setup.members[0].featureless ? 0 : blend->weights[0];
    double dissent = 0;
    double shown = 0; /* the covariance of the anchor's errors with a model's departures from it */
    for (size_t i = 0; i < self->readings; i++) {
        dissent += blend->weights[i] * pow(forecasts[i].mean - mix.mean, 2);
        const double luck = sqrt(pa_blend_apart(blend, i) * squares / (blend->seen + 1));
        shown = fmax(shown, blend->products[0][0] - blend->products[0][i] - vouched * luck);
    }
    const double root = sqrt(1 + rows_of(self, arm));
    const double unlearned = fmin(shown, squares) * fmin(4 / sqrt(root), 1);
    const double hidden = pow(1 - vouched, 2) * squares / (3 * root);
    return sqrt(mix.deviation * mix.deviation + dissent + unlearned + hidden);
}

pullarm_status pa_committee_predict(pa_committee *committee, const pa_context *context,
                                    bool in_full, double *means, double *deviations) {
    const bool everyone = in_full && 1 - committee->blend.weights[0] >= pa_tuned.least_weight;
    const unsigned members = members_with(committee, everyone ? 0 : pa_tuned.least_weight);
    bool looked = false;
    for (size_t arm = 0; arm < context->arms; arm++) {
        means[arm] = 0;
        deviations[arm] = pa_is_eligible(context, arm); /* before any reward, all are alike */
        if (!pa_is_eligible(context, arm) || !committee->fit.rows)
            continue;
        if (!looked)
            PA_TRY(look(committee, members,
                        pa_join(&committee->joiner, context->shared,
                                pa_matrix_row(&context->per_arm, arm))));
        looked = !committee->shape.per_arm_width;
        pa_forecast forecasts[PA_BLEND_SIZE];
        const size_t id = pa_arm_id(context, arm);
        const pa_forecast mix = consult(committee, members, id, forecasts);
        means[arm] = mix.mean;
        deviations[arm] = in_full && committee->count > 1
                              ? full_deviation(committee, id, forecasts, mix)
                              : mix.deviation;
    }
    return PULLARM_OK;
}

static void transfer_member(pa_committee *self, const pa_committee_member *member,
                            pa_store *store) {
    char name[16] = {0};
    pa_format(name, sizeof name, "%s", member->type->name);
    PA_STORE(store, name);
    const pa_training training = pa_committee_training(self);
    if (pa_store_check(store, strncmp(name, member->type->name, sizeof name) == 0))
        member->type->transfer(member->state, &training, store);
}

static void transfer_layout(pa_committee *self, pa_store *store) {
    pa_committee_setup setup = self->setup;
    const pa_shape shape = self->shape;
    pa_store_size(store, &setup.shape.arms, shape.arms);
    if (setup.shape.arms == self->setup.shape.arms || !pa_store_check(store, setup.shape.arms > 0))
        return;
    pa_committee_free(self);
    pa_store_try(store, pa_committee_init(self, &setup));
    self->shape = shape;
}

void pa_committee_transfer(pa_committee *committee, pa_store *store) {
    const pa_shape *shape = &committee->shape;
    transfer_layout(committee, store);
    pa_history_transfer(&committee->history, committee->lens.width,
                        shape->per_arm_width ? PA_MAX_ARMS : shape->arms, store);
    PA_STORE(store, committee->rewards);
    PA_STORE(store, committee->blend);
    PA_STORE(store, committee->fit);
    if (!pa_store_check(store, committee->fit.rows <= committee->history.rows.count))
        return;
    if (store->loading)
        pa_store_try(store, pa_committee_recount(committee, &(pa_moments){0}));
    PA_STORE(store, committee->since);
    pa_lens_transfer(&committee->lens, store);
    for (size_t m = 0; m < committee->count && committee->fit.rows; m++)
        transfer_member(committee, &committee->members[m], store);
}
