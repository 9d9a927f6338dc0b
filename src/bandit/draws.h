/* The random stream behind a policy's choices. Copies that drew the same numbers would not choose
 * as their probabilities say, so one that is loaded or forked moves to a stream of its own. */
#ifndef PA_BANDIT_DRAWS_H
#define PA_BANDIT_DRAWS_H

#include "base/random.h"

#include <stdbool.h>

/* Stream 0 is that of the option `seed`; any other is 1 + a seed that came later. */
typedef struct pa_draws {
    uint64_t seed;
    uint64_t stream;
    uint64_t former;  /* the stream before it was loaded or forked */
    uint64_t process; /* pa_process_mark when `stream` was set */
    pa_rng rng;       /* of `stream` */
} pa_draws;

/* 0, and in the child of each fork a fresh number. */
extern uint64_t pa_process_mark;

void pa_draws_init(pa_draws *draws, uint64_t seed);
/* The stream in this process. */
uint64_t pa_draws_stream(const pa_draws *draws);
/* Moves to a stream, and leaves `former` alone. */
void pa_draws_move(pa_draws *draws, uint64_t stream);

/* The draws of the policy's `number`-th choice. */
static inline pa_rng pa_draws_at(pa_draws *draws, uint64_t number) {
    if (draws->process != pa_process_mark)
        pa_draws_move(draws, pa_draws_stream(draws));
    return pa_rng_at(draws->rng, number);
}

#endif
