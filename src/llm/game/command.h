/* Finding the move in a model's words. docs/text-bandit.md has the rules, with examples. */
#ifndef PA_LLM_GAME_COMMAND_H
#define PA_LLM_GAME_COMMAND_H

#include "llm/game/framing.h"
#include "llm/game/span.h"

#define PA_NO_ARM UINT32_MAX

/* A command is an arm's number or name between two texts, either of which may be empty. */
typedef struct pa_syntax {
    pa_span before, after;
    const pa_framing *framing;
    size_t arms;
} pa_syntax;

typedef enum pa_reading_rule {
    PA_READ_ANYWHERE, /* the last command alone on its line, or else the last of all */
    PA_READ_OWN_LINE, /* only the former: in unfinished prose a mention is no decision */
    PA_READ_BARE      /* the whole text is one command */
} pa_reading_rule;

typedef struct pa_reading {
    uint32_t arm;   /* PA_NO_ARM for an invalid reply */
    bool ambiguous; /* its commands name different arms */
} pa_reading;

/* Takes any bytes, in time linear in their number. */
pa_reading pa_command_read(const pa_syntax *syntax, pa_span text, pa_reading_rule rule);

/* These append an arm's number or name, and the command for it. PA_NO_ARM is written as the
 * framing's blank. */
void pa_arm_write(const pa_framing *framing, uint32_t arm, pa_text *out);
void pa_command_write(const pa_syntax *syntax, uint32_t arm, pa_text *out);

#endif
