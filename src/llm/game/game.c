#include "llm/game/game.h"

#include "base/memory.h"
#include "base/random.h"
#include "llm/game/prompt.h"
#include "llm/game/reply.h"

enum { MAX_ARMS = 100000, MAX_PATTERN_BYTES = 200 };

/* Buttons and adverts have the hard instance of Krishnamurthy et al. (2024). */
static const char *const presets[][2] = {
    {"gaussian_arms", "{}"},
    {"bernoulli_arms", "{distribution: bernoulli}"},
    {"buttons", "{distribution: bernoulli, num_arms: 5, gap: 0.2, framing: buttons}"},
    {"adverts", "{distribution: bernoulli, num_arms: 5, gap: 0.2, framing: adverts}"},
};

static const pullarm_option multi_armed_options[] = {
    {"preset", PULLARM_STRING | PULLARM_NULL, "null",
     "gaussian_arms|bernoulli_arms|buttons|adverts",
     "other defaults, as `pullarm llm PRESET` has; the last two are 5 Bernoulli arms with a gap of "
     "0.2"},
    {"num_arms", PULLARM_INTEGER, "10", "[1, 100000]",
     "arms, each with a mean drawn from U(0, 1) unless gap or means is given"},
    {"distribution", PULLARM_STRING, "gaussian", "gaussian|bernoulli",
     "of a reward; bernoulli pays 1 with the chance of the arm's mean, and else 0"},
    {"sigma", PULLARM_REAL | PULLARM_NULL, "0.3", "[0, 1e6]",
     "standard deviation of a Gaussian reward"},
    {"gap", PULLARM_REAL | PULLARM_NULL, "null", "(0, 1]",
     "one arm, drawn for each instance, has the mean 0.5 + gap / 2, and the others 0.5 - gap / 2"},
    {"means", PULLARM_LIST | PULLARM_NULL, "null", "[0, 1]",
     "the arms' means, which each instance shuffles"},
    {"framing", PULLARM_STRING, "slots", "slots|buttons|adverts",
     "the story: numbered arms, up to 20 coloured buttons, or up to 26 lettered adverts"},
    {0},
};

static const pullarm_option contextual_options[] = {
    {"max_characters", PULLARM_INTEGER, "2000", "[1, 1000000]",
     "characters of a row that are shown"},
    {0},
};

static const pullarm_option common[] = {
    {"max_turns", PULLARM_INTEGER, "100", "[1, 100000]", "turns in an episode"},
    {"num_train_examples", PULLARM_INTEGER, "1000", "[0, 1e9]", "instances in the split `train`"},
    {"num_eval_examples", PULLARM_INTEGER, "100", "[0, 1e9]",
     "other instances, in the split `eval`, which `pullarm llm` plays"},
    {"seed", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e18]",
     "names the instances and their luck; null draws one"},
    {"history", PULLARM_STRING, "full", "full|summary",
     "summary sends one message, with a digest of the past in place of the conversation"},
    {"prompt", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "replaces the rules; may hold {num_arms}, {last_arm}, {max_turns}, {sigma} and {arm_names}"},
    {"system_prompt", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "a system message to send first"},
    {"strict", PULLARM_BOOL, "false", NULL, "accept only a reply that is a bare command"},
    {"hint", PULLARM_BOOL, "false", NULL, "tell the model to weigh exploring against exploiting"},
    {"chain_of_thought", PULLARM_BOOL, "false", NULL,
     "ask it on every turn to think step by step first"},
    {"moves", PULLARM_STRING, "text", "text|tool", "tool offers a tool to call, in every request"},
    {"pattern", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "the form of a move in text, such as <answer>{arm}</answer>; null is `pull {arm}`"},
    {0},
};

static const pa_component multi_armed = {"multi-armed-bandit",
                                         "arms with hidden means, for a language model to pull",
                                         multi_armed_options, NULL};
static const pa_component contextual = {"contextual-bandit",
                                        "a dataset's rows, shown as text: `pullarm llm DATASET`",
                                        contextual_options, NULL};

pa_registry pa_text_games = {.kind = "text game",
                             .builtin =
                                 (const pa_component *const[]){&multi_armed, &contextual, NULL},
                             .common = common};

static const char *preset_options(const char *name) {
    for (size_t i = 0; name && i < PA_COUNT(presets); i++)
        if (strcmp(name, presets[i][0]) == 0)
            return presets[i][1];
    return NULL;
}

bool pa_is_game_preset(const char *name) { return preset_options(name) != NULL; }

bool pa_is_wording_option(const char *name) {
    static const char *const names[] = {
        "framing", "history",          "prompt", "system_prompt", "strict",
        "hint",    "chain_of_thought", "moves",  "pattern",       "max_characters"};
    for (size_t i = 0; i < PA_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The datasets gaussian_arms and bernoulli_arms have no cases to show, and stand for presets. */
static void adopt_arms(const pullarm_dataset *dataset, pullarm_value *options) {
    static const char *const shared[] = {"num_arms", "means", "sigma"};
    pa_put_string(options, "preset", dataset->type->component.name);
    for (size_t i = 0; i < PA_COUNT(shared); i++)
        if (pa_has(dataset->options, shared[i]))
            pa_put_copy(options, shared[i], pa_member(dataset->options, shared[i]));
}

/* Lays the user's options over their preset's. */
static pullarm_status resolve_options(pullarm_text_game *game, const pullarm_value *given) {
    if (game->dataset && !pa_is_game_preset(game->dataset->type->component.name)) {
        const pa_schema schema = pa_text_game_schema(true);
        return pa_options_resolve(&schema, given, &game->options);
    }
    const pa_schema schema = pa_text_game_schema(false);
    if (!(pullarm_value_type(given) & (PULLARM_MAP | PULLARM_NULL)))
        return pa_options_resolve(&schema, given, &game->options);
    const char *preset = preset_options(game->dataset ? game->dataset->type->component.name
                                                      : pa_find_string(given, "preset"));
    pullarm_value *options;
    PA_TRY(pullarm_value_parse(preset ? preset : "{}", &options));
    if (game->dataset)
        adopt_arms(game->dataset, options);
    game->dataset = NULL;
    const size_t listed =
        pullarm_value_count(pa_member(pa_has(given, "means") ? given : options, "means"));
    if (listed) {
        pa_put_integer(options, "num_arms", (int64_t)listed);
        pa_remove(options, "gap");
    }
    pa_put_all(options, given);
    if (pa_is(options, "distribution", "bernoulli") && !pa_has(options, "sigma"))
        pa_put_new(options, "sigma", PULLARM_NULL);
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pa_options_resolve(&schema, options, &game->options);
    pullarm_value_destroy(options);
    return status;
}

static pullarm_status take_arms(pullarm_text_game *game) {
    const pullarm_value *options = game->options;
    const pullarm_value *means = pa_has(options, "means") ? pa_member(options, "means") : NULL;
    const double gap = pa_get_real(options, "gap");
    game->arms = pa_get_size(options, "num_arms");
    game->bernoulli = pa_is(options, "distribution", "bernoulli");
    game->sigma = game->bernoulli ? 0.5 : pa_get_real(options, "sigma");
    if (game->bernoulli == pa_has(options, "sigma"))
        return PA_INVALID("Gaussian rewards need a sigma, and Bernoulli rewards take none");
    if (means && gap > 0)
        return PA_INVALID("means and gap both set the arms' means; give one of them");
    if (means && means->count != game->arms)
        return PA_INVALID("means lists %zu arms, but num_arms is %zu", means->count, game->arms);
    if (!means && gap == 0)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(game->means, game->arms));
    for (size_t arm = 0; arm < game->arms; arm++)
        game->means[arm] =
            means ? pullarm_value_real(means->items[arm]) : 0.5 + (arm ? -gap : gap) / 2;
    return PULLARM_OK;
}

static pullarm_status take_dataset(pullarm_text_game *game) {
    const pullarm_dataset *dataset = game->dataset;
    PA_TRY(pa_dataset_check_playable(dataset));
    PA_TRY(pa_prompt_check_dataset(dataset));
    if (dataset->masked)
        return PA_INVALID(
            "%s has empty cells among its rewards, and a text game offers every arm in every turn",
            dataset->name);
    if (dataset->shape.arms > MAX_ARMS)
        return PA_INVALID("%s has %zu arms; a text game has at most %d", dataset->name,
                          dataset->shape.arms, MAX_ARMS);
    game->arms = dataset->shape.arms;
    game->turns = PA_MIN(game->turns, dataset->rows);
    if (dataset->encoding)
        pa_vocabulary_describe(&dataset->encoding->arms, game->arm_names);
    for (size_t arm = 0; dataset->type->arm_names && arm < game->arms; arm++)
        pa_put_string(game->arm_names, NULL, dataset->type->arm_names[arm]);
    return pa_value_status(game->arm_names);
}

static pullarm_status check_words(const pullarm_value *options, const char *key) {
    const pullarm_value *words = pa_member(options, key);
    if (!pa_has(options, key))
        return PULLARM_OK;
    if (words->length > PA_MAX_PROMPT_BYTES)
        return PA_INVALID("%s has %zu bytes; the limit is 1 MiB", key, words->length);
    const size_t sound = pa_sound_length(words->text, words->length);
    return sound == words->length
               ? PULLARM_OK
               : PA_INVALID("%s is not UTF-8 text: see byte %zu", key, sound + 1);
}

static pullarm_status take_pattern(pa_syntax *syntax, const char *pattern) {
    static const char blank[] = "{arm}";
    const char *at = strstr(pattern, blank);
    if (!at || strstr(at + 1, blank) || strlen(pattern) > MAX_PATTERN_BYTES)
        return PA_INVALID("pattern is '%.80s'; it must be up to %d bytes of plain text, not a "
                          "regular expression, with {arm} once, as in <answer>{arm}</answer>",
                          pattern, MAX_PATTERN_BYTES);
    const pa_span whole = pa_span_trimmed(pa_span_of(pattern));
    syntax->before = (pa_span){whole.begin, at};
    syntax->after = (pa_span){at + strlen(blank), whole.end};
    return PULLARM_OK;
}

static pullarm_status take_wording(pullarm_text_game *game) {
    const pullarm_value *options = game->options;
    const pa_framing *framing = pa_framing_named(pa_find_string(options, "framing"));
    PA_TRY(check_words(options, "prompt"));
    PA_TRY(check_words(options, "system_prompt"));
    PA_TRY(check_words(options, "pattern"));
    if (framing->names && game->arms > framing->name_count)
        return PA_INVALID(
            "num_arms is %zu, but there are names for %zu %s; `framing=slots` numbers "
            "any number",
            game->arms, framing->name_count, framing->name);
    game->strict = pa_get_bool(options, "strict");
    game->summarise = pa_is(options, "history", "summary");
    game->chain_of_thought = pa_get_bool(options, "chain_of_thought");
    if (game->strict && game->chain_of_thought)
        return PA_INVALID("strict accepts only a bare command, so it leaves no room for "
                          "chain_of_thought");
    pa_format(game->verb, sizeof game->verb, "%s ", framing->verb);
    game->syntax = (pa_syntax){pa_span_of(game->verb), pa_span_of(""), framing, game->arms};
    const char *pattern = pa_get_string(options, "pattern");
    if (!pa_is(options, "moves", "tool"))
        return pattern ? take_pattern(&game->syntax, pattern) : PULLARM_OK;
    return pattern ? PA_INVALID("a pattern is for moves in text, and moves is tool")
                   : pa_tools_make(&game->syntax, &game->tools);
}

static pullarm_status init(pullarm_text_game *game, const pullarm_value *given) {
    PA_TRY(resolve_options(game, given));
    pullarm_value *options = game->options;
    if (!pa_has(options, "seed"))
        pa_put_integer(options, "seed", (int64_t)pa_fresh_seed());
    PA_TRY(pa_value_status(options));
    game->arm_names = pa_value_new(PULLARM_LIST);
    PA_TRY(pa_value_status(game->arm_names));
    game->turns = pa_get_size(options, "max_turns");
    game->seed = pa_get_integer(options, "seed");
    PA_TRY(game->dataset ? take_dataset(game) : take_arms(game));
    PA_TRY(take_wording(game));
    return pa_prompt_rules(game, &game->rules);
}

pullarm_status pullarm_text_game_create(const pullarm_value *options,
                                        const pullarm_dataset *dataset, pullarm_text_game **game) {
    PA_REQUIRE(game);
    PA_TRY(PA_ALLOC(*game, 1));
    (*game)->dataset = dataset;
    const pullarm_status status = init(*game, options);
    if (status) {
        pullarm_text_game_destroy(*game);
        *game = NULL;
    }
    return status;
}

void pullarm_text_game_destroy(pullarm_text_game *game) {
    if (!game)
        return;
    pullarm_value_destroy(game->options);
    pullarm_value_destroy(game->arm_names);
    pullarm_value_destroy(game->tools);
    pa_text_free(&game->rules);
    PA_FREE_ALL(game->means, game);
}

pullarm_status pullarm_text_game_describe(const pullarm_text_game *game,
                                          pullarm_value **description) {
    PA_REQUIRE(game);
    PA_REQUIRE(description);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    const char *own = game->dataset ? game->dataset->name : pa_get_string(game->options, "preset");
    pa_put_string(map, "name", own ? own : multi_armed.name);
    pa_put_integer(map, "arms", (int64_t)game->arms);
    pa_put_integer(map, "turns", (int64_t)game->turns);
    pa_put_integer(map, "prompt_version", PA_PROMPT_VERSION);
    pa_put_copy(map, "options", game->options);
    pa_put_copy(map, "tools", game->tools);
    return pa_value_finish(map, description);
}
