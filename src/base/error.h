/* Failures: a status goes up the stack while its message waits in thread-local storage. */
#ifndef PA_BASE_ERROR_H
#define PA_BASE_ERROR_H

#include "pullarm/base.h"

#define PA_PRINTF(string, first) __attribute__((format(printf, string, first)))

enum { PA_MESSAGE_SIZE = 1024 };

/* Records the message. Control characters in it become visible escapes, so it may quote input. */
void pa_error_set(const char *format, ...) PA_PRINTF(1, 2);
#define PA_FAIL(status, ...) (pa_error_set(__VA_ARGS__), (status))
#define PA_INVALID(...) PA_FAIL(PULLARM_INVALID, __VA_ARGS__)

/* Says where a failure happened: puts "<text>: " before its message. Passes PULLARM_OK through. */
void pa_error_prefix(const char *format, ...) PA_PRINTF(1, 2);
#define PA_WITHIN(status, ...) ((status) ? (pa_error_prefix(__VA_ARGS__), (status)) : PULLARM_OK)

/* Describes errno after a failed system call. A path that is wrong counts as bad input. */
void pa_error_system(const char *verb, const char *path);
bool pa_errno_blames_path(void);
#define PA_SYSTEM(verb, path)                                                                      \
    (pa_error_system(verb, path), pa_errno_blames_path() ? PULLARM_INVALID : PULLARM_IO)

/* Returns from the calling function if `call` fails. */
#define PA_TRY(call)                                                                               \
    do {                                                                                           \
        const pullarm_status pa_tried = (call);                                                    \
        if (pa_tried != PULLARM_OK)                                                                \
            return pa_tried;                                                                       \
    } while (0)

/* Refuses a NULL argument of a public function by name. */
#define PA_REQUIRE(argument)                                                                       \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return PA_INVALID("%s: %s is NULL", __func__, #argument);                              \
    } while (0)

/* Copies a caller's size-prefixed struct into ours, whichever version it was compiled against. */
pullarm_status pa_struct_read(void *ours, size_t our_size, const void *theirs, const char *name);
#define PA_STRUCT_READ(ours, theirs) pa_struct_read(&(ours), sizeof(ours), theirs, #theirs)

/* The same for an observer, which may be NULL. */
pullarm_status pa_observer_read(pullarm_observer *ours, const pullarm_observer *observer);

/* Both accept a NULL observer. pa_progress fails with PULLARM_CANCELLED when asked to stop. */
void pa_notice(const pullarm_observer *observer, const char *format, ...) PA_PRINTF(2, 3);
pullarm_status pa_progress(const pullarm_observer *observer, const char *task, uint64_t done,
                           uint64_t total);

#endif
