/* How a committee learns: row by row, and when to fit its models afresh. */
#include "bandit/committee/committee.h"
#include "bandit/committee/repeats.h"
#include "models/tuning.h"

#include <string.h>

enum {
    TRIAL_ROWS = 1024, /* before a model's size follows its weight */
    FEW_ROWS = 256,    /* are cheap to fit: whenever they double, and after heavy rows */
    FEWEST_ROWS = 32   /* that a cut leaves */
};

/* Rewards count as two-valued while the others are fewer than this share of the rarer value's. */
static const double stray_share = 0.05;

static pullarm_status count_example(pa_committee *self, const pa_example *example) {
    self->since.weight += example->weight;
    *(example->reward == self->fit.least  ? &self->since.at_least
      : example->reward == self->fit.most ? &self->since.at_most
                                          : &self->since.strays) += example->weight;
    if (self->shape.per_arm_width)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(self->remembered, self->remembered_capacity, example->arm + 1));
    self->remembered[example->arm] += example->weight;
    return PULLARM_OK;
}

static bool is_graded(const pa_committee *self) {
    return self->since.strays > stray_share * PA_MIN(self->since.at_least, self->since.at_most);
}

pullarm_status pa_committee_recount(pa_committee *committee, pa_moments *rewards) {
    const pa_training training = pa_committee_training(committee);
    committee->since.weight = committee->since.at_least = committee->since.at_most = 0;
    committee->since.strays = 0;
    for (size_t arm = 0; arm < committee->remembered_capacity; arm++)
        committee->remembered[arm] = 0;
    for (size_t row = 0; row < pa_training_count(&training); row++) {
        const pa_example example = pa_training_example(&training, row);
        pa_moments_add_weighted(rewards, example.reward, example.weight);
        PA_TRY(count_example(committee, &example));
    }
    return PULLARM_OK;
}

/* Where an arm has not been seen, a graded reward is expected to be the average. But a success
 * owes much to the choice of arm, so its rate is shared out: otherwise the first arm to succeed
 * would be expected to do so everywhere. */
static pullarm_status measure_rewards(pa_committee *self, pa_training *training) {
    self->fit.least = self->rewards.least;
    self->fit.most = self->rewards.most;
    pa_moments rewards = {0};
    PA_TRY(pa_committee_recount(self, &rewards));
    self->fit.graded = is_graded(self);
    training->base = rewards.mean;
    if (!self->fit.graded && !self->shape.per_arm_width)
        training->base =
            self->fit.least + (rewards.mean - self->fit.least) / (double)self->shape.arms;
    training->signal = hypot(sqrt(rewards.squares / rewards.count), rewards.mean - training->base);
    training->noise = pa_blend_error(&self->blend);
    /* Normal rewards span about six deviations. Beyond that, a few of them may decide the blend. */
    const double span =
        self->fit.graded ? (self->fit.most - self->fit.least) / training->signal : 0;
    self->blend.caution = span > 6 ? pa_tuned.tail_caution * (span - 6) : 0;
    /* Early errors are ignorance rather than noise, and say nothing of luck. */
    self->fit.lucky_rows = pa_training_noise_odds(training) *
                           pow(fmin(self->rewards.weight / pa_tuned.luck_rows, 1), 2);
    return PULLARM_OK;
}

static pa_rng stream(const pa_committee *self, const char *purpose) {
    return pa_rng_at(pa_rng_from(self->setup.seed, purpose), self->fit.count);
}

pullarm_status pa_committee_refit(pa_committee *committee) {
    const pa_history *history = &committee->history;
    pa_training training = pa_committee_training(committee);
    committee->fit.rows = 0;
    committee->fit.count++;
    PA_TRY(measure_rewards(committee, &training));
    memset(committee->gains, 0, committee->lens.slots * sizeof *committee->gains);
    PA_TRY(pa_lens_fit(&committee->lens, &history->rows, history->partial));
    for (size_t m = 0; m < committee->count; m++) {
        const pa_committee_member *member = &committee->members[m];
        training.frugal = (history->partial || history->rows.count >= TRIAL_ROWS) &&
                          pa_committee_weight(committee, member) < pa_tuned.frugal_weight;
        training.rng = stream(committee, member->type->name);
        PA_TRY(member->type->fit(member->state, &training));
    }
    if (committee->count > 1 && !history->partial)
        PA_TRY(pa_blend_by_repeats(committee));
    committee->fit.rows = history->rows.count;
    return PULLARM_OK;
}

/* When the remembered rows are out of date, the arms that local models favour pay less than they
 * expect. This is Page's (1954) cumulative sum of that shortfall, in units of the usual error. Rows
 * that came with the oldest say nothing of change. */
static void watch_for_change(pa_committee *self, const pa_forecast *forecasts,
                             const pa_example *example) {
    const double unit = pa_blend_error(&self->blend);
    if (example->weight != 1) { /* if failures were subsampled, local models always expect more */
        self->since.shortfall = 0;
        return;
    }
    if (self->count == 1 || !(unit > 0) || self->history.examples[0].time == example->time)
        return;
    double shortfall = 0;
    for (size_t i = 1; i < self->readings; i++)
        shortfall += (forecasts[i].mean - example->reward) / (double)(self->readings - 1);
    const double step = fmax(-3, fmin(shortfall / unit, 3)) - pa_tuned.change_slack;
    const double rows = example->weight * (double)self->history.rows.count / self->since.weight;
    self->since.shortfall = fmax(self->since.shortfall + fmin(rows, 2) * step, 0);
}

static bool has_rescaled(const pa_committee *self) {
    const double before = self->fit.most - self->fit.least;
    const double now = pa_rewards_range(&self->rewards);
    return now > 4 * before || before > 4 * now;
}

/* Every member first predicts the reward, so the blend is judged on what none of them has seen. */
static pullarm_status judge(pa_committee *self, pa_vector x, pa_example *example) {
    pa_forecast forecasts[PA_BLEND_SIZE];
    pa_forecast mix;
    PA_TRY(pa_committee_consult(self, x, example->arm, forecasts, &mix));
    example->surprise = fabs(example->reward - mix.mean);
    watch_for_change(self, forecasts, example);
    if (has_rescaled(self)) /* errors in the old units would drown the new, or vanish in them */
        self->blend.seen = 0;
    pa_blend_learn(&self->blend, forecasts, example->reward, example->weight);
    return PULLARM_OK;
}

/* Returns whether it was cut. A change that lasts brings on one halving after another. */
static bool cut_history(pa_committee *self) {
    pa_history *history = &self->history;
    if (self->since.shortfall > pa_tuned.change_threshold) {
        self->since.shortfall /= 2;
        if (history->rows.count / 2 >= FEWEST_ROWS) {
            pa_history_drop_oldest(history, history->rows.count / 2);
            /* The blend forgets too, but local models get no second trial for being stale. */
            self->blend.seen =
                fmin(self->blend.seen, fmax((double)history->rows.count, pa_tuned.trial_rows));
            return true;
        }
    }
    if (!pa_history_is_full(history, self->setup.memory))
        return false;
    pa_history_thin(history, stream(self, "history"));
    return true;
}

static bool is_stale(const pa_committee *self) {
    const size_t rows = self->history.rows.count;
    const double growth = self->fit.rows < FEW_ROWS ? 2 : pa_tuned.growth;
    const bool nearly_full = 8 * rows > 7 * self->setup.memory; /* and so due anyway */
    return ((double)rows >= growth * (double)self->fit.rows && !nearly_full) ||
           has_rescaled(self) || (!self->fit.graded && is_graded(self));
}

/* The anchor learns a row even ahead of a fit, since that may leave it as it is. */
static pullarm_status take_in(pa_committee *self, const pa_example *example) {
    PA_TRY(count_example(self, example));
    PA_TRY(self->members[0].type->learn(self->members[0].state, example));
    if (cut_history(self) || is_stale(self))
        return pa_committee_refit(self);
    for (size_t m = 1; m < self->count; m++)
        PA_TRY(self->members[m].type->learn(self->members[m].state, example));
    return PULLARM_OK;
}

pullarm_status pa_committee_learn(pa_committee *committee, const pa_observation *seen) {
    const pa_vector x = pa_join(&committee->joiner, seen->shared, seen->row);
    pa_rewards_add(&committee->rewards, seen->reward, seen->weight);
    pa_example example = {seen->arm, pa_believed(&committee->rewards, seen->reward), seen->weight,
                          .time = seen->time};
    if (committee->fit.rows)
        PA_TRY(judge(committee, x, &example));
    pa_example remembered = example;
    remembered.reward = seen->reward; /* which may yet be confirmed */
    PA_TRY(pa_history_add(&committee->history, x, remembered));
    const pullarm_status status =
        committee->fit.rows ? take_in(committee, &example) : pa_committee_refit(committee);
    if (status)
        committee->fit.rows = 0; /* half-taught models keep quiet until the next call fits them */
    return status;
}

/* Heavy rows are best learned all together, where that costs little beside the update. */
pullarm_status pa_committee_settle(pa_committee *committee) {
    const pa_history *history = &committee->history;
    const size_t rows = history->rows.count;
    size_t fresh = 0;
    bool heavy = false;
    for (; fresh < rows - committee->fit.rows; fresh++) {
        const pa_example *example = &history->examples[rows - 1 - fresh];
        if (example->time != history->examples[rows - 1].time)
            break;
        heavy |= example->weight > 1;
    }
    const bool cheap = rows <= FEW_ROWS || 16 * fresh >= rows;
    return heavy && cheap && !history->partial ? pa_committee_refit(committee) : PULLARM_OK;
}
