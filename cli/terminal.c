/* Output: results to standard output, and all else to standard error. */
#include "cli.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;
static bool bar_shown;

static void on_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void clear_progress(void) {
    if (bar_shown)
        fputs("\r\x1b[K", stderr);
    bar_shown = false;
}

static void notice(void *user, const char *text) {
    (void)user;
    clear_progress();
    print_message("note", text);
}

static void describe_progress(char *line, size_t size, uint64_t done, uint64_t total,
                              double elapsed) {
    if (total == 0 || done == 0 || done > total) {
        snprintf(line, size, "%llu", (unsigned long long)done);
        return;
    }
    const double share = (double)done / (double)total;
    const long left = (long)(elapsed * (1 - share) / share + 1);
    snprintf(line, size, "[%-20.*s] %3.0f%%, %ld:%02ld left", (int)(20 * share),
             "====================", 100 * share, left / 60, left % 60);
}

/* A terminal gets a bar once a task has lasted half a second; a log gets a line every minute. */
static bool progress(void *user, const char *task, uint64_t done, uint64_t total) {
    static char current[64];
    static double started;
    static double shown;
    (void)user;
    const double now = seconds();
    if (strncmp(current, task, sizeof current - 1) != 0) {
        snprintf(current, sizeof current, "%s", task);
        started = shown = now;
    }
    const bool terminal = isatty(STDERR_FILENO);
    if (now - shown >= (!terminal ? 60 : bar_shown ? 0.1 : 0.5)) {
        char line[96];
        describe_progress(line, sizeof line, done, total, now - started);
        fprintf(stderr, terminal ? "\r%.36s %s\x1b[K" : "%s %s\n", current, line);
        bar_shown = terminal;
        shown = now;
    }
    return !interrupted;
}

const pullarm_observer *terminal_observer(void) {
    static const pullarm_observer observer = {sizeof observer, NULL, notice, progress};
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND},
              NULL);
    return &observer;
}

void print_text(char *text) {
    clear_progress();
    fputs(text, stdout);
    pullarm_free(text);
}

pullarm_status print_json(pullarm_value *value) {
    char *json = NULL;
    const pullarm_status status = pullarm_value_format(value, &json);
    pullarm_value_destroy(value);
    TRY(status);
    print_text(json);
    putchar('\n');
    return PULLARM_OK;
}
