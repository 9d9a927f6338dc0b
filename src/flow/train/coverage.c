/* Whether a sampler still draws the good objects that it has seen. Every ranked object is checked,
 * and of the others a sample in proportion to their rewards, which stands for them all.
 *
 * The points seen of a density crowd where the sampler goes, so each counts by its importance
 * weight. */
#include "flow/train/estimate.h"

#include <math.h>
#include <string.h>

enum { SAMPLED = 1000, MOST_NAMED = 10 };

/* An object is lost if it is drawn this many times too seldom. */
static const double seldom = 10;
static const double worth_saying = 0.02;

typedef struct witness {
    size_t place, condition;
    double share; /* of all the reward seen, that it stands for; conditions count alike */
} witness;

typedef struct coverage {
    pullarm_flow_sampler *sampler;
    witness *list;
    size_t count;
    double *log_sums; /* [conditions] */
    double *shares;   /* by place */
    bool *ranked;     /* by place */
    double *objects;  /* a chunk */
    size_t lost;
    double lost_share;
    pullarm_value *named;
} coverage;

static witness witness_at(const coverage *c, size_t place) {
    const pullarm_flow_sampler *s = c->sampler;
    return (witness){place, pa_conditions_find(&s->conditions, pa_set_at(&s->oracle.states, place)),
                     c->shares[place]};
}

/* A point that was given counts as a typical draw, and none for more than a thousand of those. */
static double log_mass(const pullarm_flow_sampler *s, size_t index, double log_z) {
    const double log_reward = s->oracle.logs[s->replay.places[index]];
    if (!s->env->shape.continuous)
        return log_reward;
    const double log_volume = s->replay.log_volumes[index];
    return isnan(log_volume) ? 0 : fmin(log_reward + log_volume - log_z, log(1000));
}

static void share_out(coverage *c, const double *log_zs) {
    const pullarm_flow_sampler *s = c->sampler;
    for (size_t k = 0; k < s->conditions.count; k++)
        c->log_sums[k] = -INFINITY;
    for (size_t i = 0; i < s->replay.count; i++) {
        const witness each = witness_at(c, s->replay.places[i]);
        c->shares[each.place] = log_mass(s, i, log_zs[each.condition]);
        c->log_sums[each.condition] =
            pa_log_add(c->log_sums[each.condition], c->shares[each.place]);
    }
    for (size_t i = 0; i < s->replay.count; i++) {
        const witness each = witness_at(c, s->replay.places[i]);
        c->shares[each.place] =
            fmax(exp(each.share - c->log_sums[each.condition]), 0) / (double)s->conditions.count;
    }
}

static void choose_witnesses(coverage *c) {
    const pullarm_flow_sampler *s = c->sampler;
    const pa_flow_replay *replay = &s->replay;
    for (size_t k = 0; k < s->conditions.count; k++)
        for (size_t r = 0; r < replay->ranked[k]; r++) {
            const witness next = witness_at(c, pa_flow_replay_ranks(replay, k)[r]);
            c->ranked[next.place] = true;
            /* Where there are few objects, the poor are ranked too. */
            if (s->oracle.logs[next.place] >= s->conditions.targets[k].best - log(1000))
                c->list[c->count++] = next;
        }
    double passed = 0.5;
    for (size_t i = 0; i < replay->count; i++) {
        if (c->ranked[replay->places[i]])
            continue;
        witness next = witness_at(c, replay->places[i]);
        const double hits = floor(passed + SAMPLED * next.share) - floor(passed);
        passed += SAMPLED * next.share;
        next.share = hits / SAMPLED;
        if (hits > 0)
            c->list[c->count++] = next;
    }
}

static pullarm_status count_lost(coverage *c, const witness *lost, double log_prob, double due) {
    const pa_oracle *oracle = &c->sampler->oracle;
    c->lost_share += lost->share;
    if (c->lost++ >= MOST_NAMED)
        return PULLARM_OK;
    char *text;
    PA_TRY(pullarm_flow_write(c->sampler->env, pa_set_at(&oracle->states, lost->place), &text));
    pullarm_value *map = pa_put_new(c->named, NULL, PULLARM_MAP);
    pa_put_string(map, "object", text);
    pa_put_real(map, "learned", exp(log_prob));
    pa_put_real(map, "target", exp(due));
    free(text);
    return PULLARM_OK;
}

static pullarm_status check_chunk(coverage *c, size_t first, size_t count, const double *log_zs) {
    pullarm_flow_sampler *s = c->sampler;
    const size_t width = s->env->shape.state_dim;
    const witness *list = c->list + first;
    double enough[PA_SAMPLER_CHUNK];
    double log_probs[PA_SAMPLER_CHUNK];
    for (size_t i = 0; i < count; i++) {
        memcpy(c->objects + i * width, pa_set_at(&s->oracle.states, list[i].place),
               width * sizeof(double));
        enough[i] = s->oracle.logs[list[i].place] - log_zs[list[i].condition] - log(seldom);
    }
    const pa_drawing drawing = pa_plain_drawing(s);
    PA_TRY(pa_sampler_chances(s, &drawing, count, c->objects, pa_sampler_stream(s, "flow coverage"),
                              first, enough, log_probs, NULL));
    for (size_t i = 0; i < count; i++)
        if (log_probs[i] < enough[i] && enough[i] < INFINITY)
            PA_TRY(count_lost(c, &list[i], log_probs[i], enough[i] + log(seldom)));
    return PULLARM_OK;
}

static pullarm_status check(coverage *c, const double *log_zs, const pullarm_observer *observer) {
    const pullarm_flow_sampler *s = c->sampler;
    PA_TRY(PA_ALLOC(c->list, s->replay.count));
    PA_TRY(PA_ALLOC(c->log_sums, s->conditions.count));
    PA_TRY(PA_ALLOC(c->shares, s->oracle.states.count));
    PA_TRY(PA_ALLOC(c->ranked, s->oracle.states.count));
    PA_TRY(PA_ALLOC(c->objects, PA_SAMPLER_CHUNK * s->env->shape.state_dim));
    share_out(c, log_zs);
    choose_witnesses(c);
    for (size_t first = 0; first < c->count; first += pa_sampler_chunk(s)) {
        PA_TRY(pa_progress(observer, "checking good objects", first, c->count));
        PA_TRY(check_chunk(c, first, PA_MIN(pa_sampler_chunk(s), c->count - first), log_zs));
    }
    return PULLARM_OK;
}

pullarm_status pa_sampler_check_coverage(pullarm_flow_sampler *sampler, const double *log_zs,
                                         const pullarm_observer *observer, pullarm_value *map) {
    coverage c = {sampler, .named = pa_put_new(map, "examples", PULLARM_LIST)};
    const pullarm_status status = check(&c, log_zs, observer);
    PA_FREE_ALL(c.list, c.log_sums, c.shares, c.ranked, c.objects);
    PA_TRY(status);
    PA_TRY(pa_value_status(map));
    c.lost_share = fmin(c.lost_share, 1);
    pa_put_integer(map, "checked", (int64_t)c.count);
    pa_put_integer(map, "lost", (int64_t)c.lost);
    pa_put_real(map, "lost_share", c.lost_share);
    if (c.lost_share >= worth_saying)
        pa_notice(observer,
                  "the sampler has lost good objects that it saw: those with %.0f%% of the reward "
                  "seen are drawn over %g times too seldom, such as '%.200s'; train for longer, or "
                  "with %s",
                  100 * c.lost_share, seldom,
                  pa_find_string(pullarm_value_at(c.named, 0), "object"),
                  sampler->env->shape.continuous ? "more components (n_comp)" : "a larger network");
    return PULLARM_OK;
}
