/* Saving and loading through one function. An object describes its state once,
 *
 *     static void transfer(model *m, pa_store *store) {
 *         PA_STORE(store, m->steps);
 *         PA_STORE_ARRAY(store, m->weights, m->width);
 *     }
 *
 * and the store either writes it or fills it in, so the two directions cannot drift apart. The
 * first failure sticks and makes further calls do nothing.
 *
 * A stored file is: "pullarm\n", its kind in 8 bytes, the format number, the body's length, the
 * body, and a pa_hash of all that. Numbers are little-endian and sizes take 64 bits. */
#ifndef PA_BASE_STORE_H
#define PA_BASE_STORE_H

#include "base/value.h"

typedef struct pa_store {
    bool loading;
    uint64_t format; /* of the file being loaded, for migrations */
    pullarm_status status;
    pa_text written;
    const char *at, *end;
} pa_store;

/* `kind` has at most 8 characters. */
void pa_store_begin_save(pa_store *store, const char *kind, uint64_t format);
/* Hands over the bytes, to be freed, or releases them on failure. */
pullarm_status pa_store_end_save(pa_store *store, char **bytes, size_t *length);

/* Refuses bytes that are truncated, altered, of another kind or of a format above `newest`. */
pullarm_status pa_store_begin_load(pa_store *store, const char *kind, uint64_t newest,
                                   const void *bytes, size_t length);
pullarm_status pa_store_end_load(pa_store *store);

/* For files that hold several in a row: the length of the one at `bytes`, or 0 if it is not all
 * there. */
size_t pa_store_peek(const void *bytes, size_t available, uint64_t *format);

/* For numbers, and structs of them without padding. A bool goes through pa_store_flag. */
void pa_store_bytes(pa_store *store, void *bytes, size_t count, size_t size);
#define PA_STORE(store, field) pa_store_bytes(store, &(field), 1, sizeof(field))
#define PA_STORE_ARRAY(store, array, count) pa_store_bytes(store, array, count, sizeof *(array))

/* The most items of a size that a file being loaded can still hold. */
static inline size_t pa_store_room(const pa_store *store, size_t size) {
    return store->loading ? (size_t)(store->end - store->at) / size : SIZE_MAX;
}

/* Passes over what an older format held. */
void pa_store_skip(pa_store *store, size_t length);

void pa_store_flag(pa_store *store, bool *flag);
/* A size or an index, which a loaded file may not set above `limit`. */
void pa_store_size(pa_store *store, size_t *size, size_t limit);
/* Loading replaces *value, which may be NULL. */
void pa_store_value(pa_store *store, pullarm_value **value);

/* Fails the store unless `sound`: for whatever loaded numbers could make memory unsafe. Both
 * return whether the store is still good. */
bool pa_store_check(pa_store *store, bool sound);
/* Folds in the status of something done on the way, such as an allocation. */
bool pa_store_try(pa_store *store, pullarm_status status);

#endif
