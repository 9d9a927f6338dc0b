/* Finding the move in a model's reply. docs/text-bandit.md has the rules, with examples. */
#ifndef PA_LLM_REPLY_H
#define PA_LLM_REPLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PA_NO_ARM UINT32_MAX

typedef struct pa_span {
    const char *begin, *end;
} pa_span;

/* How many of the first bytes are UTF-8 without NUL. */
size_t pa_sound_length(const char *bytes, size_t length);

/* What is left of a reply without its thinking and the white space around the rest. */
pa_span pa_reply_visible(const char *reply, size_t length);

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
pa_reading pa_reply_read(pa_span visible, size_t arms, pa_reading_rule rule);

#endif
