#include "cli.h"

static pullarm_status print_results(const pullarm_results *results, bool json) {
    if (json) {
        pullarm_value *description;
        TRY(pullarm_results_describe(results, &description));
        return print_json(description);
    }
    char *table;
    TRY(pullarm_results_table(results, &table));
    print_text(table);
    return PULLARM_OK;
}

static pullarm_status run(invocation *call) {
    if (call->word_count)
        TRY(pullarm_value_set_string(call->settings, "dataset", call->words[0]));
    pullarm_results *results;
    TRY(pullarm_run(call->settings, NULL, terminal_observer(), &results));
    const pullarm_status status = print_results(results, call->json);
    pullarm_results_destroy(results);
    return status;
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
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads (one for each processor)"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "keep the results in this folder"},
    {0},
};

const command run_command = {
    .name = "run",
    .words = "[DATASET | TABLE]",
    .max_words = 1,
    .summary = "compare policies on a dataset, over seeds",
    .example = "pullarm run statlog --policy random,lin_ucb,lin_ts --set scale=standard",
    .flags = flags,
    .run = run,
};
