/* The training loop. Each trajectory's randomness is keyed by its number, and an iteration changes
 * the sampler only once nothing more can fail, so training may stop anywhere and go on the same. */
#include "flow/train/sampler.h"

#include "base/pool.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { CURVE_POINTS = 100, FEWEST_MEASURES = 4, MOST_MEASURES = 20 };
static const double progress_seconds = 0.05;

pullarm_status pa_sampler_study(pullarm_flow_sampler *sampler) {
    pa_batch *batch = &sampler->batch;
    sampler->lesson.loss = 0;
    for (size_t i = 0; i < batch->count; i++)
        sampler->conditions.targets[batch->trajectories[i].condition].gradient = 0;
    PA_TRY(sampler->loss->evaluate(&sampler->lesson));
    pa_flow_model_backward(&sampler->model, &batch->tape, batch->leaves);
    return PULLARM_OK;
}

/* Counting an object again changes nothing, so this may come before the iteration is safe. */
static pullarm_status count_mode(pullarm_flow_sampler *s, size_t place, double log_reward) {
    const double *object = pa_set_at(&s->oracle.states, place);
    const pa_reward *reward = &s->oracle.reward;
    uint64_t which;
    if (pa_has(s->train, "mode_threshold")) {
        if (log_reward < log(pa_get_real(s->train, "mode_threshold")))
            return PULLARM_OK;
        char *text;
        PA_TRY(pullarm_flow_write(s->env, object, &text));
        which = pa_hash(text, strlen(text), 0);
        free(text);
    } else if (!reward->type->mode || !reward->type->mode(reward, object, &which)) {
        return PULLARM_OK;
    }
    const double hash = (double)(which >> 11); /* as many bits as a double holds */
    size_t index;
    return pa_set_add(&s->modes, &hash, &index);
}

/* The share of the rates to use now. */
static double schedule(const pullarm_flow_sampler *s) {
    const double progress = (double)s->tally.trajectories / pa_get_real(s->train, "trajectories");
    if (pa_is(s->train, "schedule", "linear"))
        return 1 - progress;
    return pa_is(s->train, "schedule", "cosine") ? (1 + cos(PA_PI * progress)) / 2 : 1;
}

/* Large early steps commit the sampler to the first modes that it meets. */
static double warmth(const pullarm_flow_sampler *s) {
    const double span = pa_get_real(s->train, "warmup") * pa_get_real(s->train, "trajectories");
    return fmin(1, (double)(s->tally.trajectories + s->batch.count) / fmax(span, 1));
}

/* Adam, for the one number that has a rate of its own. It uses the gradient up. */
static void update_scale(pa_flow_target *target, double rate) {
    if (target->gradient == 0)
        return;
    target->steps++;
    target->m += (1 - PA_ADAM_BETA1) * (target->gradient - target->m);
    target->v += (1 - PA_ADAM_BETA2) * (target->gradient * target->gradient - target->v);
    const double m = target->m / (1 - pow(PA_ADAM_BETA1, target->steps));
    const double v = target->v / (1 - pow(PA_ADAM_BETA2, target->steps));
    target->log_scale -= rate * m / (sqrt(v) + PA_ADAM_EPSILON);
    target->gradient = 0;
}

static pullarm_status update(pullarm_flow_sampler *s) {
    const double share = schedule(s);
    const pa_adam_settings settings = {.rate = share * warmth(s) *
                                               pa_get_real(s->train, "learning_rate"),
                                       .clip = pa_get_real(s->train, "gradient_clip_val")};
    if (s->model.own)
        PA_TRY(pa_own_policy_learn(&s->model, &s->batch.tape, settings.rate, settings.clip));
    else if (!pa_adam_step(&s->adam, &s->model.network, &settings))
        return PA_FAIL(PULLARM_FAILED,
                       "training diverged after %llu trajectories; lower learning_rate, or bring "
                       "the log-rewards closer together",
                       (unsigned long long)s->tally.trajectories);
    const double rate = share * pa_get_real(s->train, "log_z_learning_rate");
    for (size_t i = 0; i < s->batch.count; i++)
        update_scale(&s->conditions.targets[s->batch.trajectories[i].condition], rate);
    return PULLARM_OK;
}

/* Log Z moves with the exponent, faster than its own rate could follow. Hints move by themselves.
 */
static void anneal(pullarm_flow_sampler *s) {
    const double size = pa_get_real(s->train, "batch_size");
    const double span = pa_get_real(s->train, "anneal") * pa_get_real(s->train, "trajectories");
    const double left = (span - (double)s->tally.trajectories) / size;
    pa_flow_target *targets = s->conditions.targets;
    const double rise = pa_annealing_advance(&s->annealing, &s->batch, targets, left, span / size);
    for (size_t c = 0; rise > 0 && !s->loss->takes_hints && c < s->conditions.count; c++)
        targets[c].log_scale += isnan(targets[c].slope) ? 0 : rise * targets[c].slope;
}

static void count_batch(pullarm_flow_sampler *s) {
    const pa_batch *batch = &s->batch;
    pa_moments drawn = {0};
    for (const pa_trajectory *t = batch->trajectories; t < batch->trajectories + batch->count; t++)
        if (t->origin != PA_REPLAYED && t->log_reward > -INFINITY)
            pa_moments_add(&drawn, t->log_reward);
    s->tally.log_reward_sum += drawn.count * drawn.mean;
    s->tally.rewarded += drawn.count;
    s->tally.loss_sum += s->lesson.loss;
    s->tally.window += 1;
}

static pullarm_status iterate(pullarm_flow_sampler *s, size_t count) {
    const pa_batch *batch = &s->batch;
    PA_TRY(pa_sampler_check_noise(s));
    PA_TRY(pa_sampler_gather(s, count));
    for (const pa_trajectory *t = batch->trajectories; t < batch->trajectories + batch->count; t++)
        PA_TRY(t->origin == PA_REPLAYED ? PULLARM_OK : count_mode(s, t->place, t->log_reward));
    PA_TRY(pa_flow_replay_reserve(&s->replay, batch->count));
    if (batch->count) {
        PA_TRY(pa_sampler_study(s));
        PA_TRY(update(s));
        pa_sampler_remember(s);
        count_batch(s);
    }
    anneal(s);
    s->tally.iterations++;
    s->tally.trajectories += count;
    return PULLARM_OK;
}

/* Whether training has passed one of `marks` even steps since the curve's last point. */
static bool is_due(const pullarm_flow_sampler *s, uint64_t marks) {
    const uint64_t total = pa_get_size(s->train, "trajectories");
    const uint64_t before = s->point_count ? s->curve[s->point_count - 1].trajectories : 0;
    return s->tally.trajectories * marks / total != before * marks / total;
}

/* One measure for every so many trajectories as there are states costs a few percent. A short
 * training may spend as much as one of the default length, so that it has a curve too. */
static uint64_t measure_count(const pullarm_flow_sampler *s) {
    const uint64_t budget = PA_MAX(pa_get_size(s->train, "trajectories"), 100000);
    return PA_MIN(PA_MAX(1 + budget / s->exact.graph.sorted, FEWEST_MEASURES), MOST_MEASURES);
}

static pullarm_status record(pullarm_flow_sampler *s) {
    if (s->tally.window == 0 || !is_due(s, CURVE_POINTS))
        return PULLARM_OK;
    const bool measures = s->exact.rewarded && !s->oracle.noisy && is_due(s, measure_count(s));
    if (measures) {
        PA_TRY(pa_sampler_measure(s, NULL));
        pa_exact_compare(&s->exact);
    }
    PA_TRY(PA_RESERVE(s->curve, s->point_capacity, s->point_count + 1));
    struct pa_flow_tally *t = &s->tally;
    s->curve[s->point_count++] = (pa_flow_point){
        .trajectories = t->trajectories,
        .modes = s->modes.count,
        .loss = t->loss_sum / t->window,
        .log_z = s->conditions.stages ? NAN : s->conditions.targets->log_z,
        .mean_log_reward = t->log_reward_sum / t->rewarded,
        .tv = measures ? s->exact.tv : NAN,
    };
    t->window = t->rewarded = t->loss_sum = t->log_reward_sum = 0;
    return PULLARM_OK;
}

/* A function that misreads its input often gives one number for everything. */
static void warn_of_sameness(const pullarm_flow_sampler *s, const pullarm_observer *observer) {
    const pa_exact *exact = &s->exact;
    if (!exact->rewarded || exact->count < 2 || !pa_reward_is_costly(&s->oracle.reward))
        return;
    for (size_t i = 1; i < exact->count; i++)
        if (exact->log_rewards[i] != exact->log_rewards[0])
            return;
    pa_notice(observer, "all %zu objects have the same reward; check what the function is given",
              exact->count);
}

static pullarm_status run(pullarm_flow_sampler *s, const char *checkpoint,
                          const pullarm_observer *observer) {
    const uint64_t total = pa_get_size(s->train, "trajectories");
    const size_t batch_size = pa_get_size(s->train, "batch_size");
    double counted = pa_seconds();
    double saved = counted;
    double reported = -INFINITY;
    PA_TRY(pa_sampler_check_edits(s));
    if (s->tally.iterations == 0)
        PA_TRY(pa_sampler_take_data(s, observer));
    PA_TRY(pa_exact_list(&s->exact, &s->conditions, s->max_states, observer));
    PA_TRY(pa_exact_reward(&s->exact, &s->oracle, observer));
    PA_TRY(pa_probes_record(&s->probes, s->env));
    warn_of_sameness(s, observer);
    for (;;) {
        PA_TRY(record(s));
        const double now = pa_seconds();
        s->tally.seconds += now - counted;
        counted = now;
        if (s->tally.trajectories >= total)
            return PULLARM_OK;
        if (checkpoint && now - saved >= pa_get_real(s->train, "checkpoint_seconds")) {
            PA_TRY(pullarm_flow_sampler_save(s, checkpoint));
            saved = pa_seconds();
        }
        if (now - reported >= progress_seconds) {
            PA_TRY(pa_progress(observer, "training", s->tally.trajectories, total));
            reported = now;
        }
        PA_TRY(iterate(s, PA_MIN(batch_size, total - s->tally.trajectories)));
    }
}

pullarm_status pullarm_flow_sampler_train(pullarm_flow_sampler *sampler, const char *checkpoint,
                                          const pullarm_observer *observer) {
    PA_REQUIRE(sampler);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    const uint64_t before = pa_sampler_work(sampler);
    const size_t jobs = pa_get_size(sampler->train, "jobs");
    pa_network *network = &sampler->model.network;
    network->team =
        sampler->model.own ? NULL : pa_team_start(jobs ? jobs : PA_MIN(pa_processors(), 2));
    const pullarm_status status = run(sampler, checkpoint, &watcher);
    pa_team_stop(network->team);
    network->team = NULL;
    if (!checkpoint || pa_sampler_work(sampler) == before)
        return status;
    if (status == PULLARM_OK)
        return pullarm_flow_sampler_save(sampler, checkpoint);
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    if (pullarm_flow_sampler_save(sampler, checkpoint) == PULLARM_OK)
        pa_notice(&watcher, "saved after %llu trajectories in %s",
                  (unsigned long long)sampler->tally.trajectories, checkpoint);
    return pullarm_fail(status, reason);
}
