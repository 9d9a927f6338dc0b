/* What every part of pullarm shares: statuses, messages and progress reports.
 *
 * The library never prints, never exits and ignores the locale. A handle is used by one thread at
 * a time; separate handles may be used at once. Every destroy function accepts NULL.
 *
 * A struct that the caller fills starts with `size`, to be set to its sizeof. Later versions only
 * append fields, and read those that an older caller lacks as zero. */
#ifndef PULLARM_BASE_H
#define PULLARM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PULLARM_VERSION "0.2.0"

#ifdef __cplusplus
#define PULLARM_API extern "C" __attribute__((visibility("default")))
#else
#define PULLARM_API __attribute__((visibility("default")))
#endif

typedef enum pullarm_status {
    PULLARM_OK = 0,
    PULLARM_INVALID = 1,   /* a bad argument, option or input file */
    PULLARM_NO_MEMORY = 2, /* also a model that would not fit */
    PULLARM_IO = 3,        /* the disk or the network failed */
    PULLARM_CANCELLED = 4, /* an observer asked to stop */
    PULLARM_FAILED = 5     /* anything else: a model diverged, a callback failed */
} pullarm_status;

/* Why this thread's latest failed call failed. Valid until its next call into the library. */
PULLARM_API const char *pullarm_last_error(void);

/* For callbacks: records `message` as the reason for a failure and returns `status`. */
PULLARM_API pullarm_status pullarm_fail(pullarm_status status, const char *message);

PULLARM_API const char *pullarm_version(void);

/* The instruction set in use: "avx512", "avx2", "neon" or "scalar". It is the best that the
 * processor has, unless the variable PULLARM_KERNELS names another. Fails if that one cannot run.
 */
PULLARM_API pullarm_status pullarm_instruction_set(const char **name);

/* Releases text or bytes that the library handed over. */
PULLARM_API void pullarm_free(void *memory);

/* Follows a long call. Both functions are optional, and run on the thread that made the call. */
typedef struct pullarm_observer {
    size_t size;
    void *user;
    /* Something the user should know, as one line of plain text. */
    void (*notice)(void *user, const char *text);
    /* Called several times a second; `total` is 0 when unknown. Return false to cancel. */
    bool (*progress)(void *user, const char *task, uint64_t done, uint64_t total);
} pullarm_observer;

#endif
