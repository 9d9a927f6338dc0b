/* From the settings of `pullarm llm` to a contest. */
#include "text/contest.h"

#include "base/memory.h"
#include "base/overrides.h"
#include "io/lines.h"

#include <string.h>

#define OPTIONAL_TEXT PULLARM_STRING | PULLARM_NULL, "null", NULL

static const pullarm_option patience_options[] = {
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
    {"models", PULLARM_LIST, "[]", NULL, "the models to play, by their names at the endpoint"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "the policies to play, each a name or LABEL=NAME; null is the game's baselines"},
    {"num_examples", PULLARM_INTEGER, "5", "[-1, 1e9]",
     "instances to play; -1 is all of the eval split"},
    {"rollouts_per_example", PULLARM_INTEGER, "3", "[1, 1e6]", "episodes of each instance"},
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
    {"max_tokens", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)",
     "cap on a reply, reasoning included; null leaves the server's"},
    {"temperature", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)",
     "sampling temperature; null leaves the server's"},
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
                                      llm_options, patience_options};
static const pa_schema llm_schema = {"llm", {llm_options, patience_options}};

enum { MAX_AGENTS = 1000 };

static pullarm_status check_names(const pullarm_value *list, const char *what) {
    for (size_t i = 0; i < list->count; i++) {
        const pullarm_value *name = list->items[i];
        if (!name->length || name->text[0] == '=')
            return PA_INVALID("%s %zu has no name", what, i + 1);
        if (pa_sound_length(name->text, name->length) < name->length)
            return PA_INVALID("the name of %s %zu is not UTF-8 text", what, i + 1);
    }
    return PULLARM_OK;
}

static const char *agent_name(const pa_contest *contest, size_t agent) {
    const pullarm_value *models = pa_member(contest->settings, "models");
    return agent < models->count ? models->items[agent]->text
                                 : contest->baselines[agent - models->count].label;
}

static pullarm_status check_distinct(const pa_contest *contest, size_t agents) {
    for (size_t i = 0; i < agents; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(agent_name(contest, i), agent_name(contest, j)) == 0)
                return PA_INVALID("'%.80s' is named twice; a policy takes a label as LABEL=NAME",
                                  agent_name(contest, i));
    return PULLARM_OK;
}

static pullarm_status list_agents(pa_contest *contest, bool contextual) {
    static const char for_rows[] = "[auto, greedy, random]";
    static const char for_arms[] =
        "[horizon_bonus, tuned_ucb, greedy, thompson, epsilon_greedy, ucb1, random]";
    if (!pa_has(contest->settings, "policies"))
        PA_TRY(pullarm_value_set(contest->settings, "policies", contextual ? for_rows : for_arms));
    const pullarm_value *policies = pa_member(contest->settings, "policies");
    const pullarm_value *models = pa_member(contest->settings, "models");
    const size_t agents = models->count + policies->count;
    if (agents == 0 || agents > MAX_AGENTS)
        return PA_INVALID("%zu models and policies are named; there must be 1 to %d", agents,
                          MAX_AGENTS);
    PA_TRY(check_names(policies, "policy"));
    PA_TRY(check_names(models, "model"));
    PA_TRY(PA_ALLOC(contest->baselines, policies->count));
    for (size_t i = 0; i < policies->count; i++)
        PA_TRY(pa_baseline_init(&contest->baselines[contest->baseline_count++],
                                policies->items[i]->text));
    return check_distinct(contest, agents);
}

static pullarm_status apply_overrides(pa_contest *contest, const pa_dataset_type *type) {
    pullarm_value *settings = contest->settings;
    pa_override_target *targets;
    size_t count = 0;
    PA_TRY(PA_ALLOC(targets, contest->baseline_count + 3));
    targets[count++] = (pa_override_target){pa_text_game_schema(type != NULL), "game", NULL,
                                            pa_member(settings, "env_args")};
    targets[count++] = (pa_override_target){{"llm", {patience_options}}, "llm", NULL, settings};
    if (type)
        targets[count++] =
            (pa_override_target){pa_registry_schema(&pa_datasets, &type->component), "dataset",
                                 NULL, pa_member(settings, "dataset_options")};
    for (const pa_baseline *each = contest->baselines;
         each < contest->baselines + contest->baseline_count; each++)
        targets[count++] =
            (pa_override_target){pa_registry_schema(&pa_policies, &each->type->component), "policy",
                                 each->label, each->options};
    pullarm_status status = pa_overrides_apply(pa_member(settings, "set"), targets, count);
    free(targets);
    PA_TRY(status);
    contest->settings = NULL;
    status = pa_options_resolve(&llm_schema, settings, &contest->settings);
    pullarm_value_destroy(settings);
    return status;
}

/* Leaves *type NULL for the game without a dataset. */
static pullarm_status find_dataset(pullarm_value *settings, const pa_dataset_type **type) {
    const char *name = pa_get_string(settings, "game");
    pullarm_value *options = pa_member(settings, "dataset_options");
    *type = NULL;
    if (pa_is(settings, "game", "multi-armed-bandit") ||
        pa_is(settings, "game", "multi_armed_bandit"))
        return options->count == 0
                   ? PULLARM_OK
                   : PA_INVALID("%s is for a table, and none is named", options->items[0]->key);
    if (pa_names_a_table(name)) {
        PA_TRY(pullarm_value_set_string(options, "path", name));
        name = "table";
    }
    const pullarm_status status = pa_registry_find(&pa_datasets, name, (const pa_component **)type);
    return PA_WITHIN(status, "the game is multi-armed-bandit, a dataset or a table");
}

static pullarm_status open_dataset(pa_contest *contest, const pa_dataset_type *type,
                                   const pullarm_observer *observer) {
    pullarm_value *options = pa_member(contest->settings, "dataset_options");
    const pa_schema schema = pa_registry_schema(&pa_datasets, &type->component);
    if (pa_has(contest->settings, "data") && pa_schema_find(&schema, "data"))
        pa_put_copy(options, "data", pa_member(contest->settings, "data"));
    if (type->length_option && pa_has(options, "seed"))
        return PA_INVALID("each example draws its own %s from the game's seed; give --seed instead",
                          type->component.name);
    PA_TRY(pa_value_status(options));
    return pa_dataset_open(type, options, observer, &contest->dataset);
}

static pullarm_status join_lines(pa_lines *lines, pa_text *prompt) {
    const char *line;
    size_t length;
    for (;;) {
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            break;
        pa_text_add(prompt, lines->number > 1 ? "\n" : "");
        pa_text_append(prompt, line, length);
        if (prompt->length > PA_MAX_PROMPT_BYTES)
            return pa_lines_blame(lines, PA_INVALID("a prompt has at most 1 MiB"));
    }
    PA_TRY(pa_text_status(prompt));
    while (prompt->length && strchr(" \t\n", prompt->data[prompt->length - 1]))
        prompt->data[--prompt->length] = '\0';
    return PULLARM_OK;
}

static pullarm_status read_prompt(const char *path, pullarm_value *options) {
    pa_lines lines;
    pa_text prompt = {0};
    pullarm_status status = pa_lines_open(&lines, path, NULL);
    if (!status)
        status = join_lines(&lines, &prompt);
    if (!status)
        status = prompt.length ? pullarm_value_set_string(options, "prompt", prompt.data)
                               : PA_INVALID("the prompt in %s is empty", path);
    pa_lines_free(&lines);
    pa_text_free(&prompt);
    return status;
}

static pullarm_status make_game(pa_contest *contest, const pullarm_observer *observer) {
    const pullarm_value *settings = contest->settings;
    pullarm_value *options = pa_member(settings, "env_args");
    const pullarm_value *earlier =
        pa_member(pa_member(contest->tournament.transcript.header, "game"), "options");
    if (pa_has(settings, "seed"))
        pa_put_copy(options, "seed", pa_member(settings, "seed"));
    else if (!pa_has(options, "seed"))
        pa_put_copy(options, "seed", pa_member(earlier, "seed"));
    if (pa_has(settings, "prompt_file"))
        PA_TRY(read_prompt(pa_get_string(settings, "prompt_file"), options));
    PA_TRY(pa_value_status(options));
    PA_TRY(pullarm_text_game_create(options, contest->dataset, &contest->game));
    const pullarm_text_game *game = contest->game;
    if (game->turns < pa_get_size(game->options, "max_turns"))
        pa_notice(observer, "%s has only %zu rows, so an episode has that many turns",
                  game->dataset->name, game->turns);
    return PULLARM_OK;
}

/* The eval split is as long as it needs to be, unless the user has fixed its size. */
static pullarm_status count_episodes(pa_contest *contest, const pullarm_observer *observer) {
    const pullarm_value *settings = contest->settings;
    const int64_t asked = pa_get_integer(settings, "num_examples");
    const int64_t split = pa_get_integer(contest->game->options, "num_eval_examples");
    const bool capped =
        asked > split && pa_has(pa_member(settings, "env_args"), "num_eval_examples");
    contest->examples = (size_t)(asked < 0 || capped ? split : asked);
    contest->rollouts = pa_get_size(settings, "rollouts_per_example");
    if (contest->examples == 0)
        return PA_INVALID("there are no examples to play: -n and num_eval_examples must not be 0");
    if (capped)
        pa_notice(observer, "num_eval_examples is %zu, so that many are played", contest->examples);
    return PULLARM_OK;
}

/* Every agent has a card, and each episode of a model a board and a first message throughout. */
static pullarm_status check_memory(const pa_contest *contest, size_t models) {
    const pullarm_text_game *game = contest->game;
    const double episodes = (double)contest->examples * (double)contest->rollouts;
    const double match = pa_board_bytes(game) + 2 * (double)game->rules.length + 1024;
    return pa_memory_check((double)(models + contest->baseline_count) *
                                   pa_card_bytes(game, episodes) +
                               (double)models * episodes * match,
                           "playing this many episodes");
}

static pullarm_status open_tournament(pa_tournament *tournament, const pullarm_value *settings) {
    const char *folder = pa_get_string(settings, "out");
    PA_TRY(pa_endpoint_init(&tournament->endpoint, settings));
    PA_TRY(pa_sampling_make(settings, &tournament->sampling));
    return folder ? pa_transcript_open(&tournament->transcript, folder) : PULLARM_OK;
}

/* Results without models must not replace those that were paid for. */
static pullarm_status check_folder_is_free(const char *folder) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, folder, PA_TRANSCRIPT_NAME));
    return pa_is_file(path)
               ? PA_INVALID("%s holds models' turns; name them with -m, or take another folder",
                            path)
               : PULLARM_OK;
}

pullarm_status pa_contest_prepare(pa_contest *contest, const pullarm_value *settings,
                                  const pullarm_observer *observer) {
    *contest = (pa_contest){.tournament.observer = observer};
    const pa_dataset_type *type;
    PA_TRY(pa_options_resolve(&llm_schema, settings, &contest->settings));
    PA_TRY(find_dataset(contest->settings, &type));
    PA_TRY(list_agents(contest, type != NULL));
    PA_TRY(apply_overrides(contest, type));
    const pullarm_value *models = pa_member(contest->settings, "models");
    pa_tournament *tournament = &contest->tournament;
    if (models->count)
        PA_TRY(open_tournament(tournament, contest->settings));
    else if (pa_has(contest->settings, "out"))
        PA_TRY(check_folder_is_free(pa_get_string(contest->settings, "out")));
    if (type)
        PA_TRY(open_dataset(contest, type, observer));
    PA_TRY(make_game(contest, observer));
    PA_TRY(count_episodes(contest, observer));
    PA_TRY(check_memory(contest, models->count));
    for (size_t i = 0; i < contest->baseline_count; i++)
        PA_TRY(pa_baseline_brief(&contest->baselines[i], contest->game));
    tournament->game = contest->game;
    tournament->examples = contest->examples;
    tournament->rollouts = contest->rollouts;
    return models->count ? pa_tournament_begin(tournament, models) : PULLARM_OK;
}

void pa_contest_free(pa_contest *contest) {
    pa_tournament_free(&contest->tournament);
    for (size_t i = 0; i < contest->baseline_count; i++)
        pa_baseline_free(&contest->baselines[i]);
    free(contest->baselines);
    pullarm_text_game_destroy(contest->game);
    pullarm_dataset_destroy(contest->dataset);
    pullarm_value_destroy(contest->settings);
}
