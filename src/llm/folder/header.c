#include "llm/folder/header.h"

#include "base/memory.h"
#include "llm/chat/request.h"
#include "llm/folder/transcript.h"
#include "llm/sweep.h"

pullarm_status pa_header_make(const pullarm_text_game *game, const pullarm_value *sampling,
                              const pullarm_value *settings, pullarm_value **header) {
    static const char *const kept[] = {"game", "dataset_options", "data"};
    pullarm_value *description;
    PA_TRY(pullarm_text_game_describe(game, &description));
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_integer(map, "format", PA_TRANSCRIPT_FORMAT);
    pa_put_string(map, "kind", PA_TRANSCRIPT_KIND);
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put(map, "game", description);
    pa_put_copy(map, "sampling_args", sampling);
    pullarm_value *source = game->dataset ? pa_put_new(map, "dataset", PULLARM_MAP) : NULL;
    for (size_t i = 0; source && i < PA_COUNT(kept); i++)
        pa_put_copy(source, kept[i], pa_member(settings, kept[i]));
    return pa_value_finish(map, header);
}

/* Where the differences between two headers go. */
typedef struct differences {
    pullarm_value *variant; /* takes those that leave the instances alone; may be NULL */
    pa_text listed;         /* the others, in words */
} differences;

static void compare_member(const pullarm_value *then, const pullarm_value *now, const char *key,
                           const char *group, differences *found) {
    pa_text before = {0};
    pa_text after = {0};
    pa_value_write(&before, pa_member(then, key));
    pa_value_write(&after, pa_member(now, key));
    found->listed.failed |= before.failed || after.failed;
    if (!found->listed.failed && strcmp(before.data, after.data) != 0) {
        if (found->variant && group)
            pa_variant_set(found->variant, group, key, pa_member(then, key));
        else
            pa_text_printf(&found->listed, "%s%.40s %.60s, not %.60s",
                           found->listed.length ? "; " : "", key, before.data, after.data);
    }
    pa_text_free(&before);
    pa_text_free(&after);
}

static void compare_sampling(const pullarm_value *then, const pullarm_value *now,
                             differences *found) {
    for (size_t i = 0; pullarm_value_type(now) == PULLARM_MAP && i < now->count; i++)
        compare_member(then, now, now->items[i]->key, "sampling_args", found);
    for (size_t i = 0; pullarm_value_type(then) == PULLARM_MAP && i < then->count; i++)
        if (!pa_member(now, then->items[i]->key))
            compare_member(then, now, then->items[i]->key, "sampling_args", found);
}

static bool has_dataset(const pullarm_value *game) {
    return !pa_has(pa_member(game, "options"), "num_arms");
}

/* Stored options are resolved again, so one that is newer than its file has its default. The sizes
 * of the splits move no instance, and a preset only stands for other options. */
static pullarm_status compare_options(const pullarm_value *then, const pullarm_value *now,
                                      differences *found) {
    const pa_schema schema = pa_text_game_schema(has_dataset(now));
    pullarm_value *before = NULL;
    pullarm_value *after = NULL;
    pullarm_status status = pa_options_resolve(&schema, pa_member(then, "options"), &before);
    if (!status)
        status = pa_options_resolve(&schema, pa_member(now, "options"), &after);
    for (size_t i = 0; !status && i < after->count; i++) {
        const char *key = after->items[i]->key;
        if (!strstr(key, "_examples") && strcmp(key, "preset") != 0)
            compare_member(before, after, key, pa_is_wording_option(key) ? "env_args" : NULL,
                           found);
    }
    pullarm_value_destroy(before);
    pullarm_value_destroy(after);
    return status;
}

static pullarm_status compare(const pullarm_value *then, const pullarm_value *now,
                              pullarm_value *variant, const char *advice) {
    const pullarm_value *before = pa_member(then, "game");
    const pullarm_value *after = pa_member(now, "game");
    differences found = {.variant = variant};
    pullarm_status status = PULLARM_OK;
    if (!variant || has_dataset(before) || has_dataset(after))
        compare_member(before, after, "name", NULL, &found);
    compare_member(before, after, "prompt_version", NULL, &found);
    if (!found.listed.length && has_dataset(before) != has_dataset(after))
        pa_text_add(&found.listed, "rows of a dataset in place of arms");
    if (!found.listed.length)
        status = compare_options(before, after, &found);
    if (pa_has(now, "sampling_args"))
        compare_sampling(pa_member(then, "sampling_args"), pa_member(now, "sampling_args"), &found);
    if (!status)
        status = pa_text_status(&found.listed);
    if (!status && found.listed.length)
        status = PA_INVALID("it was played with %.600s. %s", found.listed.data, advice);
    pa_text_free(&found.listed);
    return status;
}

pullarm_status pa_header_check(const pullarm_value *stored, const pullarm_value *now) {
    return compare(stored, now, NULL, "Repeat its settings, or take another folder");
}

pullarm_status pa_header_departures(const pullarm_value *base, const pullarm_value *other,
                                    pullarm_value *variant) {
    PA_TRY(compare(other, base, variant, "Only runs on the same instances can be merged"));
    return pa_value_status(variant);
}

/* Whether each of `changes` is what `others`, or else the base, has anyway. */
static bool changes_nothing(const pullarm_value *changes, const pullarm_value *others,
                            const pullarm_value *base) {
    for (size_t i = 0; pullarm_value_type(changes) == PULLARM_MAP && i < changes->count; i++) {
        const char *key = changes->items[i]->key;
        const pullarm_value *usual = pa_member(base, pa_sampling_key(key));
        const pullarm_value *other = pa_member(others, key);
        if (pa_value_hash(other ? other : usual, 0) != pa_value_hash(changes->items[i], 0))
            return false;
    }
    return true;
}

static bool is_alike(const pullarm_value *one, const pullarm_value *other, const char *group,
                     const pullarm_value *base) {
    return changes_nothing(pa_member(one, group), pa_member(other, group), base) &&
           changes_nothing(pa_member(other, group), pa_member(one, group), base);
}

bool pa_header_asks_alike(const pullarm_value *header, const pullarm_value *one,
                          const pullarm_value *other) {
    return is_alike(one, other, "env_args", pa_member(pa_member(header, "game"), "options")) &&
           is_alike(one, other, "sampling_args", pa_member(header, "sampling_args"));
}
