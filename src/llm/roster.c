#include "llm/roster.h"

#include "base/item.h"
#include "base/memory.h"
#include "llm/folder/header.h"
#include "llm/sweep.h"

static const pullarm_option function_options[] = {
    {"function", PULLARM_CALLBACK, NULL, NULL, ""},
    {"batch_size", PULLARM_INTEGER, "1", "[1, 4096]", ""},
    {0},
};

static bool is_function(const pullarm_value *item) { return pa_member(item, "options")->count > 0; }

static pullarm_status resolve_function(pullarm_value *item) {
    pullarm_value *options;
    PA_TRY(pa_options_resolve(&(pa_schema){"a model", {function_options}},
                              pa_member(item, "options"), &options));
    pa_put(item, "options", options);
    return pa_value_status(item);
}

static const pullarm_value *price_of(const pullarm_value *prices, const pullarm_value *item) {
    if (prices->type != PULLARM_MAP)
        return prices->type == PULLARM_LIST && !is_function(item) ? prices : NULL;
    const pullarm_value *own = pa_member(prices, pa_item_label(item));
    return own ? own : pa_member(prices, pa_get_string(item, "name"));
}

static pullarm_status check_prices(const pullarm_value *settings) {
    const pullarm_value *items = pa_member(settings, "models");
    const pullarm_value *prices = pa_member(settings, "price");
    PA_TRY(pa_price_check(prices));
    for (size_t i = 0; prices->type == PULLARM_MAP && i < prices->count; i++) {
        bool used = false;
        for (size_t j = 0; j < items->count; j++)
            used |= price_of(prices, items->items[j]) == prices->items[i];
        if (!used)
            return PA_INVALID("there is a price for '%.80s', which is none of the models",
                              prices->items[i]->key);
    }
    return PULLARM_OK;
}

pullarm_status pa_roster_read(pa_tournament *tournament, const pullarm_value *settings,
                              bool contextual) {
    const pullarm_value *items = pa_member(settings, "models");
    const pullarm_value *sweep = pa_member(settings, "sweep");
    tournament->settings = settings;
    tournament->accepted = pa_member(settings, "accept_finish");
    if (items->count == 0)
        return sweep->count ? PA_INVALID("a sweep varies how models are asked; name one with "
                                         "`models=NAME`")
                            : PULLARM_OK;
    if (pa_member(settings, "merge")->count)
        return PA_INVALID("merging plays nothing, so it takes no models");
    bool served = false;
    for (size_t i = 0; i < items->count; i++)
        if (is_function(items->items[i]))
            PA_TRY(resolve_function(items->items[i]));
        else
            served = true;
    PA_TRY(check_prices(settings));
    PA_TRY(pa_sweep_expand(sweep, contextual, &tournament->combinations));
    if (served)
        PA_TRY(pa_endpoint_init(&tournament->endpoint, settings));
    return pa_sampling_make(settings, &tournament->sampling);
}

static pa_model *model_named(const pa_tournament *tournament, const char *name) {
    for (size_t i = 0; i < tournament->model_count; i++)
        if (strcmp(tournament->models[i].name, name) == 0)
            return &tournament->models[i];
    return NULL;
}

/* The model stays where it is only until the next is added. */
static pullarm_status add_model(pa_tournament *tournament, const char *name, const char *id,
                                const pullarm_value *variant, const pullarm_value *setup,
                                pa_model **model) {
    if (tournament->model_count == PA_MAX_AGENTS)
        return PA_INVALID("there are over %d models, which is the limit", PA_MAX_AGENTS);
    PA_TRY(PA_RESERVE(tournament->models, tournament->model_capacity, tournament->model_count + 1));
    *model = &tournament->models[tournament->model_count++];
    PA_TRY(pa_model_init(*model, name, id, variant, setup));
    const pullarm_value *price = pa_member((*model)->setup, "price");
    (*model)->bill.price = pullarm_value_type(price) == PULLARM_LIST ? price : NULL;
    return PULLARM_OK;
}

static pullarm_status add_stored(pa_tournament *tournament, const char *name,
                                 const pullarm_value *setup, pa_model **model) {
    return add_model(tournament, name, pa_find_string(setup, "model_id"),
                     pa_member(setup, "variant"), setup, model);
}

/* A server may have moved, or the same name may stand for other weights: only the user knows. */
static pullarm_status check_same_model(const pa_tournament *tournament, const pa_model *model) {
    const char *path = tournament->transcript.path;
    if (!pa_is(model->setup, "model_id", model->id))
        return PA_INVALID("in %s, '%.80s' stands for %.80s; give %.80s another label", path,
                          model->name, pa_find_string(model->setup, "model_id"), model->id);
    if (!pa_variants_match(pa_member(model->setup, "variant"), model->variant))
        return PA_INVALID("in %s, '%.200s' was asked in another way, perhaps by an earlier version "
                          "of a prompt's file; give the model another label",
                          path, model->name);
    if (pa_get_bool(tournament->settings, "same_model") ||
        (!model->function && pa_is(model->setup, "endpoint", tournament->endpoint.shown)))
        return PULLARM_OK;
    return PA_INVALID(
        "%s has turns of '%.200s' from %.200s. If this is another model, give it a "
        "label of its own, as LABEL=NAME; if it is the same, `same_model=true` goes on",
        path, model->name, pa_find_string(model->setup, "endpoint"));
}

/* Whether a name is the label, with or without what a sweep adds to it. */
static bool has_label(const char *name, const char *label) {
    if (strncmp(name, label, strlen(label)) != 0)
        return false;
    const char *rest = name + strlen(label);
    return !rest[0] || (rest[0] == ' ' && rest[1 + strcspn(rest + 1, " =")] == '=');
}

static bool is_swept(const pa_tournament *tournament, const pullarm_value *variant) {
    for (size_t i = 0; i < tournament->combinations->count; i++)
        if (pa_variants_match(pa_member(tournament->combinations->items[i], "variant"), variant))
            return true;
    return false;
}

/* "m history=full" is asked as "m" is, so the turns of one need not be paid for again as the
 * other's. Gives the setup of such a model in the folder, if this run has no other use for it. */
static const pullarm_value *find_equivalent(const pa_tournament *tournament,
                                            const pullarm_value *item,
                                            const pullarm_value *variant) {
    const pullarm_value *setups = tournament->transcript.setups;
    const bool anywhere = pa_get_bool(tournament->settings, "same_model");
    for (size_t i = 0; i < pullarm_value_count(setups); i++) {
        const pullarm_value *setup = setups->items[i];
        const pullarm_value *stored = pa_member(setup, "variant");
        if (has_label(setup->key, pa_item_label(item)) &&
            pa_is(setup, "model_id", pa_get_string(item, "name")) &&
            (anywhere ||
             (!is_function(item) && pa_is(setup, "endpoint", tournament->endpoint.shown))) &&
            pa_header_asks_alike(tournament->header, stored, variant) &&
            !is_swept(tournament, stored) && !model_named(tournament, setup->key))
            return setup;
    }
    return NULL;
}

static pullarm_status place_named(pa_tournament *tournament, const pullarm_value *item,
                                  const char *name, const pullarm_value *variant,
                                  pa_model **model) {
    const pullarm_value *setup = pa_member(tournament->transcript.setups, name);
    const pullarm_value *equivalent = setup ? NULL : find_equivalent(tournament, item, variant);
    if (!equivalent)
        return add_model(tournament, name, pa_get_string(item, "name"), variant, setup, model);
    pa_notice(tournament->observer, "%s is asked just as the folder's %s was, and plays on as that",
              name, equivalent->key);
    return add_stored(tournament, equivalent->key, equivalent, model);
}

static pullarm_status add_named(pa_tournament *tournament, const pullarm_value *item,
                                const pullarm_value *combination) {
    pa_text name = {0};
    pa_model *model = NULL;
    pa_text_printf(&name, "%s%s", pa_item_label(item), pa_get_string(combination, "suffix"));
    pullarm_status status = pa_text_status(&name);
    if (!status)
        status =
            place_named(tournament, item, name.data, pa_member(combination, "variant"), &model);
    pa_text_free(&name);
    PA_TRY(status);
    const pullarm_value *price = price_of(pa_member(tournament->settings, "price"), item);
    if (price && model->bill.price &&
        pa_value_hash(price, 0) != pa_value_hash(model->bill.price, 0))
        pa_notice(tournament->observer, "%s has a new price; its earlier turns keep their cost",
                  model->name);
    model->named = true;
    model->function = pa_member(pa_member(item, "options"), "function");
    model->batch_size = pa_find_size(pa_member(item, "options"), "batch_size");
    model->dialect = model->function ? (pa_dialect){0} : pa_dialect_guess(&tournament->endpoint);
    model->bill.price = price ? price : model->bill.price;
    tournament->named_count++;
    if (pa_has(tournament->settings, "max_cost") && model->function)
        return PA_INVALID("max_cost is for a server's models, and %.80s is a function",
                          model->name);
    if (pa_has(tournament->settings, "max_cost") && !model->bill.price)
        return PA_INVALID("to keep to max_cost, %.200s needs the price of a million tokens in and "
                          "out, as in `price=[0.4,1.6]`",
                          model->name);
    return model->setup ? check_same_model(tournament, model) : PULLARM_OK;
}

static bool is_same_model(const pa_model *model, const pullarm_value *setup) {
    return pa_is(setup, "model_id", model->id) &&
           pa_is(model->setup, "endpoint", pa_find_string(setup, "endpoint")) &&
           pa_variants_match(model->variant, pa_member(setup, "variant"));
}

/* What a whole folder did differently becomes part of each of its models' variant and name. */
static void add_departures(const pullarm_value *departures, pullarm_value *setup, pa_text *name) {
    pullarm_value *variant = pullarm_value_type(pa_member(setup, "variant")) == PULLARM_MAP
                                 ? pa_member(setup, "variant")
                                 : pa_put_new(setup, "variant", PULLARM_MAP);
    for (size_t i = 0; i < departures->count; i++) {
        const pullarm_value *group = departures->items[i];
        for (size_t j = 0; j < group->count; j++) {
            const pullarm_value *value = group->items[j];
            if (pa_member(pa_member(variant, group->key), value->key))
                continue;
            pa_variant_set(variant, group->key, value->key, value);
            pa_variant_label(value->key, value, name);
        }
    }
}

static pullarm_status place_donated(pa_tournament *tournament, pa_donor *donor, const char *folder,
                                    pullarm_value *setup, pa_text *name) {
    static const char *const sizes[] = {"num_examples", "rollouts_per_example"};
    PA_TRY(pa_value_status(setup));
    pa_model *model = NULL;
    for (size_t tries = 0;; tries++) {
        PA_TRY(pa_text_status(name));
        model = model_named(tournament, name->data);
        if (!model || is_same_model(model, setup))
            break;
        pa_text_printf(name, tries ? "'" : " in %s", folder);
    }
    if (!model)
        PA_TRY(add_stored(tournament, name->data, setup, &model));
    for (size_t i = 0; i < PA_COUNT(sizes); i++)
        if (pa_find_integer(setup, sizes[i]) > pa_find_integer(model->setup, sizes[i]))
            pa_put_copy(model->setup, sizes[i], pa_member(setup, sizes[i]));
    pa_put_integer(donor->places, setup->key, model - tournament->models);
    PA_TRY(pa_value_status(model->setup));
    return pa_value_status(donor->places);
}

static pullarm_status add_donor(pa_tournament *tournament, const char *folder) {
    pa_donor *donor = &tournament->donors[tournament->donor_count++];
    PA_TRY(pa_transcript_open(&donor->transcript, folder, false));
    const pullarm_value *setups = donor->transcript.setups;
    if (!donor->transcript.header)
        return PA_INVALID("%s holds no turns of `pullarm llm` to merge", folder);
    if (!tournament->header)
        tournament->header = donor->transcript.header;
    PA_TRY(pullarm_value_parse("{}", &donor->places));
    pullarm_value *departures;
    PA_TRY(pullarm_value_parse("{}", &departures));
    pullarm_status status =
        pa_header_departures(tournament->header, donor->transcript.header, departures);
    for (size_t i = 0; !status && i < setups->count; i++) {
        pa_text name = {0};
        pa_text_add(&name, setups->items[i]->key);
        add_departures(departures, setups->items[i], &name);
        status = place_donated(tournament, donor, folder, setups->items[i], &name);
        pa_text_free(&name);
    }
    pullarm_value_destroy(departures);
    return PA_WITHIN(status, "%s", folder);
}

static pullarm_status add_donors(pa_tournament *tournament, const pullarm_value *folders,
                                 const char *out) {
    PA_TRY(PA_ALLOC(tournament->donors, folders->count));
    for (size_t i = 0; i < folders->count; i++) {
        const char *folder = pullarm_value_string(folders->items[i]);
        if (!folder)
            return PA_INVALID("merge must list folders");
        if (!out || !pa_same_file(folder, out))
            PA_TRY(add_donor(tournament, folder));
    }
    return PULLARM_OK;
}

pullarm_status pa_roster_open(pa_tournament *tournament, const pullarm_observer *observer) {
    const pullarm_value *settings = tournament->settings;
    const pullarm_value *items = pa_member(settings, "models");
    const pullarm_value *merged = pa_member(settings, "merge");
    const char *folder = pa_get_string(settings, "out");
    /* Without turns to add, a folder gets no transcripts, but keeps those that it has. */
    tournament->kept =
        folder && (items->count || merged->count) && !pa_get_bool(settings, "dry_run");
    tournament->observer = observer;
    if (folder)
        PA_TRY(pa_transcript_open(&tournament->transcript, folder, tournament->kept));
    tournament->header = tournament->transcript.header;
    for (size_t i = 0; i < items->count; i++)
        for (size_t j = 0; j < tournament->combinations->count; j++)
            PA_TRY(add_named(tournament, items->items[i], tournament->combinations->items[j]));
    const pullarm_value *setups = tournament->transcript.setups;
    for (size_t i = 0; i < pullarm_value_count(setups); i++) {
        pa_model *model;
        if (!model_named(tournament, setups->items[i]->key))
            PA_TRY(add_stored(tournament, setups->items[i]->key, setups->items[i], &model));
    }
    return add_donors(tournament, merged, folder);
}

size_t pa_roster_size_so_far(const pa_tournament *tournament, const char *key) {
    size_t most = 0;
    for (size_t i = 0; i < tournament->model_count; i++) {
        const pullarm_value *size = pa_member(tournament->models[i].setup, key);
        if (pa_is_count(size))
            most = PA_MAX(most, (size_t)size->integer);
    }
    return most;
}
