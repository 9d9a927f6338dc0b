/* The training loop. Each trajectory's randomness is keyed by its number, and an iteration changes
 * the sampler only once nothing more can fail, so training may stop anywhere and go on the same. */
#include "flow/train/sampler.h"

#include "base/pool.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { CURVE_POINTS = 100, FEWEST_MEASURES = 4, MOST_MEASURES = 20 };
static const double progress_seconds = 0.05;

static pa_rng stream_for(const pullarm_flow_sampler *s, const char *purpose) {
    return pa_rng_from(pa_get_size(s->train, "seed"), purpose);
}

pullarm_status pa_sampler_reward(pullarm_flow_sampler *sampler) {
    pa_batch *batch = &sampler->batch;
    PA_TRY(PA_RESERVE(sampler->spare, sampler->spare_capacity, batch->count));
    PA_TRY(pa_oracle_ask(&sampler->oracle, batch->count, batch->objects, sampler->spare));
    for (size_t i = 0; i < batch->count; i++)
        batch->trajectories[i].log_reward = sampler->spare[i];
    return PULLARM_OK;
}

static pullarm_status replay(pullarm_flow_sampler *s) {
    const size_t kept = PA_MIN(s->elite.count, pa_get_size(s->train, "replay_size"));
    if (kept == 0)
        return PULLARM_OK;
    const size_t count = pa_has(s->train, "replay_batch_size")
                             ? pa_get_size(s->train, "replay_batch_size")
                             : (pa_get_size(s->train, "batch_size") + 3) / 4;
    const size_t width = s->env->shape.state_dim;
    const pa_rng stream = pa_rng_at(stream_for(s, "flow replay"), s->tally.iterations);
    PA_TRY(PA_RESERVE(s->spare, s->spare_capacity, count * (width + 1)));
    double *log_rewards = s->spare + count * width;
    pa_rng rng = stream;
    for (size_t i = 0; i < count; i++) {
        const size_t rank = pa_rng_below(&rng, kept);
        memcpy(s->spare + i * width, pa_elite_object(&s->elite, rank), width * sizeof *s->spare);
        log_rewards[i] = s->elite.ranks[rank].log_reward;
    }
    PA_TRY(pa_batch_retrace(&s->batch, count, s->spare, stream, 0));
    for (size_t i = 0; i < count; i++)
        s->batch.trajectories[s->batch.count - count + i].log_reward = log_rewards[i];
    return PULLARM_OK;
}

pullarm_status pa_sampler_gather(pullarm_flow_sampler *sampler, size_t count) {
    const pa_exploration exploration = {pa_get_real(sampler->train, "random_action_prob"),
                                        pa_get_real(sampler->train, "temperature")};
    pa_batch_clear(&sampler->batch);
    PA_TRY(pa_batch_roll(&sampler->batch, count, stream_for(sampler, "flow training"),
                         sampler->tally.trajectories, exploration));
    PA_TRY(pa_sampler_reward(sampler));
    return replay(sampler);
}

pullarm_status pa_sampler_study(pullarm_flow_sampler *sampler) {
    pa_lesson *lesson = &sampler->lesson;
    lesson->first = sampler->tally.iterations == 0;
    lesson->loss = lesson->scale_gradient = 0;
    PA_TRY(sampler->loss->evaluate(lesson));
    pa_network_backward(&sampler->model.network, &sampler->batch.tape);
    return PULLARM_OK;
}

/* Counting an object again changes nothing, so this may come before the iteration is safe. */
static pullarm_status count_mode(pullarm_flow_sampler *s, double *object, double log_reward) {
    const pa_reward *reward = &s->oracle.reward;
    uint64_t which;
    if (pa_has(s->train, "mode_threshold")) {
        if (log_reward < log(pa_get_real(s->train, "mode_threshold")))
            return PULLARM_OK;
        char *text;
        pa_flow_canonicalize(s->env, object);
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

/* Adam, for the one number that has a rate of its own. */
static void update_scale(pullarm_flow_sampler *s, double rate) {
    struct pa_flow_tally *t = &s->tally;
    const double gradient = s->lesson.scale_gradient;
    t->scale_m += (1 - PA_ADAM_BETA1) * (gradient - t->scale_m);
    t->scale_v += (1 - PA_ADAM_BETA2) * (gradient * gradient - t->scale_v);
    const double m = t->scale_m / (1 - pow(PA_ADAM_BETA1, (double)s->adam.steps));
    const double v = t->scale_v / (1 - pow(PA_ADAM_BETA2, (double)s->adam.steps));
    s->model.log_scale -= rate * m / (sqrt(v) + PA_ADAM_EPSILON);
}

static pullarm_status update(pullarm_flow_sampler *s) {
    const double share = schedule(s);
    const pa_adam_settings settings = {.rate = share * warmth(s) *
                                               pa_get_real(s->train, "learning_rate"),
                                       .clip = pa_get_real(s->train, "gradient_clip_val")};
    if (!pa_adam_step(&s->adam, &s->model.network, &settings))
        return PA_FAIL(PULLARM_FAILED,
                       "training diverged after %llu trajectories; lower learning_rate, or bring "
                       "the log-rewards closer together",
                       (unsigned long long)s->tally.trajectories);
    update_scale(s, share * pa_get_real(s->train, "log_z_learning_rate"));
    return PULLARM_OK;
}

static pullarm_status iterate(pullarm_flow_sampler *s, size_t count) {
    const pa_batch *batch = &s->batch;
    const size_t width = s->env->shape.state_dim;
    PA_TRY(pa_sampler_gather(s, count));
    for (size_t i = 0; i < count; i++)
        PA_TRY(count_mode(s, batch->objects + i * width, batch->trajectories[i].log_reward));
    PA_TRY(pa_sampler_study(s));
    PA_TRY(update(s));
    for (size_t i = 0; i < count; i++) {
        pa_elite_offer(&s->elite, batch->objects + i * width, batch->trajectories[i].log_reward);
        s->tally.log_reward_sum += batch->trajectories[i].log_reward / (double)count;
    }
    s->tally.loss_sum += s->lesson.loss;
    s->tally.window += 1;
    s->tally.iterations++;
    s->tally.trajectories += count;
    return PULLARM_OK;
}

pullarm_status pa_sampler_measure(pullarm_flow_sampler *sampler, const pullarm_observer *observer) {
    PA_TRY(pa_exact_prepare(&sampler->exact, &sampler->oracle, sampler->max_states, observer));
    if (!sampler->exact.listed || sampler->measured_at == sampler->tally.iterations + 1)
        return PULLARM_OK;
    PA_TRY(pa_exact_measure(&sampler->exact, &sampler->batch));
    sampler->measured_at = sampler->tally.iterations + 1;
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
    const bool measures = s->exact.listed && is_due(s, measure_count(s));
    if (measures)
        PA_TRY(pa_sampler_measure(s, NULL));
    PA_TRY(PA_RESERVE(s->curve, s->point_capacity, s->point_count + 1));
    struct pa_flow_tally *t = &s->tally;
    s->curve[s->point_count++] = (pa_flow_point){
        .trajectories = t->trajectories,
        .modes = s->modes.count,
        .loss = t->loss_sum / t->window,
        .log_z = s->lesson.log_z,
        .mean_log_reward = t->log_reward_sum / t->window,
        .tv = measures ? s->exact.tv : NAN,
    };
    t->window = t->loss_sum = t->log_reward_sum = 0;
    return PULLARM_OK;
}

static void warn_of_zeros(const pullarm_flow_sampler *s, const pullarm_observer *observer,
                          bool *warned) {
    if (*warned || !s->oracle.met_zero || pa_has(s->train, "reward_min"))
        return;
    pa_notice(observer, "some objects have a reward of 0, which counts as exp(-1000) and slows "
                        "learning; set a floor with `reward_min=R`");
    *warned = true;
}

/* A function that misreads its input often gives one number for everything. */
static void warn_of_sameness(const pullarm_flow_sampler *s, const pullarm_observer *observer) {
    const pa_exact *exact = &s->exact;
    if (exact->count < 2 || !pa_reward_is_costly(&s->oracle.reward))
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
    bool warned = false;
    PA_TRY(pa_exact_prepare(&s->exact, &s->oracle, s->max_states, observer));
    PA_TRY(pa_probes_record(&s->probes, s->env));
    warn_of_sameness(s, observer);
    for (;;) {
        PA_TRY(record(s));
        const double now = pa_seconds();
        s->tally.seconds += now - counted;
        counted = now;
        warn_of_zeros(s, observer, &warned);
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
    const uint64_t before = sampler->tally.iterations;
    const pullarm_status status = run(sampler, checkpoint, &watcher);
    if (!checkpoint || sampler->tally.iterations == before)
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
