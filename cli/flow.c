#include "cli.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct job {
    const invocation *call;
    const char *target, *out;
    pullarm_value *spec, *settings, *results;
} job;

/* Copies what a flag gave, if it was there, into the job's settings. */
static pullarm_status pass_on(job *j, const char *flag_key, const char *key) {
    const pullarm_value *given = pullarm_value_get(j->call->settings, flag_key);
    return given ? pullarm_value_set_value(j->settings, key, given) : PULLARM_OK;
}

static const flag flags[] = {
    {"trajectories", 0, FLAG_VALUE, "trajectories", "N",
     "to train on (100000), to sample (10) or to check along (1000)"},
    {"seed", 0, FLAG_VALUE, "seed", "S", "the seed (0)"},
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads that train the network (2)"},
    {"set", 0, FLAG_ASSIGNMENT, "set", "KEY=VALUE",
     "an option of the environment, the reward or train"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "for the checkpoint and results, or samples.csv"},
    {"max-states", 0, FLAG_VALUE, "max_states", "N",
     "most states to list, to check or for exact figures (500000)"},
    {"max-queries", 0, FLAG_VALUE, "max_queries", "N",
     "train: most objects to ask the reward about"},
    {"data", 0, FLAG_TEXT, "data", "FILE", "train: objects to learn from, one to a line"},
    {"init", 0, FLAG_TEXT, "init", "DIR", "train: a sampler whose weights to start from"},
    {"given", 0, FLAG_TEXTS, "given", "TEXT",
     "sample: the value of the first stage; repeat for the next"},
    {"temperature", 0, FLAG_VALUE, "temperature", "T",
     "sample: below 1 favours the likelier actions (1)"},
    {"no-rewards", 0, FLAG_SWITCH, "no_rewards", NULL, "sample: do not ask the reward"},
    {"best", 0, FLAG_VALUE, "best", "K", "sample: keep only the K of highest reward"},
    {"min-distance", 0, FLAG_VALUE, "min_distance", "D",
     "sample: in how many places those must differ"},
    {0},
};

/* Refuses every flag but those whose keys are in `taken`, between blanks. */
static pullarm_status take_only(const job *j, const char *taken) {
    for (const flag *row = flags; row->name; row++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", row->key);
        if (pullarm_value_get(j->call->settings, row->key) && !strstr(taken, word))
            return refuse("--%s does not apply to `flow %s %s`", row->name, j->call->words[0],
                          j->target);
    }
    return PULLARM_OK;
}

static pullarm_status read_spec(job *j) {
    TRY(pullarm_flow_spec_read(j->target, &j->spec));
    return pullarm_flow_spec_set(j->spec, pullarm_value_get(j->call->settings, "set"));
}

static pullarm_status check(job *j) {
    TRY(take_only(j, " trajectories seed set max_states "));
    TRY(pass_on(j, "trajectories", "trajectories"));
    TRY(pass_on(j, "seed", "seed"));
    TRY(pass_on(j, "max_states", "max_states"));
    TRY(read_spec(j));
    pullarm_flow_env *env;
    TRY(pullarm_flow_env_create(pullarm_value_get(j->spec, "env"), &env));
    const pullarm_status status =
        pullarm_flow_check(env, j->settings, terminal_observer(), &j->results);
    pullarm_flow_env_destroy(env);
    return status;
}

static bool has_checkpoint(const char *folder, char *path, size_t size) {
    struct stat info;
    return folder && (size_t)snprintf(path, size, "%s/checkpoint.bin", folder) < size &&
           stat(path, &info) == 0;
}

static bool is_saved_sampler(const char *path) {
    struct stat info;
    char magic[8] = "";
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    const bool ours = fread(magic, 1, 8, file) == 8 && memcmp(magic, "pullarm\n", 8) == 0;
    fclose(file);
    return ours;
}

/* The sampler is the target's, if that is a saved one or its folder, or else that of --out. */
static pullarm_status sample(job *j) {
    char path[4096];
    static const char *const keys[] = {"trajectories", "seed", "out",         "given",
                                       "temperature",  "best", "min_distance"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        TRY(pass_on(j, keys[i], keys[i]));
    if (pullarm_value_get(j->call->settings, "no_rewards"))
        TRY(pullarm_value_set(j->settings, "rewards", "false"));
    const char *checkpoint = has_checkpoint(j->target, path, sizeof path) ? path
                             : is_saved_sampler(j->target)                ? j->target
                                                                          : NULL;
    static const char taken[] =
        " set trajectories seed out given temperature no_rewards best min_distance ";
    TRY(take_only(j, checkpoint ? taken + strlen(" set") : taken));
    if (!checkpoint)
        TRY(read_spec(j));
    if (!checkpoint && has_checkpoint(j->out, path, sizeof path))
        checkpoint = path;
    return pullarm_flow_sample(j->spec, checkpoint, j->settings, terminal_observer(), &j->results);
}

static pullarm_status train(job *j) {
    TRY(take_only(j, " trajectories seed jobs set out max_states max_queries data init "));
    TRY(pass_on(j, "max_queries", "train.max_queries"));
    TRY(pass_on(j, "data", "train.data"));
    TRY(pass_on(j, "init", "train.init"));
    TRY(pass_on(j, "max_states", "train.max_states"));
    TRY(pass_on(j, "trajectories", "train.trajectories"));
    TRY(pass_on(j, "seed", "train.seed"));
    TRY(pass_on(j, "jobs", "train.jobs"));
    TRY(read_spec(j));
    TRY(pullarm_flow_spec_set(j->spec, j->settings));
    return pullarm_flow_train(j->spec, j->out, terminal_observer(), &j->results, NULL);
}

static pullarm_status perform(job *j) {
    const char *verb = j->call->words[0];
    pullarm_status (*const action)(job *) = strcmp(verb, "check") == 0    ? check
                                            : strcmp(verb, "sample") == 0 ? sample
                                            : strcmp(verb, "train") == 0  ? train
                                                                          : NULL;
    if (!action)
        return refuse("unknown flow command '%s'; choose check, sample or train", verb);
    TRY(pullarm_value_parse("{}", &j->settings));
    TRY(action(j));
    const pullarm_value *ok = pullarm_value_get(j->results, "ok");
    const bool faulty = ok && !pullarm_value_integer(ok);
    char *text;
    TRY(j->call->json ? pullarm_value_format(j->results, &text)
                      : pullarm_flow_results_table(j->results, &text));
    print_text(text);
    fputs(j->call->json ? "\n" : "", stdout);
    return faulty ? pullarm_fail(PULLARM_FAILED, "the environment has faults") : PULLARM_OK;
}

static pullarm_status flow(invocation *call) {
    job j = {.call = call, .target = call->words[1], .out = string_in(call->settings, "out")};
    const pullarm_status status = perform(&j);
    pullarm_value_destroy(j.spec);
    pullarm_value_destroy(j.settings);
    pullarm_value_destroy(j.results);
    return status;
}

const command flow_command = {
    .name = "flow",
    .words = "check|sample|train (PRESET | SPEC.yaml), or sample TRAINED_DIR",
    .min_words = 2,
    .max_words = 2,
    .summary = "check a GFlowNet environment, train a sampler on it, and draw objects",
    .example = "pullarm flow train hypergrid --set n_dim=2 --out grid && pullarm flow sample grid",
    .flags = flags,
    .run = flow,
};
