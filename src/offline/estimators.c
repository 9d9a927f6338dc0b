/* With weight w, reward r, prediction q and the target's expected prediction m:
 *
 *     ips = mean(wr)              snips = Σwr / Σw                       dm = mean(m)
 *     dr = mean(m + w(r − q))     switch = mean(m + [w ≤ τ] w(r − q))
 *
 * and replay is snips with the weights of rejection sampling.
 *
 * The normal interval fails these means just when it matters: a few rows of large weight carry
 * them, and a log that happens to lack such rows looks precise. Three things repair that.
 *
 * 1. Each limit is computed as if the log held z²/2 more rows, of the largest weight and the most
 *    extreme reward on that side. It is Agresti and Coull's (1998) remedy for a proportion.
 * 2. A mean weight below 1 is a share of the target's choices that the log does not show. That
 *    share may earn anything in the range of rewards (Bottou et al. 2013).
 * 3. dm and switch inherit the model's bias, of which dr is the log's only measure. Their intervals
 *    are widened to hold dr's. */
#include "offline/estimators.h"

#include "base/memory.h"

#include <math.h>

const char *const pa_estimator_names[] = {"replay", "ips", "snips", "dm", "dr", "switch"};

enum { REWARD, WEIGHT, WEIGHTED, DIRECT, ROBUST, SWITCHED };

/* Deviations that chance passes once in a thousand logs. */
static const double startling = 3.3;

/* Counts a row `times` times, which need not be whole (West 1979). */
static inline void add_terms(pa_ledger *ledger, const pa_scored *row, double times) {
    const double correction = row->weight * (row->reward - row->predicted);
    const double terms[PA_TERMS] = {
        [REWARD] = row->reward,
        [WEIGHT] = row->weight,
        [WEIGHTED] = row->weight * row->reward,
        [DIRECT] = row->expected,
        [ROBUST] = row->expected + correction,
        [SWITCHED] = row->expected + (row->weight <= ledger->threshold ? correction : 0),
    };
    const double share = times / (ledger->rows + times);
    const double gain = ledger->rows * share;
    double steps[PA_TERMS];
    for (size_t i = 0; i < PA_TERMS; i++) {
        steps[i] = terms[i] - ledger->means[i];
        ledger->means[i] += share * steps[i];
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < PA_TERMS; i++)
        for (size_t j = 0; j <= i; j++)
            ledger->products[i][j] += gain * steps[i] * steps[j];
    ledger->rows += times;
}

void pa_ledger_add(pa_ledger *ledger, const pa_scored *row) {
    if (ledger->rows == 0)
        ledger->least_expected = ledger->most_expected = row->expected;
    add_terms(ledger, row, 1);
    const double kept = row->weight <= ledger->threshold ? row->weight : 0;
    ledger->matches += row->weight > 0;
    ledger->switched += kept != row->weight;
    ledger->kept_sum += kept;
    ledger->kept_squares += kept * kept;
    ledger->largest_weight = PA_MAX(ledger->largest_weight, row->weight);
    ledger->possible_weight = PA_MAX(ledger->possible_weight, row->possible_weight);
    ledger->least_expected = PA_MIN(ledger->least_expected, row->expected);
    ledger->most_expected = PA_MAX(ledger->most_expected, row->expected);
}

void pa_ledger_add_alike(pa_ledger *ledger, const pa_moments *rewards, double weight) {
    if (rewards->count == 0)
        return;
    add_terms(ledger, &(pa_scored){rewards->mean, .weight = weight}, rewards->count);
    const double slopes[PA_TERMS] = {
        [REWARD] = 1, [WEIGHTED] = weight, [ROBUST] = weight, [SWITCHED] = weight};
    for (size_t i = 0; i < PA_TERMS; i++)
        for (size_t j = 0; j <= i; j++)
            ledger->products[i][j] += slopes[i] * slopes[j] * rewards->squares;
    ledger->matches += weight > 0 ? (size_t)rewards->count : 0;
    ledger->largest_weight = PA_MAX(ledger->largest_weight, weight);
}

/* An estimate, and its derivatives by the six means. */
typedef struct statistic {
    double value, slopes[PA_TERMS];
} statistic;

static statistic statistic_of(const pa_ledger *ledger, pa_estimator estimator,
                              bool against_logger) {
    static const size_t term_of[] = {
        [PA_IPS] = WEIGHTED, [PA_DM] = DIRECT, [PA_DR] = ROBUST, [PA_SWITCH] = SWITCHED};
    statistic s = {0};
    if (estimator == PA_SNIPS || estimator == PA_REPLAY) {
        const double weight = ledger->means[WEIGHT];
        s.value = weight > 0 ? ledger->means[WEIGHTED] / weight : NAN;
        s.slopes[WEIGHTED] = 1 / weight;
        s.slopes[WEIGHT] = -s.value / weight;
    } else {
        s.value = ledger->means[term_of[estimator]];
        s.slopes[term_of[estimator]] = 1;
    }
    if (against_logger) {
        s.value -= ledger->means[REWARD];
        s.slopes[REWARD] = -1;
    }
    return s;
}

static double standard_error(const pa_ledger *ledger, const statistic *s) {
    double squares = 0;
    for (size_t i = 0; i < PA_TERMS; i++)
        for (size_t j = 0; j <= i; j++)
            squares += (i == j ? 1 : 2) * s->slopes[i] * s->slopes[j] * ledger->products[i][j];
    return sqrt((squares < 0 ? 0 : squares) / (ledger->rows * (ledger->rows - 1)));
}

static double error_of_mean(const pa_ledger *ledger, size_t term) {
    return sqrt(ledger->products[term][term] / (ledger->rows * (ledger->rows - 1)));
}

double pa_mean_weight(const pa_ledger *ledger) {
    return ledger->rows > 0 ? ledger->means[WEIGHT] : NAN;
}

bool pa_weights_are_off(const pa_ledger *ledger) {
    const double gap = ledger->means[WEIGHT] - 1;
    const double side = gap < 0 ? 1 : -1;
    pa_ledger nearer = *ledger;
    add_terms(&nearer, &(pa_scored){.weight = gap < 0 ? ledger->largest_weight : 0},
              startling * startling / 2);
    return side * (1 - nearer.means[WEIGHT]) > startling * error_of_mean(&nearer, WEIGHT) + 1e-6;
}

/* The share of the target's choices that the log does not vouch for. Short of an alarm, that is as
 * much of the missing weight as could hide in rows heavier than any that turned up. */
static double unseen_share(const pa_ledger *ledger) {
    const double missing = 1 - ledger->means[WEIGHT];
    if (pa_weights_are_off(ledger) || ledger->matches == 0)
        return fabs(missing);
    const double absent_rows = 4; /* expected this often, a row is absent from 2% of logs */
    const double heavier = ledger->possible_weight - ledger->largest_weight;
    const double margin = fmin(missing, error_of_mean(ledger, WEIGHT)); /* it is a noisy figure */
    return fmax(0, fmin(missing + margin, absent_rows * heavier / ledger->rows));
}

/* How far above (side 1) or below (side -1) its value the truth may lie. */
static double reach(const pa_ledger *ledger, pa_estimator estimator, bool against_logger,
                    const pa_bounds *bounds, double side) {
    const double z = pa_student_critical(1 - bounds->confidence, (size_t)ledger->rows - 1);
    const double extreme = side > 0 ? bounds->most_reward : bounds->least_reward;
    const double expected = side > 0 ? ledger->least_expected : ledger->most_expected;
    const statistic plain = statistic_of(ledger, estimator, against_logger);

    /* Against the logger, a light row of the opposite reward may be the more extreme. */
    const double opposite = bounds->least_reward + bounds->most_reward - extreme;
    const pa_scored extremes[] = {
        {extreme, ledger->largest_weight, .predicted = expected, .expected = expected},
        {opposite, 0, .expected = ledger->means[DIRECT]},
    };
    double furthest = z * standard_error(ledger, &plain);
    for (size_t i = 0; i < PA_COUNT(extremes); i++) {
        pa_ledger padded = *ledger;
        add_terms(&padded, &extremes[i], z * z / 2);
        const statistic s = statistic_of(&padded, estimator, against_logger);
        furthest = fmax(furthest, side * (s.value - plain.value) + z * standard_error(&padded, &s));
    }
    const double span = bounds->most_reward - bounds->least_reward;
    const double size = fmax(fabs(bounds->least_reward), fabs(bounds->most_reward));
    return furthest + unseen_share(ledger) * (estimator == PA_IPS ? fmax(span, size) : span);
}

/* Generous limits on the logger's value, which keep a difference from it within reason. */
static pa_interval logger_limits(const pa_ledger *ledger, const pa_bounds *bounds) {
    const double span = bounds->most_reward - bounds->least_reward;
    const double mean = ledger->means[REWARD];
    const double margin =
        startling * (error_of_mean(ledger, REWARD) + startling * span / ledger->rows);
    return (pa_interval){mean, fmax(mean - margin, bounds->least_reward),
                         fmin(mean + margin, bounds->most_reward)};
}

static pa_interval interval_of(const pa_ledger *ledger, pa_estimator estimator, bool against_logger,
                               const pa_bounds *bounds) {
    const pa_interval logger = against_logger ? logger_limits(ledger, bounds) : (pa_interval){0};
    const double least = bounds->least_reward - logger.high;
    const double most = bounds->most_reward - logger.low;
    const double value =
        ledger->rows > 0 ? statistic_of(ledger, estimator, against_logger).value : NAN;
    pa_interval out = {value, least, most};
    if (ledger->rows >= 2 && !isnan(value)) {
        out.low = value - reach(ledger, estimator, against_logger, bounds, -1);
        out.high = value + reach(ledger, estimator, against_logger, bounds, 1);
    }
    if (estimator == PA_DM || estimator == PA_SWITCH) {
        const pa_interval robust = interval_of(ledger, PA_DR, against_logger, bounds);
        out.low = fmin(out.low, robust.low);
        out.high = fmax(out.high, robust.high);
    }
    /* The truth is in range; ips and dr need not be, and an interval always holds its value. */
    out.low = fmin(fmin(fmax(out.low, least), most), value);
    out.high = fmax(fmax(fmin(out.high, most), least), value);
    return out;
}

/* Kish's (Σw)² / Σw². */
static double effective_rows(const pa_ledger *ledger, pa_estimator estimator) {
    double sum = ledger->rows * ledger->means[WEIGHT];
    double squares = ledger->products[WEIGHT][WEIGHT] + sum * ledger->means[WEIGHT];
    if (estimator == PA_SWITCH) {
        sum = ledger->kept_sum;
        squares = ledger->kept_squares;
    }
    return squares > 0 ? sum * sum / squares : 0;
}

pa_estimate pa_ledger_estimate(const pa_ledger *ledger, pa_estimator estimator,
                               const pa_bounds *bounds) {
    const statistic plain = statistic_of(ledger, estimator, false);
    return (pa_estimate){interval_of(ledger, estimator, false, bounds),
                         interval_of(ledger, estimator, true, bounds),
                         standard_error(ledger, &plain), effective_rows(ledger, estimator)};
}
