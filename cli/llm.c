#include "cli.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 4096, NAME_SIZE = 100 };

/* The end of a name such as org/model, as part of a folder's. */
static void name_for_folder(char out[NAME_SIZE], const char *name) {
    const char *slash = strrchr(name, '/');
    snprintf(out, NAME_SIZE, "%s", slash ? slash + 1 : name);
    for (char *at = out; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == ':')
            *at = '_';
}

/* Like vf-eval's: outputs/evals/GAME--MODEL/ and eight hexadecimal digits. */
static pullarm_status choose_fresh_folder(pullarm_value *settings) {
    const char *first =
        pullarm_value_string(pullarm_value_at(pullarm_value_get(settings, "models"), 0));
    const char *named = string_in(settings, "game");
    char game[NAME_SIZE];
    char model[NAME_SIZE];
    char path[PATH_SIZE];
    name_for_folder(game, named ? named : "multi-armed-bandit");
    name_for_folder(model, first ? first : "policies");
    uint32_t digits = (uint32_t)time(NULL) ^ (uint32_t)getpid() << 16;
    do
        snprintf(path, sizeof path, "outputs/evals/%s--%s/%08x", game, model, digits++);
    while (access(path, F_OK) == 0);
    return pullarm_value_set_string(settings, "out", path);
}

bool has_transcripts(const char *folder) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/transcripts.jsonl", folder);
    return access(path, F_OK) == 0;
}

static pullarm_status choose_resumed_folder(pullarm_value *settings, const char *folder) {
    const char *out = string_in(settings, "out");
    if (out && strcmp(out, folder) != 0)
        return refuse("--resume and --out name different folders; a run resumes where it was kept");
    if (!has_transcripts(folder))
        return refuse("there is nothing to resume: %s/transcripts.jsonl does not exist", folder);
    return pullarm_value_set_string(settings, "out", folder);
}

/* A second -b looks like a second server, and must not quietly replace the first. */
static pullarm_status choose_server(pullarm_value *settings, const pullarm_value *urls) {
    const char *first = pullarm_value_string(pullarm_value_at(urls, 0));
    for (size_t i = 1; i < pullarm_value_count(urls); i++)
        if (strcmp(first, pullarm_value_string(pullarm_value_at(urls, i))) != 0)
            return refuse("a run has one server. To compare two, run once for each with the same "
                          "--out, and if their models share a name, with -m LABEL=NAME");
    return first ? pullarm_value_set_string(settings, "api_base_url", first) : PULLARM_OK;
}

/* IN,OUT for all models, or MODEL=IN,OUT for each. */
static pullarm_status add_price(pullarm_value *settings, const char *text) {
    const char *equals = strrchr(text, '=');
    char model[PATH_SIZE];
    char list[NAME_SIZE];
    snprintf(model, sizeof model, "%.*s", equals ? (int)(equals - text) : 0, text);
    const char *numbers = equals ? equals + 1 : text;
    snprintf(list, sizeof list, *numbers == '[' ? "%s" : "[%s]", numbers);
    const pullarm_value *prices = pullarm_value_get(settings, "price");
    if (prices && (!equals || pullarm_value_type(prices) != PULLARM_MAP))
        return refuse("give one --price IN,OUT for all models, or --price MODEL=IN,OUT for each");
    if (!equals)
        return pullarm_value_set(settings, "price", list);
    if (!prices)
        TRY(pullarm_value_set(settings, "price", "{}"));
    return pullarm_value_set((pullarm_value *)pullarm_value_get(settings, "price"), model, list);
}

/* The flags under "own" are no settings of the library's, and end here. */
static pullarm_status make_settings(const invocation *call, pullarm_value *settings) {
    const pullarm_value *own = pullarm_value_get(call->settings, "own");
    for (size_t i = 0; i < pullarm_value_count(call->settings); i++) {
        const pullarm_value *member = pullarm_value_at(call->settings, i);
        if (member != own)
            TRY(pullarm_value_set_value(settings, pullarm_value_key(member), member));
    }
    const pullarm_value *models = pullarm_value_get(settings, "models");
    if (models && pullarm_value_count(models) == 0)
        return refuse("--model is empty; without it only the baselines play");
    if (call->word_count)
        TRY(pullarm_value_set_string(settings, "game", call->words[0]));
    TRY(choose_server(settings, pullarm_value_get(own, "api_base_url")));
    const pullarm_value *prices = pullarm_value_get(own, "price");
    for (size_t i = 0; i < pullarm_value_count(prices); i++)
        TRY(add_price(settings, pullarm_value_string(pullarm_value_at(prices, i))));
    if (string_in(own, "resume"))
        return choose_resumed_folder(settings, string_in(own, "resume"));
    if (pullarm_value_get(own, "save_results") && !string_in(settings, "out"))
        return choose_fresh_folder(settings);
    return PULLARM_OK;
}

static pullarm_status show(const pullarm_llm_results *results, bool json) {
    char *text;
    TRY((json ? pullarm_llm_results_json : pullarm_llm_results_table)(results, &text));
    print_text(text);
    if (json)
        putchar('\n');
    return pullarm_llm_results_status(results);
}

pullarm_status play_text_bandit(const pullarm_value *settings, bool json) {
    pullarm_llm_results *results;
    TRY(pullarm_llm(settings, terminal_observer(), &results));
    const pullarm_status status = show(results, json);
    pullarm_llm_results_destroy(results);
    return status;
}

static pullarm_status llm(invocation *call) {
    pullarm_value *settings;
    TRY(pullarm_value_parse("{}", &settings));
    pullarm_status status = make_settings(call, settings);
    if (!status)
        status = play_text_bandit(settings, call->json);
    pullarm_value_destroy(settings);
    return status;
}

/* Those with a letter are vf-eval's. */
static const flag flags[] = {
    {"model", 'm', FLAG_NAMES, "models", "NAME",
     "a model, or LABEL=NAME; repeat it to compare several"},
    {"api-base-url", 'b', FLAG_TEXTS, "own.api_base_url", "URL",
     "its server (OPENAI_BASE_URL, or OpenAI's)"},
    {"api-key-var", 'k', FLAG_TEXT, "api_key_var", "NAME",
     "variable with the key (a provider's own, for its host alone)"},
    {"provider", 'p', FLAG_TEXT, "provider", "NAME", "both at once: openrouter, prime, vllm, ..."},
    {"header", 0, FLAG_TEXTS, "headers", "'NAME: VALUE'", "a further HTTP header"},
    {"policy", 0, FLAG_NAMES, "policies", "A,B", "policies to play, in place of the baselines"},
    {"reference", 0, FLAG_TEXT, "reference", "NAME", "the agent that the others are compared with"},
    {"num-examples", 'n', FLAG_VALUE, "num_examples", "N", "instances of the game (5)"},
    {"rollouts-per-example", 'r', FLAG_VALUE, "rollouts_per_example", "N", "episodes of each (3)"},
    {"max-tokens", 't', FLAG_VALUE, "max_tokens", "N", "cap on a reply, reasoning included"},
    {"temperature", 'T', FLAG_VALUE, "temperature", "T", "sampling temperature"},
    {"env-args", 'a', FLAG_VALUE, "env_args", "JSON", "see `pullarm list multi-armed-bandit`"},
    {"sampling-args", 'S', FLAG_VALUE, "sampling_args", "JSON", "further members of each request"},
    {"sweep", 0, FLAG_SWEEP, "sweep", "KEY=A,B",
     "play each temperature, history, prompt_file, ..."},
    {"price", 0, FLAG_TEXTS, "own.price", "IN,OUT", "of a million tokens; or MODEL=IN,OUT"},
    {"max-cost", 0, FLAG_VALUE, "max_cost", "AMOUNT", "stop, resumably, before spending more"},
    {"dry-run", 0, FLAG_SWITCH, "dry_run", NULL, "only show what would be sent, and its cost"},
    {"accept-finish", 0, FLAG_NAMES, "accept_finish", "A,B",
     "further good values of finish_reason"},
    {"max-concurrent", 'c', FLAG_VALUE, "max_concurrent", "N", "episodes at once (32)"},
    {"timeout", 0, FLAG_VALUE, "timeout", "SECONDS", "for one request (600)"},
    {"max-retries", 0, FLAG_VALUE, "max_retries", "N", "for one request (6)"},
    {"prompt-file", 0, FLAG_TEXT, "prompt_file", "FILE", "rules to show in place of ours"},
    {"seed", 0, FLAG_VALUE, "seed", "S", "names the instances and their luck (a fresh one)"},
    {"label", 0, FLAG_TEXT, "dataset_options.label", "COLUMN", "the table's column to guess"},
    {"rewards", 0, FLAG_NAMES, "dataset_options.rewards", "A,B",
     "or one column for each arm's pay; or a pattern: 'reward_*'"},
    {"costs", 0, FLAG_NAMES, "dataset_options.costs", "A,B",
     "or for its cost; or a pattern: 'cost_*'"},
    {"encoding", 0, FLAG_TEXT, "dataset_options.encoding", "NAME", "of the table's text (UTF-8)"},
    {"data", 0, FLAG_TEXT, "data", "DIR", "where a dataset's files are (PULLARM_DATA)"},
    {"set", 0, FLAG_ASSIGNMENT, "set", "KEY=VALUE", "an option of the game, dataset or policies"},
    {"jobs", 0, FLAG_VALUE, "jobs", "N", "threads for the policies"},
    {"out", 0, FLAG_TEXT, "out", "DIR", "keep transcripts and a report here, and resume from it"},
    {"output-dir", 'o', FLAG_TEXT, "out", "DIR", "the same"},
    {"resume", 'R', FLAG_TEXT, "own.resume", "DIR", "the same, if it holds a run already"},
    {"same-model", 0, FLAG_SWITCH, "same_model", NULL,
     "resume a model that has moved to this server"},
    {"export", 0, FLAG_TEXT, "export", "FILE",
     "write the reference policy's games, to fine-tune on"},
    {"force", 0, FLAG_SWITCH, "force", NULL, "let --export replace a file"},
    {"save-results", 's', FLAG_SWITCH, "own.save_results", NULL, "keep them under outputs/evals"},
    {"state-columns", 'C', FLAG_NAMES, "own.state_columns", "A,B", "no effect: all state is kept"},
    {0},
};

const command llm_command = {
    .name = "llm",
    .words = "[multi-armed-bandit | buttons | adverts | DATASET | TABLE]",
    .max_words = 1,
    .summary = "measure how language models explore, beside good policies",
    .example = "pullarm llm -m MODEL -b http://localhost:8000/v1 -n 20 -r 3 --out runs/first",
    .flags = flags,
    .run = llm,
};
