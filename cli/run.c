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

static pullarm_status run(invocation *call) {
    if (call->word_count)
        TRY(store_words(call, "dataset"));
    pullarm_results *results;
    TRY(pullarm_run(call->settings, NULL, terminal_observer(), &results));
    return print_results(results, call->json);
}

static const flag flags[] = {
    {"policy", 0, FLAG_NAMES, "policies", "A,B",
     "policies to compare, or always:ARM; LABEL=NAME renames one"},
    {"rounds", 0, FLAG_VALUE, "rounds", "N", "rounds in each run, or all (10000)"},
    {"seeds", 0, FLAG_VALUE, "seeds", "N", "runs of each policy (10)"},
    {"seed", 0, FLAG_VALUE, "seed", "FIRST", "the first seed (0)"},
    {"label", 0, FLAG_TEXT, "dataset_options.label", "COLUMN", "a table's column of right answers"},
    {"rewards", 0, FLAG_NAMES, "dataset_options.rewards", "A,B",
     "or its columns of rewards, one for each arm; or a pattern: 'reward_*'"},
    {"costs", 0, FLAG_NAMES, "dataset_options.costs", "A,B", "or of costs; or a pattern: 'cost_*'"},
    {"items", 0, FLAG_TEXT, "dataset_options.items", "TABLE", "the arms' names and features"},
    {"encoding", 0, FLAG_TEXT, "dataset_options.encoding", "NAME", "of a table's text (UTF-8)"},
    {"encoder", 0, FLAG_TEXT, "encoder", "MODEL", "a pretrained model that embeds text or images"},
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
    {"force", 0, FLAG_SWITCH, "force", NULL, "let --save and --log replace any file but an input"},
    {0},
};

const command run_command = {
    .name = "run",
    .words = "[DATASET... | TABLE... | FOLDER | EXPERIMENT.yaml]",
    .max_words = SIZE_MAX,
    .summary = "compare policies on a dataset, over seeds",
    .example = "pullarm run statlog --policy random,lin_ucb,lin_ts --set scale=standard",
    .flags = flags,
    .run = run,
};
