#include "flow/rewards/reward.h"

static double value(const pa_reward *reward, const double *state) {
    size_t filled = 0;
    size_t cells = 0;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        for (size_t i = 0; i < leaf->shape.state_dim; i++, cells++)
            filled += state[leaf->state_at + i] != 0;
    }
    return (double)filled / (pa_get_bool(reward->options, "normalize") ? (double)cells : 1);
}

static const pullarm_option options[] = {
    {"normalize", PULLARM_BOOL, "true", NULL, "Divide by the number of cells."},
    {0},
};

const pa_reward_type pa_tetris_reward = {
    {"tetris", "How much of the board is filled.", options, NULL},
    .reads = {"Tetris"},
    .value = value,
};
