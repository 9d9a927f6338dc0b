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
 * 1. Each limit is Wilson's (1927): the value of a population that has more of the most extreme
 *    rows than the log does, so many that the log lies z of that population's errors from it.
 * 2. A mean weight below 1 is a share of the target's choices that the log does not show. That
 *    share may earn anything in the range of rewards (Bottou et al. 2013).
 * 3. dm and switch inherit the model's bias, of which dr is the log's only measure. Their intervals
 *    are widened to hold dr's. */
#include "offline/estimators.h"

#include <math.h>

const char *const pa_estimator_names[] = {"replay", "ips", "snips", "dm", "dr", "switch"};

enum { REWARD, WEIGHT, WEIGHTED, DIRECT, ROBUST, SWITCHED };

/* Deviations that chance passes once in a thousand logs. */
static const double startling = 3.3;

static inline void terms_of(const pa_scored *row, double threshold, double terms[PA_TERMS]) {
    const double correction = row->weight * (row->reward - row->predicted);
    terms[REWARD] = row->reward;
    terms[WEIGHT] = row->weight;
    terms[WEIGHTED] = row->weight * row->reward;
    terms[DIRECT] = row->expected;
    terms[ROBUST] = row->expected + correction;
    terms[SWITCHED] = row->expected + (row->weight <= threshold ? correction : 0);
}

/* Counts a row `times` times, which need not be whole (West 1979). */
static inline void add_terms(pa_ledger *ledger, const pa_scored *row, double times) {
    double terms[PA_TERMS];
    terms_of(row, ledger->threshold, terms);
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
    add_terms(ledger, row, 1);
    const double kept = row->weight <= ledger->threshold ? row->weight : 0;
    ledger->matches += row->weight > 0;
    ledger->switched += kept != row->weight;
    ledger->kept_sum += kept;
    ledger->kept_squares += kept * kept;
    ledger->largest_weight = PA_MAX(ledger->largest_weight, row->weight);
    ledger->possible_weight = PA_MAX(ledger->possible_weight, row->possible_weight);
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

/* One limit of one interval. */
typedef struct limit {
    const pa_ledger *ledger;
    const pa_bounds *bounds;
    pa_estimator estimator;
    statistic plain;
    double z;
} limit;

/* How far one more such row would move the statistic, times the number of rows. */
static double influence(const limit *l, pa_scored row) {
    double terms[PA_TERMS];
    double sum = 0;
    terms_of(&row, l->ledger->threshold, terms);
    for (size_t i = 0; i < PA_TERMS; i++)
        sum += l->plain.slopes[i] * (terms[i] - l->ledger->means[i]);
    return sum;
}

/* The most that one row could pull towards a side: above (1) or below (-1). */
static double strongest_pull(const limit *l, double side) {
    const pa_range rewards = l->bounds->rewards;
    const double predicted = pa_range_end(l->bounds->predictions, -side);
    const pa_scored heavy = {pa_range_end(rewards, side), l->ledger->largest_weight,
                             .predicted = predicted, .expected = predicted};
    /* Against the logger, a light row of the opposite reward may pull harder. */
    const pa_scored light = {pa_range_end(rewards, -side), 0, .expected = l->ledger->means[DIRECT]};
    return fmax(side * influence(l, heavy), side * influence(l, light));
}

/* With a share s / P of rows that pull by P, the mean moves by s, and the variance of a row goes
 * from v to (1 − s / P) v + s (P − s). This solves for the s that is z standard errors. */
static double wilson_reach(const limit *l, double side) {
    const double rows = l->ledger->rows;
    const double error = standard_error(l->ledger, &l->plain);
    const double variance = rows * error * error;
    const double pull = strongest_pull(l, side);
    if (!(pull > sqrt(variance)))
        return l->z * error;
    const double gain = l->z * l->z / (rows + l->z * l->z);
    const double half = gain * (pull - variance / pull) / 2;
    return fmax(half + sqrt(half * half + gain * variance), l->z * error);
}

/* By how much choices that the log does not show may earn more, or less, than they are credited. */
static double blind_spot(const limit *l, double side) {
    const bool normalised = l->estimator == PA_SNIPS || l->estimator == PA_REPLAY;
    const double credited = l->estimator == PA_IPS ? 0
                            : normalised ? statistic_of(l->ledger, l->estimator, false).value
                                         : pa_range_end(l->bounds->predictions, -side);
    return fmax(side * (pa_range_end(l->bounds->rewards, side) - credited), 0);
}

/* As much of the missing weight as could hide in rows heavier than any that turned up. */
static double hidden_share(const pa_ledger *ledger) {
    const double missing = 1 - ledger->means[WEIGHT];
    const double absent_rows = 4; /* expected this often, a row is absent from 2% of logs */
    const double heavier = ledger->possible_weight - ledger->largest_weight;
    const double margin = fmin(missing, error_of_mean(ledger, WEIGHT)); /* it is a noisy figure */
    return fmax(0, fmin(missing + margin, absent_rows * heavier / ledger->rows));
}

/* How far to one side of its value the truth may lie. */
static double reach(const limit *l, double side) {
    const double missing = 1 - l->ledger->means[WEIGHT];
    const double sampling = wilson_reach(l, side);
    if (pa_weights_are_off(l->ledger) || l->ledger->matches == 0) {
        const double either = fmax(blind_spot(l, 1), blind_spot(l, -1));
        return sampling + fabs(missing) * (missing > 0 ? blind_spot(l, side) : either);
    }
    /* Both allow for heavy rows that are absent by chance, so they are not added up. */
    return fmax(sampling, l->z * standard_error(l->ledger, &l->plain) +
                              hidden_share(l->ledger) * blind_spot(l, side));
}

/* Generous limits on the logger's value, which keep a difference from it within reason. */
static pa_range logger_limits(const pa_ledger *ledger, pa_range rewards) {
    const double span = rewards.most - rewards.least;
    const double mean = ledger->means[REWARD];
    const double margin =
        startling * (error_of_mean(ledger, REWARD) + startling * span / ledger->rows);
    return (pa_range){fmax(mean - margin, rewards.least), fmin(mean + margin, rewards.most)};
}

/* The truth is in range, so a limit is too. But ips and dr need not be, and on a side where the
 * value has left the range, its limit is the textbook's. */
static double limit_at(const limit *l, pa_range possible, double side) {
    const double value = l->plain.value;
    if (side * (value - pa_range_end(possible, side)) > 0)
        return value + side * l->z * standard_error(l->ledger, &l->plain);
    const double end = value + side * (reach(l, side) + fmax(side * l->bounds->training_gain, 0));
    return fmin(fmax(end, possible.least), possible.most);
}

static pa_interval interval_of(const pa_ledger *ledger, pa_estimator estimator, bool against_logger,
                               const pa_bounds *bounds) {
    const pa_range logger = against_logger ? logger_limits(ledger, bounds->rewards) : (pa_range){0};
    const pa_range possible = {bounds->rewards.least - logger.most,
                               bounds->rewards.most - logger.least};
    const statistic plain = statistic_of(ledger, estimator, against_logger);
    const double value = ledger->rows > 0 ? plain.value : NAN;
    if (ledger->rows < 2 || isnan(value))
        return (pa_interval){value, fmin(possible.least, value), fmax(possible.most, value)};
    const double z = pa_student_critical(1 - bounds->confidence, (size_t)ledger->rows - 1);
    const limit l = {ledger, bounds, estimator, plain, z};
    pa_interval out = {value, limit_at(&l, possible, -1), limit_at(&l, possible, 1)};
    if (estimator == PA_DM || estimator == PA_SWITCH) {
        const pa_interval robust = interval_of(ledger, PA_DR, against_logger, bounds);
        out.low = fmin(out.low, fmax(robust.low, possible.least));
        out.high = fmax(out.high, fmin(robust.high, possible.most));
    }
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
