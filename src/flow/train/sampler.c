/* The training options, and building a sampler from its spec. */
#include "flow/train/sampler.h"

#include <math.h>

static const pullarm_option train_options[] = {
    {"loss", PULLARM_STRING, "trajectory_balance", NULL,
     "trajectory_balance (tb), detailed_balance (db), flow_matching (fm), vargrad or "
     "forward_looking."},
    {"trajectories", PULLARM_INTEGER, "100000", "[1, 1e15]", "Trajectories to draw in all."},
    {"batch_size", PULLARM_INTEGER, "16", "[1, 1000000]", "Trajectories drawn for each update."},
    {"hidden", PULLARM_LIST | PULLARM_INTEGER, "[256, 256]", "[1, 65536]",
     "Widths of the hidden layers; one number gives two layers."},
    {"backward", PULLARM_STRING, "learned", "learned|uniform",
     "The backward policy. For a Cube, uniform is a broad, fixed one."},
    {"learning_rate", PULLARM_REAL | PULLARM_NULL, "null", "(0, 10]",
     "Adam's rate for the network; null for 0.064 / √(the widest layer's width)."},
    {"log_z_learning_rate", PULLARM_REAL, "0.1", "[0, 100]", "Adam's rate for log Z."},
    {"schedule", PULLARM_STRING, "linear", "linear|cosine|constant",
     "How both rates fall, to 0 at the last trajectory."},
    {"warmup", PULLARM_REAL, "0.2", "[0, 1]",
     "Share of training over which the network's rate rises from 0."},
    {"gradient_clip_val", PULLARM_REAL | PULLARM_NULL, "0.1", "[0, inf)",
     "Greatest length of a batch's gradient; null or 0 for no limit."},
    {"random_action_prob", PULLARM_REAL, "0", "[0, 1]",
     "Chance that an action in training is the random policy's."},
    {"temperature", PULLARM_REAL, "1", "[0.001, 1000]",
     "Divides the policy's outputs while it draws trajectories to train on."},
    {"replay_size", PULLARM_INTEGER, "0", "[0, 100000]", "Best distinct objects kept for replay."},
    {"replay_batch_size", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1000000]",
     "Replayed objects added to each update; null for a quarter of batch_size."},
    {"reward_min", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Stands for a reward of 0; null for exp(-1000)."},
    {"best_count", PULLARM_INTEGER, "10", "[0, 100000]", "Best distinct objects to report."},
    {"mode_threshold", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Count each distinct object of at least this reward as a mode; null for the reward's own."},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", "Seed of the network and the trajectories."},
    {"cache_size", PULLARM_INTEGER, "1000000", "[0, 1e9]",
     "Most values of your reward function to keep; 0 calls it for every trajectory."},
    {"max_states", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e8]",
     "Most states to list for exact figures, which ask for every object's reward; null for "
     "500,000, or 20,000 if functions of yours take part."},
    {"estimate_trajectories", PULLARM_INTEGER, "2000", "[0, 1e7]",
     "Fresh trajectories behind the estimates, where the states are not listed."},
    {"checkpoint_seconds", PULLARM_REAL, "10", "[0, inf)", "Time between checkpoints."},
    {0},
};

const pa_component pa_flow_train_settings = {
    "train", "The `train` of a flow spec, for `pullarm flow train`.", train_options, NULL};

/* A wide layer sums many weights that all move at once, so it needs a smaller rate. */
static double default_rate(const pa_network *network) {
    size_t widest = 32;
    for (size_t l = 0; l + 1 < network->depth; l++)
        widest = PA_MAX(widest, network->layers[l].outputs);
    return 0.064 / sqrt((double)widest);
}

/* Gives each option one spelling, so that a resumed run may use another. */
static void spell_out(const pullarm_flow_sampler *s, pullarm_value *train) {
    pa_put_string(train, "loss", s->loss->component.name);
    if (pa_member(train, "hidden")->type == PULLARM_INTEGER) {
        const int64_t width = pa_get_integer(train, "hidden");
        pullarm_value *widths = pa_put_new(train, "hidden", PULLARM_LIST);
        pa_put_integer(widths, NULL, width);
        pa_put_integer(widths, NULL, width);
    }
}

/* Builds the environment, the loss and the reward, and spells out each one's defaults. */
static pullarm_status read_spec(pullarm_flow_sampler *s, const pullarm_value *spec,
                                pullarm_value **train) {
    PA_TRY(pa_flow_spec_check(spec));
    if (!pa_has(spec, "reward"))
        return PA_INVALID(
            "the spec's reward is missing; training needs one, as in reward: uniform");
    s->spec = pa_value_new(PULLARM_MAP);
    PA_TRY(pullarm_flow_env_create(pa_member(spec, "env"), &s->env));
    pa_stage_spec(&s->env->root, pa_put_new(s->spec, "env", PULLARM_MAP));
    pullarm_value *reward = pa_put_new(s->spec, "reward", PULLARM_MAP);
    PA_TRY(pa_options_resolve(&(pa_schema){"train", {train_options}}, pa_member(spec, "train"),
                              train));
    s->train = pa_put(s->spec, "train", *train);
    PA_TRY(pa_value_status(s->spec));
    PA_TRY(pa_loss_find(s->env, s->train, &s->loss));
    PA_TRY(pa_oracle_init(&s->oracle, s->env, pa_member(spec, "reward"), s->train));
    pa_reward_spec(&s->oracle.reward, reward);
    spell_out(s, *train);
    return pa_value_status(s->spec);
}

static pullarm_status build(pullarm_flow_sampler *s, const pullarm_value *spec) {
    pullarm_value *train = NULL;
    PA_TRY(pa_isa_check());
    PA_TRY(read_spec(s, spec, &train));
    s->has_own_code = pa_flow_has_functions(s->spec) || pa_reward_is_costly(&s->oracle.reward);
    s->max_states = pa_graph_limit(train, s->has_own_code);

    const bool backward = s->loss->learns_backward && pa_is(train, "backward", "learned");
    PA_TRY(pa_flow_model_init(&s->model, s->env, train, backward, s->loss->learns_flow));
    if (!pa_has(train, "learning_rate"))
        pa_put_real(train, "learning_rate", default_rate(&s->model.network));
    PA_TRY(pa_value_status(train));
    PA_TRY(pa_adam_init(&s->adam, &s->model.network));
    pa_batch_init(&s->batch, &s->model);
    s->lesson = (pa_lesson){.batch = &s->batch, .oracle = &s->oracle};
    s->modes.width = 1;
    return pa_elite_init(
        &s->elite, s->env,
        PA_MAX(pa_get_size(train, "best_count"), pa_get_size(train, "replay_size")));
}

pullarm_status pullarm_flow_sampler_create(const pullarm_value *spec,
                                           pullarm_flow_sampler **sampler) {
    PA_REQUIRE(sampler);
    PA_TRY(PA_ALLOC(*sampler, 1));
    const pullarm_status status = build(*sampler, spec);
    if (status) {
        pullarm_flow_sampler_destroy(*sampler);
        *sampler = NULL;
    }
    return status;
}

void pullarm_flow_sampler_destroy(pullarm_flow_sampler *sampler) {
    if (!sampler)
        return;
    pa_set_free(&sampler->modes);
    pa_elite_free(&sampler->elite);
    pa_adam_free(&sampler->adam);
    pa_exact_free(&sampler->exact);
    pa_parents_free(&sampler->lesson.parents);
    pa_batch_free(&sampler->batch);
    pa_flow_model_free(&sampler->model);
    pa_oracle_free(&sampler->oracle);
    pullarm_flow_env_destroy(sampler->env);
    pullarm_value_destroy(sampler->spec);
    PA_FREE_ALL(sampler->lesson.numbers, sampler->lesson.indices, sampler->spare, sampler->curve,
                sampler->probes.steps, sampler);
}

pullarm_flow_env *pullarm_flow_sampler_env(const pullarm_flow_sampler *sampler) {
    return sampler ? sampler->env : NULL;
}
