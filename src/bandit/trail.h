/* What a policy keeps of the order in which it learned, so that a log can be recognised as one that
 * it has learned from, whatever it learned before or after.
 *
 * A stretch is a run of observations with one arm and one reward. The digest rolls over the last 32
 * stretches, and so says little by chance even where most rows are alike. The trail keeps the
 * latest digest, and the least of all that there have been: a sample that spreads over its whole
 * history (Broder 1997). */
#ifndef PA_BANDIT_TRAIL_H
#define PA_BANDIT_TRAIL_H

#include "base/value.h"

enum { PA_FOOTPRINTS = 16 };

/* Where a sequence of observations has got to. Start from {0}. */
typedef struct pa_tread {
    uint64_t digest;
    uint64_t step;      /* stands for the current stretch's arm and reward */
    uint64_t began;     /* the observations before that stretch */
    uint64_t stretches; /* so far */
} pa_tread;

typedef struct pa_trail {
    pa_tread tread;
    size_t count;
    struct pa_footprint {
        uint64_t digest, began;
    } prints[PA_FOOTPRINTS]; /* by ascending digest */
} pa_trail;

/* Takes the next observation, which has `number` before it. True if it starts a new stretch and the
 * digest now holds enough of them to go by. */
bool pa_tread_advance(pa_tread *tread, uint64_t number, size_t arm, double reward);
void pa_trail_extend(pa_trail *trail, uint64_t number, size_t arm, double reward);

/* True if the trail has been at this digest, after *began observations. */
bool pa_trail_find(const pa_trail *trail, uint64_t digest, uint64_t *began);

/* The saved form is a list of integers. Anything else restores a trail that finds nothing. */
void pa_trail_describe(const pa_trail *trail, pullarm_value *list);
void pa_trail_restore(pa_trail *trail, const pullarm_value *list);

#endif
