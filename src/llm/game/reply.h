/* What a model said and called, as a move and as a message of the conversation. */
#ifndef PA_LLM_GAME_REPLY_H
#define PA_LLM_GAME_REPLY_H

#include "llm/game/game.h"

/* It borrows from what it was read from. */
typedef struct pa_reply {
    pa_reading reading;
    bool cut_off;              /* by a token limit */
    pa_span visible;           /* its words, without the reasoning */
    bool called;               /* a tool call made its valid move */
    const pullarm_value *call; /* that one, if it is to be sent back as it came */
} pa_reply;

/* `calls` is a message's tool_calls, or NULL. Fails only when memory runs out. */
pullarm_status pa_reply_read(const pullarm_text_game *game, pa_span text,
                             const pullarm_value *calls, bool cut_off, pa_reply *reply);

/* Appends the assistant's message in JSON, as later requests have it. */
void pa_reply_write(const pullarm_text_game *game, const pa_reply *reply, pa_text *json);

/* Appends a message's content: a string, null, or a list of parts of which only text is said. */
void pa_content_words(const pullarm_value *content, pa_text *words);

/* Makes the list of tools that a request offers, and a list of one call that plays `arm`. */
pullarm_status pa_tools_make(const pa_syntax *syntax, pullarm_value **tools);
pullarm_status pa_calls_make(const pa_syntax *syntax, uint32_t arm, size_t turn,
                             pullarm_value **calls);

#endif
