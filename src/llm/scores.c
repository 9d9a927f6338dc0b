#include "llm/scores.h"

#include "base/memory.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { CURVE_POINTS = 200 };

typedef enum quantity { REWARD, REGRET, QUANTITIES } quantity;
static const char *const quantity_names[QUANTITIES] = {"reward", "regret"};

double pa_card_bytes(const pullarm_text_game *game, double episodes) {
    const size_t per_episode =
        sizeof(pa_totals) + sizeof(double) + game->arms * (sizeof(uint32_t) + sizeof(double));
    return episodes * (double)per_episode +
           (double)((6 * game->turns + 3 * game->arms) * sizeof(double));
}

pullarm_status pa_card_init(pa_card *card, const pullarm_text_game *game, size_t examples,
                            size_t rollouts) {
    *card = (pa_card){.game = game, .examples = examples, .rollouts = rollouts};
    const size_t episodes = pa_times(examples, rollouts);
    PA_TRY(PA_ALLOC(card->totals, episodes));
    PA_TRY(PA_ALLOC(card->at_stake, episodes));
    PA_TRY(PA_ALLOC(card->counts, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->sums, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->instance, QUANTITIES * game->turns));
    PA_TRY(PA_ALLOC(card->means, QUANTITIES * game->turns));
    PA_TRY(PA_ALLOC(card->squares, QUANTITIES * game->turns));
    return pa_diagnostics_init(&card->diagnostics, game);
}

void pa_card_free(pa_card *card) {
    PA_FREE_ALL(card->totals, card->at_stake, card->counts, card->sums, card->instance, card->means,
                card->squares);
    pa_diagnostics_free(&card->diagnostics);
}

static void add_to_instance(pa_card *card, const pa_board *board) {
    double reward = 0;
    double regret = 0;
    for (size_t turn = 0; turn < card->game->turns; turn++) {
        reward += board->moves[turn].reward;
        regret += board->moves[turn].regret;
        card->instance[QUANTITIES * turn + REWARD] += reward;
        card->instance[QUANTITIES * turn + REGRET] += regret;
    }
    card->instance_rollouts++;
}

static void close_instance(pa_card *card) {
    const double per_rollout = 1 / (double)card->instance_rollouts;
    const double per_instance = 1 / (double)++card->instances;
    for (size_t i = 0; i < QUANTITIES * card->game->turns; i++) {
        const double x = card->instance[i] * per_rollout;
        const double step = x - card->means[i];
        card->means[i] += step * per_instance;
        card->squares[i] += step * (x - card->means[i]);
        card->instance[i] = 0;
    }
    card->instance_rollouts = 0;
}

pullarm_status pa_card_add(pa_card *card, const pa_board *board, bool asked) {
    const size_t arms = card->game->arms;
    const size_t episode = card->filled++;
    card->totals[episode] = board->totals;
    memcpy(card->counts + episode * arms, board->counts, arms * sizeof *board->counts);
    memcpy(card->sums + episode * arms, board->sums, arms * sizeof *board->sums);
    if (pa_board_is_over(board)) {
        card->complete++;
        pa_diagnostics_add(&card->diagnostics, board);
        add_to_instance(card, board);
    } else if (asked) {
        card->unfinished++;
        PA_TRY(pa_board_regret_at_stake(board, &card->at_stake[episode]));
    } else {
        card->at_stake[episode] = NAN;
    }
    if (card->filled % card->rollouts == 0 && card->instance_rollouts)
        close_instance(card);
    return PULLARM_OK;
}

/* A quantity of each of a card's episodes, less the same of another card's if there is one. Regret
 * is taken at the least that it could end at, or at the `most`. */
typedef struct measure {
    const pa_card *card, *less;
    quantity which;
    bool most;
} measure;

/* NaN for an episode that does not count. */
static double quantity_of(const pa_card *card, size_t episode, quantity which, bool most) {
    const pa_totals *totals = &card->totals[episode];
    const double at_stake = card->at_stake[episode];
    if (isnan(at_stake))
        return NAN;
    return which == REWARD ? totals->reward : totals->regret + (most ? at_stake : 0);
}

static pa_moments moments_of(measure of, size_t first, size_t count) {
    pa_moments moments = {0};
    for (size_t i = first; i < first + count; i++) {
        const double own = quantity_of(of.card, i, of.which, of.most);
        const double other = !of.less             ? 0
                             : of.less == of.card ? own
                                                  : quantity_of(of.less, i, of.which, !of.most);
        if (!isnan(own - other))
            pa_moments_add(&moments, own - other);
    }
    return moments;
}

typedef struct clustered_mean {
    pa_moments all;
    double mean, error; /* NaN without episodes, or with a single instance */
    size_t freedom;
} clustered_mean;

/* The error is cluster-robust: each instance's departure from the mean weighs as its episodes do in
 * that mean. Where all have as many, this is the error of the instances' averages. */
static clustered_mean mean_of(measure of) {
    const pa_card *card = of.card;
    const pa_moments all = moments_of(of, 0, card->filled);
    pa_moments departures = {0};
    for (size_t first = 0; first < card->filled; first += card->rollouts) {
        const pa_moments instance = moments_of(of, first, card->rollouts);
        if (instance.count > 0)
            pa_moments_add(&departures, (instance.mean - all.mean) * instance.count);
    }
    return (clustered_mean){all, all.count > 0 ? all.mean : NAN,
                            sqrt(pa_moments_variance(&departures) * departures.count) / all.count,
                            (size_t)fmax(departures.count - 1, 1)};
}

static double margin_of(const clustered_mean *mean) {
    return mean->error * pa_student_critical(0.05, mean->freedom);
}

static void put_part(pullarm_value *map, const char *name, const char *part, double figure) {
    char key[32];
    pa_format(key, sizeof key, "%s_%s", name, part);
    pa_put_figure(map, key, figure);
}

static void put_interval(pullarm_value *map, const char *name, double mean, double margin) {
    put_part(map, name, "mean", mean);
    put_part(map, name, "low", mean - margin);
    put_part(map, name, "high", mean + margin);
}

/* Where the bounds differ there is no mean, and the interval spans the intervals of both. */
static void put_regret(pullarm_value *map, const char *name, const pa_card *card,
                       const pa_card *less) {
    const bool open = card->unfinished || (less && less->unfinished);
    const clustered_mean least = mean_of((measure){card, less, REGRET, false});
    const clustered_mean most = open ? mean_of((measure){card, less, REGRET, true}) : least;
    put_part(map, name, "mean", least.mean == most.mean ? least.mean : NAN);
    put_part(map, name, "low", least.mean - margin_of(&least));
    put_part(map, name, "high", most.mean + margin_of(&most));
    put_part(map, name, "least", least.mean);
    put_part(map, name, "most", most.mean);
}

/* The noise leaves the reward of an unfinished episode without bounds. */
static void put_reward(pullarm_value *map, const pa_card *card) {
    const clustered_mean reward = mean_of((measure){card, NULL, REWARD, false});
    put_interval(map, "reward", card->unfinished ? NAN : reward.mean, margin_of(&reward));
    /* The population form, as vf-eval prints it. */
    pa_put_figure(map, "reward_std",
                  card->unfinished ? NAN : sqrt(reward.all.squares / reward.all.count));
}

static void describe_curve(const pa_card *card, pullarm_value *curve) {
    const size_t turns = card->game->turns;
    const size_t points = card->instances ? PA_MIN(turns, CURVE_POINTS) : 0;
    const double factor = pa_margin_factor(card->instances);
    for (size_t point = 1; point <= points; point++) {
        const size_t turn = point * turns / points;
        pullarm_value *map = pa_put_new(curve, NULL, PULLARM_MAP);
        pa_put_integer(map, "turn", (int64_t)turn);
        for (size_t which = 0; which < QUANTITIES; which++) {
            const size_t at = QUANTITIES * (turn - 1) + which;
            put_interval(map, quantity_names[which], card->means[at],
                         factor * sqrt(card->squares[at]));
        }
    }
}

void pa_card_describe(const pa_card *card, const pa_card *reference, pullarm_value *map) {
    pa_put_integer(map, "complete_count", (int64_t)card->complete);
    pa_put_integer(map, "incomplete_count", (int64_t)card->unfinished);
    put_reward(map, card);
    put_regret(map, "regret", card, NULL);
    put_regret(map, "extra_regret", card, reference);
    pa_put_figure(map, "seconds_per_turn", card->seconds_per_turn);
    pa_diagnostics_describe(&card->diagnostics, card->game,
                            pa_put_new(map, "diagnostics", PULLARM_MAP));
    describe_curve(card, pa_put_new(map, "curve", PULLARM_LIST));
}

void pa_card_compare(const pa_card *card, const pa_card *reference, pullarm_value *map) {
    int64_t shared = 0;
    for (size_t i = 0; i < card->filled; i++)
        shared += PA_MIN(card->totals[i].turns, reference->totals[i].turns) == card->game->turns;
    put_regret(map, "extra_regret", card, reference);
    pa_put_integer(map, "complete_count", shared);
}

double pa_card_test(const pa_card *card, const pa_card *rival, bool *leads) {
    const clustered_mean most = mean_of((measure){card, rival, REGRET, true});
    *leads = most.mean < 0;
    const clustered_mean gap = *leads ? most : mean_of((measure){card, rival, REGRET, false});
    const double t = (*leads ? -gap.mean : gap.mean) / gap.error;
    return t > 0 ? pa_student_tails(t, gap.freedom) : 1;
}

void pa_card_describe_episode(const pa_card *card, size_t episode, pullarm_value *map) {
    const size_t first = episode * card->game->arms;
    pa_put_integer(map, "example_id", (int64_t)(episode / card->rollouts));
    pa_put_integer(map, "rollout", (int64_t)(episode % card->rollouts));
    pa_totals_describe(card->game, &card->totals[episode], card->counts + first, card->sums + first,
                       map);
}
