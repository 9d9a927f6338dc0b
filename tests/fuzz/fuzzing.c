#include "fuzzing.h"

#include "base/file.h"
#include "base/random.h"
#include "support/starving.h"

enum { LARGEST_ALLOCATION = 64 << 20, MOST_KEPT = 64 };

static void *kept[MOST_KEPT];
static size_t kept_count;
static const char *folder;

/* Zeroed memory that is freed once the input is done with. */
static char *keep(size_t size) {
    fuzz_assert(kept_count < MOST_KEPT);
    char *memory = calloc(size, 1);
    fuzz_assert(memory);
    kept[kept_count++] = memory;
    return memory;
}

void fuzz_abort(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: expected %s; the last error was: %s\n", file, line, condition,
                  pullarm_last_error());
    abort();
}

void fuzz_forget_error(void) { pa_error_set("%s", ""); }

bool fuzz_accepted(pullarm_status status, const char *file, int line) {
    if (status == PULLARM_OK)
        return true;
    const char *message = pullarm_last_error();
    if (!message[0])
        fuzz_abort(file, line, "a message");
    for (; *message; message++)
        if ((unsigned char)*message < ' ' && *message != '\n')
            fuzz_abort(file, line, "no control characters in the message");
    return false;
}

const char *fuzz_path(const char *name) {
    char *path = keep(PA_PATH_SIZE);
    fuzz_assert(pa_path_join(path, folder, name) == PULLARM_OK);
    char parent[PA_PATH_SIZE];
    pa_format(parent, sizeof parent, "%.*s", (int)(pa_path_base(path) - path), path);
    fuzz_assert(pa_make_folders(parent) == PULLARM_OK);
    return path;
}

const char *fuzz_file(const char *name, const void *bytes, size_t length) {
    const char *path = fuzz_path(name);
    FILE *stream = fopen(path, "wb");
    fuzz_assert(stream && fwrite(bytes, 1, length, stream) == length && fclose(stream) == 0);
    return path;
}

const char *fuzz_sealed(const char *bytes, size_t length) {
    enum { LENGTH_AT = 24, HEADER = 32, CHECKSUM = 8 };
    char *copy = memcpy(keep(length + 1), bytes, length);
    if (length >= HEADER + CHECKSUM) {
        const uint64_t body = length - HEADER - CHECKSUM;
        memcpy(copy + LENGTH_AT, &body, sizeof body);
        const uint64_t checksum = pa_hash(copy, length - CHECKSUM, 0);
        memcpy(copy + length - CHECKSUM, &checksum, sizeof checksum);
    }
    return copy;
}

static bool count_down(void *user, const char *task, uint64_t done, uint64_t total) {
    (void)task, (void)done, (void)total;
    size_t *left = user;
    return *left > 0 && --*left > 0;
}

const pullarm_observer *fuzz_observer(size_t reports) {
    static size_t left;
    static const pullarm_observer observer = {sizeof observer, &left, .progress = count_down};
    left = reports;
    return &observer;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (!folder) {
        folder = scratch_path("input");
        fuzz_assert(setenv("PULLARM_OFFLINE", "1", 1) == 0);
        fuzz_assert(setenv("PULLARM_CACHE", scratch_path("input/cache"), 1) == 0);
        fuzz_assert(unsetenv("PULLARM_DATA") == 0);
        fuzz_assert(freopen("/dev/null", "r", stdin));
        fail_allocations_above(LARGEST_ALLOCATION);
    }
    fuzz(memcpy(keep(length + 1), bytes, length), length);
    remove_folder(folder);
    while (kept_count > 0)
        free(kept[--kept_count]);
    return 0;
}
