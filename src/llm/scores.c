#include "llm/scores.h"

#include "base/memory.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { CURVE_POINTS = 200 };

typedef enum quantity { REWARD, REGRET, QUANTITIES } quantity;
static const char *const quantity_names[QUANTITIES] = {"reward", "regret"};

double pa_card_bytes(const pullarm_text_game *game, double episodes) {
    const size_t per_episode = sizeof(pa_totals) + game->arms * (sizeof(uint32_t) + sizeof(double));
    return episodes * (double)per_episode +
           (double)((6 * game->turns + 3 * game->arms) * sizeof(double));
}

pullarm_status pa_card_init(pa_card *card, const pullarm_text_game *game, size_t examples,
                            size_t rollouts) {
    *card = (pa_card){.game = game, .examples = examples, .rollouts = rollouts};
    const size_t episodes = pa_times(examples, rollouts);
    PA_TRY(PA_ALLOC(card->totals, episodes));
    PA_TRY(PA_ALLOC(card->counts, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->sums, pa_times(episodes, game->arms)));
    PA_TRY(PA_ALLOC(card->instance, QUANTITIES * game->turns));
    PA_TRY(PA_ALLOC(card->means, QUANTITIES * game->turns));
    PA_TRY(PA_ALLOC(card->squares, QUANTITIES * game->turns));
    return pa_diagnostics_init(&card->diagnostics, game);
}

void pa_card_free(pa_card *card) {
    PA_FREE_ALL(card->totals, card->counts, card->sums, card->instance, card->means, card->squares);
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

void pa_card_add(pa_card *card, const pa_board *board) {
    const size_t arms = card->game->arms;
    const size_t episode = card->filled++;
    card->totals[episode] = board->totals;
    memcpy(card->counts + episode * arms, board->counts, arms * sizeof *board->counts);
    memcpy(card->sums + episode * arms, board->sums, arms * sizeof *board->sums);
    if (pa_board_is_over(board)) {
        card->complete++;
        pa_diagnostics_add(&card->diagnostics, board);
        add_to_instance(card, board);
    }
    if (card->filled % card->rollouts == 0 && card->instance_rollouts)
        close_instance(card);
}

/* A quantity of each of a card's episodes, less the same of another card's if there is one. */
typedef struct measure {
    const pa_card *card, *less;
    quantity which;
} measure;

static double quantity_of(const pa_card *card, size_t episode, quantity which) {
    return which == REWARD ? card->totals[episode].reward : card->totals[episode].regret;
}

static bool is_complete(const pa_card *card, size_t episode) {
    return card->totals[episode].turns == card->game->turns;
}

/* Over those of `count` episodes that are complete on both cards. */
static pa_moments moments_of(measure of, size_t first, size_t count) {
    pa_moments moments = {0};
    for (size_t i = first; i < first + count; i++)
        if (is_complete(of.card, i) && (!of.less || is_complete(of.less, i)))
            pa_moments_add(&moments, quantity_of(of.card, i, of.which) -
                                         (of.less ? quantity_of(of.less, i, of.which) : 0));
    return moments;
}

/* The cluster-robust margin: each instance's departure from the mean weighs as its complete
 * episodes do in that mean. With none missing, this is Student's over the instances' averages. */
static double margin_of(measure of, const pa_moments *all) {
    const pa_card *card = of.card;
    pa_moments departures = {0};
    for (size_t first = 0; first < card->filled; first += card->rollouts) {
        const pa_moments instance = moments_of(of, first, card->rollouts);
        if (instance.count > 0)
            pa_moments_add(&departures, (instance.mean - all->mean) * instance.count);
    }
    return pa_moments_margin(&departures) * departures.count / all->count;
}

static void put_interval(pullarm_value *map, const char *name, double mean, double margin) {
    static const char *const ends[] = {"mean", "low", "high"};
    const double figures[] = {mean, mean - margin, mean + margin};
    for (size_t i = 0; i < PA_COUNT(ends); i++) {
        char key[32];
        pa_format(key, sizeof key, "%s_%s", name, ends[i]);
        pa_put_figure(map, key, figures[i]);
    }
}

static pa_moments put_measure(pullarm_value *map, const char *name, measure of) {
    const pa_moments all = moments_of(of, 0, of.card->filled);
    if (all.count > 0)
        put_interval(map, name, all.mean, margin_of(of, &all));
    else
        put_interval(map, name, NAN, NAN);
    return all;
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
    pa_put_integer(map, "incomplete_count", (int64_t)(card->filled - card->complete));
    const pa_moments reward = put_measure(map, "reward", (measure){card, NULL, REWARD});
    /* The population form, as vf-eval prints it. */
    pa_put_figure(map, "reward_std", reward.count > 0 ? sqrt(reward.squares / reward.count) : NAN);
    put_measure(map, "regret", (measure){card, NULL, REGRET});
    put_measure(map, "extra_regret", (measure){card, reference, REGRET});
    pa_put_figure(map, "seconds_per_turn", card->seconds_per_turn);
    pa_diagnostics_describe(&card->diagnostics, card->game,
                            pa_put_new(map, "diagnostics", PULLARM_MAP));
    describe_curve(card, pa_put_new(map, "curve", PULLARM_LIST));
}

void pa_card_compare(const pa_card *card, const pa_card *reference, pullarm_value *map) {
    const pa_moments shared = put_measure(map, "extra_regret", (measure){card, reference, REGRET});
    pa_put_integer(map, "complete_count", (int64_t)shared.count);
}

void pa_card_describe_episode(const pa_card *card, size_t episode, pullarm_value *map) {
    const size_t first = episode * card->game->arms;
    pa_put_integer(map, "example_id", (int64_t)(episode / card->rollouts));
    pa_put_integer(map, "rollout", (int64_t)(episode % card->rollouts));
    pa_totals_describe(card->game, &card->totals[episode], card->counts + first, card->sums + first,
                       map);
}
