#include "support/testing.h"

#include "base/file.h"
#include "kernels/dispatch.h"

#include <ftw.h>

void fail_at(const char *file, int line, const char *format, ...) {
    char message[2 * PA_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    print_error("%s\n", message);
    _fail(file, line);
    abort();
}

void check_failure(pullarm_status got, pullarm_status status, const char *words, const char *file,
                   int line) {
    if (got != status || !strstr(pullarm_last_error(), words))
        fail_at(file, line, "expected status %d with \"%s\", got %d with \"%s\"", status, words,
                got, got ? pullarm_last_error() : "");
}

void check_close(double actual, double expected, double tolerance, const char *what,
                 const char *file, int line) {
    if (actual != expected && !(fabs(actual - expected) / fmax(1, fabs(expected)) <= tolerance))
        fail_at(file, line, "%s is %.17g, expected %.17g within %g", what, actual, expected,
                tolerance);
}

void require_instruction_set(void) {
    if (pa_isa_check()) {
        print_message("%s\n", pullarm_last_error());
        exit(77);
    }
}

/* Keeps memory reachable, so that the leak checker reports only the library's leaks. */
static void *keep(void *memory) {
    static void **kept;
    static size_t count;
    static size_t capacity;
    assert_ok(memory ? PA_RESERVE(kept, capacity, count + 1) : PULLARM_NO_MEMORY);
    kept[count++] = memory;
    return memory;
}

void *scratch(size_t count, size_t size) { return keep(pa_allocate(count, size)); }

const pullarm_value *parsed(const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    pullarm_value *value = NULL;
    assert_ok(pullarm_value_parse(text, &value));
    return keep(value);
}

const pullarm_value *seeded(const pullarm_value *options) {
    pullarm_value *all = pa_value_new(PULLARM_MAP);
    pa_put_integer(all, "seed", 0);
    pa_put_all(all, options);
    return keep(all);
}

static const char *joined(const char *folder, const char *name) {
    char *path = scratch(PA_PATH_SIZE, 1);
    assert_ok(pa_path_join(path, folder, name));
    return path;
}

const char *source_path(const char *name) { return joined(PA_SOURCE_DIR, name); }

const pullarm_value *vector_file(const char *name) {
    pa_text text = {0};
    pullarm_value *value = NULL;
    assert_ok(pa_file_read(joined(source_path("tests/vectors"), name), SIZE_MAX, &text));
    assert_ok(pa_value_parse(text.data, text.length, &value));
    pa_text_free(&text);
    return keep(value);
}

static char scratch_folder[PA_PATH_SIZE];

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

void remove_folder(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static void remove_scratch_folder(void) { remove_folder(scratch_folder); }

const char *scratch_path(const char *name) {
    if (!scratch_folder[0]) {
        const char *temporary = getenv("TMPDIR");
        assert_ok(pa_path_join(scratch_folder, temporary ? temporary : "/tmp", "pullarm-XXXXXX"));
        assert_non_null(mkdtemp(scratch_folder));
        assert_int_equal(atexit(remove_scratch_folder), 0);
    }
    return joined(scratch_folder, name);
}

/* Returns the count, and fills `out` unless it is NULL. */
static size_t flatten(const pullarm_value *value, double *out) {
    if (value->type != PULLARM_LIST) {
        if (out)
            *out = pullarm_value_real(value);
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < value->count; i++)
        count += flatten(value->items[i], out ? out + count : NULL);
    return count;
}

double *doubles_of(const pullarm_value *lists) {
    double *numbers = scratch(flatten(lists, NULL), sizeof *numbers);
    flatten(lists, numbers);
    return numbers;
}

float *floats_of(const pullarm_value *lists) {
    const size_t count = flatten(lists, NULL);
    const double *wide = doubles_of(lists);
    float *numbers = scratch(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)wide[i];
    return numbers;
}
