/* From the settings of `pullarm llm` to a contest. */
#include "llm/contest.h"

#include "base/item.h"
#include "base/memory.h"
#include "base/overrides.h"
#include "datasets/lookup.h"
#include "llm/folder/resume.h"
#include "llm/game/prompt.h"
#include "llm/roster.h"
#include "llm/scores.h"
#include "llm/settings.h"

#include <string.h>

static pullarm_status spell_out_names(pullarm_value *list, const char *what) {
    for (size_t i = 0; i < list->count; i++) {
        const pullarm_value *item = list->items[i];
        const pullarm_value *name = pa_has(item, "name") ? pa_member(item, "name") : item;
        if (!name->length || name->text[0] == '=' || name->text[name->length - 1] == '=')
            return PA_INVALID("%s %zu has no name", what, i + 1);
        if (pa_sound_length(name->text, name->length) < name->length)
            return PA_INVALID("the name of %s %zu is not UTF-8 text", what, i + 1);
        PA_TRY(pa_item_spell_out(&list->items[i], what, false));
    }
    return PULLARM_OK;
}

static pullarm_status list_baselines(pa_contest *contest, bool contextual) {
    static const char for_rows[] = "[auto, greedy, random]";
    static const char for_arms[] =
        "[horizon_bonus, tuned_ucb, greedy, thompson, epsilon_greedy, ucb1, random]";
    contest->usual_baselines = !pa_has(contest->settings, "policies");
    if (contest->usual_baselines)
        PA_TRY(pullarm_value_set(contest->settings, "policies", contextual ? for_rows : for_arms));
    pullarm_value *policies = pa_member(contest->settings, "policies");
    PA_TRY(spell_out_names(policies, "policy"));
    PA_TRY(PA_ALLOC(contest->baselines, policies->count + 1));
    for (size_t i = 0; i < policies->count; i++)
        PA_TRY(
            pa_baseline_init(&contest->baselines[contest->baseline_count++], policies->items[i]));
    return PULLARM_OK;
}

/* Only the finished game tells whether the index is quick to work out. */
static pullarm_status add_gittins(pa_contest *contest) {
    if (!contest->usual_baselines || contest->dataset ||
        contest->game->turns > PA_GITTINS_USUAL_TURNS)
        return PULLARM_OK;
    pullarm_value *item;
    PA_TRY(pullarm_value_parse("{name: gittins, label: null, options: {}}", &item));
    const pullarm_status status =
        pa_baseline_init(&contest->baselines[contest->baseline_count++], item);
    pullarm_value_destroy(item);
    return status;
}

const char *pa_agent_name(const pa_contest *contest, size_t agent) {
    const pa_tournament *tournament = &contest->tournament;
    return agent < tournament->model_count
               ? tournament->models[agent].name
               : contest->baselines[agent - tournament->model_count].label;
}

static pullarm_status check_agents(const pa_contest *contest) {
    const size_t agents = pa_agent_count(contest);
    if (agents == 0 || agents > PA_MAX_AGENTS)
        return PA_INVALID("there are %zu models and policies; there must be 1 to %d", agents,
                          PA_MAX_AGENTS);
    for (size_t i = 0; i < agents; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(pa_agent_name(contest, i), pa_agent_name(contest, j)) == 0)
                return PA_INVALID("'%.80s' is named twice among the models and the baselines; give "
                                  "one of them a label, as LABEL=NAME",
                                  pa_agent_name(contest, i));
    return PULLARM_OK;
}

/* The strong baseline if it plays, or else the first baseline, or else the first model. */
static size_t usual_reference(const pa_contest *contest, bool contextual) {
    const size_t first = contest->baseline_count ? contest->tournament.model_count : 0;
    for (size_t i = 0; i < contest->baseline_count; i++)
        if (strcmp(pa_baseline_type(&contest->baselines[i]),
                   contextual ? "auto" : "horizon_bonus") == 0)
            return first + i;
    return first;
}

static pullarm_status find_reference(pa_contest *contest, bool contextual) {
    const char *name = pa_get_string(contest->settings, "reference");
    if (!name) {
        contest->reference = usual_reference(contest, contextual);
        return PULLARM_OK;
    }
    pa_listing known = {0};
    for (contest->reference = 0; contest->reference < pa_agent_count(contest);
         contest->reference++) {
        if (strcmp(name, pa_agent_name(contest, contest->reference)) == 0)
            return PULLARM_OK;
        pa_listing_add(&known, "%s", pa_agent_name(contest, contest->reference));
    }
    return PA_INVALID("reference is '%.80s'; it must be one of %s", name, known.text);
}

static pullarm_status apply_overrides(pa_contest *contest, const pa_dataset_type *type) {
    pullarm_value *settings = contest->settings;
    pa_override_target *targets;
    size_t count = 0;
    PA_TRY(PA_ALLOC(targets, contest->baseline_count + 3));
    targets[count++] = (pa_override_target){pa_text_game_schema(type != NULL), "game", NULL,
                                            pa_member(settings, "env_args")};
    targets[count++] =
        (pa_override_target){{"llm", {pa_llm_settings.family}}, "llm", NULL, settings};
    if (type)
        targets[count++] =
            (pa_override_target){pa_registry_schema(&pa_datasets, &type->component), "dataset",
                                 NULL, pa_member(settings, "dataset_options")};
    for (const pa_baseline *each = contest->baselines;
         each < contest->baselines + contest->baseline_count; each++)
        if (each->type)
            targets[count++] =
                (pa_override_target){pa_registry_schema(&pa_policies, &each->type->component),
                                     "policy", each->label, each->options};
    pullarm_status status = pa_overrides_apply(pa_member(settings, "set"), targets, count);
    free(targets);
    PA_TRY(status);
    contest->settings = NULL;
    status = pa_llm_settings_resolve(settings, &contest->settings);
    pullarm_value_destroy(settings);
    return status;
}

/* Leaves *type NULL for the game without a dataset. */
static pullarm_status find_dataset(pullarm_value *settings, const pa_dataset_type **type) {
    const char *name = pa_get_string(settings, "game");
    pullarm_value *options = pa_member(settings, "dataset_options");
    *type = NULL;
    if (pa_is_game_preset(name)) {
        pullarm_value *own = pa_member(settings, "env_args");
        pa_put_all(own, options);
        pa_put_string(own, "preset", name);
        return pa_value_status(own);
    }
    if (pa_is(settings, "game", "multi-armed-bandit") ||
        pa_is(settings, "game", "multi_armed_bandit"))
        return options->count == 0
                   ? PULLARM_OK
                   : PA_INVALID("%s is for a table, and none is named", options->items[0]->key);
    const pullarm_status status =
        pa_dataset_look_up(name, pa_get_string(settings, "data"), options, type);
    return PA_WITHIN(status, "the game is buttons, adverts, multi-armed-bandit, a dataset or a "
                             "table, and a model goes in `models=NAME`");
}

static pullarm_status open_dataset(pa_contest *contest, const pullarm_observer *observer) {
    const pa_dataset_type *type = contest->dataset_type;
    const pullarm_value *options = pa_member(contest->settings, "dataset_options");
    if (type->length_option && pa_has(options, "seed"))
        return PA_INVALID(
            "each example draws its own %s from the game's seed; give `seed=S` instead",
            type->component.name);
    return pa_dataset_open(type, options, observer, &contest->dataset);
}

/* Options that are not given are those that the folder was played with. The splits' sizes are left
 * out, since giving one caps the run. */
static void inherit_options(const pa_contest *contest, pullarm_value *options) {
    const pa_schema schema = pa_text_game_schema(contest->dataset != NULL);
    const pullarm_value *earlier =
        pa_member(pa_member(contest->tournament.header, "game"), "options");
    const pullarm_option *row;
    if (!pa_has(options, "seed"))
        pa_remove(options, "seed");
    for (size_t i = 0; (row = pa_schema_at(&schema, i)); i++)
        if (pa_member(earlier, row->name) && !pa_member(options, row->name) &&
            !strstr(row->name, "_examples"))
            pa_put_copy(options, row->name, pa_member(earlier, row->name));
}

static pullarm_status make_game(pa_contest *contest, const pullarm_observer *observer) {
    const pullarm_value *settings = contest->settings;
    pullarm_value *options = pa_member(settings, "env_args");
    if (pa_has(settings, "seed"))
        pa_put_copy(options, "seed", pa_member(settings, "seed"));
    if (pa_has(settings, "prompt_file"))
        PA_TRY(pa_prompt_read(pa_get_string(settings, "prompt_file"), options));
    inherit_options(contest, options);
    PA_TRY(pa_value_status(options));
    PA_TRY(pullarm_text_game_create(options, contest->dataset, &contest->game));
    const pullarm_text_game *game = contest->game;
    if (game->turns < pa_get_size(game->options, "max_turns"))
        pa_notice(observer, "%s has only %zu rows, so an episode has that many turns",
                  game->dataset->name, game->turns);
    return PULLARM_OK;
}

/* What was `given`, or else what the folder's models played, or else the default. */
static int64_t size_of_run(const pa_contest *contest, const pullarm_value *given, const char *key) {
    const size_t so_far = pa_roster_size_so_far(&contest->tournament, key);
    return so_far && !pa_has(given, key) ? (int64_t)so_far : pa_get_integer(contest->settings, key);
}

/* The eval split is as long as it needs to be, unless the user has fixed its size. */
static pullarm_status count_episodes(pa_contest *contest, const pullarm_value *given,
                                     const pullarm_observer *observer) {
    const pullarm_value *settings = contest->settings;
    const int64_t asked = size_of_run(contest, given, "num_examples");
    const int64_t split = pa_get_integer(contest->game->options, "num_eval_examples");
    const bool capped =
        asked > split && pa_has(pa_member(settings, "env_args"), "num_eval_examples");
    contest->examples = (size_t)(asked < 0 || capped ? split : asked);
    contest->rollouts = (size_t)size_of_run(contest, given, "rollouts_per_example");
    if (pa_has(settings, "export")) {
        if (asked < 0 || !pa_has(given, "num_examples"))
            contest->examples = pa_get_size(contest->game->options, "num_train_examples");
        if (!pa_has(given, "rollouts_per_example"))
            contest->rollouts = 1;
    }
    if (contest->examples == 0)
        return PA_INVALID(
            "there are no examples to play: num_examples and num_eval_examples must not be 0");
    if (capped)
        pa_notice(observer, "num_eval_examples is %zu, so that many are played", contest->examples);
    return PULLARM_OK;
}

/* Every agent has a card, and each episode of a model a board and a first message throughout. */
static pullarm_status check_memory(const pa_contest *contest) {
    const size_t models = contest->tournament.model_count;
    const pullarm_text_game *game = contest->game;
    const double episodes = (double)contest->examples * (double)contest->rollouts;
    const double match = pa_board_bytes(game) + 2 * (double)game->rules.length + 1024;
    return pa_memory_check((double)pa_agent_count(contest) * pa_card_bytes(game, episodes) +
                               (double)models * episodes * match,
                           "playing this many episodes");
}

/* Folders are merged without naming their game, so the first says which dataset it was. */
static pullarm_status take_merged_dataset(pullarm_value *settings) {
    const char *first = pullarm_value_string(pullarm_value_at(pa_member(settings, "merge"), 0));
    if (!first || !pa_is(settings, "game", "multi-armed-bandit"))
        return PULLARM_OK;
    pa_transcript transcript;
    pullarm_status status = pa_transcript_open(&transcript, first, false);
    const pullarm_value *game = pa_member(transcript.header, "game");
    const pullarm_value *stored = pa_member(transcript.header, "dataset");
    if (pa_has(pa_member(game, "options"), "max_characters")) {
        const char *name = pa_find_string(stored, "game");
        name = name ? name : pa_find_string(game, "name");
        pa_put_string(settings, "game", name ? name : "");
        pa_put_string(settings, "data", pa_find_string(stored, "data"));
        pa_put_all(pa_member(settings, "dataset_options"), pa_member(stored, "dataset_options"));
    }
    pa_transcript_close(&transcript);
    return status ? status : pa_value_status(settings);
}

static pullarm_status check_export(const pullarm_value *settings) {
    const char *path = pa_get_string(settings, "export");
    if (path && (pa_member(settings, "models")->count || pa_has(settings, "out") ||
                 pa_member(settings, "merge")->count))
        return PA_INVALID("export writes a policy's games, and takes no model and no folder");
    return path && pa_has_contents(path) && !pa_get_bool(settings, "force")
               ? PA_INVALID("%s is there already; move it, or replace it with `force=true`", path)
               : PULLARM_OK;
}

pullarm_status pa_contest_read(pa_contest *contest, const pullarm_value *settings) {
    *contest = (pa_contest){0};
    PA_TRY(pa_llm_settings_resolve(settings, &contest->settings));
    PA_TRY(check_export(contest->settings));
    PA_TRY(take_merged_dataset(contest->settings));
    PA_TRY(find_dataset(contest->settings, &contest->dataset_type));
    PA_TRY(spell_out_names(pa_member(contest->settings, "models"), "model"));
    PA_TRY(list_baselines(contest, contest->dataset_type != NULL));
    PA_TRY(apply_overrides(contest, contest->dataset_type));
    return pa_roster_read(&contest->tournament, contest->settings, contest->dataset_type != NULL);
}

pullarm_status pa_contest_prepare(pa_contest *contest, const pullarm_value *settings,
                                  const pullarm_observer *observer) {
    PA_TRY(pa_roster_open(&contest->tournament, observer));
    if (contest->dataset_type)
        PA_TRY(open_dataset(contest, observer));
    PA_TRY(make_game(contest, observer));
    PA_TRY(add_gittins(contest));
    PA_TRY(check_agents(contest));
    PA_TRY(find_reference(contest, contest->dataset != NULL));
    PA_TRY(count_episodes(contest, settings, observer));
    PA_TRY(check_memory(contest));
    for (size_t i = 0; i < contest->baseline_count; i++)
        PA_TRY(pa_baseline_brief(&contest->baselines[i], contest->game));
    PA_TRY(pa_tournament_begin(&contest->tournament, contest->game, contest->examples,
                               contest->rollouts));
    return pa_tournament_resume(&contest->tournament);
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
