#include "cli.h"

static pullarm_status merge_transcripts(const invocation *call, const char *out) {
    if (!out)
        TRY(pullarm_value_set_string(call->settings, "out", call->words[0]));
    TRY(pullarm_value_set(call->settings, "merge", "[]"));
    pullarm_value *folders = (pullarm_value *)pullarm_value_get(call->settings, "merge");
    for (size_t i = 0; i < call->word_count; i++)
        TRY(pullarm_value_set_string(folders, NULL, call->words[i]));
    return play_text_bandit(call->settings, call->json);
}

static pullarm_status report(invocation *call) {
    const char *out = string_in(call->settings, "out");
    if (call->word_count == 1 && !out) {
        pullarm_value *stored;
        TRY(pullarm_report_draw(call->words[0], terminal_observer(), &stored));
        if (stored && call->json)
            return print_json(stored);
        if (stored) {
            pullarm_value_destroy(stored);
            return PULLARM_OK;
        }
    }
    if (has_transcripts(call->words[0]))
        return merge_transcripts(call, out);
    pullarm_results *results;
    TRY(pullarm_results_load((const char *const *)call->words, call->word_count,
                             terminal_observer(), &results));
    const pullarm_status status =
        pullarm_results_publish(results, out ? out : call->words[0], terminal_observer());
    if (!status)
        return print_results(results, call->json);
    pullarm_results_destroy(results);
    return status;
}

static const flag flags[] = {
    {"out", 0, FLAG_TEXT, "out", "DIR", "folder for the merged results (the first one)"},
    {0},
};

const command report_command = {
    .name = "report",
    .words = "DIR...",
    .min_words = 1,
    .max_words = SIZE_MAX,
    .summary =
        "draw a folder's report again, or merge folders of `pullarm run` or of `pullarm llm`",
    .example = "pullarm report shard-1 shard-2 shard-3 --out merged",
    .flags = flags,
    .run = report,
};
