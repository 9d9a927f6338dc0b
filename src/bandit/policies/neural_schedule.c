/* The course of a pass, whoever computes its steps: once through the shuffled buffer in
 * minibatches, at a decaying rate, until the loss is small enough or shows that the network has
 * diverged. */
#include "bandit/policies/neural.h"
#include "bandit/policy.h"
#include "base/memory.h"

#include <math.h>

/* One outlier can make a step look ill, but not this many in a row. */
enum { MOST_ILL_STEPS = 1000 };
#define WILD_FACTOR 1e4

pullarm_status pa_diverged(const char *name, const pullarm_value *options, const char *sign) {
    return PA_FAIL(PULLARM_FAILED,
                   "%s: the network has diverged: %s. Lower learning_rate (now %g), or if features "
                   "or rewards are very large, shrink them (scale=standard does it for features)",
                   name, sign, pa_get_real(options, "learning_rate"));
}

/* Adam's steps are bounded, so too high a rate seldom overflows. It leaves a network whose outputs
 * are wild, or one that is dead and gives every arm the same score. */
static pullarm_status check_health(const pa_pass *pass, const pullarm_minibatch *batch) {
    pullarm_schedule *schedule = pass->schedule;
    if (schedule->steps == 0)
        schedule->fair_loss = fmax(schedule->fair_loss, batch->loss);
    const bool wild = batch->loss > WILD_FACTOR * fmax(schedule->fair_loss, 1);
    schedule->ill_steps = wild || batch->dead ? schedule->ill_steps + 1 : 0;
    if (schedule->ill_steps < MOST_ILL_STEPS)
        return PULLARM_OK;
    return pa_diverged(pass->name, pass->options,
                       wild ? "its loss stays far above where it began"
                            : "all units of a layer are dead, so every context looks the same");
}

static double rate_of_pass(const pullarm_value *options, uint64_t pass) {
    const uint64_t decays = pass / pa_get_size(options, "learning_rate_scheduler_step_size");
    return pa_get_real(options, "learning_rate") *
           pow(pa_get_real(options, "learning_rate_decay"), (double)decays);
}

/* Undoes a shuffle of the first `used` places, so a short pass over a long buffer stays short. */
static void restore_order(uint32_t *order, size_t used) {
    for (uint32_t i = 0; i < used; i++) {
        if (order[i] >= used)
            order[order[i]] = order[i];
        order[i] = i;
    }
}

static pullarm_status take_step(const pa_pass *pass, pullarm_minibatch *batch) {
    PA_TRY(pass->step(pass->user, batch));
    PA_TRY(check_health(pass, batch));
    pass->schedule->steps++;
    return PULLARM_OK;
}

pullarm_status pa_pass_run(const pa_pass *pass, uint32_t *order, size_t count) {
    const pullarm_value *options = pass->options;
    pullarm_schedule *schedule = pass->schedule;
    pullarm_minibatch batch = {.rate = rate_of_pass(options, schedule->passes), .loss = INFINITY};
    pa_rng rng = pa_rng_at(pa_rng_from(pass->seed, "minibatches"), schedule->passes++);
    schedule->fresh_samples = 0;

    const size_t size = pa_get_size(options, "train_batch_size");
    const size_t most = pa_has(options, "max_steps") ? pa_get_size(options, "max_steps") : SIZE_MAX;
    const double enough = pa_has(options, "early_stop_threshold")
                              ? pa_get_real(options, "early_stop_threshold")
                              : -INFINITY;
    pullarm_status status = PULLARM_OK;
    size_t used = 0;
    for (size_t step = 0; !status && used < count && step < most && batch.loss > enough; step++) {
        batch.picks = order + used;
        batch.rows = PA_MIN(size, count - used);
        pa_rng_shuffle(&rng, order + used, count - used, batch.rows);
        status = take_step(pass, &batch);
        used += batch.rows;
    }
    restore_order(order, used);
    return status;
}

pullarm_status pullarm_schedule_pass(const pullarm_policy *policy, pullarm_schedule *schedule,
                                     uint32_t *order, size_t count, pullarm_training_step step) {
    const pa_pass pass = {.name = policy->type->component.name,
                          .options = policy->options,
                          .seed = pa_get_integer(policy->options, "seed"),
                          .schedule = schedule,
                          .step = step};
    return pa_pass_run(&pass, order, count);
}
