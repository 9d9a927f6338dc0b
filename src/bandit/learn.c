/* From feedback to the model. */
#include "bandit/policy.h"
#include "base/memory.h"
#include "pullarm/private.h"

#include <math.h>

typedef pullarm_status observer(void *state, const pa_observation *observation);

/* Shows the model a raw observation in the form that it was made for. */
static pullarm_status show(pullarm_policy *policy, observer *take, pa_observation observation) {
    if (policy->scaling)
        PA_TRY(pa_scale_observation(policy->scaling, &observation));
    if (pa_is_featureless(&policy->shape))
        observation.shared = pa_constant_feature;
    return take ? take(policy->state, &observation) : PULLARM_OK;
}

static pullarm_status update(pullarm_policy *policy, size_t contexts) {
    return policy->type->update ? policy->type->update(policy->state, contexts) : PULLARM_OK;
}

pullarm_status pa_policy_anticipate(pullarm_policy *policy, const pa_observation *observation) {
    if (!policy->scaling || policy->scaling->next_refit == 0)
        return show(policy, policy->type->anticipate, *observation);
    policy->scaling->skipped++;
    return PULLARM_OK;
}

static pullarm_status check_rewards(const pullarm_policy *policy,
                                    const pa_observation *observations, size_t count) {
    for (size_t i = 0; policy->type->check_reward && i < count; i++)
        PA_TRY(policy->type->check_reward(policy->options, observations[i].reward));
    return PULLARM_OK;
}

pullarm_status pullarm_policy_check_reward(const pullarm_policy *policy, double reward) {
    return check_rewards(policy, &(pa_observation){.reward = reward}, 1);
}

static pullarm_status learn_one(pullarm_policy *policy, pa_observation observation, size_t time) {
    pa_scaling *scaling = policy->scaling;
    observation.time = (double)time;
    if (scaling && observation.anticipated && (scaling->skipped || scaling->next_refit)) {
        observation.anticipated = false;
        scaling->skipped -= scaling->skipped > 0;
    }
    PA_TRY(show(policy, policy->type->learn, observation));
    return scaling ? pa_scaling_keep(scaling, &observation) : PULLARM_OK;
}

static pullarm_status learn_in_order(pullarm_policy *policy, const pa_observation *observations,
                                     size_t count) {
    if (count == 1)
        return learn_one(policy, *observations, policy->observations + 1);
    PA_TRY(pa_order_observations(&policy->order, observations, count, policy->type->reads_order));
    const pa_place *places = policy->order.places;
    for (size_t i = 0, end = 0; i < count; i++) {
        while (end < count && places[end].time <= places[i].time)
            end++;
        PA_TRY(learn_one(policy, observations[places[i].index], policy->observations + end));
    }
    return PULLARM_OK;
}

static pullarm_status relearn_kept(pullarm_policy *policy) {
    const pa_scaling *scaling = policy->scaling;
    PA_TRY(pa_policy_restart(policy));
    for (size_t i = 0; i < scaling->kept_count; i++) {
        PA_TRY(show(policy, policy->type->learn, pa_scaling_recall(scaling, i)));
        if (scaling->kept[i].update_contexts)
            PA_TRY(update(policy, scaling->kept[i].update_contexts));
    }
    return PULLARM_OK;
}

/* Copies the observations to policy->discounted, as they would have been in the best slot. */
static pullarm_status discount_slots(pullarm_policy *policy, const pa_observation *observations,
                                     size_t count) {
    PA_TRY(PA_RESERVE(policy->discounted, policy->discounted_capacity, count));
    PA_TRY(PA_RESERVE(policy->forecasts, policy->forecast_capacity, count));
    for (size_t i = 0; i < count; i++) {
        PA_TRY(pa_policy_forecast(policy, &observations[i], &policy->forecasts[i]));
        PA_TRY(pa_positions_add(&policy->positions, &observations[i], policy->forecasts[i]));
    }
    double effects[PA_MODELLED_SLOTS];
    pa_positions_effects(&policy->positions, effects);
    for (size_t i = 0; i < count; i++) {
        policy->discounted[i] = observations[i];
        pa_positions_discount(&policy->positions, effects, &policy->discounted[i],
                              policy->forecasts[i]);
    }
    return PULLARM_OK;
}

static void remember(pullarm_policy *policy, const pa_observation *observations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pa_trail_extend(&policy->trail, policy->observations + i, observations[i].arm,
                        observations[i].reward);
        if (policy->sketch)
            pa_sketch_add(policy->sketch, &observations[i]);
    }
    policy->observations += count;
}

pullarm_status pa_policy_learn(pullarm_policy *policy, const pa_observation *given, size_t count,
                               size_t contexts) {
    PA_TRY(check_rewards(policy, given, count));
    const bool paged = count && given->slot;
    if (paged)
        PA_TRY(discount_slots(policy, given, count));
    const pa_observation *observations = paged ? policy->discounted : given;
    pa_scaling *scaling = policy->scaling;
    bool refitted = false;
    if (scaling)
        PA_TRY(pa_scaling_observe(scaling, observations, count, &refitted));
    if (refitted && scaling->kept_count)
        PA_TRY(relearn_kept(policy));
    PA_TRY(learn_in_order(policy, observations, count));
    remember(policy, given, count);
    if (scaling)
        pa_scaling_end_update(scaling, contexts);
    return update(policy, contexts);
}

static pullarm_status check_entry(const pullarm_feedback *feedback, size_t i, size_t arms) {
    if (feedback->arms[i] >= arms)
        return PA_INVALID("arms[%zu] is %u, but the context offers arms 0 to %zu", i,
                          feedback->arms[i], arms - 1);
    if (feedback->rewards && !(fabs(feedback->rewards[i]) <= 1e30))
        return PA_INVALID("rewards[%zu] is %g; rewards must be finite, and at most 1e30 in size", i,
                          feedback->rewards[i]);
    if (feedback->propensities &&
        !(feedback->propensities[i] > 0 && feedback->propensities[i] <= 1))
        return PA_INVALID("propensities[%zu] is %g; it must be in (0, 1]", i,
                          feedback->propensities[i]);
    if (feedback->weights && !(feedback->weights[i] >= 0 && feedback->weights[i] <= 1e15))
        return PA_INVALID("weights[%zu] is %g; it must be in [0, 1e15]", i, feedback->weights[i]);
    if (feedback->times && !isfinite(feedback->times[i]))
        return PA_INVALID("times[%zu] is %g; it must be finite", i, feedback->times[i]);
    return PULLARM_OK;
}

/* Checks everything, binds the policy, and lists the observations in policy->batch. */
static pullarm_status gather(pullarm_policy *policy, const pullarm_contexts *contexts,
                             const pullarm_feedback *feedback, size_t *count) {
    const size_t k = feedback->k ? feedback->k : 1;
    PA_TRY(pa_policy_check(policy, contexts));
    if (!feedback->arms)
        return PA_INVALID("feedback needs the arms that were played");
    if (k > contexts->arms)
        return PA_INVALID("feedback has k = %zu, but there are only %zu arms", k, contexts->arms);
    if ((feedback->weights || feedback->slots) && feedback->anticipated)
        return PA_INVALID(
            "anticipated feedback has counted once already, and takes no weights or slots");
    PA_TRY(PA_RESERVE(policy->batch, policy->batch_capacity, contexts->count * k));
    *count = 0;
    for (size_t i = 0; i < contexts->count * k; i++) {
        PA_TRY(check_entry(feedback, i, contexts->arms));
        const pa_context context = pa_policy_context(policy, contexts, i / k);
        pa_observation *entry = &policy->batch[*count];
        *entry =
            pa_observe(&context, feedback->arms[i], feedback->rewards ? feedback->rewards[i] : 0);
        entry->propensity = feedback->propensities ? feedback->propensities[i] : 0;
        entry->weight = feedback->weights ? feedback->weights[i] : 1;
        entry->time = feedback->times ? feedback->times[i] : 0;
        entry->slot = feedback->slots ? (size_t)feedback->slots[i] + 1 : 0;
        entry->anticipated = feedback->anticipated;
        entry->defer_training = feedback->defer_training;
        *count += entry->weight > 1e-100; /* less is nothing, and 1 / weight must stay in range */
    }
    if (!policy->state) /* so that a refusal does not fix its form */
        PA_TRY(check_rewards(policy, policy->batch, *count));
    return pa_policy_meet(policy, contexts);
}

pullarm_status pullarm_policy_learn(pullarm_policy *policy, const pullarm_contexts *contexts,
                                    const pullarm_feedback *feedback) {
    pullarm_contexts in;
    pullarm_feedback given;
    size_t count;
    PA_REQUIRE(policy);
    PA_TRY(PA_STRUCT_READ(in, contexts));
    PA_TRY(PA_STRUCT_READ(given, feedback));
    if (!given.rewards)
        return PA_INVALID("feedback needs the rewards");
    PA_TRY(gather(policy, &in, &given, &count));
    PA_TRY(pa_policy_keep_sketch(policy));
    if (count)
        PA_TRY(pa_policy_learn(policy, policy->batch, count, in.count));
    policy->served += count;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_anticipate(pullarm_policy *policy, const pullarm_contexts *contexts,
                                         const pullarm_feedback *feedback) {
    pullarm_contexts in;
    pullarm_feedback given;
    size_t count;
    PA_REQUIRE(policy);
    PA_TRY(PA_STRUCT_READ(in, contexts));
    PA_TRY(PA_STRUCT_READ(given, feedback));
    PA_TRY(gather(policy, &in, &(pullarm_feedback){.arms = given.arms, .k = given.k}, &count));
    for (size_t i = 0; i < count; i++)
        PA_TRY(pa_policy_anticipate(policy, &policy->batch[i]));
    return PULLARM_OK;
}

pullarm_status pullarm_policy_train(pullarm_policy *policy) {
    PA_REQUIRE(policy);
    if (!policy->type->train)
        return PA_INVALID("%s has no training schedule", policy->type->component.name);
    if (!policy->state)
        return PA_INVALID("this policy has no model until it meets its first context");
    return policy->type->train(policy->state);
}
