/* Empirical likelihood (Owen 1988) for a mean. */
#ifndef PA_OFFLINE_LIKELIHOOD_H
#define PA_OFFLINE_LIKELIHOOD_H

#include <stddef.h>

/* The greatest mean of any population under which these values, whose own mean is 0, are at most
 * e^`surprise` times less likely than under their own distribution. It may hold values up to
 * `extreme` that the sample lacks (Karampatziakis, Langford and Mineiro 2020). */
double pa_likelihood_reach(const double *values, size_t count, double extreme, double surprise);

#endif
