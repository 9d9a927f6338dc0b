#include "llm/settings.h"

#define OPTIONAL_TEXT PULLARM_STRING | PULLARM_NULL, "null", NULL

static const pullarm_option request_options[] = {
    {"max_tokens", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)",
     "cap on a reply, reasoning included; null leaves the server's"},
    {"temperature", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)",
     "sampling temperature; null leaves the server's"},
    {"timeout", PULLARM_REAL, "600", "[0.001, 1e6]", "seconds that one request may take"},
    {"max_retries", PULLARM_INTEGER, "6", "[0, 1000]", "further tries of a request that failed"},
    {"retry_delay", PULLARM_REAL, "0.5", "[0, 3600]",
     "seconds before the first retry, unless the server names a wait; it doubles, up to 8"},
    {0},
};

static const pullarm_option llm_options[] = {
    {"game", PULLARM_STRING, "multi-armed-bandit", NULL,
     "multi-armed-bandit, a dataset's name, or a table's path"},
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
    {"api_base_url", OPTIONAL_TEXT, "the endpoint; null takes OPENAI_BASE_URL, or else OpenAI's"},
    {"api_key_var", OPTIONAL_TEXT, "the variable that holds the key; null is OPENAI_API_KEY"},
    {"provider", PULLARM_STRING | PULLARM_NULL, "null",
     "openai|openrouter|prime|deepseek|minimax|glm|vllm|local",
     "sets the defaults of api_base_url and api_key_var"},
    {"headers", PULLARM_LIST, "[]", NULL, "further HTTP headers, each 'Name: value'"},
    {"sampling_args", PULLARM_MAP, "{}", NULL,
     "further members of each request, which win over max_tokens and temperature"},
    {"max_concurrent", PULLARM_INTEGER, "32", "[-1, 4096]",
     "episodes in flight at once; 0 or -1 is as many as possible"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads for the policies; null is one for each processor"},
    {"out", OPTIONAL_TEXT,
     "folder for transcripts, results and the report; a stopped run resumes from it"},
    {0},
};

const pa_component pa_llm_settings = {"llm", "language models and policies in a text game",
                                      llm_options, request_options};

pullarm_status pa_llm_settings_resolve(const pullarm_value *given, pullarm_value **resolved) {
    return pa_options_resolve(&(pa_schema){"llm", {llm_options, request_options}}, given, resolved);
}
