#include "flow/envs/beta_mixture.h"

#include "flow/softmax.h"

typedef struct gamma_values {
    double log_gamma, digamma;
} gamma_values;

/* Stirling's series and its derivative, after Γ(x + 1) = xΓ(x) has carried x past 10, where the
 * first term left out is below 1e-15. The C library has no digamma, and its lgamma writes a global.
 */
static gamma_values gamma_at(double x) {
    double product = 1;
    double slope = 0; /* of the product */
    while (x < 10) {
        slope = slope * x + product;
        product *= x;
        x += 1;
    }
    static const double bernoulli[] = {1.0 / 6,   -1.0 / 30, 1.0 / 42,
                                       -1.0 / 30, 5.0 / 66,  -691.0 / 2730};
    const double q = 1 / (x * x);
    double series = 0;
    double derivative = 0;
    for (int k = 6; k > 0; k--) {
        series = series * q + bernoulli[k - 1] / (2 * k * (2 * k - 1));
        derivative = derivative * q + bernoulli[k - 1] / (2 * k);
    }
    const double log_x = log(x);
    const double half_log_two_pi = 0.91893853320467274178;
    return (gamma_values){(x - 0.5) * log_x - x + half_log_two_pi + series / x -
                              (product == 1 ? 0 : log(product)),
                          log_x - 0.5 / x - derivative * q - slope / product};
}

double pa_beta_mixture_draw(const pa_beta_mixture *mixture, const double *outputs, pa_rng *rng) {
    size_t k = 0;
    if (mixture->components > 1) {
        double weights[PA_MIXTURE_MAX];
        pa_mixture_weights(mixture->components, outputs, weights);
        k = pa_flow_pick(weights, mixture->components, rng);
    }
    const double alpha = mixture->least + mixture->range * pa_sigmoid(outputs[3 * k + 1]);
    const double beta = mixture->least + mixture->range * pa_sigmoid(outputs[3 * k + 2]);
    return pa_rng_beta(rng, alpha, beta);
}

double pa_beta_mixture_log_density(const pa_beta_mixture *mixture, const double *outputs, double u,
                                   double *gradient) {
    const size_t count = mixture->components;
    const double log_u = log(u);
    const double log_rest = log1p(-u);
    double weights[PA_MIXTURE_MAX];
    double shares[PA_MIXTURE_MAX];
    shares[0] = 0; /* the compiler cannot see that there is a component */
    for (size_t k = 0; k < count; k++) {
        const double a = pa_sigmoid(outputs[3 * k + 1]);
        const double b = pa_sigmoid(outputs[3 * k + 2]);
        const double alpha = mixture->least + mixture->range * a;
        const double beta = mixture->least + mixture->range * b;
        const gamma_values of_alpha = gamma_at(alpha);
        const gamma_values of_beta = gamma_at(beta);
        const gamma_values of_sum = gamma_at(alpha + beta);
        shares[k] = outputs[3 * k] + (alpha - 1) * log_u + (beta - 1) * log_rest +
                    of_sum.log_gamma - of_alpha.log_gamma - of_beta.log_gamma;
        if (!gradient)
            continue;
        gradient[3 * k + 1] =
            (log_u + of_sum.digamma - of_alpha.digamma) * mixture->range * a * (1 - a);
        gradient[3 * k + 2] =
            (log_rest + of_sum.digamma - of_beta.digamma) * mixture->range * b * (1 - b);
    }
    const double log_density =
        pa_softmax(shares, NULL, count, shares) - pa_mixture_weights(count, outputs, weights);
    for (size_t k = 0; gradient && k < count; k++) {
        gradient[3 * k] = shares[k] - weights[k];
        gradient[3 * k + 1] *= shares[k];
        gradient[3 * k + 2] *= shares[k];
    }
    return log_density;
}
