#include "experiment/play.h"

#include "bandit/environment.h"
#include "base/memory.h"

typedef struct player {
    const pa_game *game;
    pa_record *record;
    uint32_t *order;
    size_t batch;                 /* rounds between updates */
    pa_row *rows;                 /* [batch]: they must last until they are learned */
    pa_observation *observations; /* [batch][k] */
    pullarm_choices choice;
    uint32_t *room; /* [k] */
    pa_hindsight hindsight;
    size_t foresight; /* rounds whose contexts the policy is shown ahead, or 0 */

    pa_point total;
    size_t next_point;            /* in rounds */
    size_t reported, next_report; /* likewise */
    double reported_at;
} player;

static pullarm_status prepare(player *self) {
    const pa_game *game = self->game;
    const pa_shape *shape = &game->dataset->shape;
    const size_t k = game->policy->selector.k;
    self->batch = PA_MIN(game->protocol.feedback_delay, game->protocol.rounds);
    self->choice.k = k;
    const pullarm_policy *policy = game->policy;
    if (policy->state && policy->type->foresight)
        self->foresight = policy->type->foresight(policy->state);
    PA_TRY(pa_memory_check(
        (double)self->batch * 8 *
            (double)(shape->shared_width + shape->arms * (shape->per_arm_width + 2)),
        "holding rows for feedback_delay rounds"));
    PA_TRY(pa_row_order(game->dataset, game->protocol.rounds, game->protocol.sorted, game->seed,
                        &self->order));
    PA_TRY(pa_hindsight_begin(
        &self->hindsight, (pa_played_rows){game->dataset, self->order, game->protocol.rounds, k}));
    PA_TRY(PA_ALLOC(self->rows, self->batch));
    for (size_t i = 0; i < self->batch; i++)
        PA_TRY(pa_row_init(&self->rows[i], shape));
    PA_TRY(PA_ALLOC(self->observations, self->batch * k));
    PA_TRY(PA_ALLOC(self->choice.arms, k));
    PA_TRY(PA_ALLOC(self->room, k));
    if (game->witness.see)
        PA_TRY(PA_ALLOC(self->choice.propensities, k));
    PA_TRY(PA_ALLOC(self->record->curve, game->protocol.points));
    self->record->arms = shape->arms;
    return PA_ALLOC(self->record->pulls, shape->arms);
}

static void clean_up(player *self) {
    for (size_t i = 0; self->rows && i < self->batch; i++)
        pa_row_free(&self->rows[i]);
    free(self->rows);
    free(self->order);
    free(self->observations);
    free(self->choice.arms);
    free(self->choice.propensities);
    free(self->room);
    pa_hindsight_free(&self->hindsight);
}

/* The round after which the curve gets its `point`-th point, from 1. */
static size_t point_round(const pa_protocol *protocol, size_t point) {
    return protocol->rounds / protocol->points * point +
           protocol->rounds % protocol->points * point / protocol->points;
}

/* `row` is that of the round to come, and so free until then. */
static pullarm_status show_ahead(const player *self, size_t first, pa_row *row) {
    const pa_game *game = self->game;
    for (size_t round = first; round < PA_MIN(first + self->foresight, game->protocol.rounds);
         round++) {
        game->dataset->type->read(game->dataset, self->order ? self->order[round] : round, row);
        PA_TRY(row->status);
        pa_context context = row->context;
        PA_TRY(pa_policy_view(game->policy, &context));
        PA_TRY(game->policy->type->foresee(game->policy->state, context.shared));
    }
    return PULLARM_OK;
}

static pullarm_status play_round(player *self, size_t round, size_t slot) {
    enum { PREFETCH_ROUNDS = 4 };
    const pa_game *game = self->game;
    const pullarm_dataset *dataset = game->dataset;
    const size_t index = self->order ? self->order[round] : round;
    const size_t k = self->choice.k;
    pa_row *row = &self->rows[slot];
    if (self->foresight && round % self->foresight == 0)
        PA_TRY(show_ahead(self, round, row));
    if (dataset->type->prefetch && self->order && round + PREFETCH_ROUNDS < game->protocol.rounds)
        dataset->type->prefetch(dataset, self->order[round + PREFETCH_ROUNDS]);
    dataset->type->read(dataset, index, row);
    PA_TRY(row->status);
    PA_TRY(pa_policy_choose(game->policy, &row->context, &self->choice));
    if (game->witness.see)
        PA_TRY(game->witness.see(game->witness.user, index, row, &self->choice));

    pa_record *record = self->record;
    for (size_t i = 0; i < k; i++) {
        const size_t arm = self->choice.arms[i];
        self->observations[slot * k + i] = pa_observe(&row->context, arm, row->rewards[arm]);
        record->pulls[arm]++;
        self->total.reward += row->rewards[arm];
    }
    const pa_payoff payoff = pa_payoff_of(pa_row_worth(row), row->context.eligible,
                                          row->context.arms, self->choice.arms, k, self->room);
    self->total.regret += payoff.regret;
    record->random_regret += payoff.random_regret;
    pa_hindsight_add(&self->hindsight, row, payoff.possible);
    if (round + 1 == self->next_point) {
        self->total.round = (double)self->next_point;
        record->curve[record->points++] = self->total;
        self->next_point = point_round(&game->protocol, record->points + 1);
    }
    return PULLARM_OK;
}

static pullarm_status play_batch(player *self, size_t first, size_t count) {
    const pa_protocol *protocol = &self->game->protocol;
    pullarm_policy *policy = self->game->policy;
    const size_t k = self->choice.k;
    /* When the update follows the only choice at once, anticipating would change nothing. */
    const bool anticipate = protocol->anticipate && count > protocol->forward_batch_size;
    size_t anticipated = 0;
    for (size_t slot = 0; slot < count; slot++) {
        PA_TRY(play_round(self, first + slot, slot));
        if (anticipate && (slot + 1) % protocol->forward_batch_size == 0)
            for (; anticipated < (slot + 1) * k; anticipated++) {
                PA_TRY(pa_policy_anticipate(policy, &self->observations[anticipated]));
                self->observations[anticipated].anticipated = true;
            }
    }
    return pa_policy_learn(policy, self->observations, count * k, count);
}

/* Reports about a hundred times a second, however long a round takes, without reading the clock in
 * every round. */
static pullarm_status report(player *self, size_t round) {
    const size_t played = round - self->reported;
    const double now = pa_seconds();
    self->next_report = round + (now - self->reported_at < 0.01 ? 2 * played : played / 2);
    self->reported = round;
    self->reported_at = now;
    return pa_pool_advance(self->game->pool, played);
}

static pullarm_status play_all(player *self) {
    const pa_protocol *protocol = &self->game->protocol;
    self->next_point = point_round(protocol, 1);
    for (size_t round = 0; round < protocol->rounds;) {
        const size_t count = PA_MIN(self->batch, protocol->rounds - round);
        const pullarm_status status = play_batch(self, round, count);
        PA_TRY(PA_WITHIN(status, "round %zu", round + 1));
        round += count;
        if (round >= self->next_report || round == protocol->rounds)
            PA_TRY(report(self, round));
    }
    return PULLARM_OK;
}

/* Keeps about as many losses as the curve has points, each the mean of a stretch of steps. */
static pullarm_status collect_losses(const pa_game *game, pa_record *record) {
    const pullarm_policy *policy = game->policy;
    double *numbers = NULL;
    size_t count = 0;
    if (policy->type->inspect)
        PA_TRY(policy->type->inspect(policy->state, "losses", &numbers, &count));
    pa_step_loss *losses = record->losses = (pa_step_loss *)numbers;
    count = numbers ? count / 3 : 0;
    const size_t stretch = (count + game->protocol.points - 1) / game->protocol.points;
    for (size_t first = 0; first < count; first += stretch) {
        const size_t end = PA_MIN(first + stretch, count);
        pa_step_loss mean = {losses[end - 1].step, losses[end - 1].update, 0};
        for (size_t i = first; i < end; i++)
            mean.loss += losses[i].loss / (double)(end - first);
        losses[record->loss_count++] = mean;
    }
    return PULLARM_OK;
}

pullarm_status pa_play(const pa_game *game, pa_record *record) {
    const double start = pa_seconds();
    /* Totals grow on this thread's stack: neighbouring records belong to other threads. */
    pa_record own = {0};
    player self = {.game = game, .record = &own, .reported_at = start};
    pullarm_status status = prepare(&self);
    if (!status)
        status = play_all(&self);
    if (!status)
        status = pa_hindsight_finish(&self.hindsight, &own.best_arm);
    if (!status)
        status = collect_losses(game, &own);
    clean_up(&self);
    own.seconds = pa_seconds() - start;
    if (status)
        pa_record_free(&own);
    *record = own;
    return status;
}

void pa_record_free(pa_record *record) {
    free(record->curve);
    free(record->pulls);
    free(record->losses);
    *record = (pa_record){0};
}
