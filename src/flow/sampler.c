/* Building a sampler, and keeping it in a file. */
#include "flow/sampler.h"

#include "base/file.h"

#include <math.h>
#include <string.h>

#define STORE_KIND "sampler"
enum { STORE_FORMAT = 1 };

static const pullarm_option train_options[] = {
    {"loss", PULLARM_STRING, "trajectory_balance", NULL,
     "trajectory_balance, detailed_balance, vargrad, forward_looking or flow_matching; or tb, db, "
     "vg, fl or fm."},
    {"trajectories", PULLARM_INTEGER, "100000", "[1, 1e15]", "Trajectories to draw in all."},
    {"batch_size", PULLARM_INTEGER, "16", "[1, 1000000]", "Trajectories drawn for each update."},
    {"hidden", PULLARM_LIST | PULLARM_INTEGER, "[256, 256]", "[1, 65536]",
     "Widths of the hidden layers; one number gives two layers."},
    {"backward", PULLARM_STRING, "learned", "learned|uniform",
     "The backward policy. For a Cube, uniform is a broad, fixed one."},
    {"learning_rate", PULLARM_REAL | PULLARM_NULL, "null", "(0, 10]",
     "Adam's rate for the network; null for 0.064 / √(the widest layer's width)."},
    {"log_z_rate", PULLARM_REAL, "0.1", "[0, 100]", "Adam's rate for log Z."},
    {"schedule", PULLARM_STRING, "linear", "linear|cosine|constant",
     "How both rates fall, to 0 at the last trajectory."},
    {"warmup", PULLARM_REAL, "0.2", "[0, 1]",
     "Share of training over which the network's rate rises from 0."},
    {"clip", PULLARM_REAL | PULLARM_NULL, "0.1", "(0, inf)",
     "Greatest length of the gradient, which keeps Adam's steps even as the loss falls."},
    {"random_action_prob", PULLARM_REAL, "0", "[0, 1]",
     "Chance that an action in training is the random policy's."},
    {"temperature", PULLARM_REAL, "1", "[0.001, 1000]", "Divides the outputs while exploring."},
    {"replay_size", PULLARM_INTEGER, "0", "[0, 100000]", "Best distinct objects kept for replay."},
    {"replay_batch", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1000000]",
     "Replayed objects added to each update; null for a quarter of batch_size."},
    {"reward_min", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Stands for a reward of 0; null for exp(-1000)."},
    {"best", PULLARM_INTEGER, "10", "[0, 100000]", "Best distinct objects to report."},
    {"mode_threshold", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "Count each distinct object of at least this reward as a mode; null for the reward's own."},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", "Seed of the network and the trajectories."},
    /* From here on, an option may change when training resumes. */
    {"cache", PULLARM_INTEGER, "1000000", "[0, 1e9]", "Most values of a reward function to keep."},
    {"exact_limit", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e8]",
     "Most states to list for exact figures, which ask for every object's reward; null for "
     "500,000, "
     "or 20,000 if functions of yours take part."},
    {"estimate_samples", PULLARM_INTEGER, "2000", "[0, 1e9]",
     "Fresh trajectories behind the estimates, where the states are not listed."},
    {"checkpoint_seconds", PULLARM_REAL, "10", "[0, inf)", "Time between checkpoints."},
    {0},
};

const pa_component pa_flow_train_settings = {
    "train", "The `train` of a flow spec, for `pullarm flow train`.", train_options, NULL};

static const pa_schema train_schema = {"train", {train_options}};

static const pullarm_option spec_options[] = {
    {"env", PULLARM_MAP | PULLARM_STRING, NULL, NULL, NULL},
    {"reward", PULLARM_MAP | PULLARM_STRING, NULL, NULL, NULL},
    {"train", PULLARM_MAP | PULLARM_NULL, "null", NULL, NULL},
    {0},
};

static bool has_functions(const pullarm_value *value) {
    bool found = value->type == PULLARM_CALLBACK;
    for (size_t i = 0; !found && i < value->count; i++)
        found = has_functions(value->items[i]);
    return found;
}

/* A wide layer sums many weights that all move at once, so it needs a smaller rate. */
static double default_rate(const pa_network *network) {
    size_t widest = 32;
    for (size_t l = 0; l + 1 < network->depth; l++)
        widest = PA_MAX(widest, network->layers[l].outputs);
    return 0.064 / sqrt((double)widest);
}

static pullarm_status build(pullarm_flow_sampler *s, const pullarm_value *spec) {
    PA_TRY(pa_isa_check());
    PA_TRY(pa_options_resolve(&(pa_schema){"the flow spec", {spec_options}}, spec, &s->spec));
    pullarm_value *train;
    PA_TRY(pa_options_resolve(&train_schema, pa_member(spec, "train"), &train));
    s->train = pa_put(s->spec, "train", train);
    PA_TRY(pa_value_status(s->spec));
    PA_TRY(pullarm_flow_env_create(pa_member(spec, "env"), &s->env));
    PA_TRY(pa_loss_find(s->env, train, &s->loss));
    PA_TRY(pa_oracle_init(&s->oracle, s->env, pa_member(spec, "reward"), train));
    pa_stage_spec(&s->env->root, pa_put_new(s->spec, "env", PULLARM_MAP));
    pa_reward_spec(&s->oracle.reward, pa_put_new(s->spec, "reward", PULLARM_MAP));
    pa_put_string(train, "loss", s->loss->component.name);
    PA_TRY(pa_value_status(s->spec));
    s->has_functions = has_functions(s->spec);
    const bool slow = s->has_functions || pa_reward_is_costly(&s->oracle.reward);
    s->exact_limit = pa_has(train, "exact_limit") ? pa_get_size(train, "exact_limit")
                     : slow                       ? 20000
                                                  : 500000;

    const bool backward = s->loss->learns_backward && pa_is(train, "backward", "learned");
    PA_TRY(pa_flow_model_init(&s->model, s->env, train, backward, s->loss->learns_flow));
    if (!pa_has(train, "learning_rate"))
        pa_put_real(train, "learning_rate", default_rate(&s->model.network));
    PA_TRY(pa_value_status(train));
    PA_TRY(pa_adam_init(&s->adam, &s->model.network));
    pa_batch_init(&s->batch, &s->model);
    s->lesson = (pa_lesson){.batch = &s->batch, .oracle = &s->oracle};
    s->modes.width = 1;
    return pa_elite_init(&s->elite, s->env,
                         PA_MAX(pa_get_size(train, "best"), pa_get_size(train, "replay_size")));
}

static pullarm_status discard_on_failure(pullarm_flow_sampler **sampler, pullarm_status status) {
    if (status) {
        pullarm_flow_sampler_destroy(*sampler);
        *sampler = NULL;
    }
    return status;
}

pullarm_status pullarm_flow_sampler_create(const pullarm_value *spec,
                                           pullarm_flow_sampler **sampler) {
    PA_REQUIRE(sampler);
    PA_TRY(PA_ALLOC(*sampler, 1));
    return discard_on_failure(sampler, build(*sampler, spec));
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
                sampler);
}

pullarm_flow_env *pullarm_flow_sampler_env(const pullarm_flow_sampler *sampler) {
    return sampler ? sampler->env : NULL;
}

static size_t room_for(const pa_store *store, size_t size) {
    return store->loading ? (size_t)(store->end - store->at) / size : SIZE_MAX;
}

static void transfer(pullarm_flow_sampler *s, pa_store *store) {
    PA_STORE(store, s->tally);
    PA_STORE(store, s->model.log_scale);
    PA_STORE(store, s->lesson.log_z);
    pa_network_transfer(&s->model.network, store);
    pa_adam_transfer(&s->adam, &s->model.network, store);
    pa_elite_transfer(&s->elite, store);

    pa_store_size(store, &s->point_count, room_for(store, sizeof *s->curve));
    if (pa_store_try(store, PA_RESERVE(s->curve, s->point_capacity, s->point_count + 1)))
        PA_STORE_ARRAY(store, s->curve, s->point_count);
    size_t modes = s->modes.count;
    pa_store_size(store, &modes, room_for(store, sizeof(double)));
    for (size_t i = 0, index; i < modes && store->status == PULLARM_OK; i++) {
        double hash = store->loading ? 0 : *pa_set_at(&s->modes, i);
        PA_STORE(store, hash);
        pa_store_try(store, pa_set_add(&s->modes, &hash, &index));
    }
}

pullarm_status pullarm_flow_sampler_save(pullarm_flow_sampler *sampler, const char *path) {
    PA_REQUIRE(sampler && path);
    pa_store store;
    pa_store_begin_save(&store, STORE_KIND, STORE_FORMAT);
    pa_store_value(&store, &sampler->spec);
    pa_store_flag(&store, &sampler->has_functions);
    transfer(sampler, &store);
    char *bytes;
    size_t length;
    PA_TRY(pa_store_end_save(&store, &bytes, &length));
    const pullarm_status status = pa_file_write(path, bytes, length);
    free(bytes);
    return status;
}

static bool may_change(const char *path) {
    static const char *const paths[] = {"train.trajectories", "train.cache", "train.exact_limit",
                                        "train.estimate_samples", "train.checkpoint_seconds"};
    for (size_t i = 0; i < PA_COUNT(paths); i++)
        if (strcmp(path, paths[i]) == 0)
            return true;
    return false;
}

static pullarm_status compare_as_json(const pullarm_value *saved, const pullarm_value *given,
                                      const char *path) {
    pa_text theirs = {0};
    pa_text ours = {0};
    pa_value_write(&theirs, saved);
    pa_value_write(&ours, given);
    pullarm_status status = theirs.failed || ours.failed ? PULLARM_NO_MEMORY : PULLARM_OK;
    if (status == PULLARM_OK && strcmp(theirs.data, ours.data) != 0)
        status =
            PA_INVALID("it was trained with %s = %.120s, not %.120s", path, theirs.data, ours.data);
    pa_text_free(&theirs);
    pa_text_free(&ours);
    return status;
}

/* Names the first setting in which two specs differ. */
static pullarm_status compare(const pullarm_value *saved, const pullarm_value *given,
                              const char *path) {
    const bool maps = pullarm_value_type(saved) == PULLARM_MAP && given->type == PULLARM_MAP;
    const bool lists = pullarm_value_type(saved) == PULLARM_LIST && given->type == PULLARM_LIST &&
                       saved->count == given->count && saved->count && saved->items[0]->count;
    if (!maps && !lists)
        return may_change(path) ? PULLARM_OK : compare_as_json(saved, given, path);
    for (size_t i = 0; i < given->count; i++) {
        const pullarm_value *item = given->items[i];
        char inner[256];
        if (maps)
            pa_format(inner, sizeof inner, "%s%s%s", path, *path ? "." : "", item->key);
        else
            pa_format(inner, sizeof inner, "%s.%zu", path, i);
        PA_TRY(compare(maps ? pa_member(saved, item->key) : saved->items[i], item, inner));
    }
    return PULLARM_OK;
}

static pullarm_status rebuild(const pullarm_value *saved, bool functions,
                              const pullarm_value *given, pullarm_flow_sampler **sampler) {
    if (!given && functions)
        return PA_INVALID("it was trained with functions of your own, which a file cannot hold; "
                          "load it in your program, and pass its environment and reward");
    pullarm_value *spec;
    PA_TRY(pa_value_copy(given ? given : saved, &spec));
    if (spec->type == PULLARM_MAP && !pa_member(spec, "train"))
        pa_put_copy(spec, "train", pa_member(saved, "train"));
    const pullarm_status status = pullarm_flow_sampler_create(spec, sampler);
    pullarm_value_destroy(spec);
    return status ? status : compare(saved, (*sampler)->spec, "");
}

static pullarm_status load(const pa_text *file, const pullarm_value *spec,
                           pullarm_flow_sampler **sampler) {
    pa_store store;
    pullarm_value *saved = NULL;
    bool functions = false;
    PA_TRY(pa_store_begin_load(&store, STORE_KIND, STORE_FORMAT, file->data, file->length));
    pa_store_value(&store, &saved);
    pa_store_flag(&store, &functions);
    if (store.status == PULLARM_OK)
        pa_store_try(&store, rebuild(saved, functions, spec, sampler));
    if (store.status == PULLARM_OK && *sampler)
        transfer(*sampler, &store);
    pullarm_value_destroy(saved);
    return pa_store_end_load(&store);
}

pullarm_status pullarm_flow_sampler_load(const char *path, const pullarm_value *spec,
                                         pullarm_flow_sampler **sampler) {
    PA_REQUIRE(path && sampler);
    *sampler = NULL;
    pa_text file = {0};
    pullarm_status status = pa_file_read(path, (size_t)1 << 34, &file);
    if (status == PULLARM_OK) {
        status = load(&file, spec, sampler);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&file);
    return discard_on_failure(sampler, status);
}
