/* The transcripts of a run: a file of JSON lines, to which each turn is added as it happens. The
 * first line says what was played. A model's first turn in each run has a `setup`, which says how
 * it was asked; docs/text-bandit.md describes the rest. */
#ifndef PA_LLM_TRANSCRIPT_H
#define PA_LLM_TRANSCRIPT_H

#include "base/file.h"
#include "llm/game.h"

#include <sys/types.h>

#define PA_TRANSCRIPT_NAME "transcripts.jsonl"

enum { PA_MAX_AGENTS = 1000, PA_SAMPLE_EXAMPLES = 3 };

typedef struct pa_transcript {
    FILE *file; /* NULL when the run keeps none */
    char path[PA_PATH_SIZE];
    pullarm_value *header; /* of an earlier run that has turns in the file, or NULL */
    pullarm_value *setups; /* by model, the latest `setup` among those turns */
    char *buffer;          /* the line read last */
    size_t capacity;
    size_t line; /* the number of those read */
    off_t whole; /* where the last whole line ends */
} pa_transcript;

/* Opens or creates the file in `folder`, which the caller has claimed. Call pa_transcript_close
 * afterwards, whether or not this succeeded. */
pullarm_status pa_transcript_open(pa_transcript *transcript, const char *folder);
void pa_transcript_close(pa_transcript *transcript);

typedef pullarm_status pa_turn_visitor(void *user, const pullarm_value *turn);

/* Starts the file with this game and sampling, or else checks that it was started with the same and
 * shows `replay` every turn in it. `sampling` is NULL for a run that will add no turn. */
pullarm_status pa_transcript_begin(pa_transcript *transcript, const pullarm_text_game *game,
                                   const pullarm_value *sampling, pa_turn_visitor *replay,
                                   void *user);

/* Shows `visit` the turns in the file of `folder`, if there is one, that belong to the first
 * rollout of the first few examples. It passes over lines that it cannot read.
 */
pullarm_status pa_transcript_sample(const char *folder, pa_turn_visitor *visit, void *user);

/* Once this returns, the turn survives the death of the process. */
pullarm_status pa_transcript_add(pa_transcript *transcript, const pullarm_value *turn);

#endif
