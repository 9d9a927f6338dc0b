/* Translates Calvera's experiment files into our settings. */
#include "base/file.h"
#include "base/memory.h"
#include "calvera/calvera.h"

#include <string.h>

enum { WHOLE = PULLARM_INTEGER, OPTIONAL = PULLARM_NULL };

/* Without defaults of their own, the keys that go to a policy are checked by its table. */
static const pullarm_option keys[] = {
    {"dataset", PULLARM_STRING, NULL, NULL, ""},
    {"bandit", PULLARM_STRING, NULL, NULL, ""},
    {"dataset_hparams", PULLARM_MAP | OPTIONAL, "{}", NULL, ""},
    {"bandit_hparams", PULLARM_MAP | OPTIONAL, "{}", NULL, ""},
    {"seed", WHOLE, "42", "[0, 1e18]", ""},
    {"max_samples", WHOLE | OPTIONAL, "null", "[1, 1e15]", ""},
    {"data_sampler", PULLARM_STRING | OPTIONAL, "random", "random|sorted|sorted_sampler", ""},
    {"feedback_delay", WHOLE, "1", "[1, inf)", ""},
    {"forward_batch_size", WHOLE, "1", "[1, inf)", ""},
    {"selector", PULLARM_STRING, "argmax", "argmax|top_k|epsilon_greedy|random", ""},
    {"k", WHOLE, "1", "[1, inf)", ""},
    {"epsilon", PULLARM_REAL, "0.1", "[0, 1]", ""},
    {"network", PULLARM_STRING | PULLARM_LIST | OPTIONAL, "null", NULL, ""},
    {"fine_tune", PULLARM_BOOL, "false", NULL, ""},
    {"data_strategy", PULLARM_STRING | OPTIONAL, "null", NULL, ""},
    {"train_batch_size", WHOLE, "1", "[1, inf)", ""},
    {"window_size", WHOLE | OPTIONAL, "null", NULL, ""},
    {"max_buffer_size", WHOLE | OPTIONAL, "null", NULL, ""},
    {"max_steps", WHOLE | OPTIONAL, "null", NULL, ""},
    {"gradient_clip_val", PULLARM_REAL | OPTIONAL, "null", NULL, ""},
    {"log_every_n_steps", WHOLE, "1", "[1, inf)", ""},
    {"device", PULLARM_STRING | OPTIONAL, "cpu", NULL, ""},
    {"comparison_key", PULLARM_STRING | PULLARM_LIST | OPTIONAL, "null", NULL, ""},
    {"load_previous_result", PULLARM_LIST | OPTIONAL, "[]", NULL, ""},
    {0},
};

static const char *const training_keys[] = {"network",          "data_strategy", "train_batch_size",
                                            "window_size",      "max_steps",     "max_buffer_size",
                                            "gradient_clip_val"};

/* Arguments of Calvera's classes that are no component's options here. */
static const char *const moot_arguments[] = {"n_features", "buffer", "clear_buffer_after_train",
                                             "tokenizer"};

bool pa_is_calvera(const pullarm_value *file) {
    static const char *const telltales[] = {"bandit", "bandit_hparams", "dataset_hparams",
                                            "max_samples", "comparison_key"};
    for (size_t i = 0; i < PA_COUNT(telltales); i++)
        if (pa_member(file, telltales[i]))
            return true;
    return false;
}

/* One file serves all classes, so an argument that this one lacks is passed over. One that no class
 * has is a misspelling. */
static pullarm_status check_argument(const pa_registry *registry, const pullarm_value *argument) {
    for (size_t i = 0; i < PA_COUNT(moot_arguments); i++)
        if (strcmp(moot_arguments[i], argument->key) == 0)
            return PULLARM_OK;
    pa_suggestion suggestion = {.word = argument->key};
    for (size_t c = 0; pa_registry_at(registry, c); c++) {
        const pa_schema schema = pa_registry_schema(registry, pa_registry_at(registry, c));
        if (pa_schema_find(&schema, argument->key))
            return PULLARM_OK;
        for (size_t i = 0; pa_schema_at(&schema, i); i++)
            pa_suggestion_offer(&suggestion, pa_schema_at(&schema, i)->name);
    }
    pa_error_set("no %s has the option '%.80s'", registry->kind, argument->key);
    if (suggestion.best)
        pa_error_set("%s; did you mean '%s'?", pullarm_last_error(), suggestion.best);
    return pa_at_line(PULLARM_INVALID, argument);
}

static pullarm_status take_arguments(const pa_registry *registry, const pullarm_value *name,
                                     const pullarm_value *arguments, pa_schema *schema,
                                     pullarm_value *options) {
    const pa_component *component;
    PA_TRY(pa_at_line(pa_registry_find(registry, name->text, &component), name));
    *schema = pa_registry_schema(registry, component);
    for (size_t i = 0; i < arguments->count; i++) {
        const pullarm_value *argument = arguments->items[i];
        if (pa_schema_find(schema, argument->key))
            pa_put_copy(options, argument->key, argument);
        else
            PA_TRY(check_argument(registry, argument));
    }
    return PULLARM_OK;
}

/* The Python package registers the policies that train in torch. */
static pullarm_status name_fine_tuner(const pullarm_value *config, pullarm_value *policy) {
    if (!pa_find_string(config, "network"))
        return PA_INVALID("fine_tune needs a pretrained network, such as bert or resnet18");
    char name[PA_PATH_SIZE];
    pa_format(name, sizeof name, "torch_%s", pa_get_string(config, "bandit"));
    pa_put_string(policy, "name", name);
    pa_put_copy(pa_member(policy, "options"), "pretrained", pa_member(config, "network"));
    PA_TRY(pa_value_status(policy));
    if (!pa_registry_lookup(&pa_policies, name))
        return PA_INVALID("fine_tune trains in torch; run this file from Python, with "
                          "pullarm.benchmark.run_from_yaml");
    return PULLARM_OK;
}

/* Calvera 1.0.2 takes the selector from bandit_hparams, and earlier versions from the top level.
 * All take its k and epsilon from there, which bandit_hparams may overrule if it names the
 * selector. */
static void put_selector(const pullarm_value *config, pullarm_value *options) {
    const bool inner = pa_has(options, "selector");
    const pullarm_value *named_in = inner ? options : config;
    const bool random = pa_is(config, "bandit", "random");
    if ((random || pa_is(named_in, "selector", "top_k") || pa_is(named_in, "selector", "random")) &&
        !(inner && pa_has(options, "k")))
        pa_put_copy(options, "k", pa_member(config, "k"));
    if (pa_is(named_in, "selector", "epsilon_greedy") && !(inner && pa_has(options, "epsilon")))
        pa_put_copy(options, "epsilon", pa_member(config, "epsilon"));
    /* A selector that is named gives ties to the lowest arm, as Calvera's do. */
    if (!random && !inner)
        pa_put_copy(options, "selector", pa_member(config, "selector"));
}

static pullarm_status put_policy(const pullarm_value *config, const char *label,
                                 pullarm_value *block) {
    pullarm_value *policy =
        pa_put_new(pa_put_new(block, "policies", PULLARM_LIST), NULL, PULLARM_MAP);
    pa_put_copy(policy, "name", pa_member(config, "bandit"));
    pa_put_string(policy, "label", label);
    pullarm_value *options = pa_put_new(policy, "options", PULLARM_MAP);
    if (pa_is(config, "bandit", "neural_ucb") || pa_is(config, "bandit", "neural_ts"))
        pa_put_real(options, "weight_decay", 1); /* Calvera's default, which is not ours */
    const bool tuned = pa_get_bool(config, "fine_tune") &&
                       strncmp(pa_get_string(config, "bandit"), "neural_", strlen("neural_")) == 0;
    if (tuned)
        PA_TRY(name_fine_tuner(config, policy));
    pa_schema schema;
    PA_TRY(take_arguments(&pa_policies,
                          pa_member(tuned ? policy : config, tuned ? "name" : "bandit"),
                          pa_member(config, "bandit_hparams"), &schema, options));
    for (size_t i = 0; i < PA_COUNT(training_keys); i++)
        if (pa_has(config, training_keys[i]) && pa_schema_find(&schema, training_keys[i]))
            pa_put_copy(options, training_keys[i], pa_member(config, training_keys[i]));
    if (tuned) { /* as an encoder's name, this gives the rows as that model reads them */
        char inputs[PA_PATH_SIZE];
        pa_format(inputs, sizeof inputs, "inputs/%s", pa_get_string(config, "network"));
        pa_put_string(options, "network", inputs);
        pa_put_string(options, "scale", "none");
    }
    put_selector(config, options);
    return PULLARM_OK;
}

/* `config` is resolved, and holds one value for each key. */
static pullarm_status fill_block(const pullarm_value *config, const char *label,
                                 pullarm_value *block) {
    const pullarm_value *hparams = pa_member(config, "dataset_hparams");
    pa_schema schema;
    PA_TRY(take_arguments(&pa_datasets, pa_member(config, "dataset"), hparams, &schema,
                          pa_put_new(block, "dataset_options", PULLARM_MAP)));
    pa_put_copy(block, "dataset", pa_member(config, "dataset"));
    PA_TRY(put_policy(config, label, block));
    pa_put_copy(block, "seed", pa_member(config, "seed"));
    pa_put_integer(block, "seeds", 1);
    if (pa_has(config, "device"))
        pa_put_copy(block, "device", pa_member(config, "device"));
    if (pa_has(config, "max_samples"))
        pa_put_copy(block, "rounds", pa_member(config, "max_samples"));
    else
        pa_put_string(block, "rounds", "all");
    const bool sorted = pa_has(config, "data_sampler") && !pa_is(config, "data_sampler", "random");
    pa_put_string(block, "data_sampler", sorted ? "sorted" : "random");
    pa_put_copy(block, "feedback_delay", pa_member(config, "feedback_delay"));
    pa_put_copy(block, "forward_batch_size", pa_member(config, "forward_batch_size"));
    pa_put_bool(block, "anticipate",
                !pa_option_is_true(
                    pa_member(pa_member(config, "bandit_hparams"), "lazy_uncertainty_update")));
    pa_put_integer(block, "curve_points", 100000000); /* the logs have a line for every round */
    return PULLARM_OK;
}

typedef struct translation {
    pullarm_value *config; /* a copy, in which the compared key takes each value in turn */
    const char *log_dir;
    const char *out;
    const pullarm_observer *observer;
    pullarm_value *blocks;
} translation;

static pullarm_status add_block(const translation *t, const pullarm_value *value, bool previous) {
    pullarm_value *config;
    PA_TRY(pa_options_resolve(&(pa_schema){"the experiment", {keys}}, t->config, &config));
    if (t->blocks->count == 0 && pa_has(config, "device") && !pa_is(config, "device", "cpu"))
        pa_notice(t->observer,
                  "device is %s, which serves pretrained encoders; other networks run on the "
                  "CPU, which is faster for models of their size",
                  pa_get_string(config, "device"));
    pa_text label = {0};
    if (value && value->text)
        pa_text_add(&label, value->text);
    else if (value)
        pa_value_write(&label, value);
    pullarm_value *block = pa_put_new(t->blocks, NULL, PULLARM_MAP);
    pullarm_value *note = pa_put_new(block, "calvera", PULLARM_MAP);
    pa_put_string(note, "log_dir", t->log_dir);
    pa_put_string(note, "value", label.data);
    pa_put_bool(note, "previous", previous);
    pa_put_copy(note, "log_every_n_steps", pa_member(config, "log_every_n_steps"));
    pa_put_string(block, "out", t->out);
    const pullarm_status status =
        label.failed ? PULLARM_NO_MEMORY : fill_block(config, label.data, block);
    pa_text_free(&label);
    pullarm_value_destroy(config);
    return status;
}

/* Follows a path such as "bandit_hparams/warm_start" to the map that holds its last key. */
static pullarm_status find_compared(pullarm_value *config, const pullarm_value *path,
                                    pullarm_value **parent, char key[PA_PATH_SIZE]) {
    const pullarm_value *word = path->count == 1 ? path->items[0] : path;
    if (word->type != PULLARM_STRING)
        return pa_at_line(PA_INVALID("comparison_key must name one key"), path);
    *parent = config;
    for (const char *at = word->text;; at += strcspn(at, "/") + 1) {
        pa_format(key, PA_PATH_SIZE, "%.*s", (int)strcspn(at, "/"), at);
        if (!strchr(at, '/'))
            break;
        *parent = pa_member(*parent, key);
    }
    const pullarm_value *values = pa_member(*parent, key);
    if (pullarm_value_type(values) == PULLARM_LIST && values->count > 0)
        return PULLARM_OK;
    return pa_at_line(PA_INVALID("comparison_key is '%.80s', which must hold a list of the values "
                                 "to compare",
                                 word->text),
                      values ? values : path);
}

static bool same_scalar(const pullarm_value *a, const pullarm_value *b) {
    return a->text && b->text
               ? strcmp(a->text, b->text) == 0
               : !a->count && !b->count && pullarm_value_real(a) == pullarm_value_real(b);
}

static pullarm_status add_compared(const translation *t, pullarm_value *parent, const char *key,
                                   const pullarm_value *values) {
    const pullarm_value *previous = pa_member(t->config, "load_previous_result");
    for (size_t i = 0; i < values->count; i++) {
        bool logged = false;
        for (size_t j = 0; j < pullarm_value_count(previous); j++)
            logged |= same_scalar(values->items[i], previous->items[j]);
        PA_TRY(pullarm_value_set_value(parent, key, values->items[i]));
        if (!logged)
            PA_TRY(add_block(t, values->items[i], false));
    }
    for (size_t j = 0; j < pullarm_value_count(previous); j++)
        PA_TRY(add_block(t, previous->items[j], true));
    return PULLARM_OK;
}

static pullarm_status add_blocks(const translation *t) {
    if (!pa_has(t->config, "comparison_key"))
        return add_block(t, NULL, false);
    char key[PA_PATH_SIZE];
    pullarm_value *parent;
    pullarm_value *values;
    PA_TRY(find_compared(t->config, pa_member(t->config, "comparison_key"), &parent, key));
    PA_TRY(pa_value_copy(pa_member(parent, key), &values));
    const pullarm_status status = add_compared(t, parent, key, values);
    pullarm_value_destroy(values);
    return status;
}

/* Calvera's own examples have these two slips, which it does not notice. */
static void drop_slip(pullarm_value *map, const char *slip, const char *meant,
                      const pullarm_observer *observer) {
    if (!pa_member(map, slip))
        return;
    pa_notice(observer, "%s is ignored, as Calvera ignores it; the key that acts is %s", slip,
              meant);
    pa_remove(map, slip);
}

/* The setting `policies` stands in for the key `bandit`, so that the file's hparams still reach the
 * policies. */
static pullarm_status take_policies(pullarm_value *config, pullarm_value *flags) {
    const pullarm_value *policies = pa_member(flags, "policies");
    if (pullarm_value_count(policies) == 0)
        return PULLARM_OK;
    if (pullarm_value_type(pa_member(config, "bandit")) == PULLARM_LIST ||
        (policies->count > 1 && !pa_has(config, "comparison_key"))) {
        pa_put_copy(config, "bandit", policies);
        pa_put_string(config, "comparison_key", "bandit");
    } else if (policies->count == 1) {
        pa_put_copy(config, "bandit", policies->items[0]);
    } else {
        return PA_INVALID("this file compares the values of another key, so it takes one policy");
    }
    pa_remove(flags, "policies");
    return pa_value_status(config);
}

pullarm_status pa_calvera_translate(const pullarm_value *config, const char *path,
                                    pullarm_value *flags, const pullarm_observer *observer,
                                    pullarm_value *blocks) {
    if (pullarm_value_count(pa_member(flags, "sweep")))
        return PA_INVALID(
            "a Calvera file sweeps through its comparison_key, and takes no other sweep");
    translation t = {
        .log_dir = pa_find_string(flags, "out"), .observer = observer, .blocks = blocks};
    char beside[PA_PATH_SIZE];
    char results[PA_PATH_SIZE];
    if (path && !pa_member(flags, "out")) { /* Calvera logs beside the file */
        pa_path_folder(beside, path);
        PA_TRY(pa_path_join(results, beside, "results"));
        t.log_dir = beside;
        t.out = results;
    }
    PA_TRY(pa_value_copy(config, &t.config));
    drop_slip(t.config, "sliding_window_size", "window_size", observer);
    drop_slip(pa_member(t.config, "bandit_hparams"), "alpha", "exploration_rate", observer);
    pullarm_status status = take_policies(t.config, flags);
    if (!status)
        status = add_blocks(&t);
    pullarm_value_destroy(t.config);
    return status;
}
