/* From a context to a choice, and to the chance of every other choice. */
#include "bandit/chances.h"
#include "bandit/policy.h"
#include "base/memory.h"
#include "kernels/dispatch.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLES = 1024, /* draws behind the probabilities that have no closed form */
    MANY_ARMS = 64
};

void pa_workspace_free(pa_workspace *work) {
    PA_FREE_ALL(work->values, work->chosen, work->eligible, work->slots);
    pa_rows_free(&work->rows);
    *work = (pa_workspace){0};
}

pullarm_status pa_workspace_reserve(pa_workspace *work, size_t arms) {
    if (arms <= work->capacity)
        return PULLARM_OK;
    const size_t capacity = pa_round_up(arms + arms / 2, PA_PAD_DOUBLES);
    pa_workspace_free(work);
    PA_TRY(PA_ALLOC(work->values, 4 * capacity));
    PA_TRY(PA_ALLOC(work->chosen, 4 * capacity));
    PA_TRY(PA_ALLOC(work->eligible, capacity));
    work->deviations = work->values + capacity;
    work->scores = work->deviations + capacity;
    work->spare = work->scores + capacity;
    work->rivals = work->chosen + capacity;
    work->places = work->rivals + capacity;
    work->ids = work->places + capacity;
    work->capacity = capacity;
    return PULLARM_OK;
}

pullarm_status pa_policy_offer(pullarm_policy *policy, const pa_context *context, size_t k,
                               pa_offer *offer) {
    pa_workspace *work = &policy->work;
    PA_TRY(pa_workspace_reserve(work, context->arms));
    *offer = (pa_offer){context->arms, NULL, context->arms};
    if (context->eligible || policy->retired) {
        offer->eligible = work->eligible;
        for (size_t arm = 0; arm < context->arms; arm++) {
            const size_t id = pa_arm_id(context, arm);
            const bool retired = id < policy->retired_capacity && policy->retired[id];
            work->eligible[arm] = pa_is_eligible(context, arm) && !retired;
            offer->eligible_count -= !work->eligible[arm];
        }
    }
    if (offer->eligible_count == 0)
        return PA_INVALID("no arm is eligible: each is either forbidden or retired");
    if (offer->eligible_count < k)
        return PA_INVALID("k is %zu, but there are only %zu arms to choose from", k,
                          offer->eligible_count);
    return PULLARM_OK;
}

/* One context on its way to a choice. */
typedef struct decision {
    pullarm_policy *policy;
    pa_context context; /* as the model sees it */
    bool narrowed;      /* that is to its eligible arms */
    pa_offer offer;
    pa_selector selector;
    pa_rng rng;
    pa_scores raw;
    const double *scores; /* what the selector is given */
} decision;

/* A few candidates from a large catalogue should not cost what all of it does. A user's own policy
 * that gives no forecasts sees the context as it was given. */
static pullarm_status narrow(decision *d) {
    const pa_context all = d->context;
    pa_workspace *work = &d->policy->work;
    d->narrowed = all.arms > MANY_ARMS && !d->raw.penalties &&
                  2 * d->offer.eligible_count <= all.arms && all.per_arm.width &&
                  d->policy->type->predict;
    if (!d->narrowed)
        return PULLARM_OK;
    work->rows.count = 0;
    for (uint32_t arm = 0; arm < all.arms; arm++) {
        if (!pa_is_eligible(&all, arm))
            continue;
        work->places[work->rows.count] = arm;
        work->ids[work->rows.count] = (uint32_t)pa_arm_id(&all, arm);
        PA_TRY(pa_rows_add(&work->rows, pa_matrix_row(&all.per_arm, arm)));
    }
    d->context = (pa_context){work->rows.count, all.shared,
                              pa_rows_matrix(&work->rows, all.per_arm.width), NULL, work->ids};
    return PULLARM_OK;
}

static pullarm_status ask_model(decision *d, bool greedy) {
    const pullarm_policy *policy = d->policy;
    const pa_workspace *work = &policy->work;
    PA_TRY(greedy
               ? policy->type->predict(policy->state, &d->context, work->values, work->deviations)
               : policy->type->score(policy->state, &d->context, &d->raw));
    for (size_t i = d->narrowed ? d->context.arms : 0; i-- > 0;) {
        work->values[work->places[i]] = work->values[i];
        work->deviations[work->places[i]] = work->deviations[i];
    }
    if (d->raw.penalties && d->raw.kind >= PA_SCORES_WEIGHTS)
        return PA_INVALID("%s gives arms no scores, so it cannot weigh their costs",
                          policy->type->component.name);
    for (size_t arm = 0; d->raw.penalties && arm < d->offer.arms; arm++)
        work->values[arm] -= d->raw.penalties[arm];
    return PULLARM_OK;
}

static pullarm_status check_scores(const decision *d) {
    for (size_t arm = 0; arm < d->offer.arms; arm++)
        if (!isfinite(d->scores[arm]) && pa_is_offered(&d->offer, arm))
            return PA_FAIL(PULLARM_FAILED, "%s has diverged: arm %zu scores %g; try scale=standard",
                           d->policy->type->component.name, arm, d->scores[arm]);
    return PULLARM_OK;
}

/* Turns what the model wrote into scores, with whatever draws that takes. */
static void draw_scores(decision *d) {
    pa_workspace *work = &d->policy->work;
    d->scores = work->scores;
    switch (d->raw.kind) {
    case PA_SCORES_FIXED:
    case PA_SCORES_SAMPLED:
        d->scores = work->values;
        break;
    case PA_SCORES_GAUSSIAN:
        for (size_t i = 0; i < d->context.arms; i++) {
            const size_t arm = d->narrowed ? work->places[i] : i;
            work->scores[arm] = work->values[arm] + work->deviations[arm] * pa_rng_normal(&d->rng);
        }
        break;
    case PA_SCORES_WEIGHTS:
        d->scores = work->values;
        if (check_scores(d))
            break; /* the caller finds the same fault */
        d->scores = work->scores;
        pa_weighted_chances(work->values, &d->offer, d->selector.k, work->scores);
        pa_draw_from_chances(work->scores, &d->offer, d->selector.k, &d->rng, work->rivals);
        break;
    case PA_SCORES_NONE:
        memset(work->scores, 0, d->offer.arms * sizeof *work->scores);
        d->selector.epsilon = 1;
        break;
    }
}

/* Where chances are written: a row for each slot, `stride` apart, or with 0 one for all. */
typedef struct chance_table {
    double *chances;
    size_t stride;
} chance_table;

static void add_top_k(const decision *d, double share, chance_table out) {
    uint32_t *best = d->policy->work.rivals;
    pa_top_k(d->scores, d->offer.eligible, d->offer.arms, d->selector.k, best);
    pa_add_top_chances(&d->selector, d->scores, &d->offer, best, share, out.chances, out.stride);
}

/* The draw that made the choice counts as one of the samples. All are alike, so given the samples
 * the choice fell on each with equal chance: the shares are its exact propensities rather than
 * estimates of them, and asking for them does not change what is chosen. */
static pullarm_status sample_chances(decision *d, size_t samples, chance_table out) {
    add_top_k(d, 1 / (double)samples, out);
    for (size_t sample = 1; sample < samples; sample++) {
        if (d->raw.kind == PA_SCORES_SAMPLED)
            PA_TRY(ask_model(d, false));
        draw_scores(d);
        add_top_k(d, 1 / (double)samples, out);
    }
    return PULLARM_OK;
}

/* `draws` is as in pullarm_choices. Whoever asks for few is spared the integral over many arms. */
static pullarm_status write_chances(decision *d, size_t draws, chance_table out) {
    const pa_workspace *work = &d->policy->work;
    const pa_score_kind kind = d->raw.kind;
    const size_t k = d->selector.k;
    const size_t rows = out.stride ? k : 1;
    memset(out.chances, 0, rows * d->offer.arms * sizeof *out.chances);
    if (kind == PA_SCORES_FIXED)
        add_top_k(d, 1, out);
    else if (kind == PA_SCORES_WEIGHTS && rows == 1)
        pa_weighted_chances(work->values, &d->offer, k, out.chances);
    else if (kind == PA_SCORES_GAUSSIAN && k == 1 && !(draws && d->context.arms > MANY_ARMS))
        pa_gaussian_chances(work->values, work->deviations, &d->offer, out.chances, work->spare);
    else if (kind != PA_SCORES_NONE)
        PA_TRY(sample_chances(d, draws ? draws : SAMPLES, out));
    const double epsilon = d->selector.epsilon;
    if (epsilon == 0 && kind == PA_SCORES_FIXED)
        return PULLARM_OK;
    const double uniform = (out.stride ? 1 : (double)k) / (double)d->offer.eligible_count;
    for (double *row = out.chances; row < out.chances + rows * d->offer.arms; row += d->offer.arms)
        for (size_t arm = 0; arm < d->offer.arms; arm++) {
            if (!(row[arm] >= 0)) /* a minimum would pass NaN off as a certainty */
                return PA_FAIL(PULLARM_FAILED, "%s has diverged: its scores give no probabilities",
                               d->policy->type->component.name);
            if (pa_is_offered(&d->offer, arm))
                row[arm] = PA_MIN((1 - epsilon) * row[arm] + epsilon * uniform, 1);
        }
    return PULLARM_OK;
}

static pullarm_status write_probabilities(decision *d, const pullarm_choices *out) {
    pa_workspace *work = &d->policy->work;
    const size_t arms = d->offer.arms;
    if (!out->propensities && !out->slot_probabilities)
        return write_chances(d, out->draws, (chance_table){out->probabilities, 0});
    if (!out->slot_probabilities)
        PA_TRY(PA_RESERVE(work->slots, work->slot_capacity, pa_times(out->k, arms)));
    double *slots = out->slot_probabilities ? out->slot_probabilities : work->slots;
    PA_TRY(write_chances(d, out->draws, (chance_table){slots, arms}));
    for (size_t slot = 0; out->propensities && slot < out->k; slot++)
        out->propensities[slot] = slots[slot * arms + work->chosen[slot]];
    for (size_t arm = 0; out->probabilities && arm < arms; arm++) {
        double sum = 0;
        for (size_t slot = 0; slot < out->k; slot++)
            sum += slots[slot * arms + arm];
        out->probabilities[arm] = fmin(sum, 1);
    }
    return PULLARM_OK;
}

pullarm_status pa_policy_decide(pullarm_policy *policy, const pa_context *context, uint64_t number,
                                const pullarm_choices *out) {
    decision d; /* filled field by field: zeroing it first is a tenth of a small round */
    d.policy = policy;
    d.rng = pa_draws_at(&policy->draws, number);
    d.selector = (pa_selector){out->k, policy->selector.epsilon, policy->selector.fair_ties, d.rng};
    PA_TRY(pa_policy_offer(policy, context, out->k, &d.offer));
    d.context = *context;
    d.context.eligible = d.offer.eligible;
    const pa_workspace *work = &policy->work;
    d.raw = (pa_scores){PA_SCORES_FIXED, work->values, work->deviations, &d.rng, &policy->draws,
                        out->penalties,  false};
    PA_TRY(narrow(&d));
    PA_TRY(pa_policy_view(policy, &d.context));

    PA_TRY(ask_model(&d, out->greedy));
    if (out->greedy || d.raw.binding)
        d.selector.epsilon = 0;
    d.selector.fair_ties |= d.raw.kind != PA_SCORES_FIXED; /* as its probabilities assume */
    draw_scores(&d);
    PA_TRY(check_scores(&d));
    pa_select(&d.selector, d.scores, &d.offer, &d.rng, work->chosen);

    for (size_t i = 0; out->arms && i < out->k; i++)
        out->arms[i] = work->chosen[i];
    for (size_t arm = 0; out->scores && arm < context->arms; arm++)
        out->scores[arm] =
            pa_is_offered(&d.offer, arm) ? pa_reward_origin(policy) + d.scores[arm] : -INFINITY;
    const bool asked = out->probabilities || out->propensities || out->slot_probabilities;
    return asked ? write_probabilities(&d, out) : PULLARM_OK;
}

pullarm_status pa_policy_choose(pullarm_policy *policy, const pa_context *context,
                                const pullarm_choices *out) {
    PA_TRY(pa_policy_decide(policy, context, policy->choices, out));
    policy->choices += out->arms != NULL;
    return PULLARM_OK;
}
