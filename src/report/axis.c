#include "report/axis.h"

#include "base/text.h"

#include <math.h>

pa_axis pa_axis_between(double begin, double end, bool log) {
    return (pa_axis){.log = log, .low = INFINITY, .high = -INFINITY, .begin = begin, .end = end};
}

void pa_axis_include(pa_axis *axis, double value) {
    const double at = axis->log ? log10(value) : value;
    if (!isfinite(at))
        return;
    axis->low = fmin(axis->low, at);
    axis->high = fmax(axis->high, at);
}

/* The smallest of 1, 2, 5, 10, 20 and so on that is at least `size`. */
static double round_step(double size) {
    const double decade = pow(10, floor(log10(size)));
    const double digit = size / decade;
    return decade * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

void pa_axis_finish(pa_axis *axis, bool round_out) {
    if (axis->low > axis->high)
        axis->low = axis->high = 0;
    if (axis->high - axis->low <= 1e-9 * fabs(axis->high) + 1e-300) {
        const double room = axis->log || fabs(axis->high) < 1e-290 ? 0.5 : fabs(axis->high) / 10;
        axis->low -= room;
        axis->high += room;
    }
    const double step = fmax(round_step((axis->high - axis->low) / 6), axis->log ? 1 : 0);
    if (round_out || axis->log) {
        axis->low = floor(axis->low / step + 1e-9) * step;
        axis->high = fmax(ceil(axis->high / step - 1e-9) * step, axis->low + step);
    }
    const double first = ceil(axis->low / step - 1e-9);
    for (size_t i = 0; i < PA_MAX_TICKS && first + (double)i <= axis->high / step + 1e-9; i++) {
        const double tick = (first + (double)i) * step;
        axis->ticks[axis->tick_count++] = axis->log ? pow(10, tick) : tick + 0.0;
    }
}

pa_axis pa_axis_of_ranks(double begin, double end, size_t worst) {
    pa_axis axis = {
        .low = 1, .high = (double)worst, .begin = begin, .end = end, .ticks = {1}, .tick_count = 1};
    const size_t step = (size_t)round_step(fmax((double)worst / 10, 1));
    for (size_t rank = step == 1 ? 2 : step; rank <= worst; rank += step)
        axis.ticks[axis.tick_count++] = (double)rank;
    return axis;
}

/* Ratios seldom span decades, so the ticks are powers of two, or round numbers below 4. */
pa_axis pa_axis_of_ratios(double begin, double end, double highest) {
    pa_axis axis = {.log = true, .high = log10(highest), .begin = begin, .end = end};
    const double step = highest < 4 ? round_step((highest - 1) / 5) : ceil(log2(highest) / 8);
    for (size_t i = 0; i < PA_MAX_TICKS; i++) {
        const double tick = highest < 4 ? 1 + (double)i * step : exp2((double)i * step);
        if (tick <= highest * (1 + 1e-9))
            axis.ticks[axis.tick_count++] = tick;
    }
    return axis;
}

double pa_axis_place(const pa_axis *axis, double value) {
    const double at = !axis->log ? value : value > 0 ? log10(value) : axis->low;
    const double share = fmin(fmax((at - axis->low) / (axis->high - axis->low), 0), 1);
    return axis->begin + share * (axis->end - axis->begin);
}

char *pa_format_tick(char out[PA_NUMBER_SIZE], double value) {
    const double size = fabs(value);
    const int thousands = size >= 1e15 || size < 1e3 ? 0 : (int)(log10(size) + 1e-9) / 3;
    pa_format(out, PA_NUMBER_SIZE, "%.6g%.*s", value / pow(1e3, thousands), thousands > 0,
              &" kMGT"[thousands]);
    return out;
}

char *pa_format_value(char out[PA_NUMBER_SIZE], double value) {
    if (fabs(value) >= 1000)
        return pa_format_grouped(out, value, 0);
    pa_format(out, PA_NUMBER_SIZE, "%.4g", value);
    return out;
}
