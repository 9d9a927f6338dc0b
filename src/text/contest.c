/* From the settings of `pullarm llm` to a contest. */
#include "text/contest.h"

#include "base/memory.h"
#include "base/overrides.h"

#include <string.h>

#define OPTIONAL_TEXT PULLARM_STRING | PULLARM_NULL, "null", NULL

static const pullarm_option patience_options[] = {
    {"timeout", PULLARM_REAL, "600", "[0.001, 1e6]", "seconds that one request may take"},
    {"max_retries", PULLARM_INTEGER, "6", "[0, 1000]", "further tries of a request that failed"},
    {"retry_delay", PULLARM_REAL, "0.5", "[0, 3600]",
     "seconds before the first of them; it doubles, up to 8"},
    {0},
};

static const pullarm_option llm_options[] = {
    {"game", PULLARM_STRING, "multi-armed-bandit", NULL, "that, a dataset's name, or a table"},
    {"env_args", PULLARM_MAP, "{}", NULL, "the game's options"},
    {"prompt_file", OPTIONAL_TEXT, "a file that holds the game's option `prompt`"},
    {"dataset_options", PULLARM_MAP, "{}", NULL, "the dataset's options"},
    {"data", OPTIONAL_TEXT, "folder with the dataset's files"},
    {"models", PULLARM_LIST, "[]", NULL, "their names at the endpoint"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "each a name or LABEL=NAME; null is the game's baselines"},
    {"num_examples", PULLARM_INTEGER, "5", "[-1, 1e9]", "instances; -1 is all of the eval split"},
    {"rollouts_per_example", PULLARM_INTEGER, "3", "[1, 1e6]", "episodes of each"},
    {"seed", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e18]", "the game's option `seed`"},
    {"set", PULLARM_MAP, "{}", NULL, "options for whatever has them, as KEY or SCOPE.KEY"},
    {"base_url", OPTIONAL_TEXT, "the endpoint; null takes OPENAI_BASE_URL, or else OpenAI's"},
    {"api_key_var", OPTIONAL_TEXT, "the variable that holds the key; null is OPENAI_API_KEY"},
    {"provider", PULLARM_STRING | PULLARM_NULL, "null",
     "openai|openrouter|prime|deepseek|vllm|local", "sets the defaults of those two"},
    {"headers", PULLARM_LIST, "[]", NULL, "further HTTP headers, each 'Name: value'"},
    {"max_tokens", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)", "cap on a reply"},
    {"temperature", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)", "null leaves the server's"},
    {"sampling_args", PULLARM_MAP, "{}", NULL, "further members of each request; they win"},
    {"max_concurrent", PULLARM_INTEGER, "32", "[-1, 4096]", "episodes at once; -1 is all"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads for the policies; null is one for each processor"},
    {"out", OPTIONAL_TEXT, "folder for transcripts and results; a stopped run resumes from it"},
    {"resume", OPTIONAL_TEXT, "the same, but it must hold transcripts already"},
    {"save_results", PULLARM_BOOL, "false", NULL, "without either, a new folder in outputs/evals"},
    {"state_columns", PULLARM_LIST, "[]", NULL, "does nothing: all of the state is always kept"},
    {0},
};

const pa_component pa_llm_settings = {"llm", "language models and policies in a text game",
                                      llm_options, patience_options};

static pullarm_status add_baseline(pa_contest *contest, const char *text) {
    const char *equals = strchr(text, '=');
    pa_baseline *baseline = &contest->baselines[contest->baseline_count++];
    PA_TRY(pa_registry_find(&pa_policies, equals ? equals + 1 : text,
                            (const pa_component **)&baseline->type));
    baseline->label = pa_copy_text(text, equals ? (size_t)(equals - text) : strlen(text));
    baseline->options = pa_value_new(PULLARM_MAP);
    return baseline->label && baseline->options ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status check_names(const pullarm_value *list, const char *what) {
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i]->text || !list->items[i]->text[0] || list->items[i]->text[0] == '=')
            return PA_INVALID("%s %zu has no name", what, i + 1);
    return PULLARM_OK;
}

static pullarm_status check_distinct(const pa_contest *contest) {
    const pullarm_value *models = pa_member(contest->settings, "models");
    const size_t count = models->count + contest->baseline_count;
    if (count == 0 || count > 1000)
        return PA_INVALID("%zu models and policies are named; there must be 1 to 1000", count);
    const char *names[1000];
    for (size_t i = 0; i < count; i++) {
        names[i] = i < models->count ? models->items[i]->text
                                     : contest->baselines[i - models->count].label;
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[i], names[j]) == 0)
                return PA_INVALID("'%.80s' is named twice; a policy takes a label as LABEL=NAME",
                                  names[i]);
    }
    return PULLARM_OK;
}

static pullarm_status list_agents(pa_contest *contest, bool contextual) {
    const bool defaults = !pa_has(contest->settings, "policies");
    if (defaults)
        PA_TRY(pullarm_value_set(contest->settings, "policies",
                                 contextual ? "[auto, greedy, random]"
                                            : "[horizon_bonus, tuned_ucb=ucb1, greedy, thompson, "
                                              "epsilon_greedy, ucb1, random]"));
    const pullarm_value *list = pa_member(contest->settings, "policies");
    PA_TRY(check_names(list, "policy"));
    PA_TRY(check_names(pa_member(contest->settings, "models"), "model"));
    PA_TRY(PA_ALLOC(contest->baselines, list->count));
    for (size_t i = 0; i < list->count; i++)
        PA_TRY(add_baseline(contest, list->items[i]->text));
    if (defaults && !contextual)
        pa_put_real(contest->baselines[1].options, "exploration_rate", 0.1);
    return check_distinct(contest);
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
    status = pa_options_resolve(&(pa_schema){"llm", {llm_options, patience_options}}, settings,
                                &contest->settings);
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
    return pa_dataset_open(type, options, observer, &contest->dataset);
}

static pullarm_status read_prompt(const char *path, pullarm_value *options) {
    pa_text text = {0};
    pa_text prompt = {0};
    pullarm_status status = pa_file_read(path, 1 << 20, &text);
    const size_t mark = text.length >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (size_t at = mark, size; !status && at < text.length; at += size) {
        uint32_t code = 0;
        size = pa_utf8_decode(text.data + at, text.length - at, &code);
        if (code == 0 || size == 0)
            status = PA_INVALID("%s is not UTF-8 text: see byte %zu", path, at + 1);
        else if (code != '\r' || text.data[at + 1] != '\n')
            pa_text_append(&prompt, text.data + at, size);
    }
    while (prompt.length && strchr(" \t\n", prompt.data[prompt.length - 1]))
        prompt.data[--prompt.length] = '\0';
    if (!status && !prompt.failed && prompt.length == 0)
        status = PA_INVALID("the prompt in %s is empty", path);
    if (!status)
        status = prompt.failed ? pa_text_status(&prompt)
                               : pullarm_value_set_string(options, "prompt", prompt.data);
    pa_text_free(&text);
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

    /* The split is as long as it needs to be, unless the user has fixed its size. */
    const int64_t asked = pa_get_integer(settings, "num_examples");
    const int64_t split = pa_get_integer(game->options, "num_eval_examples");
    const bool capped = asked > split && pa_has(options, "num_eval_examples");
    contest->examples = (size_t)(asked < 0 || capped ? split : asked);
    contest->rollouts = pa_get_size(settings, "rollouts_per_example");
    if (contest->examples == 0)
        return PA_INVALID("there are no examples to play: -n and num_eval_examples must not be 0");
    if (capped)
        pa_notice(observer, "num_eval_examples is %zu, so that many are played", contest->examples);
    return PULLARM_OK;
}

/* Tells a policy what the prompt tells a model, and tries its options out. */
static pullarm_status brief(const pullarm_text_game *game, const pa_baseline *baseline) {
    const pa_policy_type *type = baseline->type;
    const pullarm_value *defaults = game->dataset ? game->dataset->policy_defaults : NULL;
    for (size_t i = 0; defaults && i < defaults->count; i++)
        PA_TRY(pa_policy_suggest(type, baseline->options, defaults->items[i]->key,
                                 defaults->items[i]));
    if (!game->dataset)
        PA_TRY(pa_policy_suggest(type, baseline->options, "noise_std",
                                 pa_member(game->options, "sigma")));
    PA_TRY(pa_policy_suggest(
        type, baseline->options, "horizon",
        &(pullarm_value){.type = PULLARM_INTEGER, .integer = (int64_t)game->turns}));
    if (pa_get_real(baseline->options, "k") > 1 || pa_has(baseline->options, "seed"))
        return PA_INVALID("%s: the game sets k, which is 1, and the seed", baseline->label);
    pullarm_policy *policy = NULL;
    const pullarm_status status =
        pullarm_policy_create(type->component.name, baseline->options, &policy);
    pullarm_policy_destroy(policy);
    return status;
}

static void add_path_part(pa_text *path, const char *name) {
    const char *slash = strrchr(name, '/');
    for (const char *at = slash ? slash + 1 : name; *at; at++)
        pa_text_append(path, *at > ' ' && *at <= '~' && *at != ':' ? at : "_", 1);
}

/* Leaves the run's folder, if it has one, in the setting `out`. */
static pullarm_status settle_folder(pullarm_value *settings) {
    if (pa_has(settings, "resume"))
        return pullarm_value_set_value(settings, "out", pa_member(settings, "resume"));
    if (pa_has(settings, "out") || !pa_get_bool(settings, "save_results"))
        return PULLARM_OK;
    const pullarm_value *model = pullarm_value_at(pa_member(settings, "models"), 0);
    pa_text path = {0};
    pa_text_add(&path, "outputs/evals/");
    add_path_part(&path, pa_get_string(settings, "game"));
    pa_text_add(&path, "--");
    add_path_part(&path, model ? model->text : "policies");
    pa_text_printf(&path, "/%08x", (uint32_t)pa_fresh_seed());
    const pullarm_status status =
        path.failed ? pa_text_status(&path) : pullarm_value_set_string(settings, "out", path.data);
    pa_text_free(&path);
    return status;
}

static pullarm_status open_tournament(pa_tournament *tournament, const pullarm_value *settings) {
    const char *folder = pa_get_string(settings, "out");
    PA_TRY(pa_endpoint_init(&tournament->endpoint, settings));
    PA_TRY(pa_chat_sampling(settings, &tournament->sampling));
    return folder ? pa_transcript_open(&tournament->transcript, folder, pa_has(settings, "resume"))
                  : PULLARM_OK;
}

/* Results without models must not replace those that were paid for. */
static pullarm_status check_folder_is_free(const pullarm_value *settings) {
    char path[PA_PATH_SIZE];
    if (!pa_has(settings, "out"))
        return PULLARM_OK;
    PA_TRY(pa_path_join(path, pa_get_string(settings, "out"), PA_TRANSCRIPT_NAME));
    if (pa_is_file(path))
        return PA_INVALID("%s holds models' turns; name them with -m, or take another folder",
                          path);
    return pa_has(settings, "resume")
               ? PA_INVALID("there is nothing to resume: %s does not exist", path)
               : PULLARM_OK;
}

pullarm_status pa_contest_prepare(pa_contest *contest, const pullarm_value *settings,
                                  const pullarm_observer *observer) {
    *contest = (pa_contest){.tournament.observer = observer};
    const pa_dataset_type *type;
    PA_TRY(pa_options_resolve(&(pa_schema){"llm", {llm_options, patience_options}}, settings,
                              &contest->settings));
    PA_TRY(find_dataset(contest->settings, &type));
    PA_TRY(list_agents(contest, type != NULL));
    PA_TRY(apply_overrides(contest, type));
    PA_TRY(settle_folder(contest->settings));
    const pullarm_value *models = pa_member(contest->settings, "models");
    pa_tournament *tournament = &contest->tournament;
    if (models->count)
        PA_TRY(open_tournament(tournament, contest->settings));
    else
        PA_TRY(check_folder_is_free(contest->settings));
    if (type)
        PA_TRY(open_dataset(contest, type, observer));
    PA_TRY(make_game(contest, observer));
    for (size_t i = 0; i < contest->baseline_count; i++)
        PA_TRY(brief(contest->game, &contest->baselines[i]));
    tournament->game = contest->game;
    tournament->examples = contest->examples;
    tournament->rollouts = contest->rollouts;
    return models->count ? pa_tournament_begin(tournament, models) : PULLARM_OK;
}

void pa_contest_free(pa_contest *contest) {
    pa_tournament_free(&contest->tournament);
    for (size_t i = 0; i < contest->baseline_count; i++) {
        free(contest->baselines[i].label);
        pullarm_value_destroy(contest->baselines[i].options);
    }
    free(contest->baselines);
    pullarm_text_game_destroy(contest->game);
    pullarm_dataset_destroy(contest->dataset);
    pullarm_value_destroy(contest->settings);
}
