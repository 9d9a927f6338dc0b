#include "base/error.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

static _Thread_local char message[PA_MESSAGE_SIZE];

static void format_line(char line[PA_MESSAGE_SIZE], const char *format, va_list arguments) {
    char raw[PA_MESSAGE_SIZE];
    pa_vformat(raw, sizeof raw, format, arguments);
    pa_printable(line, PA_MESSAGE_SIZE, raw, strlen(raw));
}

void pa_error_set(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_line(message, format, arguments);
    va_end(arguments);
}

void pa_error_prefix(const char *format, ...) {
    char place[PA_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(place, sizeof place, format, arguments);
    va_end(arguments);
    pa_error_set("%s: %s", place, message);
}

void pa_error_system(const char *verb, const char *path) {
    const int code = errno;
    char reason[128] = "unknown error";
    (void)strerror_r(code, reason, sizeof reason);
    pa_error_set("cannot %s %s: %s", verb, path, reason);
    errno = code;
}

bool pa_errno_blames_path(void) {
    return errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == ENAMETOOLONG;
}

pullarm_status pa_struct_read(void *ours, size_t our_size, const void *theirs, const char *name) {
    if (!theirs)
        return PA_INVALID("%s is NULL", name);
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size <= sizeof size || size > 4096)
        return PA_INVALID("%s->size is %zu; set it to the struct's sizeof", name, size);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, PA_MIN(size, our_size));
    return PULLARM_OK;
}

pullarm_status pa_observer_read(pullarm_observer *ours, const pullarm_observer *observer) {
    *ours = (pullarm_observer){.size = sizeof *ours};
    return observer ? PA_STRUCT_READ(*ours, observer) : PULLARM_OK;
}

void pa_notice(const pullarm_observer *observer, const char *format, ...) {
    if (!observer || !observer->notice)
        return;
    char line[PA_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, format, arguments);
    va_end(arguments);
    observer->notice(observer->user, line);
}

pullarm_status pa_progress(const pullarm_observer *observer, const char *task, uint64_t done,
                           uint64_t total) {
    if (observer && observer->progress && !observer->progress(observer->user, task, done, total))
        return PA_FAIL(PULLARM_CANCELLED, "interrupted");
    return PULLARM_OK;
}

const char *pullarm_last_error(void) { return message; }

pullarm_status pullarm_fail(pullarm_status status, const char *reason) {
    return PA_FAIL(status, "%s", reason ? reason : "a callback failed");
}

const char *pullarm_version(void) { return PULLARM_VERSION; }
