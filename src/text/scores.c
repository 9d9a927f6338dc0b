#include "text/scores.h"

#include "base/memory.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

pullarm_status pa_card_init(pa_card *card, const pullarm_text_game *game, size_t examples,
                            size_t rollouts) {
    *card = (pa_card){.game = game, .examples = examples, .rollouts = rollouts};
    const size_t episodes = pa_times(examples, rollouts);
    PA_TRY(PA_ALLOC(card->totals, episodes));
    PA_TRY(PA_ALLOC(card->counts, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->sums, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->instance, 2 * game->turns));
    PA_TRY(PA_ALLOC(card->means, 2 * game->turns));
    PA_TRY(PA_ALLOC(card->squares, 2 * game->turns));
    return PA_ALLOC(card->room, 3 * game->arms);
}

void pa_card_free(pa_card *card) {
    free(card->totals);
    free(card->counts);
    free(card->sums);
    free(card->instance);
    free(card->means);
    free(card->squares);
    free(card->room);
}

static bool fails_suffix(const pa_board *board) {
    const size_t turns = board->game->turns;
    for (size_t turn = PA_MAX(turns / 2, 1); turn <= turns; turn++)
        if (board->moves[turn - 1].arm == board->best_arm)
            return false;
    return true;
}

/* Plays the episode over. An arm that has not been tried is never the greedy choice. */
static size_t count_greedy_pulls(const pa_board *board, double *room) {
    const size_t arms = board->game->arms;
    double *pulls = room;
    double *sums = room + arms;
    double *averages = room + 2 * arms;
    for (size_t arm = 0; arm < arms; arm++) {
        pulls[arm] = sums[arm] = 0;
        averages[arm] = -INFINITY;
    }
    size_t greedy = 0;
    for (const pa_move *move = board->moves; move < board->moves + board->game->turns; move++) {
        if (move->arm == PA_NO_ARM)
            continue;
        double top = -INFINITY;
        for (size_t arm = 0; arm < arms; arm++)
            top = PA_MAX(averages[arm], top);
        greedy += (pulls[move->arm] > 0) & (averages[move->arm] == top);
        sums[move->arm] += move->reward;
        averages[move->arm] = sums[move->arm] / ++pulls[move->arm];
    }
    return greedy;
}

static void diagnose(pa_card *card, const pa_board *board) {
    pa_diagnostics *sum = &card->diagnostics;
    uint32_t least = UINT32_MAX;
    for (size_t arm = 0; arm < card->game->arms; arm++) {
        least = PA_MIN(least, board->counts[arm]);
        sum->arms_tried += board->counts[arm] > 0;
    }
    sum->least_pulls += least;
    sum->invalid += board->totals.invalid;
    sum->ambiguous += board->totals.ambiguous;
    sum->cut_off += board->totals.cut_off;
    if (!board->dataset) {
        sum->suffix_failures += fails_suffix(board);
        sum->greedy_pulls += (double)count_greedy_pulls(board, card->room);
    }
}

static void add_to_instance(pa_card *card, const pa_board *board) {
    double reward = 0;
    double regret = 0;
    for (size_t turn = 0; turn < card->game->turns; turn++) {
        reward += board->moves[turn].reward;
        regret += board->moves[turn].regret;
        card->instance[2 * turn] += reward;
        card->instance[2 * turn + 1] += regret;
    }
    card->instance_rollouts++;
}

static void close_instance(pa_card *card) {
    const double per_rollout = 1 / (double)card->instance_rollouts;
    const double per_instance = 1 / (double)++card->instances;
    for (size_t i = 0; i < 2 * card->game->turns; i++) {
        const double x = card->instance[i] * per_rollout;
        const double step = x - card->means[i];
        card->means[i] += step * per_instance;
        card->squares[i] += step * (x - card->means[i]);
        card->instance[i] = 0;
    }
    card->instance_rollouts = 0;
}

void pa_card_add(pa_card *card, const pa_board *board) {
    const size_t arms = card->game->arms;
    const size_t episode = card->filled++;
    card->totals[episode] = board->totals;
    memcpy(card->counts + episode * arms, board->counts, arms * sizeof *board->counts);
    memcpy(card->sums + episode * arms, board->sums, arms * sizeof *board->sums);
    if (pa_board_is_over(board)) {
        card->complete++;
        diagnose(card, board);
        add_to_instance(card, board);
    }
    if (card->filled % card->rollouts == 0 && card->instance_rollouts)
        close_instance(card);
}

/* A quantity over complete episodes, and over the instances' averages of those. */
typedef struct estimate {
    pa_moments episodes, instances;
} estimate;

static estimate measure(const pa_card *card, bool regret, const pa_card *less) {
    estimate found = {0};
    for (size_t first = 0; first < card->filled; first += card->rollouts) {
        pa_moments instance = {0};
        for (size_t i = first; i < first + card->rollouts; i++) {
            const pa_totals *totals = &card->totals[i];
            if (totals->turns < card->game->turns)
                continue;
            const double x =
                (regret ? totals->regret : totals->reward) - (less ? less->totals[i].regret : 0);
            pa_moments_add(&instance, x);
            pa_moments_add(&found.episodes, x);
        }
        if (instance.count > 0)
            pa_moments_add(&found.instances, instance.mean);
    }
    return found;
}

static void put_estimate(pullarm_value *map, const char *mean, const char *margin, estimate found) {
    pa_put_real(map, mean, found.episodes.count > 0 ? found.episodes.mean : NAN);
    pa_put_real(map, margin, pa_moments_margin(&found.instances));
}

static void describe_diagnostics(const pa_card *card, pullarm_value *map) {
    const pa_diagnostics *sum = &card->diagnostics;
    const double episodes = card->complete ? (double)card->complete : NAN;
    const double turns = episodes * (double)card->game->turns;
    const double arms = (double)card->game->arms;
    const bool fixed_best = !card->game->dataset;
    pa_put_real(map, "suffix_failures", fixed_best ? sum->suffix_failures / episodes : NAN);
    pa_put_real(map, "least_pulled", arms * sum->least_pulls / turns);
    pa_put_real(map, "greedy", fixed_best ? sum->greedy_pulls / turns : NAN);
    pa_put_real(map, "coverage", sum->arms_tried / (episodes * arms));
    pa_put_real(map, "invalid", sum->invalid / turns);
    pa_put_real(map, "ambiguous", sum->ambiguous / turns);
    pa_put_real(map, "cut_off", sum->cut_off / turns);
}

static void describe_curves(const pa_card *card, pullarm_value *map) {
    static const char *const names[2][2] = {{"reward", "reward_margin"},
                                            {"regret", "regret_margin"}};
    /* The margin grows with the root of the squares, so one call serves every turn. */
    const double unit = pa_moments_margin(&(pa_moments){(double)card->instances, 0, 1});
    for (size_t which = 0; which < 2; which++) {
        pullarm_value *means = pa_put_new(map, names[which][0], PULLARM_LIST);
        pullarm_value *margins = pa_put_new(map, names[which][1], PULLARM_LIST);
        for (size_t turn = 0; card->instances && turn < card->game->turns; turn++) {
            pa_put_real(means, NULL, card->means[2 * turn + which]);
            pa_put_real(margins, NULL, unit * sqrt(card->squares[2 * turn + which]));
        }
    }
}

void pa_card_describe(const pa_card *card, const pa_card *reference, pullarm_value *map) {
    const estimate reward = measure(card, false, NULL);
    const pa_moments *all = &reward.episodes;
    pa_put_integer(map, "complete", (int64_t)card->complete);
    pa_put_integer(map, "incomplete", (int64_t)(card->filled - card->complete));
    put_estimate(map, "reward_mean", "reward_margin", reward);
    /* The population form, as vf-eval prints it. */
    pa_put_real(map, "reward_std", all->count > 0 ? sqrt(all->squares / all->count) : NAN);
    put_estimate(map, "regret_mean", "regret_margin", measure(card, true, NULL));
    put_estimate(map, "extra_regret_mean", "extra_regret_margin",
                 reference ? measure(card, true, reference) : (estimate){0});
    describe_diagnostics(card, pa_put_new(map, "diagnostics", PULLARM_MAP));
    describe_curves(card, pa_put_new(map, "curves", PULLARM_MAP));
}

void pa_card_describe_episode(const pa_card *card, size_t episode, pullarm_value *map) {
    const size_t first = episode * card->game->arms;
    pa_put_integer(map, "example_id", (int64_t)(episode / card->rollouts));
    pa_put_integer(map, "rollout", (int64_t)(episode % card->rollouts));
    pa_totals_describe(card->game, &card->totals[episode], card->counts + first, card->sums + first,
                       map);
}
