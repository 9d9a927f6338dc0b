/* The transcripts of a run: a file of JSON lines, to which each turn is added as it happens. The
 * first line says what was played. A model's first turn in each run has a `setup`, which says how
 * it was asked; docs/text-bandit.md describes the rest. */
#ifndef PA_LLM_FOLDER_TRANSCRIPT_H
#define PA_LLM_FOLDER_TRANSCRIPT_H

#include "base/file.h"
#include "base/value.h"

#include <sys/types.h>

#define PA_TRANSCRIPT_NAME "transcripts.jsonl"
#define PA_TRANSCRIPT_KIND "llm transcripts"
#define PA_FUNCTION_ENDPOINT "a function" /* in the setup of a model that is no server's */

enum { PA_TRANSCRIPT_FORMAT = 2, PA_MAX_AGENTS = 1000, PA_SAMPLE_EXAMPLES = 3 };

typedef struct pa_transcript {
    FILE *file; /* NULL when there is none */
    bool writing;
    char path[PA_PATH_SIZE];
    pullarm_value *header; /* of an earlier run that has turns in the file, or NULL */
    pullarm_value *setups; /* by model, the latest `setup` among those turns */
    char *buffer;          /* the line read last */
    size_t capacity;
    size_t line; /* the number of those read */
    off_t whole; /* where the last whole line ends */
} pa_transcript;

/* Opens the file in `folder`, if there is one. For `writing`, which takes a claim on the folder, it
 * creates one. Call pa_transcript_close afterwards, whether or not this succeeded. */
pullarm_status pa_transcript_open(pa_transcript *transcript, const char *folder, bool writing);
void pa_transcript_close(pa_transcript *transcript);

typedef pullarm_status pa_turn_visitor(void *user, const pullarm_value *turn);

/* Shows `replay` every turn in a file that has a header. */
pullarm_status pa_transcript_replay(pa_transcript *transcript, pa_turn_visitor *replay, void *user);

/* After that, readies the file for more turns: drops a torn line, and gives it `header` if it has
 * none. */
pullarm_status pa_transcript_begin(pa_transcript *transcript, const pullarm_value *header);

/* Shows `visit` the turns in the file of `folder`, if there is one, that belong to the first
 * rollout of the first few examples. It passes over lines that it cannot read.
 */
pullarm_status pa_transcript_sample(const char *folder, pa_turn_visitor *visit, void *user);

/* Once this returns, the turn survives the death of the process. Does nothing unless `writing`. */
pullarm_status pa_transcript_add(pa_transcript *transcript, const pullarm_value *turn);

#endif
