/* Every built-in environment, reward and loss, and the options that all of a kind have. */
#include "flow/losses/loss.h"

/* clang-format off */
#define ENVS(X) \
    X(stack) \
    X(set_fix) \
    X(set_flex) \
    X(grid) \
    X(choice) \
    X(constant) \
    X(scrabble) \
    X(sequence) \
    X(spins) \
    X(tetris) \
    X(torus) \
    X(cube) \
    X(continuous_torus) \
    /* in the order of `pullarm list` */

#define REWARDS(X) \
    X(hypergrid) \
    X(corners) \
    X(scrabble) \
    X(tetris) \
    X(ising) \
    X(table) \
    X(uniform) \
    X(weights) \
    X(sum) \
    X(product) \
    X(function) \
    /* in the order of `pullarm list` */

#define LOSSES(X) \
    X(trajectory_balance) \
    X(detailed_balance) \
    X(subtrajectory_balance) \
    X(vargrad) \
    X(forward_looking) \
    X(flow_matching) \
    X(function) \
    /* in the order of `pullarm list` */
/* clang-format on */

#define DECLARE_ENV(name) extern const pa_env_type pa_##name##_env;
#define DECLARE_REWARD(name) extern const pa_reward_type pa_##name##_reward;
#define DECLARE_LOSS(name) extern const pa_loss_type pa_##name##_loss;
#define LIST_ENV(name) &pa_##name##_env.component,
#define LIST_REWARD(name) &pa_##name##_reward.component,
#define LIST_LOSS(name) &pa_##name##_loss.component,

ENVS(DECLARE_ENV)
REWARDS(DECLARE_REWARD)
LOSSES(DECLARE_LOSS)

static const pa_component *const envs[] = {ENVS(LIST_ENV) NULL};
static const pa_component *const rewards[] = {REWARDS(LIST_REWARD) NULL};
static const pa_component *const losses[] = {LOSSES(LIST_LOSS) NULL};

static const pullarm_option env_options[] = {
    {"kind", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "Stages share actions and policy outputs only if this is equal; null for the type's name."},
    {"write", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "For C: a pullarm_flow_writer for the states' text."},
    {"read", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "For C: the matching pullarm_flow_reader."},
    {0},
};

static const pullarm_option reward_options[] = {
    {"stage", PULLARM_INTEGER | PULLARM_LIST | PULLARM_NULL, "null", "[0, inf)",
     "The stage that it reads, or a list of indices for a nested one; null for all."},
    {"transform", PULLARM_STRING, "identity", "identity|absolute|power|exponential|shift|product",
     "Turns the value q into the reward: q, |q|, q^β, α·exp(βq), q + β or βq."},
    {"alpha", PULLARM_REAL, "1", "(0, inf)", "The transform's α."},
    {"beta", PULLARM_REAL, "1", NULL, "The transform's β."},
    {0},
};

pa_registry pa_flow_envs = {.kind = "flow environment", .builtin = envs, .common = env_options};
pa_registry pa_flow_rewards = {.kind = "flow reward", .builtin = rewards, .common = reward_options};
pa_registry pa_flow_losses = {.kind = "flow loss", .builtin = losses};
