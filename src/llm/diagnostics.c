#include "llm/diagnostics.h"

#include "base/memory.h"

#include <math.h>

static size_t padded_arms(const pullarm_text_game *game) { return pa_round_up(game->arms, 4); }

pullarm_status pa_diagnostics_init(pa_diagnostics *sums, const pullarm_text_game *game) {
    *sums = (pa_diagnostics){0};
    return game->dataset ? PA_ALLOC(sums->arm_pulls, game->arms)
                         : PA_ALLOC(sums->room, 3 * padded_arms(game));
}

void pa_diagnostics_free(pa_diagnostics *sums) { PA_FREE_ALL(sums->room, sums->arm_pulls); }

static bool fails_suffix(const pa_board *board) {
    const size_t turns = board->game->turns;
    for (size_t turn = PA_MAX(turns / 2, 1); turn <= turns; turn++)
        if (board->moves[turn - 1].regret == 0) /* several arms may be best */
            return false;
    return true;
}

/* `count` is a multiple of four. */
static double highest_of(const double *x, size_t count) {
    double top = -INFINITY;
    for (const double *end = x + count; x < end; x += 4) {
        const double left = PA_MAX(x[0], x[1]);
        const double right = PA_MAX(x[2], x[3]);
        const double both = PA_MAX(left, right);
        top = PA_MAX(top, both);
    }
    return top;
}

/* Plays the episode over. An arm that has not been tried is never the greedy choice. */
static size_t count_greedy_pulls(const pa_board *board, double *room) {
    const size_t arms = padded_arms(board->game);
    double *pulls = room;
    double *sums = room + arms;
    double *averages = room + 2 * arms;
    for (size_t arm = 0; arm < arms; arm++) {
        pulls[arm] = sums[arm] = 0;
        averages[arm] = -INFINITY;
    }
    size_t greedy = 0;
    for (const pa_move *move = board->moves; move < board->moves + board->game->turns; move++) {
        const size_t arm = move->arm;
        if (arm == PA_NO_ARM)
            continue;
        greedy += (pulls[arm] > 0) & (averages[arm] >= highest_of(averages, arms));
        sums[arm] += move->reward;
        averages[arm] = sums[arm] / ++pulls[arm];
    }
    return greedy;
}

/* An arm's rank is the number of the highest means that are above its own. */
static void add_ranks(pa_diagnostics *sums, const pa_board *board) {
    double highest[PA_RANKS] = {0};
    for (size_t arm = 0; arm < board->game->arms; arm++) {
        double sinking = board->means[arm];
        for (size_t rank = 0; rank < PA_RANKS; rank++) {
            const double held = highest[rank];
            highest[rank] = PA_MAX(held, sinking);
            sinking = PA_MIN(held, sinking);
        }
    }
    for (size_t arm = 0; arm < board->game->arms; arm++) {
        size_t rank = 0;
        for (size_t i = 0; i < PA_RANKS; i++)
            rank += highest[i] > board->means[arm];
        sums->rank_pulls[rank] += board->counts[arm];
    }
}

void pa_diagnostics_add(pa_diagnostics *sums, const pa_board *board) {
    const size_t arms = board->game->arms;
    uint32_t least = UINT32_MAX;
    uint32_t tried = 0;
    for (size_t arm = 0; arm < arms; arm++) {
        least = PA_MIN(least, board->counts[arm]);
        tried += board->counts[arm] > 0;
    }
    sums->episodes++;
    sums->least_pulls += least;
    sums->arms_tried += tried;
    sums->invalid += board->totals.invalid;
    sums->ambiguous += board->totals.ambiguous;
    sums->cut_off += board->totals.cut_off;
    for (size_t turn = 0; board->totals.invalid && turn < board->game->turns; turn++)
        if (board->moves[turn].arm == PA_NO_ARM)
            sums->invalid_regret += board->moves[turn].regret;
    if (board->dataset) {
        for (size_t arm = 0; arm < arms; arm++)
            sums->arm_pulls[arm] += board->counts[arm];
        return;
    }
    sums->suffix_failures += fails_suffix(board);
    sums->greedy_pulls += (double)count_greedy_pulls(board, sums->room);
    add_ranks(sums, board);
}

void pa_put_figure(pullarm_value *parent, const char *key, double figure) {
    if (isfinite(figure))
        pa_put_real(parent, key, figure);
    else
        pa_put_new(parent, key, PULLARM_NULL);
}

static void put_shares(pullarm_value *map, const char *key, const double *pulls, size_t count,
                       double turns) {
    pullarm_value *list = pa_put_new(map, key, count ? PULLARM_LIST : PULLARM_NULL);
    for (size_t i = 0; i < count; i++)
        pa_put_figure(list, NULL, pulls[i] / turns);
}

void pa_diagnostics_describe(const pa_diagnostics *sums, const pullarm_text_game *game,
                             pullarm_value *map) {
    const double episodes = sums->episodes > 0 ? sums->episodes : NAN;
    const double turns = episodes * (double)game->turns;
    const double arms = (double)game->arms;
    const bool has_means = !game->dataset;
    pa_put_figure(map, "suffix_failure_share", has_means ? sums->suffix_failures / episodes : NAN);
    pa_put_figure(map, "greedy_share", has_means ? sums->greedy_pulls / turns : NAN);
    pa_put_figure(map, "least_pulled_share", arms * sums->least_pulls / turns);
    pa_put_figure(map, "coverage", sums->arms_tried / (episodes * arms));
    pa_put_figure(map, "invalid_share", sums->invalid / turns);
    pa_put_figure(map, "invalid_regret_mean", sums->invalid_regret / episodes);
    pa_put_figure(map, "ambiguous_share", sums->ambiguous / turns);
    pa_put_figure(map, "cut_off_share", sums->cut_off / turns);
    put_shares(map, "rank_shares", sums->rank_pulls, has_means ? PA_MIN(game->arms, PA_RANKS) : 0,
               turns);
    put_shares(map, "arm_shares", sums->arm_pulls, has_means ? 0 : game->arms, turns);
}
