/* What goes into a training batch: rollouts, local search and replay, within the budget. */
#include "flow/train/sampler.h"

#include <math.h>
#include <string.h>

/* The budget is spent evenly over this share of training, and the rest learns from the last. */
static const double spending_share = 0.9;

/* The part of the budget that training may use, which leaves some for the figures. */
static uint64_t training_queries(const pullarm_flow_sampler *sampler) {
    const uint64_t most = sampler->oracle.most_queries;
    return most - PA_MIN(most / 10, pa_get_size(sampler->train, "estimate_trajectories"));
}

/* A whole batch at a time, since rewards often cost less that way. */
static uint64_t allowance(const pullarm_flow_sampler *s) {
    if (!pa_oracle_has_budget(&s->oracle))
        return UINT64_MAX;
    const uint64_t most = training_queries(s);
    const uint64_t size = pa_get_size(s->train, "batch_size");
    const double span = spending_share * pa_get_real(s->train, "trajectories");
    const double data = (double)PA_MIN(pullarm_value_count(pa_member(s->train, "data")), most);
    const double due = ((double)most - data) * fmin(1, (double)s->tally.trajectories / span);
    return PA_MIN(most, (uint64_t)data + ((uint64_t)due / size + 1) * size);
}

void pa_sampler_meet(pullarm_flow_sampler *sampler, size_t condition, double log_reward) {
    pa_flow_target *target = &sampler->conditions.targets[condition];
    /* All that was seen before, if anything, is then as good as impossible. */
    if (log_reward - target->best > pa_most_shortfall(&sampler->annealing))
        target->log_scale = target->slope = NAN;
    target->best = fmax(target->best, log_reward);
}

static size_t draw_condition(const pullarm_flow_sampler *s, pa_rng *rng) {
    return s->conditions.stages ? pa_rng_below(rng, s->conditions.count) : 0;
}

/* Local search (Kim et al. 2024) takes a good object a part of the way back, and goes on from
 * there. */
static pullarm_status add_new(pullarm_flow_sampler *s, size_t count) {
    const size_t width = s->env->shape.state_dim;
    const double share = pa_get_real(s->train, "local_search");
    const pa_rng draws = pa_sampler_stream(s, "flow training");
    const pa_rng starts = pa_sampler_stream(s, "flow starts");
    PA_TRY(PA_RESERVE(s->spare, s->spare_capacity, width));
    for (uint64_t n = s->tally.trajectories; n < s->tally.trajectories + count; n++) {
        pa_rng rng = pa_rng_at(starts, n);
        const size_t condition = draw_condition(s, &rng);
        const bool searches = floor((double)(n + 1) * share) > floor((double)n * share);
        const size_t place =
            searches ? pa_flow_replay_by_rank(&s->replay, condition, &rng) : PA_NO_ROW;
        const double *through = pa_conditions_start(&s->conditions, condition);
        if (place != PA_NO_ROW) {
            through =
                memcpy(s->spare, pa_set_at(&s->oracle.states, place), width * sizeof *through);
            PA_TRY(pa_flow_walk_back(s->env, s->conditions.stages, rng, s->spare));
        }
        PA_TRY(pa_batch_add(&s->batch, through, pa_rng_at(draws, n)));
        pa_trajectory *added = &s->batch.trajectories[s->batch.count - 1];
        added->condition = condition;
        added->origin = place == PA_NO_ROW ? PA_DRAWN : PA_SEARCHED;
    }
    return PULLARM_OK;
}

/* Replay tops training up to `visits` for each object seen. That pays where those are a fair part
 * of all objects, or all that there is to learn from. Elsewhere a few replays keep the modes, and a
 * new trajectory teaches more than another would. */
static size_t replay_count(const pullarm_flow_sampler *s) {
    const double visits = 13;
    if (s->replay.count == 0 || pa_get_size(s->train, "replay_size") == 0)
        return 0;
    if (pa_has(s->train, "replay_batch_size"))
        return pa_get_size(s->train, "replay_batch_size");
    const double size = pa_get_real(s->train, "batch_size");
    const double total = pa_get_real(s->train, "trajectories");
    const bool relied_on = pa_oracle_has_budget(&s->oracle) || pa_sampler_has_data(s);
    if (s->env->shape.continuous)
        return (size_t)ceil(size * (relied_on ? 1 : 0.75));
    const bool vast = s->size.log_objects > log(100 * total);
    const double fewest = relied_on ? 1 : 0.375;
    const double most = vast && !relied_on ? 0.25 : 3.5;
    const double owed = visits * (double)s->replay.count - total - s->tally.replays;
    return (size_t)ceil(fmin(fmax(owed, size * fewest), size * most));
}

static pullarm_status add_replayed(pullarm_flow_sampler *s) {
    const size_t count = replay_count(s);
    const size_t best = (pa_get_size(s->train, "replay_size") - 1) / s->conditions.count + 1;
    const double share = pa_get_real(s->train, "replay_by_error");
    const pa_rng stream = pa_rng_at(pa_sampler_stream(s, "flow replay"), s->tally.iterations);
    pa_rng rng = stream;
    for (size_t i = 0; i < count; i++) {
        const size_t place =
            share > 0 && pa_rng_uniform(&rng) < share
                ? pa_flow_replay_by_error(&s->replay, s->annealing.exponent, &rng)
                : pa_flow_replay_by_reward(&s->replay, draw_condition(s, &rng), best, &rng);
        if (place == PA_NO_ROW)
            continue;
        const double *object = pa_set_at(&s->oracle.states, place);
        PA_TRY(pa_batch_add(&s->batch, object, pa_rng_at(stream, i)));
        pa_trajectory *added = &s->batch.trajectories[s->batch.count - 1];
        added->condition = pa_conditions_find(&s->conditions, object);
        added->origin = PA_REPLAYED;
    }
    return PULLARM_OK;
}

static pullarm_status reward(pullarm_flow_sampler *s) {
    pa_batch *batch = &s->batch;
    PA_TRY(PA_RESERVE(s->spare, s->spare_capacity, batch->count));
    PA_TRY(pa_oracle_ask(&s->oracle, batch->count, batch->objects, allowance(s), true, s->spare));
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (isnan(s->spare[i]))
            continue;
        pa_trajectory *trajectory = &batch->trajectories[kept++];
        *trajectory = batch->trajectories[i];
        trajectory->place = s->oracle.places[i];
        trajectory->log_reward = s->spare[i];
        pa_sampler_meet(s, trajectory->condition, trajectory->log_reward);
    }
    batch->count = kept;
    for (pa_trajectory *t = batch->trajectories; t < batch->trajectories + kept; t++)
        t->aim = pa_annealed(&s->annealing, &s->conditions.targets[t->condition], t->log_reward);
    return PULLARM_OK;
}

pullarm_status pa_sampler_gather(pullarm_flow_sampler *sampler, size_t count) {
    const pa_exploration exploration = {pa_get_real(sampler->train, "random_action_prob"),
                                        pa_get_real(sampler->train, "temperature")};
    PA_TRY(pa_flow_replay_trim(&sampler->replay));
    pa_batch_clear(&sampler->batch, sampler->conditions.stages, 1);
    PA_TRY(add_new(sampler, count));
    PA_TRY(add_replayed(sampler));
    PA_TRY(pa_batch_draw(&sampler->batch, exploration));
    return reward(sampler);
}

void pa_sampler_remember(pullarm_flow_sampler *sampler) {
    const pa_batch *batch = &sampler->batch;
    for (const pa_trajectory *t = batch->trajectories; t < batch->trajectories + batch->count;
         t++) {
        pa_flow_replay_note(&sampler->replay, t->place, t->error,
                            t->origin == PA_DRAWN ? -t->delta : -INFINITY);
        sampler->tally.replays += t->origin == PA_REPLAYED;
    }
}
