#include "llm/model.h"

#include "base/memory.h"

#include <math.h>

enum { MAX_VERSIONS = 20 };

pullarm_status pa_model_init(pa_model *model, const char *name, const char *id,
                             const pullarm_value *variant, const pullarm_value *setup) {
    *model = (pa_model){.name = pa_copy_text(name, strlen(name)),
                        .id = pa_copy_text(id, strlen(id)),
                        .served_models = pa_value_new(PULLARM_LIST),
                        .fingerprints = pa_value_new(PULLARM_LIST)};
    if (!model->name || !model->id || !model->served_models || !model->fingerprints)
        return PULLARM_NO_MEMORY;
    if (pullarm_value_count(variant))
        PA_TRY(pa_value_copy(variant, &model->variant));
    return setup ? pa_value_copy(setup, &model->setup) : PULLARM_OK;
}

void pa_model_free(pa_model *model) {
    PA_FREE_ALL(model->name, model->id);
    pullarm_value_destroy(model->variant);
    pullarm_value_destroy(model->setup);
    pullarm_value_destroy(model->sampling);
    pullarm_value_destroy(model->served_models);
    pullarm_value_destroy(model->fingerprints);
    pullarm_text_game_destroy(model->own_game);
}

static pullarm_status vary_game(pa_model *model, const pullarm_value *changes) {
    for (size_t i = 0; i < changes->count; i++)
        if (!changes->items[i]->key || !pa_is_wording_option(changes->items[i]->key))
            return PA_INVALID("its variant changes more than the game's wording");
    pullarm_value *options;
    PA_TRY(pa_value_copy(model->game->options, &options));
    pa_put_all(options, changes);
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pullarm_text_game_create(options, model->game->dataset, &model->own_game);
    pullarm_value_destroy(options);
    model->game = model->own_game;
    return status;
}

pullarm_status pa_model_equip(pa_model *model, const pullarm_text_game *game,
                              const pullarm_value *sampling) {
    const pullarm_value *changes = pa_member(model->variant, "env_args");
    model->game = game;
    if (pullarm_value_count(changes))
        PA_TRY(vary_game(model, changes));
    if (!model->named)
        return PULLARM_OK;
    PA_TRY(pa_value_copy(sampling, &model->sampling));
    return pa_sampling_add(model->sampling, pa_member(model->variant, "sampling_args"));
}

bool pa_model_first_meets(pa_model *model, const char *problem) {
    enum { COMPARED = 60 };
    uint64_t kind = 1;
    for (size_t i = 0, taken = 0; problem[i] && taken < COMPARED; i++)
        if (i < strlen("HTTP 500") || problem[i] < '0' || problem[i] > '9')
            kind = pa_mix(kind + (uint8_t)problem[i] + taken++);
    for (size_t i = 0; i < PA_REMEMBERED_PROBLEMS && model->problems[i] != kind; i++)
        if (!model->problems[i]) {
            model->problems[i] = kind;
            return true;
        }
    return false;
}

static pullarm_status add_version(pullarm_value *list, const char *name) {
    if (!name || list->count == MAX_VERSIONS)
        return PULLARM_OK;
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i]->text, name) == 0)
            return PULLARM_OK;
    return pullarm_value_set_string(list, NULL, name);
}

pullarm_status pa_model_count(pa_model *model, const pullarm_value *turn) {
    model->turns++;
    model->seconds += fmax(pa_find_real(turn, "seconds"), 0);
    pa_bill_add(&model->bill, turn);
    PA_TRY(add_version(model->served_models, pa_find_string(turn, "served_model")));
    return add_version(model->fingerprints, pa_find_string(turn, "system_fingerprint"));
}

void pa_model_describe(const pa_model *model, pullarm_value *map) {
    pa_put_string(map, "name", model->name);
    pa_put_bool(map, "is_model", true);
    pa_put_string(map, "model_id", model->id);
    pa_put_copy(map, "served_models", model->served_models);
    pa_put_copy(map, "system_fingerprints", model->fingerprints);
    pa_put_copy(map, "endpoint", pa_member(model->setup, "endpoint"));
    pa_put_copy(map, "earlier_endpoint", pa_member(model->setup, "earlier_endpoint"));
    pa_put_copy(map, "sampling_args", pa_member(model->setup, "sampling_args"));
    pa_put_copy(map, "variant", model->variant);
    pullarm_value *usage = pa_put_new(map, "usage", PULLARM_MAP);
    pa_put_integer(usage, "turns", (int64_t)model->turns);
    pa_put_integer(usage, "requests", (int64_t)model->requests);
    pa_put_integer(usage, "retries", (int64_t)model->retries);
    pa_bill_describe(&model->bill, usage);
}
