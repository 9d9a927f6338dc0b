#include "formats/paths.h"

#include "base/file.h"
#include "table/cell.h"

#include <glob.h>

enum { MOST_FILES = 100000 };

static pullarm_status add(pa_paths *paths, const char *path) {
    if (paths->count == MOST_FILES)
        return PA_INVALID("a table has at most %d files", MOST_FILES);
    PA_TRY(PA_RESERVE(paths->items, paths->capacity, paths->count + 1));
    paths->items[paths->count] = pa_copy_text(path, strlen(path));
    return paths->items[paths->count++] ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* Where two names part within a number, the shorter number comes first. */
static int naturally(const void *left, const void *right) {
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    const size_t digits[] = {strspn(a + at, "0123456789"), strspn(b + at, "0123456789")};
    const bool numbers = (digits[0] && digits[1]) || (at && pa_is_digit(a[at - 1]));
    return numbers && digits[0] != digits[1] ? (digits[0] > digits[1]) - (digits[0] < digits[1])
                                             : strcmp(a, b);
}

static pullarm_status add_matches(pa_paths *paths, const char *pattern) {
    if (!strpbrk(pattern, "*?[") || pa_is_file(pattern))
        return add(paths, pattern);
    glob_t found = {0};
    const int code = glob(pattern, GLOB_NOSORT, NULL, &found);
    pullarm_status status = code == GLOB_NOSPACE ? PA_FAIL(PULLARM_NO_MEMORY, "out of memory")
                            : code               ? PA_INVALID("no file matches %s", pattern)
                                                 : PULLARM_OK;
    if (!status)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, naturally);
    for (size_t i = 0; i < found.gl_pathc && !status; i++)
        status = add(paths, found.gl_pathv[i]);
    globfree(&found);
    return status;
}

pullarm_status pa_paths_expand(const pullarm_value *given, pa_paths *paths) {
    *paths = (pa_paths){0};
    if (given->type == PULLARM_STRING)
        return add_matches(paths, given->text);
    for (size_t i = 0; i < given->count; i++) {
        const char *path = given->items[i]->text;
        if (!path || (given->count > 1 && strcmp(path, "-") == 0))
            return PA_INVALID("a list of a table's files holds paths, and not standard input");
        PA_TRY(add_matches(paths, path));
    }
    return paths->count ? PULLARM_OK : PA_INVALID("the list of a table's files is empty");
}

void pa_paths_free(pa_paths *paths) {
    pa_free_all((void **)paths->items, paths->count);
    free(paths->items);
    *paths = (pa_paths){0};
}

void pa_paths_name(const pullarm_value *given, bool without_folder, char *out, size_t size) {
    const char *first = (given->count ? given->items[0] : given)->text;
    first = strcmp(first, "-") == 0 ? "standard input"
            : without_folder        ? pa_path_base(first)
                                    : first;
    pa_format(out, size, given->count > 1 ? "%s and %zu more" : "%s", first, given->count - 1);
}
