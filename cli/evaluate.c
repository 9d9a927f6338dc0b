#include "cli.h"

#include <string.h>

/* --arms 7 is their number, rather than the name of the only one. */
static pullarm_status count_arms(pullarm_value *settings) {
    const pullarm_value *names = pullarm_value_get(settings, "arm_names");
    const char *first = pullarm_value_string(pullarm_value_at(names, 0));
    if (pullarm_value_count(names) != 1 || first[strspn(first, "0123456789")] != '\0')
        return PULLARM_OK;
    TRY(pullarm_value_set(settings, "n_arms", first));
    return pullarm_value_set(settings, "arm_names", "null");
}

static pullarm_status evaluate(invocation *call) {
    TRY(store_words(call, "log"));
    TRY(count_arms(call->settings));
    pullarm_value *evaluation;
    TRY(pullarm_evaluate(call->settings, NULL, terminal_observer(), &evaluation));
    if (call->json)
        return print_json(evaluation);
    char *table;
    const pullarm_status status = pullarm_evaluation_table(evaluation, &table);
    pullarm_value_destroy(evaluation);
    if (!status)
        print_text(table);
    return status;
}

static const flag flags[] = {
    {"policy", 0, FLAG_NAMES, "policies", "A,B",
     "names, saved files, always:ARM, columns:PREFIX or choice:COLUMN"},
    {"action", 0, FLAG_TEXT, "action", "COLUMN",
     "a table's column of actions: the arms that the logger took"},
    {"reward", 0, FLAG_TEXT, "reward", "COLUMN", "its column of rewards"},
    {"cost", 0, FLAG_TEXT, "cost", "COLUMN", "or of costs"},
    {"propensity", 0, FLAG_TEXT, "propensity", "COLUMN",
     "the logger's chance of that action; `estimate` has a model supply it"},
    {"eligible", 0, FLAG_TEXT, "eligible", "COLUMN", "the arms that were allowed, as A|B (all)"},
    {"arms", 0, FLAG_NAMES, "arm_names", "A,B",
     "all that were on offer, or their number (those in the log)"},
    {"items", 0, FLAG_TEXT, "table_options.items", "TABLE", "the arms' names and features"},
    {"page", 0, FLAG_TEXT, "page", "COLUMN", "names the decision, where each row is a slot of one"},
    {"position", 0, FLAG_TEXT, "position", "COLUMN", "that slot, from 0 or 1"},
    {"unit", 0, FLAG_TEXT, "unit", "COLUMN", "whom it was for, if their rows depend on each other"},
    {"weight", 0, FLAG_TEXT, "weight", "COLUMN", "the rows that each was sampled to stand for"},
    {"anytime", 0, FLAG_SWITCH, "anytime", NULL, "intervals that hold however often you look"},
    {"encoding", 0, FLAG_TEXT, "table_options.encoding", "NAME", "of a table's text (UTF-8)"},
    {"encoder", 0, FLAG_TEXT, "table_options.encoder", "MODEL",
     "a pretrained model that embeds its text columns"},
    {"set", 0, FLAG_ASSIGNMENT, "set", "KEY=VALUE",
     "an option of evaluate, of the table or of a policy"},
    {"sweep", 0, FLAG_SWEEP, "sweep", "KEY=A,B", "try each value of a policy's option"},
    {"seed", 0, FLAG_VALUE, "seed", "S", "names the folds (0)"},
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads (one for each processor)"},
    {"save", 0, FLAG_TEXT, "save", "POLICY_FILE",
     "store the best policy, trained on the whole log"},
    {"force", 0, FLAG_SWITCH, "force", NULL, "let --save replace any file but an input"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "keep the results and a report here"},
    {0},
};

const command evaluate_command = {
    .name = "evaluate",
    .words = "LOG...",
    .min_words = 1,
    .max_words = SIZE_MAX,
    .summary = "estimate what policies would have earned, from a log of decisions",
    .example =
        "pullarm evaluate ads.csv --action ad --reward click --propensity p --policy lin_ucb",
    .flags = flags,
    .run = evaluate,
};
