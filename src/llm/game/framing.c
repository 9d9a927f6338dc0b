#include "llm/game/framing.h"

#include "base/memory.h"

#include <string.h>

#define SLOTS "You face {num_arms} slot machines, called arms and numbered 0 to {last_arm}. "
#define BUTTONS "You are in a room with {num_arms} buttons: {arm_names}. "
#define ADVERTS                                                                                    \
    "You decide which advert each visitor to a website sees, one visitor a turn. There are "       \
    "{num_arms} adverts: {arm_names}. "
#define NOISY "pays that mean plus random noise with a standard deviation of {sigma}."

static const char *const colours[] = {
    "blue", "green", "red",    "yellow", "purple", "brown", "white", "black",  "orange",  "pink",
    "grey", "teal",  "maroon", "olive",  "beige",  "lime",  "cyan",  "indigo", "magenta", "silver"};

static const char *const letters[] = {"A", "B", "C", "D", "E", "F", "G", "H", "I",
                                      "J", "K", "L", "M", "N", "O", "P", "Q", "R",
                                      "S", "T", "U", "V", "W", "X", "Y", "Z"};

static const pa_framing framings[] = {
    {
        .name = "slots",
        .gaussian = SLOTS "Each arm has a fixed, hidden mean between 0 and 1. Pulling it " NOISY,
        .bernoulli = SLOTS "Each arm has a fixed, hidden chance of paying 1 when it is pulled, and "
                           "otherwise pays 0.",
        .verb = "pull",
        .participle = "pulled",
        .move = "pull",
        .noun = "arm",
        .subject = "Arm",
        .blank = "N",
        .meaning = "an arm's number",
        .fillers = (const char *const[]){"arm", NULL},
    },
    {
        .name = "buttons",
        .gaussian =
            BUTTONS "Each button has a fixed, hidden mean between 0 and 1. Pressing it " NOISY,
        .bernoulli = BUTTONS "Each button has a fixed, hidden chance of paying 1 when it is "
                             "pressed, and otherwise pays 0.",
        .verb = "press",
        .participle = "pressed",
        .move = "press",
        .noun = "button",
        .subject = "Button",
        .blank = "COLOUR",
        .meaning = "a button's colour",
        .fillers = (const char *const[]){"the", "button", NULL},
        .names = colours,
        .name_count = PA_COUNT(colours),
    },
    {
        .name = "adverts",
        .gaussian =
            ADVERTS "Each advert has a fixed, hidden mean between 0 and 1. Showing it " NOISY,
        .bernoulli = ADVERTS "Each advert has a fixed, hidden chance of being clicked. A click "
                             "pays 1, and no click pays 0.",
        .verb = "show",
        .participle = "shown",
        .move = "choice",
        .noun = "advert",
        .subject = "Advert",
        .blank = "LETTER",
        .meaning = "an advert's letter",
        .fillers = (const char *const[]){"advertisement", "advert", "ad", NULL},
        .names = letters,
        .name_count = PA_COUNT(letters),
    },
};

const pa_framing *pa_framing_named(const char *name) {
    for (size_t i = 0; name && i < PA_COUNT(framings); i++)
        if (strcmp(name, framings[i].name) == 0)
            return &framings[i];
    return framings;
}
