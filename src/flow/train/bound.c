/* A lower confidence bound by betting (Waudby-Smith and Ramdas 2024). If the mean is at most m, a
 * gambler who stakes a share of a fortune on each draw w, which pays w / m, does not expect to
 * gain. So an m under which some stake makes a great fortune is ruled out. */
#include "flow/train/estimate.h"

#include <math.h>

static const double stakes[] = {0.999, 0.8, 0.5, 0.25, 0.1, 0.03, 0.01};

static bool is_ruled_out(const double *logs, size_t count, double log_mean, double log_needed) {
    for (size_t s = 0; s < PA_COUNT(stakes); s++) {
        double log_fortune = 0;
        for (size_t i = 0; i < count; i++)
            log_fortune += log1p(stakes[s] * expm1(fmin(logs[i] - log_mean, 700)));
        if (log_fortune >= log_needed)
            return true;
    }
    return false;
}

double pa_log_mean_at_least(const double *logs, size_t count, double risk) {
    const size_t gamblers = PA_COUNT(stakes);
    const double log_needed = log((double)gamblers / risk);
    double high = -INFINITY;
    for (size_t i = 0; i < count; i++)
        high = fmax(high, logs[i]);
    double low = high - 64;
    if (high == -INFINITY || !is_ruled_out(logs, count, low, log_needed))
        return -INFINITY;
    for (int halving = 0; halving < 20; halving++) {
        const double middle = (low + high) / 2;
        *(is_ruled_out(logs, count, middle, log_needed) ? &low : &high) = middle;
    }
    return low;
}
