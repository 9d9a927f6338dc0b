/* The rules of an episode, without its words: models and policies play on the same board.
 *
 * An instance's means are keyed by (seed, split, index, arm), and noise by (seed, split, index,
 * rollout, arm) and that arm's pulls so far. So the n-th pull of an arm pays the same for every
 * player, whatever else they pulled. */
#ifndef PA_LLM_GAME_BOARD_H
#define PA_LLM_GAME_BOARD_H

#include "base/random.h"
#include "llm/game/game.h"

typedef struct pa_deal {
    bool train;
    uint64_t index, rollout;
} pa_deal;

typedef struct pa_move {
    uint32_t arm; /* PA_NO_ARM for an invalid turn */
    double reward, regret;
} pa_move;

/* An episode's totals so far. */
typedef struct pa_totals {
    double reward, regret;
    uint32_t turns, invalid;
    uint32_t ambiguous, cut_off; /* replies that named several arms; invalid ones that were cut */
} pa_totals;

typedef struct pa_board {
    const pullarm_text_game *game;
    pa_totals totals;
    pa_move *moves;   /* [turns] */
    uint32_t *counts; /* [arms] */
    double *sums;     /* [arms] */
    uint32_t best_arm;

    /* Without a dataset: */
    double *means; /* [arms] */
    pa_rng *luck;  /* [arms] */

    /* With one: */
    const pullarm_dataset *dataset;
    pullarm_dataset *drawn; /* the same, if this instance drew its own */
    uint32_t *order;        /* [turns] */
    pa_row row;             /* this turn's */
} pa_board;

/* Call pa_board_free afterwards, whether or not this succeeded. */
pullarm_status pa_board_init(pa_board *board, const pullarm_text_game *game);
void pa_board_free(pa_board *board);

/* About how much memory one takes. */
double pa_board_bytes(const pullarm_text_game *game);

/* Starts an episode, on a new board or a used one. */
pullarm_status pa_board_deal(pa_board *board, pa_deal deal);

/* With a dataset, an instance has the rows that a run with this seed plays. */
uint64_t pa_deal_seed(const pullarm_text_game *game, pa_deal deal);

static inline bool pa_board_is_over(const pa_board *board) {
    return board->totals.turns == board->game->turns;
}

/* What an invalid turn pays: -1, or the row's lowest reward if that is less. Where rewards are
 * costs, saying nothing would otherwise beat every arm. */
double pa_board_penalty(const pa_board *board);

/* The most regret that the turns which are left could add. */
pullarm_status pa_board_regret_at_stake(const pa_board *board, double *regret);

static inline double pa_board_payout(pa_board *board, uint32_t arm) {
    if (board->dataset)
        return board->row.rewards[arm];
    if (board->game->bernoulli)
        return pa_rng_uniform(&board->luck[arm]) < board->means[arm];
    return board->means[arm] + board->game->sigma * pa_rng_normal(&board->luck[arm]);
}

/* Plays an arm, or PA_NO_ARM, in an episode that is not over. */
static inline const pa_move *pa_board_play(pa_board *board, uint32_t arm) {
    /* Regret compares means where there are any, so that it holds no luck. */
    const double *worth = board->dataset ? pa_row_worth(&board->row) : board->means;
    pa_move *move = &board->moves[board->totals.turns++];
    if (arm == PA_NO_ARM) {
        const double penalty = pa_board_penalty(board);
        *move = (pa_move){arm, penalty, worth[board->best_arm] - penalty};
        board->totals.invalid++;
    } else {
        *move = (pa_move){arm, pa_board_payout(board, arm), worth[board->best_arm] - worth[arm]};
        board->counts[arm]++;
        board->sums[arm] += move->reward;
    }
    board->totals.reward += move->reward;
    board->totals.regret += move->regret;
    return move;
}

/* Follows each move: shows the next row, if there is one. The last stays readable until then. */
pullarm_status pa_board_turn_up_row(pa_board *board);
static inline pullarm_status pa_board_advance(pa_board *board) {
    return board->dataset && !pa_board_is_over(board) ? pa_board_turn_up_row(board) : PULLARM_OK;
}

/* Puts arm, reward and regret into a map. */
void pa_move_describe(const pa_move *move, pullarm_value *map);
/* Puts an episode's state into a map, under the names that docs/text-bandit.md lists. */
void pa_totals_describe(const pullarm_text_game *game, const pa_totals *totals,
                        const uint32_t *counts, const double *sums, pullarm_value *map);

#endif
