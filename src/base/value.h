/* The inside of a value, and the short ways to build and read one. */
#ifndef PA_BASE_VALUE_H
#define PA_BASE_VALUE_H

#include "base/text.h"
#include "pullarm/value.h"

enum { PA_VALUE_MAX_DEPTH = 64 };

/* The items `first` to `end` - 1 of a lazy list. `make` gives NULL, or a marked value, when memory
 * runs out. */
typedef struct pa_lazy_items {
    pullarm_value *(*make)(const void *source, size_t index);
    const void *source;
    size_t first, end;
} pa_lazy_items;

struct pullarm_value {
    pullarm_type type;
    bool failed; /* an addition to this list or map ran out of memory */
    char *key;   /* in a map */
    size_t line; /* where a file had it, from 1; 0 if it came from no file */

    int64_t integer;
    double real;
    char *text; /* a string's bytes; for other scalars their spelling, if they were parsed */
    size_t length;
    pullarm_value **items;
    size_t count, capacity;
    pa_lazy_items *lazy;
    pullarm_function function;
    void *user;
};

/* These three give NULL, with the message set, when memory runs out. */
pullarm_value *pa_value_new(pullarm_type type);
pullarm_value *pa_value_new_string(const char *bytes, size_t length);
/* Types an unquoted word: null, a bool, a number, or else a string. */
pullarm_value *pa_value_new_word(const char *word, size_t length);

pullarm_status pa_value_copy(const pullarm_value *value, pullarm_value **copy);
pullarm_status pa_value_parse(const char *text, size_t length, pullarm_value **value);
/* The same, but a map keeps every member of a key that it repeats, and may have any number. */
pullarm_status pa_value_parse_repeats(const char *text, size_t length, pullarm_value **value);
/* Reads only the first members of a map, which may be cut short after them. */
pullarm_status pa_value_parse_head(const char *text, size_t length, size_t members,
                                   pullarm_value **map);
/* Equal for values that are written as the same JSON. Accepts NULL. */
uint64_t pa_value_hash(const pullarm_value *value, uint64_t seed);
void pa_value_write(pa_text *json, const pullarm_value *value);
void pa_json_string(pa_text *json, const char *bytes, size_t length);

/* Puts `child` under `key` in a map, or at the end of a list when `key` is NULL, and returns it.
 * A failure destroys the child, marks the parent and returns NULL, which is accepted as a parent
 * in turn. So a document is built without checks, and pa_value_status asked once at the end. */
pullarm_value *pa_put(pullarm_value *parent, const char *key, pullarm_value *child);
/* The same for a key that the map is known to lack, and so need not be searched for. */
pullarm_value *pa_put_distinct(pullarm_value *parent, const char *key, pullarm_value *child);
pullarm_value *pa_put_new(pullarm_value *parent, const char *key, pullarm_type type);
pullarm_value *pa_put_copy(pullarm_value *parent, const char *key, const pullarm_value *value);
void pa_put_bool(pullarm_value *parent, const char *key, bool value);
void pa_put_integer(pullarm_value *parent, const char *key, int64_t value);
void pa_put_real(pullarm_value *parent, const char *key, double value);
void pa_put_string(pullarm_value *parent, const char *key, const char *value); /* NULL is null */
/* A list too long to hold as values. It reads as empty, but writing it makes each item in turn, and
 * a copy has them all. Their source must outlive it. */
void pa_put_lazy(pullarm_value *parent, const char *key, pa_lazy_items items);
pullarm_status pa_value_status(const pullarm_value *value);
/* Hands a finished document over, or destroys it if an addition failed. */
pullarm_status pa_value_finish(pullarm_value *value, pullarm_value **out);

/* A map's member, to be changed; NULL if there is none. */
pullarm_value *pa_member(const pullarm_value *map, const char *key);
void pa_remove(pullarm_value *map, const char *key);
/* Copies every member of `from`, a map or NULL, into `map`. Failures mark the map, as for pa_put.
 */
void pa_put_all(pullarm_value *map, const pullarm_value *from);

/* Puts the line that a value came from, if any, before a failure's message. */
static inline pullarm_status pa_at_line(pullarm_status status, const pullarm_value *value) {
    return value && value->line ? PA_WITHIN(status, "line %zu", value->line) : status;
}

/* True if the map has the key with a value other than null. */
static inline bool pa_has(const pullarm_value *map, const char *key) {
    return pullarm_value_type(pa_member(map, key)) != PULLARM_NULL;
}

/* For a key that the map is known to have, as resolved options have all of theirs. Its absence is a
 * slip of ours, at which a build for testing aborts. A map that is itself absent reads as zeros. */
const pullarm_value *pa_get(const pullarm_value *map, const char *key);
static inline int64_t pa_get_integer(const pullarm_value *map, const char *key) {
    return pullarm_value_integer(pa_get(map, key));
}
static inline size_t pa_get_size(const pullarm_value *map, const char *key) {
    return (size_t)pa_get_integer(map, key);
}
static inline bool pa_get_bool(const pullarm_value *map, const char *key) {
    return pa_get_integer(map, key) != 0;
}
static inline double pa_get_real(const pullarm_value *map, const char *key) {
    return pullarm_value_real(pa_get(map, key));
}
static inline const char *pa_get_string(const pullarm_value *map, const char *key) {
    return pullarm_value_string(pa_get(map, key));
}

/* For what comes from a user, a file or a server, where a key that is absent reads as 0 or NULL. */
static inline int64_t pa_find_integer(const pullarm_value *map, const char *key) {
    return pullarm_value_integer(pa_member(map, key));
}
static inline size_t pa_find_size(const pullarm_value *map, const char *key) {
    return (size_t)pa_find_integer(map, key);
}
static inline bool pa_find_bool(const pullarm_value *map, const char *key) {
    return pa_find_integer(map, key) != 0;
}
static inline double pa_find_real(const pullarm_value *map, const char *key) {
    return pullarm_value_real(pa_member(map, key));
}
static inline const char *pa_find_string(const pullarm_value *map, const char *key) {
    return pullarm_value_string(pa_member(map, key));
}

/* True if the member is this string. */
bool pa_is(const pullarm_value *map, const char *key, const char *word);

#endif
