#include "llm/settings.h"

#define OPTIONAL_TEXT PULLARM_STRING | PULLARM_NULL, "null", NULL

/* clang-format off */
#define SAMPLING_OPTIONS \
    {"max_tokens", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)", \
     "cap on a reply, reasoning included; null leaves the server's"}, \
    {"temperature", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)", \
     "sampling temperature; null leaves the server's"}, \
    {"reasoning_effort", OPTIONAL_TEXT, \
     "such as low, medium or high, as the server names them; null leaves its own"}
/* clang-format on */

const pullarm_option pa_sampling_options[] = {SAMPLING_OPTIONS, {0}};

/* Those that `set` reaches. */
static const pullarm_option request_options[] = {
    SAMPLING_OPTIONS,
    {"timeout", PULLARM_REAL, "600", "[0.001, 1e6]", "seconds that one request may take"},
    {"max_retries", PULLARM_INTEGER, "6", "[0, 1000]", "further tries of a request that failed"},
    {"retry_delay", PULLARM_REAL, "0.5", "[0, 3600]",
     "seconds before the first retry, unless the server names more; it doubles, up to 8"},
    {"max_wait", PULLARM_REAL, "120", "[0, 1e6]",
     "seconds that a rate limit may hold up all requests before the run stops"},
    {"check_history", PULLARM_BOOL, "true", NULL,
     "end an episode when the server's count of tokens shows that it drops old messages"},
    {0},
};

static const pullarm_option llm_options[] = {
    {"game", PULLARM_STRING, "multi-armed-bandit", NULL,
     "multi-armed-bandit or one of its presets, a dataset's name, or a table's path"},
    {"env_args", PULLARM_MAP, "{}", NULL,
     "options of multi-armed-bandit, or with a dataset of contextual-bandit"},
    {"prompt_file", OPTIONAL_TEXT, "a text file that holds the game's option `prompt`"},
    {"dataset_options", PULLARM_MAP, "{}", NULL,
     "the dataset's options, such as a table's `label`"},
    {"data", OPTIONAL_TEXT, "folder with the dataset's files; null takes PULLARM_DATA"},
    {"models", PULLARM_LIST, "[]", NULL,
     "the models to play, each its name at the endpoint or LABEL=NAME"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "the policies to play, each a name or LABEL=NAME; null is the game's baselines"},
    {"reference", OPTIONAL_TEXT,
     "the agent that the others are compared with; null is horizon_bonus or auto, or else the "
     "first policy"},
    {"num_examples", PULLARM_INTEGER, "5", "[-1, 1e9]",
     "instances to play, unless the folder has its own number; -1 is all of the eval split"},
    {"rollouts_per_example", PULLARM_INTEGER, "3", "[1, 1e6]",
     "episodes of each instance, unless the folder has its own number"},
    {"seed", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e18]",
     "names the instances and their luck; null takes the game's option, the folder's, or a fresh "
     "one"},
    {"set", PULLARM_MAP, "{}", NULL, "options for whatever has them, as KEY or SCOPE.KEY"},
    {"sweep", PULLARM_MAP, "{}", NULL,
     "for options of sampling and of the game's wording, lists of values; each model plays every "
     "combination"},
    {"api_base_url", OPTIONAL_TEXT, "the endpoint; null takes OPENAI_BASE_URL, or else OpenAI's"},
    {"api_key_var", OPTIONAL_TEXT,
     "the variable that holds the key; null is the provider's, for its own host alone"},
    {"provider", PULLARM_STRING | PULLARM_NULL, "null",
     "openai|openrouter|prime|deepseek|minimax|glm|vllm|local",
     "sets the defaults of api_base_url and api_key_var"},
    {"headers", PULLARM_LIST, "[]", NULL, "further HTTP headers, each 'Name: value'"},
    {"sampling_args", PULLARM_MAP, "{}", NULL,
     "further members of each request, which win over max_tokens and temperature"},
    {"accept_finish", PULLARM_LIST, "[]", NULL,
     "further values of finish_reason with which a reply is whole"},
    {"price", PULLARM_LIST | PULLARM_MAP | PULLARM_NULL, "null", NULL,
     "of a million tokens: [in, out] or [in, out, cached]; or a map of those by model"},
    {"max_cost", PULLARM_REAL | PULLARM_NULL, "null", "(0, inf)",
     "the run stops before its models' turns, resumed ones included, cost more"},
    {"dry_run", PULLARM_BOOL, "false", NULL,
     "only say what would be sent, and what it would cost; nothing is written"},
    {"same_model", PULLARM_BOOL, "false", NULL,
     "the folder's turns under a model's name are its own, though from another server or a "
     "function"},
    {"max_concurrent", PULLARM_INTEGER, "32", "[-1, 4096]",
     "episodes in flight at once; 0 or -1 is as many as possible"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads for the policies; null is one for each processor"},
    {"out", OPTIONAL_TEXT,
     "folder for transcripts, results and the report; a stopped run resumes from it"},
    {"merge", PULLARM_LIST, "[]", NULL,
     "folders of other runs on the same instances, whose turns are copied into `out`"},
    {"export", OPTIONAL_TEXT,
     "file for the reference policy's games of the train split, as chat transcripts in JSON lines"},
    {"force", PULLARM_BOOL, "false", NULL, "let `export` replace a file"},
    {0},
};

const pa_component pa_llm_settings = {"llm", "language models and policies in a text game",
                                      llm_options, request_options};

pullarm_status pa_llm_settings_resolve(const pullarm_value *given, pullarm_value **resolved) {
    return pa_options_resolve(&(pa_schema){"llm", {llm_options, request_options}}, given, resolved);
}
