#include "llm/game/board.h"

#include "bandit/selector.h"
#include "base/memory.h"

#include <string.h>

pullarm_status pa_board_init(pa_board *board, const pullarm_text_game *game) {
    *board = (pa_board){.game = game};
    PA_TRY(PA_ALLOC(board->moves, game->turns));
    PA_TRY(PA_ALLOC(board->counts, game->arms));
    PA_TRY(PA_ALLOC(board->sums, game->arms));
    if (game->dataset) {
        PA_TRY(PA_ALLOC(board->order, game->turns));
        return pa_row_init(&board->row, &game->dataset->shape);
    }
    PA_TRY(PA_ALLOC(board->means, game->arms));
    return PA_ALLOC(board->luck, game->arms);
}

void pa_board_free(pa_board *board) {
    PA_FREE_ALL(board->moves, board->counts, board->sums, board->means, board->luck, board->order);
    pa_row_free(&board->row);
    pullarm_dataset_destroy(board->drawn);
}

double pa_board_bytes(const pullarm_text_game *game) {
    const size_t per_turn = sizeof(pa_move) + sizeof(uint32_t);
    const size_t per_arm = sizeof(uint32_t) + 2 * sizeof(double) + sizeof(pa_rng);
    const size_t features = game->dataset ? game->dataset->shape.shared_width : 0;
    return (double)(sizeof(pa_board) + game->turns * per_turn + game->arms * per_arm +
                    features * (sizeof(float) + sizeof(uint32_t)));
}

uint64_t pa_deal_seed(const pullarm_text_game *game, pa_deal deal) {
    return game->seed + deal.index + (deal.train ? UINT64_C(1) << 62 : 0);
}

static void deal_arms(pa_board *board, pa_deal deal) {
    const pullarm_text_game *game = board->game;
    const pa_rng split = pa_rng_from(game->seed, deal.train ? "train" : "eval");
    const pa_rng instance = pa_rng_at(split, deal.index);
    const pa_rng luck = pa_rng_at(pa_rng_at(instance, 1), deal.rollout);
    pa_rng means = pa_rng_at(instance, 0);
    for (size_t arm = 0; arm < game->arms; arm++) {
        if (game->means) {
            const size_t place = pa_rng_below(&means, arm + 1);
            board->means[arm] = board->means[place];
            board->means[place] = game->means[arm];
        } else {
            board->means[arm] = pa_rng_uniform(&means);
        }
        board->luck[arm] = pa_rng_at(luck, arm);
    }
    pa_top_k(board->means, NULL, game->arms, 1, &board->best_arm);
}

pullarm_status pa_board_turn_up_row(pa_board *board) {
    pa_row *row = &board->row;
    board->dataset->type->read(board->dataset, board->order[board->totals.turns], row);
    pa_top_k(pa_row_worth(row), NULL, board->game->arms, 1, &board->best_arm);
    return row->status;
}

static pullarm_status deal_rows(pa_board *board, pa_deal deal) {
    const pullarm_text_game *game = board->game;
    const uint64_t seed = pa_deal_seed(game, deal);
    pullarm_dataset_destroy(board->drawn);
    board->drawn = NULL;
    if (game->dataset->type->length_option)
        PA_TRY(pa_dataset_redraw(game->dataset, seed, &board->drawn));
    board->dataset = board->drawn ? board->drawn : game->dataset;
    uint32_t *order;
    PA_TRY(pa_row_order(board->dataset, game->turns, false, seed, &order));
    for (uint32_t turn = 0; turn < game->turns; turn++)
        board->order[turn] = order ? order[turn] : turn;
    free(order);
    return pa_board_turn_up_row(board);
}

pullarm_status pa_board_deal(pa_board *board, pa_deal deal) {
    board->totals = (pa_totals){0};
    memset(board->counts, 0, board->game->arms * sizeof *board->counts);
    memset(board->sums, 0, board->game->arms * sizeof *board->sums);
    if (board->game->dataset)
        return deal_rows(board, deal);
    deal_arms(board, deal);
    return PULLARM_OK;
}

static double penalty_of(const pa_row *row, size_t arms) {
    double penalty = -1;
    for (size_t arm = 0; arm < arms; arm++)
        penalty = PA_MIN(penalty, row->rewards[arm]);
    return penalty;
}

double pa_board_penalty(const pa_board *board) {
    return board->dataset ? penalty_of(&board->row, board->game->arms) : -1;
}

static double worst_regret_of(const pa_row *row, size_t arms) {
    const double *worth = pa_row_worth(row);
    double best = worth[0];
    double worst = penalty_of(row, arms);
    for (size_t arm = 0; arm < arms; arm++) {
        best = PA_MAX(best, worth[arm]);
        worst = PA_MIN(worst, worth[arm]);
    }
    return best - worst;
}

pullarm_status pa_board_regret_at_stake(const pa_board *board, double *regret) {
    const size_t left = board->game->turns - board->totals.turns;
    *regret = 0;
    if (!board->dataset)
        *regret = (double)left * (board->means[board->best_arm] - pa_board_penalty(board));
    if (!board->dataset || !left)
        return PULLARM_OK;
    pa_row row;
    pullarm_status status = pa_row_init(&row, &board->dataset->shape);
    for (size_t turn = board->totals.turns; !status && turn < board->game->turns; turn++) {
        board->dataset->type->read(board->dataset, board->order[turn], &row);
        *regret += worst_regret_of(&row, board->game->arms);
        status = row.status;
    }
    pa_row_free(&row);
    return status;
}

void pa_move_describe(const pa_move *move, pullarm_value *map) {
    if (move->arm == PA_NO_ARM)
        pa_put_new(map, "arm", PULLARM_NULL);
    else
        pa_put_integer(map, "arm", move->arm);
    pa_put_real(map, "reward", move->reward);
    pa_put_real(map, "regret", move->regret);
}

void pa_totals_describe(const pullarm_text_game *game, const pa_totals *totals,
                        const uint32_t *counts, const double *sums, pullarm_value *map) {
    pa_put_bool(map, "complete", totals->turns == game->turns);
    pa_put_integer(map, "turns", totals->turns);
    pa_put_real(map, "reward", totals->reward);
    pa_put_real(map, "regret", totals->regret);
    pa_put_integer(map, "step_count", totals->turns - totals->invalid);
    pa_put_integer(map, "invalid_count", totals->invalid);
    pa_put_integer(map, "ambiguous_count", totals->ambiguous);
    pa_put_integer(map, "cut_off_count", totals->cut_off);
    pullarm_value *count_list = pa_put_new(map, "arm_counts", PULLARM_LIST);
    pullarm_value *sum_list = pa_put_new(map, "arm_rewards", PULLARM_LIST);
    for (size_t arm = 0; arm < game->arms; arm++) {
        pa_put_integer(count_list, NULL, counts[arm]);
        pa_put_real(sum_list, NULL, sums[arm]);
    }
}
