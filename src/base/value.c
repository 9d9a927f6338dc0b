#include "base/value.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"

#include <stdio.h>
#include <string.h>

pullarm_value *pa_value_new(pullarm_type type) {
    pullarm_value *value = calloc(1, sizeof *value);
    if (!value)
        return PA_FAIL(NULL, "out of memory while building a value");
    value->type = type;
    return value;
}

pullarm_value *pa_value_new_string(const char *bytes, size_t length) {
    pullarm_value *value = pa_value_new(PULLARM_STRING);
    if (!value)
        return NULL;
    value->text = pa_copy_text(bytes, length);
    value->length = length;
    if (value->text)
        return value;
    free(value);
    return NULL;
}

static bool spelt(const char *word, const char *lower, const char *python) {
    return strcmp(word, lower) == 0 || strcmp(word, python) == 0;
}

pullarm_value *pa_value_new_word(const char *word, size_t length) {
    pullarm_value *value = pa_value_new_string(word, length);
    if (!value)
        return NULL;
    if (spelt(value->text, "null", "None")) {
        value->type = PULLARM_NULL;
    } else if (spelt(value->text, "true", "True") || spelt(value->text, "false", "False")) {
        value->type = PULLARM_BOOL;
        value->integer = spelt(value->text, "true", "True");
    } else if (pa_parse_integer(word, length, &value->integer)) {
        value->type = PULLARM_INTEGER;
    } else if (pa_parse_real(word, length, &value->real)) {
        value->type = PULLARM_REAL;
    }
    return value;
}

void pullarm_value_destroy(pullarm_value *value) {
    if (!value)
        return;
    for (size_t i = 0; i < value->count; i++)
        pullarm_value_destroy(value->items[i]);
    free(value->items);
    free(value->lazy);
    free(value->text);
    free(value->key);
    free(value);
}

/* The position of `key` in a map, or the map's count. */
static size_t find(const pullarm_value *map, const char *key) {
    size_t i = 0;
    while (i < map->count && strcmp(map->items[i]->key, key) != 0)
        i++;
    return i;
}

static bool place(pullarm_value *parent, const char *key, pullarm_value *child, size_t at) {
    if (key) {
        child->key = pa_copy_text(key, strlen(key));
        if (!child->key)
            return false;
    }
    if (PA_RESERVE(parent->items, parent->capacity, pa_round_up(at + 1, 8))) /* whole cache lines */
        return false;
    if (at < parent->count)
        pullarm_value_destroy(parent->items[at]);
    else
        parent->count++;
    parent->items[at] = child;
    return true;
}

static pullarm_value *put(pullarm_value *parent, const char *key, pullarm_value *child,
                          bool search) {
    if (parent && child && place(parent, key, child, search ? find(parent, key) : parent->count))
        return child;
    if (parent)
        parent->failed = true;
    pullarm_value_destroy(child);
    return NULL;
}

pullarm_value *pa_put(pullarm_value *parent, const char *key, pullarm_value *child) {
    return put(parent, key, child, key != NULL);
}

pullarm_value *pa_put_distinct(pullarm_value *parent, const char *key, pullarm_value *child) {
    return put(parent, key, child, false);
}

static pullarm_value *copy_tree(const pullarm_value *value) {
    pullarm_value *copy =
        value->text ? pa_value_new_string(value->text, value->length) : pa_value_new(value->type);
    if (!copy)
        return NULL;
    copy->type = value->type;
    copy->failed = value->failed;
    copy->line = value->line;
    copy->integer = value->integer;
    copy->real = value->real;
    copy->function = value->function;
    copy->user = value->user;
    for (size_t i = 0; i < value->count; i++) {
        pullarm_value *item = copy_tree(value->items[i]);
        if (!item || !place(copy, value->items[i]->key, item, i)) {
            pullarm_value_destroy(item);
            pullarm_value_destroy(copy);
            return NULL;
        }
    }
    const pa_lazy_items lazy = value->lazy ? *value->lazy : (pa_lazy_items){0};
    for (size_t i = lazy.first; i < lazy.end && !copy->failed; i++)
        pa_put(copy, NULL, lazy.make(lazy.source, i));
    return copy;
}

pullarm_status pa_value_copy(const pullarm_value *value, pullarm_value **copy) {
    *copy = copy_tree(value);
    return *copy ? PULLARM_OK : PULLARM_NO_MEMORY;
}

uint64_t pa_value_hash(const pullarm_value *value, uint64_t seed) {
    const pullarm_type type = pullarm_value_type(value);
    if (type == PULLARM_NULL || type == PULLARM_CALLBACK)
        return pa_mix(seed + 1);
    uint64_t hash = pa_mix(seed + type);
    if (type == PULLARM_STRING)
        return pa_hash(value->text, value->length, hash);
    if (type == PULLARM_REAL)
        return pa_hash(&value->real, sizeof value->real, hash);
    for (size_t i = 0; i < value->count; i++) {
        const char *key = value->items[i]->key;
        hash = pa_value_hash(value->items[i], key ? pa_hash(key, strlen(key), hash) : hash);
    }
    return pa_mix(hash + (uint64_t)value->integer);
}

pullarm_value *pa_put_new(pullarm_value *parent, const char *key, pullarm_type type) {
    return pa_put(parent, key, pa_value_new(type));
}

pullarm_value *pa_put_copy(pullarm_value *parent, const char *key, const pullarm_value *value) {
    return pa_put(parent, key, value ? copy_tree(value) : pa_value_new(PULLARM_NULL));
}

void pa_put_bool(pullarm_value *parent, const char *key, bool value) {
    pullarm_value *child = pa_put_new(parent, key, PULLARM_BOOL);
    if (child)
        child->integer = value;
}

void pa_put_integer(pullarm_value *parent, const char *key, int64_t value) {
    pullarm_value *child = pa_put_new(parent, key, PULLARM_INTEGER);
    if (child)
        child->integer = value;
}

void pa_put_real(pullarm_value *parent, const char *key, double value) {
    pullarm_value *child = pa_put_new(parent, key, PULLARM_REAL);
    if (child)
        child->real = value;
}

void pa_put_string(pullarm_value *parent, const char *key, const char *value) {
    pa_put(parent, key,
           value ? pa_value_new_string(value, strlen(value)) : pa_value_new(PULLARM_NULL));
}

void pa_put_lazy(pullarm_value *parent, const char *key, pa_lazy_items items) {
    pullarm_value *list = pa_put_new(parent, key, PULLARM_LIST);
    if (!list)
        return;
    list->failed = PA_ALLOC(list->lazy, 1) != PULLARM_OK;
    if (list->lazy)
        *list->lazy = items;
}

pullarm_status pa_value_status(const pullarm_value *value) {
    if (!value || value->failed)
        return PA_FAIL(PULLARM_NO_MEMORY, "out of memory while building a value");
    for (size_t i = 0; i < value->count; i++)
        PA_TRY(pa_value_status(value->items[i]));
    return PULLARM_OK;
}

pullarm_status pa_value_finish(pullarm_value *value, pullarm_value **out) {
    const pullarm_status status = pa_value_status(value);
    *out = status ? NULL : value;
    if (status)
        pullarm_value_destroy(value);
    return status;
}

pullarm_value *pa_member(const pullarm_value *map, const char *key) {
    if (!map || !key || map->type != PULLARM_MAP)
        return NULL;
    const size_t at = find(map, key);
    return at < map->count ? map->items[at] : NULL;
}

void pa_remove(pullarm_value *map, const char *key) {
    if (!pa_member(map, key))
        return;
    size_t at = find(map, key);
    pullarm_value_destroy(map->items[at]);
    for (map->count--; at < map->count; at++)
        map->items[at] = map->items[at + 1];
}

void pa_put_all(pullarm_value *map, const pullarm_value *from) {
    for (size_t i = 0; pullarm_value_type(from) == PULLARM_MAP && i < from->count; i++)
        pa_put_copy(map, from->items[i]->key, from->items[i]);
}

const pullarm_value *pa_get(const pullarm_value *map, const char *key) {
    const pullarm_value *member = pa_member(map, key);
#ifdef PA_TESTED
    if (!member && pullarm_value_type(map) == PULLARM_MAP && !map->failed) {
        (void)fprintf(stderr, "pullarm: a map has no key '%s'\n", key);
        abort();
    }
#endif
    return member;
}

bool pa_is(const pullarm_value *map, const char *key, const char *word) {
    const char *string = pa_find_string(map, key);
    return string && strcmp(string, word) == 0;
}

static size_t depth_of(const pullarm_value *value) {
    size_t deepest = 0;
    for (size_t i = 0; i < value->count; i++) {
        const size_t depth = depth_of(value->items[i]) + 1;
        deepest = PA_MAX(deepest, depth);
    }
    return deepest;
}

/* The public setters' checked pa_put. */
static pullarm_status adopt(pullarm_value *parent, const char *key, pullarm_value *child) {
    pullarm_status status = PULLARM_NO_MEMORY;
    if (pullarm_value_type(parent) != (key ? PULLARM_MAP : PULLARM_LIST))
        status = PA_INVALID("a value is set with a key in a map, or without one in a list");
    else if (child && depth_of(child) >= PA_VALUE_MAX_DEPTH)
        status = PA_INVALID("values nest at most %d deep", PA_VALUE_MAX_DEPTH);
    else if (child && place(parent, key, child, key ? find(parent, key) : parent->count))
        return PULLARM_OK;
    pullarm_value_destroy(child);
    return status;
}

pullarm_status pullarm_value_set(pullarm_value *parent, const char *key, const char *text) {
    pullarm_value *child = NULL;
    PA_TRY(pullarm_value_parse(text, &child));
    return adopt(parent, key, child);
}

pullarm_status pullarm_value_set_string(pullarm_value *parent, const char *key,
                                        const char *string) {
    PA_REQUIRE(string);
    return adopt(parent, key, pa_value_new_string(string, strlen(string)));
}

pullarm_status pullarm_value_set_value(pullarm_value *parent, const char *key,
                                       const pullarm_value *value) {
    PA_REQUIRE(value);
    return adopt(parent, key, copy_tree(value));
}

pullarm_status pullarm_value_set_callback(pullarm_value *parent, const char *key,
                                          pullarm_function function, void *user) {
    PA_REQUIRE(function);
    pullarm_value *child = pa_value_new(PULLARM_CALLBACK);
    if (child) {
        child->function = function;
        child->user = user;
    }
    return adopt(parent, key, child);
}

pullarm_type pullarm_value_type(const pullarm_value *value) {
    return value ? value->type : PULLARM_NULL;
}

size_t pullarm_value_count(const pullarm_value *value) { return value ? value->count : 0; }

const pullarm_value *pullarm_value_at(const pullarm_value *value, size_t index) {
    return value && index < value->count ? value->items[index] : NULL;
}

const pullarm_value *pullarm_value_get(const pullarm_value *map, const char *key) {
    return pa_member(map, key);
}

const char *pullarm_value_key(const pullarm_value *member) { return member ? member->key : NULL; }

const char *pullarm_value_string(const pullarm_value *value) {
    return value && value->type == PULLARM_STRING ? value->text : NULL;
}

int64_t pullarm_value_integer(const pullarm_value *value) { return value ? value->integer : 0; }

double pullarm_value_real(const pullarm_value *value) {
    return pullarm_value_type(value) == PULLARM_REAL ? value->real
                                                     : (double)pullarm_value_integer(value);
}
