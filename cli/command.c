/* The command: finds the subcommand, and turns its status into a message and an exit code. */
#include "cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
#define COMMANDS(X) \
    X(run) \
    X(evaluate) \
    X(llm) \
    X(data) \
    X(report) \
    X(flow) \
    X(list) \
    /* in the order of `pullarm --help` */
/* clang-format on */

#define DECLARE(name) extern const command name##_command;
#define LIST(name) &name##_command,

COMMANDS(DECLARE)

static const command *const commands[] = {COMMANDS(LIST) NULL};

static void print_overview(FILE *to) {
    fputs("pullarm finds out how well something explores.\n\n", to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  pullarm %-9s %s\n", (*each)->name, (*each)->summary);
    fputs("\nEach has --help. To start, with nothing to download: pullarm run\n", to);
}

static pullarm_status invoke(const command *which, char **arguments) {
    invocation call;
    speak_for(which);
    bool helped = false;
    pullarm_status status = parse_arguments(which, arguments, &call, &helped);
    if (!status && !helped)
        status = which->run(&call);
    pullarm_value_destroy(call.settings);
    return status;
}

static pullarm_status dispatch(char **arguments) {
    const char *name = arguments[0];
    const char *instruction_set;
    TRY(pullarm_instruction_set(&instruction_set));
    if (strcmp(name, "help") == 0 && arguments[1])
        return dispatch((char *[]){arguments[1], (char[]){"--help"}, NULL});
    for (const command *const *each = commands; *each; each++)
        if (strcmp((*each)->name, name) == 0)
            return invoke(*each, arguments + 1);
    if (strcmp(name, "--version") == 0)
        printf("pullarm %s (%s)\n", pullarm_version(), instruction_set);
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_overview(stdout);
    else
        return refuse("unknown command '%s'; `pullarm --help` lists them", name);
    return PULLARM_OK;
}

int cli_main(int count, char **arguments) {
    if (count < 2) {
        print_overview(stderr);
        return 2;
    }
    const pullarm_status status = dispatch(arguments + 1);
    clear_progress();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "pullarm: cannot write the results: %s\n", strerror(errno));
        return 1;
    }
    if (status)
        print_message("pullarm", pullarm_last_error());
    return status == PULLARM_OK ? 0 : status == PULLARM_INVALID ? 2 : 1;
}
