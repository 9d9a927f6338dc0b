#include "flow/envs/von_mises.h"

#include "base/stats.h"
#include "flow/softmax.h"

#include <math.h>

/* A deviation of a thousandth of a radian. */
static const double most_log_concentration = 14;

static double concentration_of(const pa_von_mises *mixture, const double *component) {
    return mixture->least + exp(fmin(component[2], most_log_concentration));
}

/* Best and Fisher (1979), by rejection from a wrapped Cauchy distribution. */
double pa_von_mises_draw(const pa_von_mises *mixture, const double *outputs, pa_rng *rng) {
    double weights[PA_MIXTURE_MAX];
    pa_mixture_weights(mixture->components, outputs, weights);
    const double *component = outputs + 3 * pa_flow_pick(weights, mixture->components, rng);
    const double kappa = concentration_of(mixture, component);
    const double tau = 1 + sqrt(1 + 4 * kappa * kappa);
    const double rho = 2 * kappa / (tau + sqrt(2 * tau));
    const double r = (1 + rho * rho) / (2 * rho);
    for (;;) {
        const double z = cos(PA_PI * pa_rng_uniform(rng));
        const double cosine = fmin(fmax((1 + r * z) / (r + z), -1), 1);
        const double c = kappa * (r - cosine);
        if (!(pa_rng_uniform(rng) > c * exp(1 - c)))
            return remainder(component[1] + acos(cosine) * (pa_rng_bits(rng) & 1 ? 1 : -1),
                             2 * PA_PI);
    }
}

/* log I₀(x) - x, and in *ratio I₁(x) / I₀(x): by the power series, or from 20 on the asymptotic
 * one. */
static double log_scaled_bessel(double x, double *ratio) {
    const bool large = x >= 20;
    double sum = 1;
    double slope = 0; /* x times the sum's derivative */
    double term = 1;
    for (int k = 1; term > 1e-17 * sum && k < (large ? 30 : 100); k++) {
        term *= large ? (2.0 * k - 1) * (2 * k - 1) / (8 * x * k) : x * x / (4.0 * k * k);
        sum += term;
        slope += (large ? -k : 2 * k) * term;
    }
    *ratio = slope / sum / x + (large ? 1 - 0.5 / x : 0);
    return log(sum) - (large ? log(2 * PA_PI * x) / 2 : x);
}

double pa_von_mises_log_density(const pa_von_mises *mixture, const double *outputs, double angle,
                                double *gradient) {
    double weights[PA_MIXTURE_MAX];
    double shares[PA_MIXTURE_MAX];
    shares[0] = 0; /* the compiler cannot see that there is a component */
    for (size_t k = 0; k < mixture->components; k++) {
        const double *component = outputs + 3 * k;
        const double kappa = concentration_of(mixture, component);
        const double offset = angle - component[1];
        double ratio;
        shares[k] = component[0] + kappa * (cos(offset) - 1) - log_scaled_bessel(kappa, &ratio);
        if (!gradient)
            continue;
        gradient[3 * k + 1] = kappa * sin(offset);
        gradient[3 * k + 2] = component[2] < most_log_concentration
                                  ? (cos(offset) - ratio) * (kappa - mixture->least)
                                  : 0;
    }
    const double log_density = pa_softmax(shares, NULL, mixture->components, shares) -
                               pa_mixture_weights(mixture->components, outputs, weights) -
                               log(2 * PA_PI);
    for (size_t k = 0; gradient && k < mixture->components; k++) {
        gradient[3 * k] = shares[k] - weights[k];
        gradient[3 * k + 1] *= shares[k];
        gradient[3 * k + 2] *= shares[k];
    }
    return log_density;
}
