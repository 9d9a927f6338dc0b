/* Values: the trees in which options go in and descriptions come out.
 *
 *     pullarm_value *options = NULL;
 *     pullarm_value_parse("{exploration_rate: 0.5, scale: standard}", &options);
 *     pullarm_value_set(options, "seed", "7");
 *
 * The text form is JSON, except that words and keys need no quotes. */
#ifndef PULLARM_VALUE_H
#define PULLARM_VALUE_H

#include "pullarm/base.h"

typedef struct pullarm_value pullarm_value;

/* Bits, so that an option can accept several types. */
typedef enum pullarm_type {
    PULLARM_NULL = 1,
    PULLARM_BOOL = 2,
    PULLARM_INTEGER = 4,
    PULLARM_REAL = 8,
    PULLARM_STRING = 16,
    PULLARM_LIST = 32,
    PULLARM_MAP = 64,
    PULLARM_CALLBACK = 128
} pullarm_type;

/* One row of a component's table of options. A row without a name ends the table. */
typedef struct pullarm_option {
    const char *name;
    unsigned types;       /* pullarm_type bits; PULLARM_REAL takes integers too */
    const char *fallback; /* the default, as text; NULL makes the option required */
    const char *range;    /* words and an interval, as in "auto|(0, 1]"; NULL allows anything */
    const char *help;
} pullarm_option;

/* Stands for any function. An option that takes a callback documents the real signature. */
typedef void (*pullarm_function)(void);

/* Nesting is limited to 64 levels. */
PULLARM_API pullarm_status pullarm_value_parse(const char *text, pullarm_value **value);
PULLARM_API void pullarm_value_destroy(pullarm_value *value);

/* Writes JSON, with null for a callback or a number that is not finite. pullarm_free the text. */
PULLARM_API pullarm_status pullarm_value_format(const pullarm_value *value, char **json);

/* Each of these adds or replaces `key` in a map, or appends to a list when `key` is NULL.
 * `set` parses its text, `set_string` takes it literally and `set_value` copies. */
PULLARM_API pullarm_status pullarm_value_set(pullarm_value *parent, const char *key,
                                             const char *text);
PULLARM_API pullarm_status pullarm_value_set_string(pullarm_value *parent, const char *key,
                                                    const char *string);
PULLARM_API pullarm_status pullarm_value_set_value(pullarm_value *parent, const char *key,
                                                   const pullarm_value *value);
PULLARM_API pullarm_status pullarm_value_set_callback(pullarm_value *parent, const char *key,
                                                      pullarm_function function, void *user);

/* Readers. They accept NULL, and answer NULL or 0 where a value has no such part, so calls chain.
 * What they return belongs to the tree. */
PULLARM_API pullarm_type pullarm_value_type(const pullarm_value *value);
PULLARM_API size_t pullarm_value_count(const pullarm_value *value);
PULLARM_API const pullarm_value *pullarm_value_at(const pullarm_value *value, size_t index);
PULLARM_API const pullarm_value *pullarm_value_get(const pullarm_value *map, const char *key);
PULLARM_API const char *pullarm_value_key(const pullarm_value *member);
PULLARM_API const char *pullarm_value_string(const pullarm_value *value);
PULLARM_API int64_t pullarm_value_integer(const pullarm_value *value); /* 0 or 1 for a bool */
PULLARM_API double pullarm_value_real(const pullarm_value *value);

#endif
