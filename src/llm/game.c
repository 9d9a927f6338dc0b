#include "llm/game.h"

#include "base/memory.h"
#include "base/random.h"
#include "llm/prompt.h"

enum { MAX_ARMS = 100000 };

static const pullarm_option multi_armed_options[] = {
    {"num_arms", PULLARM_INTEGER, "10", "[1, 100000]", "arms, each with a mean drawn from U(0, 1)"},
    {"sigma", PULLARM_REAL, "0.3", "[0, 1e6]", "standard deviation of a reward"},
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

static pullarm_status init(pullarm_text_game *game, const pullarm_value *given) {
    const pa_schema schema = pa_text_game_schema(game->dataset != NULL);
    PA_TRY(pa_options_resolve(&schema, given, &game->options));
    pullarm_value *options = game->options;
    if (!pa_has(options, "seed"))
        pa_put_integer(options, "seed", (int64_t)pa_fresh_seed());
    PA_TRY(pa_value_status(options));
    PA_TRY(check_words(options, "prompt"));
    PA_TRY(check_words(options, "system_prompt"));
    game->arm_names = pa_value_new(PULLARM_LIST);
    PA_TRY(pa_value_status(game->arm_names));
    game->arms = pa_find_size(options, "num_arms");
    game->turns = pa_get_size(options, "max_turns");
    game->sigma = pa_find_real(options, "sigma");
    game->seed = pa_get_integer(options, "seed");
    game->strict = pa_get_bool(options, "strict");
    game->summarise = pa_is(options, "history", "summary");
    if (game->dataset)
        PA_TRY(take_dataset(game));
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
    pa_text_free(&game->rules);
    free(game);
}

pullarm_status pullarm_text_game_describe(const pullarm_text_game *game,
                                          pullarm_value **description) {
    PA_REQUIRE(game);
    PA_REQUIRE(description);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_string(map, "name", game->dataset ? game->dataset->name : multi_armed.name);
    pa_put_integer(map, "arms", (int64_t)game->arms);
    pa_put_integer(map, "turns", (int64_t)game->turns);
    pa_put_integer(map, "prompt_version", PA_PROMPT_VERSION);
    pa_put_copy(map, "options", game->options);
    return pa_value_finish(map, description);
}
