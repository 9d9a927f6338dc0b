#include "cli.h"

#include <stdio.h>

static pullarm_status show(const pullarm_llm_results *results, bool json) {
    char *text;
    TRY((json ? pullarm_llm_results_json : pullarm_llm_results_table)(results, &text));
    print_text(text);
    if (json)
        putchar('\n');
    return pullarm_llm_results_status(results);
}

static pullarm_status llm(invocation *call) {
    if (call->word_count)
        TRY(pullarm_value_set_string(call->settings, "game", call->words[0]));
    pullarm_llm_results *results;
    TRY(pullarm_llm(call->settings, terminal_observer(), &results));
    const pullarm_status status = show(results, call->json);
    pullarm_llm_results_destroy(results);
    TRY(status);
    return pullarm_value_set(call->settings, "out", "null"); /* its report is drawn already */
}

/* Those with a letter are vf-eval's. */
static const flag flags[] = {
    {"model", 'm', FLAG_TEXTS, "models", "NAME", "a model; repeat it to compare several"},
    {"api-base-url", 'b', FLAG_TEXT, "base_url", "URL",
     "its server (OPENAI_BASE_URL, or OpenAI's)"},
    {"api-key-var", 'k', FLAG_TEXT, "api_key_var", "NAME",
     "variable with the key (OPENAI_API_KEY)"},
    {"provider", 'p', FLAG_TEXT, "provider", "NAME", "both at once: openrouter, prime, vllm, ..."},
    {"header", 0, FLAG_TEXTS, "headers", "'NAME: VALUE'", "a further HTTP header"},
    {"policy", 0, FLAG_NAMES, "policies", "A,B", "policies to play, in place of the baselines"},
    {"num-examples", 'n', FLAG_VALUE, "num_examples", "N", "instances of the game (5)"},
    {"rollouts-per-example", 'r', FLAG_VALUE, "rollouts_per_example", "N", "episodes of each (3)"},
    {"max-tokens", 't', FLAG_VALUE, "max_tokens", "N", "cap on a reply, reasoning included"},
    {"temperature", 'T', FLAG_VALUE, "temperature", "T", "sampling temperature"},
    {"env-args", 'a', FLAG_VALUE, "env_args", "JSON", "see `pullarm list multi-armed-bandit`"},
    {"sampling-args", 'S', FLAG_VALUE, "sampling_args", "JSON", "further members of each request"},
    {"max-concurrent", 'c', FLAG_VALUE, "max_concurrent", "N", "episodes at once (32)"},
    {"timeout", 0, FLAG_VALUE, "timeout", "SECONDS", "for one request (600)"},
    {"max-retries", 0, FLAG_VALUE, "max_retries", "N", "for one request (6)"},
    {"prompt", 0, FLAG_TEXT, "prompt_file", "FILE", "rules to show in place of ours"},
    {"seed", 0, FLAG_VALUE, "seed", "S", "names the instances and their luck (a fresh one)"},
    {"label", 0, FLAG_TEXT, "dataset_options.label", "COLUMN", "the table's column to guess"},
    {"rewards", 0, FLAG_NAMES, "dataset_options.rewards", "A,B",
     "or one column for each arm's pay"},
    {"data", 0, FLAG_TEXT, "data", "DIR", "where a dataset's files are (PULLARM_DATA)"},
    {"set", 0, FLAG_ASSIGNMENT, "set", "KEY=VALUE", "an option of the game, dataset or policies"},
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads for the policies"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "keep transcripts and a report here, and resume from it"},
    {"output-dir", 'o', FLAG_TEXT, "out", "DIR", "the same"},
    {"resume", 'R', FLAG_TEXT, "resume", "DIR", "the same, if it holds a run already"},
    {"save-results", 's', FLAG_SWITCH, "save_results", NULL, "keep them under outputs/evals"},
    {"state-columns", 'C', FLAG_NAMES, "state_columns", "A,B", "no effect: all state is kept"},
    {0},
};

const command llm_command = {
    .name = "llm",
    .words = "[multi-armed-bandit | DATASET | TABLE]",
    .max_words = 1,
    .summary = "measure how language models explore, beside good policies",
    .example = "pullarm llm -m MODEL -b http://localhost:8000/v1 -n 20 -r 3 --out runs/first",
    .flags = flags,
    .run = llm,
};
