/* Means, their intervals, and the distributions behind them. */
#ifndef PA_BASE_STATS_H
#define PA_BASE_STATS_H

#include <stddef.h>

#define PA_PI 3.14159265358979323846

/* Running mean and spread (Welford 1962); start from {0}. */
typedef struct pa_moments {
    double count, mean, squares; /* squares: the sum of squared deviations */
} pa_moments;

static inline void pa_moments_add(pa_moments *moments, double x) {
    const double step = x - moments->mean;
    moments->count += 1;
    moments->mean += step / moments->count;
    moments->squares += step * (x - moments->mean);
}

/* The same for `weight` observations alike (West 1979). */
static inline void pa_moments_add_weighted(pa_moments *moments, double x, double weight) {
    const double step = x - moments->mean;
    const double share = weight / (moments->count + weight);
    moments->squares += moments->count * share * step * step;
    moments->mean += share * step;
    moments->count += weight;
}

/* The sample variance, and half the width of Student's 95% interval for the mean. Both are NaN
 * with fewer than two observations. */
double pa_moments_variance(const pa_moments *moments);
double pa_moments_margin(const pa_moments *moments);

/* The margin of `count` observations over the root of their `squares`: for many margins at once. */
double pa_margin_factor(size_t count);

double pa_normal_pdf(double z);
double pa_normal_cdf(double z);

/* P(|T| > t) for Student's T, and the t at which that equals `tails`. */
double pa_student_tails(double t, size_t freedom);
double pa_student_critical(double tails, size_t freedom);

/* For qsort, on doubles. */
int pa_ascending(const void *left, const void *right);

#define PA_SIGNIFICANCE 0.05

typedef struct pa_pair_test {
    double p;
    size_t better, worse;
} pa_pair_test;

/* Sorts the tests, and raises each p-value to allow for their number (Holm 1979). */
void pa_holm_adjust(pa_pair_test *tests, size_t count);

#endif
