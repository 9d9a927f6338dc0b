#include "base/stats.h"

#include <math.h>
#include <stdlib.h>

double pa_moments_variance(const pa_moments *moments) {
    return moments->count < 2 ? NAN : moments->squares / (moments->count - 1);
}

double pa_moments_margin(const pa_moments *moments) {
    return pa_margin_factor((size_t)moments->count) * sqrt(moments->squares);
}

double pa_margin_factor(size_t count) {
    const double n = (double)count;
    return count < 2 ? NAN : pa_student_critical(0.05, count - 1) / sqrt(n * (n - 1));
}

double pa_normal_pdf(double z) { return exp(-0.5 * z * z) / sqrt(2 * PA_PI); }

double pa_normal_cdf(double z) { return 0.5 * erfc(-z / sqrt(2)); }

double pa_student_tails(double t, size_t freedom) {
    const double n = (double)freedom;
    if (freedom > 1000) /* Abramowitz and Stegun 26.7.8; the error is below 1e-7 here */
        return isinf(t) ? 0
                        : 2 * pa_normal_cdf(-fabs(t) * (1 - 0.25 / n) / hypot(1, t / sqrt(2 * n)));
    /* Their finite series, 26.7.3 and 26.7.4. */
    const double angle = atan(fabs(t) / sqrt(n));
    const double cosine = cos(angle);
    const size_t odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    const double inside = odd ? (angle + sin(angle) * sum) * 2 / PA_PI : sin(angle) * sum;
    return inside > 1 ? 0 : 1 - inside;
}

double pa_student_critical(double tails, size_t freedom) {
    double low = 0; /* bisects the angle whose tangent is t */
    double high = PA_PI / 2;
    for (int step = 0; step < 50; step++) {
        const double middle = (low + high) / 2;
        if (pa_student_tails(tan(middle), freedom) > tails)
            low = middle;
        else
            high = middle;
    }
    return tan(low);
}

int pa_ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static int by_p(const void *left, const void *right) {
    return pa_ascending(&((const pa_pair_test *)left)->p, &((const pa_pair_test *)right)->p);
}

void pa_holm_adjust(pa_pair_test *tests, size_t count) {
    qsort(tests, count, sizeof *tests, by_p);
    for (size_t i = 0; i < count; i++)
        tests[i].p = fmax(fmin(tests[i].p * (double)(count - i), 1), i ? tests[i - 1].p : 0);
}
