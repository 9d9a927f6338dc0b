#include "jobs/run_settings.h"

#include "base/file.h"
#include "calvera/calvera.h"
#include "io/tree.h"
#include "io/yaml.h"

#include <string.h>

static const pullarm_option run_options[] = {
    {"dataset", PULLARM_STRING | PULLARM_LIST, "wheel", NULL,
     "a dataset's name, a table, a folder of tables or an experiment file; or a list of datasets, "
     "each a name or a map of name, label and options"},
    {"dataset_options", PULLARM_MAP, "{}", NULL, "options for every dataset"},
    {"data", PULLARM_STRING | PULLARM_NULL, "null", NULL, "folder with the datasets' files"},
    {"encoder", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "from Python: a pretrained model, whose embeddings of the text or images are the features"},
    {"device", PULLARM_STRING, "cpu", NULL, "where torch runs that model"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "each a name, always:ARM, LABEL=NAME, or a map of name, label and options"},
    {"rounds", PULLARM_INTEGER | PULLARM_STRING | PULLARM_NULL, "null", "all|[1, 1e15]",
     "rounds in each run; null is 10,000, or all of a shorter dataset"},
    {"seeds", PULLARM_INTEGER, "10", "[1, 1000000]", "runs of each policy"},
    {"seed", PULLARM_INTEGER, "0", "[0, 1e18]", "the first seed"},
    {"set", PULLARM_MAP, "{}", NULL, "options for whatever has them, as KEY or SCOPE.KEY"},
    {"sweep", PULLARM_MAP, "{}", NULL,
     "like set, with a list of values to try; a policy's best is then scored on fresh seeds"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads; null is one for each processor"},
    {"shard", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "I/N plays the I-th of N shares, from 1"},
    {"out", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "folder for the results; runs that it holds already are not played again"},
    {"save", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "file for the best policy, as trained on the first seed, or on every cell of a table of "
     "rewards"},
    {"log", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "CSV file for that policy's decisions and their propensities, which `evaluate` reads"},
    {"force", PULLARM_BOOL, "false", NULL, "let save and log replace any file but an input"},
    {"calvera", PULLARM_MAP | PULLARM_NULL, "null", NULL,
     "the contents of a Calvera experiment file"},
    {0},
};

const pa_component pa_run_settings = {"run", "compare policies on datasets over seeds", run_options,
                                      pa_protocol_options};

const char *pa_settings_file(const pullarm_value *settings) {
    const char *name = pa_find_string(settings, "dataset");
    return name && (pa_name_ends_with(name, ".yaml") || pa_name_ends_with(name, ".yml")) ? name
                                                                                         : NULL;
}

/* Lays `flags` over `block`; two maps under one key are merged. */
static pullarm_status overlay(pullarm_value *block, const pullarm_value *flags) {
    for (size_t i = 0; i < flags->count; i++) {
        const pullarm_value *flag = flags->items[i];
        pullarm_value *own = pa_member(block, flag->key);
        if (flag->type == PULLARM_MAP && pullarm_value_type(own) == PULLARM_MAP)
            pa_put_all(own, flag);
        else
            pa_put_copy(block, flag->key, flag);
    }
    return pa_value_status(block);
}

/* Overlays and resolves each block. A Calvera block keeps its own note under "calvera". */
static pullarm_status resolve_blocks(pullarm_value *blocks, const pullarm_value *flags) {
    const pa_schema schema = {"run", {run_options, pa_protocol_options}};
    for (size_t i = 0; i < blocks->count; i++) {
        pullarm_value *resolved;
        PA_TRY(overlay(blocks->items[i], flags));
        PA_TRY(pa_options_resolve(&schema, blocks->items[i], &resolved));
        pullarm_value_destroy(blocks->items[i]);
        blocks->items[i] = resolved;
    }
    return PULLARM_OK;
}

static pullarm_status make_blocks(const pullarm_value *file, const char *path, pullarm_value *flags,
                                  const pullarm_observer *observer, pullarm_value *blocks) {
    if (path && pullarm_value_type(file) != PULLARM_MAP)
        return PA_INVALID("an experiment file holds lines of the form `key: value`");
    const pullarm_value *config = pa_is_calvera(file) ? file : pa_member(flags, "calvera");
    if (path)
        pa_remove(flags, "dataset");
    if (pullarm_value_type(config) != PULLARM_NULL)
        PA_TRY(pa_calvera_translate(config, path, flags, observer, blocks));
    else
        pa_put_all(pa_put_new(blocks, NULL, PULLARM_MAP), file);
    pa_remove(flags, "calvera");
    PA_TRY(pa_value_status(blocks));
    return resolve_blocks(blocks, flags);
}

pullarm_status pa_settings_read(const pullarm_value *settings, const pullarm_observer *observer,
                                pullarm_value **blocks) {
    if (!(pullarm_value_type(settings) & (PULLARM_NULL | PULLARM_MAP)))
        return PA_INVALID("the settings must be a map of names to values");
    const char *path = pa_settings_file(settings);
    pullarm_value *file = NULL;
    if (path)
        PA_TRY(pa_yaml_load(path, &file));
    pullarm_value *flags = pa_value_new(PULLARM_MAP);
    pa_put_all(flags, settings);
    *blocks = pa_value_new(PULLARM_LIST);
    pullarm_status status = *blocks ? pa_value_status(flags) : PULLARM_NO_MEMORY;
    if (!status)
        status = make_blocks(file, path, flags, observer, *blocks);
    pullarm_value_destroy(file);
    pullarm_value_destroy(flags);
    return path ? PA_WITHIN(status, "%s", path) : status;
}
