/* What models say of a reward, and what they are told about rewards in general. */
#ifndef PA_MODELS_OPINION_H
#define PA_MODELS_OPINION_H

#include <math.h>
#include <stdint.h>

/* The deviation is the model's doubt about its mean, without the noise of a single reward. */
typedef struct pa_opinion {
    double mean, deviation;
} pa_opinion;

/* Numbers only, so it can be stored as it is. */
typedef struct pa_reward_scale {
    double base;     /* what to expect where nothing has been seen */
    double signal;   /* the root mean square of rewards about that */
    double noise;    /* the root mean square of recent errors */
    uint64_t graded; /* whether rewards have taken more than two values */
} pa_reward_scale;

/* The variance that was not predicted over the variance that was, up to 10. */
static inline double pa_noise_ratio(const pa_reward_scale *scale) {
    const double share = scale->noise < scale->signal ? pow(scale->noise / scale->signal, 2) : 1;
    return share / fmax(1 - share, 0.1);
}

#endif
