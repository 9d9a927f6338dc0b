#include "base/store.h"

#include "base/memory.h"
#include "base/random.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "stored files hold numbers as a 64-bit little-endian processor does");

typedef struct header {
    char magic[8], kind[8];
    uint64_t format, length;
} header;

static header make_header(const char *kind, uint64_t format) {
    header head = {.magic = {'p', 'u', 'l', 'l', 'a', 'r', 'm', '\n'}, .format = format};
    memcpy(head.kind, kind, strnlen(kind, sizeof head.kind));
    return head;
}

void pa_store_begin_save(pa_store *store, const char *kind, uint64_t format) {
    *store = (pa_store){.format = format};
    header head = make_header(kind, format);
    PA_STORE(store, head);
}

pullarm_status pa_store_end_save(pa_store *store, char **bytes, size_t *length) {
    pa_text *out = &store->written;
    if (!store->status) {
        const uint64_t body = out->length - sizeof(header);
        memcpy(out->data + offsetof(header, length), &body, sizeof body);
        uint64_t checksum = pa_hash(out->data, out->length, 0);
        PA_STORE(store, checksum);
    }
    *length = out->length;
    if (!store->status)
        return pa_text_finish(out, bytes);
    pa_text_free(out);
    return store->status;
}

pullarm_status pa_store_begin_load(pa_store *store, const char *kind, uint64_t newest,
                                   const void *bytes, size_t length) {
    const header wanted = make_header(kind, newest);
    header head;
    uint64_t checksum;
    if (length == 0 || memcmp(bytes, wanted.magic, PA_MIN(length, sizeof wanted.magic)) != 0)
        return PA_INVALID("not a %s saved by pullarm", kind);
    if (length < sizeof head + sizeof checksum)
        return PA_INVALID("the saved %s is truncated: it has only %zu bytes", kind, length);
    memcpy(&head, bytes, sizeof head);
    if (memcmp(head.kind, wanted.kind, sizeof head.kind) != 0)
        return PA_INVALID("this is a saved %.8s, not a %s", head.kind, kind);
    if (head.format > newest)
        return PA_INVALID("the saved %s has format %" PRIu64 ", from a newer pullarm; this one "
                          "reads up to format %" PRIu64,
                          kind, head.format, newest);
    const size_t body = length - sizeof head - sizeof checksum;
    if (head.length > body)
        return PA_INVALID("the saved %s is truncated: %" PRIu64 " bytes are missing", kind,
                          head.length - body);
    const char *begin = (const char *)bytes + sizeof head;
    memcpy(&checksum, begin + body, sizeof checksum);
    if (checksum != pa_hash(bytes, length - sizeof checksum, 0))
        return PA_INVALID("the saved %s was altered: its checksum does not match", kind);
    *store = (pa_store){.loading = true, .format = head.format, .at = begin, .end = begin + body};
    return PULLARM_OK;
}

size_t pa_store_peek(const void *bytes, size_t available, uint64_t *format) {
    const size_t frame = sizeof(header) + sizeof(uint64_t);
    header head = make_header("", 0);
    if (available < frame || memcmp(bytes, head.magic, sizeof head.magic) != 0)
        return 0;
    memcpy(&head, bytes, sizeof head);
    *format = head.format;
    return head.length <= available - frame ? head.length + frame : 0;
}

pullarm_status pa_store_end_load(pa_store *store) {
    pa_store_check(store, store->at == store->end);
    return store->status;
}

bool pa_store_try(pa_store *store, pullarm_status status) {
    if (!store->status)
        store->status = status;
    return !store->status;
}

bool pa_store_check(pa_store *store, bool sound) {
    if (!sound && !store->status)
        store->status = PA_INVALID("the saved state is damaged: its parts do not fit together");
    return !store->status;
}

void pa_store_bytes(pa_store *store, void *bytes, size_t count, size_t size) {
    const size_t length = pa_times(count, size);
    if (store->status || length == 0)
        return;
    if (!store->loading) {
        pa_text_append(&store->written, bytes, length);
        pa_store_try(store, pa_text_status(&store->written));
    } else if (pa_store_check(store, length <= (size_t)(store->end - store->at))) {
        memcpy(bytes, store->at, length);
        store->at += length;
    }
}

void pa_store_skip(pa_store *store, size_t length) {
    if (pa_store_check(store, length <= (size_t)(store->end - store->at)))
        store->at += length;
}

void pa_store_size(pa_store *store, size_t *size, size_t limit) {
    size_t stored = *size;
    PA_STORE(store, stored);
    if (store->loading && pa_store_check(store, stored <= limit))
        *size = stored;
}

void pa_store_flag(pa_store *store, bool *flag) {
    uint8_t stored = *flag;
    PA_STORE(store, stored);
    if (store->loading)
        *flag = stored != 0;
}

void pa_store_value(pa_store *store, pullarm_value **value) {
    pa_text json = {0};
    if (!store->loading) {
        pa_value_write(&json, *value);
        pa_store_try(store, pa_text_status(&json));
        PA_STORE(store, json.length);
        PA_STORE_ARRAY(store, json.data, json.length);
        pa_text_free(&json);
        return;
    }
    size_t length = 0;
    PA_STORE(store, length);
    if (!pa_store_check(store, length <= (size_t)(store->end - store->at)))
        return;
    pullarm_value_destroy(*value);
    pa_store_try(store, pa_value_parse(store->at, length, value));
    store->at += length;
}
