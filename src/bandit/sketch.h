/* A sample of the rows that a policy has learned, by which they are recognised in any order.
 *
 * It keeps the contexts with the least hashes (Broder 1997), and for each a sum over the arms and
 * rewards that came with it. The same visitors may return with new outcomes, so only sums that
 * agree more often than the propensities explain show that the rows are the same. */
#ifndef PA_BANDIT_SKETCH_H
#define PA_BANDIT_SKETCH_H

#include "bandit/context.h"
#include "base/value.h"

enum { PA_SKETCH_SIZE = 512 };

/* Start from {0}. */
typedef struct pa_sketch {
    size_t count;
    struct pa_sketched {
        uint32_t context, outcomes;
    } entries[PA_SKETCH_SIZE]; /* by ascending context */
} pa_sketch;

void pa_sketch_add(pa_sketch *sketch, const pa_observation *seen);

/* The saved form is a list of integers. */
void pa_sketch_describe(const pa_sketch *sketch, pullarm_value *list);
void pa_sketch_restore(pa_sketch *sketch, const pullarm_value *list);

/* What a log has of a sketch's contexts. Start from {0}. */
typedef struct pa_likeness {
    struct {
        uint32_t outcomes;
        double rows, log_chance;
    } entries[PA_SKETCH_SIZE];
    double sampled; /* rows whose contexts the sketch would hold, had the policy met them */
} pa_likeness;

/* Takes a log's row, with the policy's own features and arms. */
void pa_likeness_add(pa_likeness *likeness, const pa_sketch *sketch, const pa_observation *row);
/* True if the log holds rows that the sketch does. Chance says so of one log in 10,000. */
bool pa_likeness_holds(const pa_likeness *likeness, const pa_sketch *sketch);
/* The share of the log's rows whose contexts the policy has met, with whatever outcomes. 0 if it
 * met each so often, among its `observations`, that new rows would be as familiar. */
double pa_likeness_familiar(const pa_likeness *likeness, const pa_sketch *sketch,
                            uint64_t observations);

#endif
