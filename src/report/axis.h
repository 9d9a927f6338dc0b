/* An axis of a chart: from data to pixels, with round ticks. */
#ifndef PA_REPORT_AXIS_H
#define PA_REPORT_AXIS_H

#include "base/number.h"

enum { PA_MAX_TICKS = 12 };

typedef struct pa_axis {
    bool log;
    double low, high;  /* of the data; logarithms on a log axis */
    double begin, end; /* in pixels */
    double ticks[PA_MAX_TICKS];
    size_t tick_count;
} pa_axis;

pa_axis pa_axis_between(double begin, double end, bool log);
/* Widens the axis to hold the value, if it can show it. */
void pa_axis_include(pa_axis *axis, double value);
/* Sets the ticks. With `round_out` the axis grows to end on them. */
void pa_axis_finish(pa_axis *axis, bool round_out);
/* Finished axes: of ranks from 1, and a logarithmic one of ratios from 1. */
pa_axis pa_axis_of_ranks(double begin, double end, size_t worst);
pa_axis pa_axis_of_ratios(double begin, double end, double highest);
/* Values beyond the axis land on its ends. */
double pa_axis_place(const pa_axis *axis, double value);

/* 0.25, 1,500, 20k, 3M. Both return `out`. */
char *pa_format_tick(char out[PA_NUMBER_SIZE], double value);
/* To four figures, or all of a whole number. */
char *pa_format_value(char out[PA_NUMBER_SIZE], double value);

#endif
