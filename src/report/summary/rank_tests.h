/* The tests by which policies are compared over several datasets (Demšar 2006). */
#ifndef PA_REPORT_SUMMARY_RANK_TESTS_H
#define PA_REPORT_SUMMARY_RANK_TESTS_H

#include <stddef.h>

void pa_sort_ascending(double *values, size_t count);

/* The rank of one of the values: from 1 for the least, where equal values share their mean rank. */
double pa_rank_among(const double *values, size_t count, double value);

/* Wilcoxon's two-sided test that paired differences lie evenly about 0. Zeros are left out. The
 * p-value is exact, with ties too, for up to 50 others; beyond that it is the normal one. */
typedef struct pa_signed_ranks {
    double p;
    double excess; /* the ranks of the positive differences, less those of the negative */
} pa_signed_ranks;

/* Reorders the differences, which may be infinite. */
pa_signed_ranks pa_signed_rank_test(double *differences, size_t count);

/* The fewest differences with which that test can reach this p-value. */
size_t pa_signed_ranks_needed(double p);

/* P(X > x) for chi-squared X. */
double pa_chi_squared_tail(double x, size_t freedom);

/* Nemenyi's: the gap between mean ranks that is significant at 5% for all pairs together. */
double pa_critical_difference(size_t policies, size_t datasets);

#endif
