/* By duality the answer is the least, over λ from the top of the support on, of
 *
 *     λ − exp(mean(log(λ − y)) − surprise / n)
 *
 * which is convex. With t = 1 / λ, its slope has the sign of
 *
 *     surprise / n − mean(log(1 − ty)) − log(mean(1 / (1 − ty)))
 *
 * in which t is the stake of a bet against the mean, and the first two terms its winnings. */
#include "offline/likelihood.h"

#include "base/memory.h"

#include <math.h>

typedef struct bet {
    double log_mean; /* of 1 − ty */
    double excess;   /* the two means' terms above, which rise with t from 0 */
} bet;

static bet bet_at(const double *values, size_t count, double stake) {
    enum { RUN = 16 }; /* factors to a logarithm; each lies between 1e-9 and the count */
    double logs = 0;
    double inverses = 0;
    for (size_t first = 0; first < count; first += RUN) {
        double product = 1;
        for (size_t i = first; i < PA_MIN(first + RUN, count); i++) {
            const double factor = 1 - stake * values[i];
            product *= factor;
            inverses += 1 / factor;
        }
        logs += log(product);
    }
    const double log_mean = logs / (double)count;
    return (bet){log_mean, log_mean + log(inverses / (double)count)};
}

double pa_likelihood_reach(const double *values, size_t count, double extreme, double surprise) {
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        extreme = PA_MAX(extreme, values[i]);
        squares += values[i] * values[i];
    }
    if (!(extreme > 0))
        return 0;
    const double allowed = surprise / (double)count;
    double low = 0;
    double high = (1 - 1e-9) / extreme;
    double stake = fmin(sqrt(2 * surprise / squares), high); /* where the normal curve has it */
    bet at = bet_at(values, count, stake);
    /* The excess is nearly a square of the stake. The minimum is flat, so a rough one will do. */
    for (size_t step = 0; step < 40 && fabs(at.excess / allowed - 1) > 0.01 && low < high; step++) {
        *(at.excess < allowed ? &low : &high) = stake;
        const double guess = fmin(stake * sqrt(allowed / fmax(at.excess, 1e-6 * allowed)), high);
        stake = step < 6 && guess > low && (guess < high || at.excess < allowed) ? guess
                                                                                 : (low + high) / 2;
        at = bet_at(values, count, stake);
    }
    return -expm1(at.log_mean - allowed) / stake;
}
