#include "report/summary/rank_tests.h"

#include "base/stats.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXACT = 50 };

double pa_rank_among(const double *values, size_t count, double value) {
    double below = 0;
    double equal = 0;
    for (size_t i = 0; i < count; i++) {
        below += values[i] < value;
        equal += values[i] == value;
    }
    return below + (equal + 1) / 2;
}

void pa_sort_ascending(double *values, size_t count) {
    qsort(values, count, sizeof *values, pa_ascending);
}

static int by_size(const void *left, const void *right) {
    const double a = fabs(*(const double *)left);
    const double b = fabs(*(const double *)right);
    return (a > b) - (a < b);
}

/* The chance that ranks, each taken or not by a fair coin, add up to at most `limit`. They are
 * given doubled, so that those of ties are whole. */
static double exact_tail(const size_t *doubled, size_t count, size_t limit) {
    double ways[MOST_EXACT * (MOST_EXACT + 1) / 2 + 1] = {1};
    for (size_t i = 0; i < count; i++)
        for (size_t sum = limit; sum >= doubled[i]; sum--)
            ways[sum] += ways[sum - doubled[i]];
    double total = 0;
    for (size_t sum = 0; sum <= limit; sum++)
        total += ways[sum];
    return ldexp(total, -(int)count);
}

pa_signed_ranks pa_signed_rank_test(double *differences, size_t count) {
    qsort(differences, count, sizeof *differences, by_size);
    for (; count && *differences == 0; count--)
        differences++;
    size_t doubled[MOST_EXACT] = {0};
    double excess = 0;
    double squares = 0;
    for (size_t i = 0, first = 0, end = 0; i < count; i++) {
        if (i == end)
            for (first = end++; end < count && by_size(&differences[end], &differences[i]) == 0;)
                end++;
        const double rank = (double)(first + end + 1) / 2;
        excess += copysign(rank, differences[i]);
        squares += rank * rank;
        if (i < MOST_EXACT)
            doubled[i] = first + end + 1;
    }
    const double all_ranks = (double)count * (double)(count + 1) / 2;
    const double tail = count <= MOST_EXACT
                            ? exact_tail(doubled, count, (size_t)(all_ranks - fabs(excess)))
                            : pa_normal_cdf(-fabs(excess) / sqrt(squares));
    return (pa_signed_ranks){fmin(2 * tail, 1), excess};
}

size_t pa_signed_ranks_needed(double p) { return (size_t)ceil(log2(2 / p)); }

/* Abramowitz and Stegun's finite series, 26.4.4 and 26.4.5. Its terms are kept as logarithms, since
 * the first underflows where later ones still count. */
double pa_chi_squared_tail(double x, size_t freedom) {
    if (x <= 0)
        return 1;
    const size_t odd = freedom % 2;
    double tail = odd ? erfc(sqrt(x / 2)) : 0;
    double log_term = -x / 2 + (odd ? log(2 * x / PA_PI) / 2 : 0);
    for (size_t next = odd + 2; next <= freedom; next += 2) {
        tail += exp(log_term);
        log_term += log(x / (double)next);
    }
    return fmin(tail, 1);
}

/* The chance that `count` standard normals lie within `range` of each other. The trapezium rule
 * converges geometrically on so smooth an integrand. */
static double range_cdf(double range, size_t count) {
    enum { STEPS = 160 };
    const double step = 16.0 / STEPS;
    double sum = 0;
    for (size_t i = 0; i <= STEPS; i++) {
        const double least = step * (double)i - 8;
        sum += pa_normal_pdf(least) *
               pow(pa_normal_cdf(least + range) - pa_normal_cdf(least), (double)count - 1);
    }
    return (double)count * step * sum;
}

double pa_critical_difference(size_t policies, size_t datasets) {
    double low = 0;
    double high = 16;
    for (int step = 0; step < 40; step++) {
        const double middle = (low + high) / 2;
        *(range_cdf(middle, policies) < 0.95 ? &low : &high) = middle;
    }
    return low * sqrt((double)policies * (double)(policies + 1) / (12 * (double)datasets));
}
