#include "cli.h"

pullarm_status print_results(pullarm_results *results, bool json) {
    char *text;
    pullarm_status status = (json ? pullarm_results_json : pullarm_results_table)(results, &text);
    if (!status) {
        print_text(text);
        status = pullarm_results_status(results);
    }
    pullarm_results_destroy(results);
    return status;
}

static pullarm_status name_datasets(const invocation *call) {
    if (call->word_count == 1)
        return pullarm_value_set_string(call->settings, "dataset", call->words[0]);
    TRY(pullarm_value_set(call->settings, "dataset", "[]"));
    pullarm_value *list = (pullarm_value *)pullarm_value_get(call->settings, "dataset");
    for (size_t i = 0; i < call->word_count; i++)
        TRY(pullarm_value_set_string(list, NULL, call->words[i]));
    return PULLARM_OK;
}

static pullarm_status run(invocation *call) {
    if (call->word_count)
        TRY(name_datasets(call));
    pullarm_results *results;
    TRY(pullarm_run(call->settings, NULL, terminal_observer(), &results));
    return print_results(results, call->json);
}

static const flag flags[] = {
    {"policy", 0, FLAG_NAMES, "policies", "A,B", "policies to compare; LABEL=NAME renames one"},
    {"rounds", 0, FLAG_VALUE, "rounds", "N", "rounds in each run, or all (10000)"},
    {"seeds", 0, FLAG_VALUE, "seeds", "N", "runs of each policy (10)"},
    {"seed", 0, FLAG_VALUE, "seed", "FIRST", "the first seed (0)"},
    {"label", 0, FLAG_TEXT, "dataset_options.label", "COLUMN", "a table's column of right answers"},
    {"rewards", 0, FLAG_NAMES, "dataset_options.rewards", "A,B",
     "or its columns of rewards, one for each arm"},
    {"data", 0, FLAG_TEXT, "data", "DIR", "folder with the dataset's files (PULLARM_DATA)"},
    {"set", 0, FLAG_ASSIGNMENT, "set", "KEY=VALUE",
     "an option, for all that have it or as SCOPE.KEY"},
    {"sweep", 0, FLAG_SWEEP, "sweep", "KEY=A,B",
     "try each value; a policy's best is scored on fresh seeds"},
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads (one for each processor)"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "keep the results and a report here, and resume from it"},
    {"shard", 0, FLAG_TEXT, "shard", "I/N", "play only the I-th of N shares of the runs"},
    {"save", 0, FLAG_TEXT, "save", "FILE", "store the best policy, trained"},
    {"log", 0, FLAG_TEXT, "log", "FILE", "write its decisions as CSV, for pullarm evaluate"},
    {0},
};

const command run_command = {
    .name = "run",
    .words = "[DATASET... | TABLE... | EXPERIMENT.yaml]",
    .max_words = SIZE_MAX,
    .summary = "compare policies on a dataset, over seeds",
    .example = "pullarm run statlog --policy random,lin_ucb,lin_ts --set scale=standard",
    .flags = flags,
    .run = run,
};
