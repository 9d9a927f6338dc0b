#include "models/coefficients.h"

void pa_coefficients_unscale(pa_coefficients *c, size_t feature, double centre, double factor) {
    const bool shared = feature < c->shared_width;
    const size_t own = shared ? feature : feature - c->shared_width;
    const size_t constant = shared ? c->row_width : c->shared_width; /* of the other part */
    for (size_t row = 0; row < c->rows; row++) {
        double *numbers = c->numbers + row * pa_coefficients_length(c);
        for (size_t other = c->product ? 0 : constant; other <= constant; other++) {
            double *with = &numbers[shared ? pa_coefficient_at(c, own, other)
                                           : pa_coefficient_at(c, other, own)];
            *with *= factor;
            numbers[shared ? pa_coefficient_at(c, c->shared_width, other)
                           : pa_coefficient_at(c, other, c->row_width)] -= *with * centre;
        }
    }
}
