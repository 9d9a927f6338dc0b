/* A model's turn, as a map that transcripts store: reply and, where the server gave them,
 * tool_calls, refusal, reasoning, finish_reason, cost and the counts of pa_token_kinds. */
#ifndef PA_LLM_CHAT_TURN_H
#define PA_LLM_CHAT_TURN_H

#include "base/value.h"

typedef enum pa_token_kind {
    PA_PROMPT,
    PA_COMPLETION,
    PA_REASONING,
    PA_CACHED,
    PA_TOKEN_KINDS
} pa_token_kind;
extern const char *const pa_token_kinds[PA_TOKEN_KINDS];

/* Whether a value is believable as a count, such as that of one turn's tokens. Accepts NULL. */
bool pa_is_count(const pullarm_value *value);

/* From the parts of a chat completion, any of which may be NULL. */
pullarm_status pa_turn_make(const pullarm_value *message, const pullarm_value *finish_reason,
                            const pullarm_value *usage, pullarm_value **turn);

typedef enum pa_ending {
    PA_FINISHED,
    PA_CUT_OFF, /* by a limit on tokens */
    PA_BROKEN   /* in any other way, so the turn is no move */
} pa_ending;

/* `accepted` lists further finish reasons that are good, and may be NULL. */
pa_ending pa_turn_ending(const pullarm_value *turn, const pullarm_value *accepted);

#endif
