#include "flow/train/options.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

static const pullarm_option train_options[] = {
    {"loss", PULLARM_STRING, "trajectory_balance", NULL,
     "trajectory_balance (tb), subtrajectory_balance (subtb), detailed_balance (db), "
     "flow_matching (fm), vargrad, forward_looking or function."},
    {"loss_function", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "For C: the pullarm_flow_loss of the loss `function`."},
    {"state_flow", PULLARM_BOOL, "false", NULL, "Whether that loss is given learned flows too."},
    {"policy", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "In place of the built-in network: a torch module, or in C a pullarm_flow_policy."},
    {"own_policy", PULLARM_BOOL, "false", NULL,
     "Records that there is one, which a file cannot hold."},
    {"subtb_lambda", PULLARM_REAL, "0.9", "[0.001, 1]",
     "In subtrajectory_balance, a stretch of n actions counts λⁿ."},
    {"huber", PULLARM_REAL | PULLARM_NULL, "0.3", "(0, inf)",
     "Beyond this many nats a residual's loss grows as a line; null for squares throughout. With a "
     "continuous stage the default is null."},
    {"trajectories", PULLARM_INTEGER, "100000", "[1, 1e15]", "Trajectories to draw in all."},
    {"max_queries", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1e15]",
     "Most objects to ask the reward about, the final figures included; null for no limit."},
    {"data", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "Objects to train on, as a list or a file of one to a line, beside any that the reward "
     "supplies; [] for none at all."},
    {"data_from_target", PULLARM_BOOL, "false", NULL,
     "The data are independent draws from the target. Half, 2,000 at most, are then held out for "
     "an "
     "upper limit of log Z."},
    {"condition", PULLARM_INTEGER | PULLARM_LIST | PULLARM_NULL, "null", "[0, inf)",
     "The first stage, or a list of the first few, whose value is given rather than drawn."},
    {"init", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "A saved sampler of the same environment, or its folder, whose weights training starts from."},
    {"batch_size", PULLARM_INTEGER, "16", "[1, 1000000]", "Trajectories drawn for each update."},
    {"hidden", PULLARM_LIST | PULLARM_INTEGER, "[256, 64]", "[1, 65536]",
     "Widths of the hidden layers; one number gives two layers. The default is [384, 256] where "
     "there seem to be over 10,000 objects, and [256, 256] with a continuous stage."},
    {"stage_weights", PULLARM_BOOL, "true", NULL,
     "Gives each leaf of a Stack outputs of its own, and weights straight from the input."},
    {"backward", PULLARM_STRING, "learned", "learned|uniform",
     "The backward policy. For a Cube, uniform is a broad, fixed one."},
    {"learning_rate", PULLARM_REAL | PULLARM_NULL, "null", "(0, 10]",
     "Adam's rate for the network; null for 0.064 / √(the widest layer's width), or 0.002 for a "
     "policy of your own."},
    {"log_z_learning_rate", PULLARM_REAL, "0.1", "[0, 100]", "Adam's rate for log Z."},
    {"log_z_off_policy", PULLARM_BOOL, "false", NULL,
     "Whether replay and local search train the log Z of trajectory_balance too. With a continuous "
     "stage the default is true."},
    {"schedule", PULLARM_STRING, "linear", "linear|cosine|constant",
     "How both rates fall, to 0 at the last trajectory."},
    {"warmup", PULLARM_REAL, "0.2", "[0, 1]",
     "Share of training over which the network's rate rises from 0."},
    {"gradient_clip_val", PULLARM_REAL | PULLARM_NULL, "0.1", "[0, inf)",
     "Greatest length of a batch's gradient; null or 0 for no limit."},
    {"anneal", PULLARM_REAL, "0.35", "[0, 1]",
     "Share of training over which the reward's exponent rises from 0 to 1. With init the default "
     "is 0."},
    {"local_search", PULLARM_REAL, "0.125", "[0, 1]",
     "Share of the trajectories that rebuild a part of a good object. With a continuous stage the "
     "default is 0."},
    {"random_action_prob", PULLARM_REAL, "0", "[0, 1]",
     "Chance that an action in training is the random policy's."},
    {"temperature", PULLARM_REAL, "1", "[0.001, 1000]",
     "Divides the policy's outputs while it draws trajectories to train on."},
    {"replay_size", PULLARM_INTEGER, "1000", "[0, 100000]",
     "Best distinct objects kept for replay by reward; 0 for no replay of any kind."},
    {"replay_by_error", PULLARM_REAL, "0.9", "[0, 1]",
     "Share of the replayed objects that are picked from all those seen, by their reward times "
     "their last error. With a continuous stage the default is 1."},
    {"replay_batch_size", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1000000]",
     "Replayed objects added to each update; null for more while many objects are new."},
    {"reward_min", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Stands for a reward of 0, in the figures too; null leaves it 0."},
    {"best_count", PULLARM_INTEGER, "10", "[0, 100000]", "Best distinct objects to report."},
    {"mode_threshold", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Count each distinct object of at least this reward as a mode; null for the reward's own."},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", "Seed of the network and the trajectories."},
    {"cache_size", PULLARM_INTEGER, "1000000", "[0, 1e9]",
     "Most objects to keep with their rewards; 0 calls your function for every trajectory, as a "
     "noisy one needs."},
    {"max_states", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e8]",
     "Most states to list for exact figures, which ask for every object's reward; null for "
     "500,000, or 20,000 if functions of yours take part."},
    {"estimate_trajectories", PULLARM_INTEGER, "2000", "[0, 1e7]",
     "Fresh trajectories behind the estimates, where the states are not listed. Where they are "
     "long and their states large, the default falls as far as 200."},
    {"checkpoint_seconds", PULLARM_REAL, "10", "[0, inf)", "Time between checkpoints."},
    {"jobs", PULLARM_INTEGER, "0", "[0, 64]",
     "Threads for the network, which leave the results as they are; 0 for two, if there are two "
     "processors."},
    {0},
};

const pa_component pa_flow_train_settings = {
    "train", "The `train` of a flow spec, for `pullarm flow train`.", train_options, NULL};

/* A wide layer sums many weights that all move at once, so it needs a smaller rate. */
static double default_rate(const pullarm_value *hidden) {
    double widest = 32;
    for (size_t l = 0; l < hidden->count; l++)
        widest = fmax(widest, pullarm_value_real(hidden->items[l]));
    return 0.064 / sqrt(widest);
}

static void spell_as_list(pullarm_value *train, const char *key, size_t copies) {
    if (pa_member(train, key)->type != PULLARM_INTEGER)
        return;
    const int64_t number = pa_get_integer(train, key);
    pullarm_value *list = pa_put_new(train, key, PULLARM_LIST);
    for (size_t i = 0; i < copies; i++)
        pa_put_integer(list, NULL, number);
}

/* What is mere roughness among discrete objects is a missed peak in a density. Its best points,
 * too, are all on one peak, and to replay or search around them only sharpens that. */
static const char *suited_to(const pullarm_flow_env *env, bool many_objects) {
    if (env->shape.continuous)
        return "{hidden: [256, 256], huber: null, replay_by_error: 1, local_search: 0, "
               "log_z_off_policy: true}";
    return many_objects ? "{hidden: [384, 256]}" : "{}";
}

/* The network reads a whole state at every step. */
static int64_t affordable_estimates(const pullarm_flow_shape *shape) {
    const double reading = (double)shape->max_traj_length * (double)shape->policy_input_dim;
    return (int64_t)fmax(200, fmin(2e8 / reading, 2000));
}

static pullarm_status spell_out(pullarm_value *train) {
    spell_as_list(train, "hidden", 2);
    PA_TRY(pa_value_status(train));
    spell_as_list(train, "condition", 1);
    const bool own = pa_has(train, "policy");
    if (!own && pa_get_bool(train, "own_policy"))
        return PA_INVALID(
            "it was trained with a policy of your own, which a file cannot hold; pass that too");
    if (own && pa_has(train, "init"))
        return PA_INVALID(
            "a policy of your own keeps its weights, and needs no init; set anneal to 0");
    pa_put_bool(train, "own_policy", own);
    if (!pa_has(train, "learning_rate"))
        pa_put_real(train, "learning_rate", own ? 0.002 : default_rate(pa_member(train, "hidden")));
    return pa_value_status(train);
}

pullarm_status pa_flow_options_resolve(const pullarm_value *given, const pullarm_value *implied,
                                       const pullarm_flow_env *env, bool many_objects,
                                       pullarm_value **train) {
    pullarm_value *named;
    PA_TRY(pullarm_value_parse(suited_to(env, many_objects), &named));
    pa_put_integer(named, "estimate_trajectories", affordable_estimates(&env->shape));
    pa_put_all(named, implied);
    pa_put_all(named, given);
    pullarm_status status = pa_value_status(named);
    if (status == PULLARM_OK)
        status = pa_options_resolve(&(pa_schema){"train", {train_options}}, named, train);
    pullarm_value_destroy(named);
    PA_TRY(status);
    status = spell_out(*train);
    if (status)
        pullarm_value_destroy(*train);
    return status;
}

bool pa_flow_option_may_change(const char *name) {
    static const char *const names[] = {
        "trajectories",          "max_queries",        "init", "cache_size", "max_states",
        "estimate_trajectories", "checkpoint_seconds", "jobs"};
    for (size_t i = 0; i < PA_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}
