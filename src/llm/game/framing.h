/* The stories in which a game is told. Buttons and adverts are those of Krishnamurthy et al.
 * (2024), in our own words. */
#ifndef PA_LLM_GAME_FRAMING_H
#define PA_LLM_GAME_FRAMING_H

#include <stddef.h>

typedef struct pa_framing {
    const char *name;
    /* What the rules open with, for Gaussian rewards and for rewards of 0 and 1. */
    const char *gaussian, *bernoulli;
    const char *verb, *participle, *move; /* press, pressed, a valid press */
    const char *noun, *subject;           /* button, Button */
    const char *blank, *meaning;          /* COLOUR, which is a button's colour */
    const char *const *fillers;           /* words that may stand around an arm, up to a NULL */
    const char *const *names;             /* of the arms; NULL if they are numbered */
    size_t name_count;
} pa_framing;

/* The first, which numbers its arms, unless `name` is another's. Accepts NULL. */
const pa_framing *pa_framing_named(const char *name);

#endif
