#include "llm/sweep.h"

#include "base/memory.h"
#include "llm/chat/secrets.h"
#include "llm/folder/transcript.h"
#include "llm/game/prompt.h"
#include "llm/settings.h"

enum { MAX_KEYS = 16, LONGEST_LABEL = 32 };

/* A swept key, and where its values go. */
typedef struct factor {
    const pullarm_value *values;
    const char *group, *key;
    pa_schema schema; /* that checks them, if it has the key */
} factor;

void pa_variant_label(const char *key, const pullarm_value *value, pa_text *name) {
    pa_text whole = {0};
    if (pullarm_value_type(value) == PULLARM_REAL)
        pa_text_printf(&whole, "%.12g", value->real);
    else if (pullarm_value_string(value) && value->length)
        pa_text_append(&whole, value->text, value->length);
    else
        pa_value_write(&whole, value);
    const size_t kept = whole.length <= LONGEST_LABEL ? whole.length : LONGEST_LABEL / 2;
    char shown[4 * LONGEST_LABEL + 1];
    pa_printable(shown, sizeof shown, whole.data, pa_sound_length(whole.data, kept));
    pa_text_printf(name, " %s=%s", key, shown);
    if (kept < whole.length)
        pa_text_printf(name, "…%04x", (unsigned)(pa_hash(whole.data, whole.length, 0) & 0xFFFF));
    name->failed |= whole.failed;
    pa_text_free(&whole);
}

static pullarm_value *group_of(pullarm_value *variant, const char *group) {
    return pa_has(variant, group) ? pa_member(variant, group)
                                  : pa_put_new(variant, group, PULLARM_MAP);
}

void pa_variant_set(pullarm_value *variant, const char *group, const char *key,
                    const pullarm_value *value) {
    pa_put_copy(group_of(variant, group), key, value);
}

static bool is_within(const pullarm_value *part, const pullarm_value *whole) {
    for (size_t i = 0; pullarm_value_type(part) == PULLARM_MAP && i < part->count; i++) {
        const pullarm_value *other = pa_member(whole, part->items[i]->key);
        if (!other || pa_value_hash(other, 0) != pa_value_hash(part->items[i], 0))
            return false;
    }
    return true;
}

bool pa_variants_match(const pullarm_value *one, const pullarm_value *other) {
    static const char *const groups[] = {"env_args", "sampling_args"};
    for (size_t i = 0; i < PA_COUNT(groups); i++)
        if (!is_within(pa_member(one, groups[i]), pa_member(other, groups[i])) ||
            !is_within(pa_member(other, groups[i]), pa_member(one, groups[i])))
            return false;
    return true;
}

/* A key that no table has is refused, since a server would pass over a misspelt one in silence. */
static pullarm_status find_factor(const pullarm_value *values, bool contextual, factor *found) {
    static const char prefix[] = "sampling_args.";
    const pa_schema game = pa_text_game_schema(contextual);
    const pa_schema sampling = {"llm", {pa_sampling_options}};
    const char *key = values->key;
    const bool prefixed = strncmp(key, prefix, strlen(prefix)) == 0;
    *found = (factor){values, "sampling_args", prefixed ? key + strlen(prefix) : key, sampling};
    if (values->type != PULLARM_LIST || values->count == 0)
        return PA_INVALID("%.80s must hold a list of the values to try", key);
    if (pa_schema_find(&sampling, found->key))
        return PULLARM_OK;
    if (prefixed)
        return pa_names_a_credential(found->key, strlen(found->key)) && !strstr(key, "tokens")
                   ? PA_INVALID("%.80s may be a secret, and would stand in the models' names", key)
                   : PULLARM_OK;
    *found = (factor){values, "env_args", key, game};
    if (strcmp(key, "prompt_file") == 0 ||
        (pa_schema_find(&game, key) && pa_is_wording_option(key)))
        return PULLARM_OK;
    if (pa_schema_find(&game, key))
        return PA_INVALID("%s changes the instances, so its runs cannot be paired; give each value "
                          "a folder of its own",
                          key);
    pa_listing known = {0};
    for (const pullarm_option *row = pa_sampling_options; row->name; row++)
        pa_listing_add(&known, "%s", row->name);
    for (size_t i = 0; pa_schema_at(&game, i); i++)
        if (pa_is_wording_option(pa_schema_at(&game, i)->name))
            pa_listing_add(&known, "%s", pa_schema_at(&game, i)->name);
    return PA_INVALID("'%.80s' cannot be swept; these can: %s, prompt_file, and any other member "
                      "of a request as sampling_args.KEY",
                      key, known.text);
}

static pullarm_status add_value(const factor *swept, const pullarm_value *value,
                                pullarm_value *variant, pa_text *suffix) {
    if (strcmp(swept->values->key, "prompt_file") == 0) {
        if (!pullarm_value_string(value))
            return PA_INVALID("prompt_file must list the paths of files");
        pa_variant_label(swept->key, value, suffix);
        return pa_prompt_read(value->text, group_of(variant, "env_args"));
    }
    pullarm_value *given = pa_value_new(PULLARM_MAP);
    pullarm_value *resolved = NULL;
    pa_put_copy(given, swept->key, value);
    pullarm_status status = pa_value_status(given);
    if (!status && pa_schema_find(&swept->schema, swept->key))
        status = pa_options_resolve(&swept->schema, given, &resolved);
    if (resolved)
        value = pa_member(resolved, swept->key);
    pa_variant_label(swept->key, value, suffix);
    pa_variant_set(variant, swept->group, swept->key, value);
    pullarm_value_destroy(given);
    pullarm_value_destroy(resolved);
    return status;
}

static pullarm_status add_combination(const factor *factors, size_t count, size_t number,
                                      size_t total, pullarm_value *map) {
    pullarm_value *variant = pa_put_new(map, "variant", PULLARM_MAP);
    pa_text suffix = {0};
    pullarm_status status = variant ? PULLARM_OK : PULLARM_NO_MEMORY;
    for (const factor *swept = factors; !status && swept < factors + count; swept++) {
        total /= swept->values->count;
        status = add_value(swept, swept->values->items[number / total % swept->values->count],
                           variant, &suffix);
    }
    pa_put_string(map, "suffix", suffix.data ? suffix.data : "");
    if (!status)
        status = pa_text_status(&suffix);
    pa_text_free(&suffix);
    return status;
}

static int by_key(const void *left, const void *right) {
    return strcmp(((const factor *)left)->key, ((const factor *)right)->key);
}

static pullarm_status expand(const pullarm_value *sweep, bool contextual, pullarm_value *list) {
    factor factors[MAX_KEYS];
    size_t total = 1;
    if (sweep->count > MAX_KEYS)
        return PA_INVALID("%zu keys are swept; the limit is %d", sweep->count, MAX_KEYS);
    for (size_t i = 0; i < sweep->count; i++) {
        PA_TRY(find_factor(sweep->items[i], contextual, &factors[i]));
        total = pa_times(total, sweep->items[i]->count);
    }
    if (total > PA_MAX_AGENTS)
        return PA_INVALID("it makes over %d combinations, which is the limit", PA_MAX_AGENTS);
    /* So a run resumes under the same names, in whatever order its keys are given. */
    qsort(factors, sweep->count, sizeof *factors, by_key);
    for (size_t number = 0; number < total; number++)
        PA_TRY(add_combination(factors, sweep->count, number, total,
                               pa_put_new(list, NULL, PULLARM_MAP)));
    return pa_value_status(list);
}

pullarm_status pa_sweep_expand(const pullarm_value *sweep, bool contextual,
                               pullarm_value **combinations) {
    *combinations = pa_value_new(PULLARM_LIST);
    const pullarm_status status = expand(sweep, contextual, *combinations);
    return status == PULLARM_INVALID ? PA_WITHIN(status, "sweep") : status;
}
