/* What the subcommands share. They use the public API alone. */
#ifndef CLI_H
#define CLI_H

#include "pullarm/pullarm.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const pullarm_status tried = (call);                                                       \
        if (tried != PULLARM_OK)                                                                   \
            return tried;                                                                          \
    } while (0)

typedef enum flag_kind {
    FLAG_SWITCH,     /* true when present */
    FLAG_TEXT,       /* taken literally */
    FLAG_VALUE,      /* parsed: a number, a word or JSON */
    FLAG_TEXTS,      /* may be repeated; a list */
    FLAG_NAMES,      /* likewise, and split at commas */
    FLAG_ASSIGNMENT, /* KEY=VALUE, may be repeated; a map */
    FLAG_SWEEP       /* likewise, KEY=A,B,C; a map of lists */
} flag_kind;

/* A flag, and the key under which it goes into the settings. A row without a name ends a table. */
typedef struct flag {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    flag_kind kind;
    const char *key; /* "inner.key" puts it into a map inside the settings */
    const char *placeholder;
    const char *help;
} flag;

typedef struct invocation {
    pullarm_value *settings; /* from the flags */
    char **words;            /* the other arguments */
    size_t word_count;
    bool json;
} invocation;

typedef struct command {
    const char *name;
    const char *words; /* for the usage line */
    size_t min_words, max_words;
    const char *summary;
    const char *example;
    const flag *flags; /* besides --json and --help; may be NULL */
    pullarm_status (*run)(invocation *call);
} command;

/* The whole command, given main's arguments, which end with a NULL. It reorders them and writes
 * into them. Returns the exit status. */
int cli_main(int count, char **arguments);

/* Fills `call`, or prints the command's help and sets *helped. Reorders `arguments`. */
pullarm_status parse_arguments(const command *which, char **arguments, invocation *call,
                               bool *helped);

/* Puts the words under `key`: one as it is, and several as a list. */
pullarm_status store_words(const invocation *call, const char *key);

/* A map's member as text. If it is none, the first gives NULL and the second "". */
static inline const char *string_in(const pullarm_value *map, const char *key) {
    return pullarm_value_string(pullarm_value_get(map, key));
}
static inline const char *text_of(const pullarm_value *map, const char *key) {
    const char *text = string_in(map, key);
    return text ? text : "";
}

/* Fails with PULLARM_INVALID and this message. */
pullarm_status refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes "PREFIX: TEXT" to standard error. Where the library names an option, as `key=value`, it
 * shows how to give that to the subcommand last spoken for. */
void print_message(const char *prefix, const char *text);
void speak_for(const command *which);

/* Writes notices, and on a terminal a progress bar, to standard error. From the first call on,
 * Ctrl-C cancels through it; a second Ctrl-C ends the program at once. */
const pullarm_observer *terminal_observer(void);
/* Takes the progress bar away. Call before printing anything else. */
void clear_progress(void);

/* Print to standard output, and release their argument. */
pullarm_status print_json(pullarm_value *value);
void print_text(char *text);
/* Fails afterwards if any run did. */
pullarm_status print_results(pullarm_results *results, bool json);

/* For `pullarm llm` and its folders. Playing prints the results, and fails if they lack episodes.
 */
bool has_transcripts(const char *folder);
pullarm_status play_text_bandit(const pullarm_value *settings, bool json);

#endif
