/* With weight w, reward r, prediction q and the target's expected prediction m:
 *
 *     ips = mean(wr)              snips = Σwr / Σw                       dm = mean(m)
 *     dr = mean(m + w(r − q))     switch = mean(m + [w ≤ τ] w(r − q))
 *
 * replay is snips with the weights of rejection sampling, and mips and pi are dr with theirs.
 *
 * The normal interval fails these means just when it matters: a few rows of large weight carry
 * them, and a log that happens to lack such rows looks precise. Three things repair that.
 *
 * 1. Each limit is that of empirical likelihood, over populations that may have a heavy row with
 *    the most extreme reward even if the log has none.
 * 2. A mean weight below 1 is a share of the target's choices that the log does not show. That
 *    share may earn anything in the range of rewards (Bottou et al. 2013).
 * 3. dm and switch inherit the model's bias, of which dr is the log's only measure. Their intervals
 *    are widened to hold dr's. */
#include "offline/estimators.h"

#include "base/stats.h"
#include "offline/likelihood.h"
#include "pullarm/private.h"

#include <math.h>

const char *const pa_estimator_names[] = {"replay", "ips",    "snips", "dm",
                                          "dr",     "switch", "mips",  "pi"};

/* Deviations that chance passes once in a thousand logs. */
static const double startling = 3.3;
/* A confidence sequence is at its tightest at about eight times this many rows. */
static const double sequence_rows = 2000;

/* A ratio of two of a ledger's sums, alone or less the logger's mean. */
typedef struct statistic {
    const pa_ledger *ledger;
    pa_terms totals;
    pa_term above, below;
    double ratio, logger; /* from the origin */
    bool against_logger;
} statistic;

static statistic statistic_of(const pa_ledger *ledger, pa_term above, bool against_logger) {
    statistic s = {ledger, pa_ledger_totals(ledger), above,
                   above == PA_TERM_SNIPS ? PA_TERM_WEIGHT : PA_TERM_MASS,
                   .against_logger = against_logger};
    s.ratio = s.totals.of[s.below] > 0 ? s.totals.of[above] / s.totals.of[s.below] : NAN;
    s.logger = s.totals.of[PA_TERM_REWARD] / s.totals.of[PA_TERM_MASS];
    return s;
}

static double value_of(const statistic *s) {
    return s->ratio + (s->against_logger ? -s->logger : s->ledger->origin);
}

/* How far such rows, if they were added, would move it. */
static double influence(const statistic *s, const pa_terms *rows) {
    const double own =
        (rows->of[s->above] - s->ratio * rows->of[s->below]) / s->totals.of[s->below];
    const double loggers = rows->of[PA_TERM_REWARD] - s->logger * rows->of[PA_TERM_MASS];
    return own - (s->against_logger ? loggers / s->totals.of[PA_TERM_MASS] : 0);
}

size_t pa_ledger_units(const pa_ledger *ledger) {
    size_t count = 0;
    for (size_t group = 0; group < ledger->group_count; group++)
        count += ledger->groups[group].of[PA_TERM_MASS] > 0;
    return count;
}

static double error_by_groups(const statistic *s) {
    const double units = (double)pa_ledger_units(s->ledger);
    double squares = 0;
    for (size_t group = 0; group < s->ledger->group_count; group++)
        squares += pow(influence(s, &s->ledger->groups[group]), 2);
    return sqrt(squares * units / (units - 1));
}

static double standard_error(const statistic *s, const pa_bounds *bounds) {
    const pa_ledger *ledger = s->ledger;
    if (!bounds->independent || s->against_logger || ledger->rows <= PA_MAX_GROUPS)
        return error_by_groups(s);
    const double cross =
        s->below == PA_TERM_MASS ? ledger->with_mass.of[s->above] : ledger->snips_with_weight;
    const double squares = ledger->squares.of[s->above] - 2 * s->ratio * cross +
                           s->ratio * s->ratio * ledger->squares.of[s->below];
    const double rows = (double)ledger->rows;
    return sqrt(fmax(squares, 0) * rows / (rows - 1)) / s->totals.of[s->below];
}

double pa_mean_weight(const pa_ledger *ledger) {
    return statistic_of(ledger, PA_TERM_WEIGHT, false).ratio;
}

/* A few rows of the weight that would close the gap are added first, as in Wilson's interval. */
bool pa_weights_are_off(const pa_ledger *ledger, const pa_bounds *bounds) {
    const statistic mean = statistic_of(ledger, PA_TERM_WEIGHT, false);
    const double side = mean.ratio < 1 ? 1 : -1;
    const double added = startling * startling / 2;
    const double heft = fmax(bounds->heft.least, bounds->heft.most);
    const double share = heft / (mean.totals.of[PA_TERM_MASS] + added * heft);
    const double step = share * ((side > 0 ? ledger->largest_weight : 0) - mean.ratio);
    const double error =
        hypot((1 - added * share) * standard_error(&mean, bounds), sqrt(added) * step);
    return side * (1 - mean.ratio - added * step) > startling * error + 1e-6;
}

/* Kish's (Σw)² / Σw². */
static double effective_rows(const pa_ledger *ledger, pa_estimator estimator) {
    const bool switched = estimator == PA_SWITCH;
    const double sum = switched ? ledger->kept_sum : pa_ledger_totals(ledger).of[PA_TERM_WEIGHT];
    const double squares = switched ? ledger->kept_squares : ledger->squares.of[PA_TERM_WEIGHT];
    return squares > 0 ? sum * sum / squares : 0;
}

/* The boundary of a normal mixture (Robbins 1970; Waudby-Smith et al. 2024), stretched as Student's
 * t stretches the normal one. */
double pullarm_sequence_critical(size_t rows, size_t freedom, double tails) {
    const double growth = (double)rows / sequence_rows;
    const double z = sqrt((1 + 1 / growth) * (log1p(growth) - 2 * log(tails)));
    return pa_student_critical(fmax(2 * pa_normal_cdf(-z), 1e-15), freedom);
}

static double critical_value(const pa_ledger *ledger, const pa_bounds *bounds, size_t comparisons) {
    const double rows = ledger->matches ? effective_rows(ledger, PA_DR) : INFINITY;
    const size_t freedom = (size_t)fmax(fmin((double)pa_ledger_units(ledger), rows), 4) - 1;
    const double tails = (1 - bounds->confidence) / (double)PA_MAX(comparisons, 1);
    return sqrt(1 + bounds->fold_covariance) *
           (bounds->anytime ? pullarm_sequence_critical(ledger->rows, freedom, tails)
                            : pa_student_critical(tails, freedom));
}

double pa_critical_value(const pa_ledger *ledger, const pa_bounds *bounds) {
    return critical_value(ledger, bounds, bounds->comparisons);
}

/* One interval. */
typedef struct limits {
    statistic s;
    const pa_bounds *bounds;
    double z, error;
    bool weights_are_off;
} limits;

/* The weight of the rows that make the variance. One stray propensity does not decide it. */
static double heavy_weight(const pa_ledger *ledger) {
    const double squares = ledger->squares.of[PA_TERM_WEIGHT];
    return squares > 0 ? ledger->cubes / squares : 0;
}

/* The most that one draw could pull towards a side: above (1) or below (-1). Rows on which a target
 * leaves the logger are the doubtful ones, so the prediction is halfway from the usual to the
 * worst. */
static double strongest_pull(const limits *l, double side) {
    const pa_ledger *ledger = l->s.ledger;
    const pa_bounds *bounds = l->bounds;
    const double usual = ledger->origin + l->s.totals.of[PA_TERM_DM] / l->s.totals.of[PA_TERM_MASS];
    const double predicted = (usual + pa_range_end(bounds->predictions, -side)) / 2;
    const pa_terms heavy =
        pa_terms_of(ledger, &(pa_scored){pa_range_end(bounds->rewards, side), heavy_weight(ledger),
                                         .predicted = predicted, .expected = predicted});
    /* Against the logger, a light row of the opposite reward may pull harder. */
    const pa_terms light =
        pa_terms_of(ledger, &(pa_scored){pa_range_end(bounds->rewards, -side), .expected = usual});
    return fmax(side * influence(&l->s, &heavy) * pa_range_end(bounds->heft, side),
                side * influence(&l->s, &light) * pa_range_end(bounds->heft, -side));
}

/* Of the statistic as it would be linearised at `shift` from its value. */
static double reach_about(limits l, double side, double shift) {
    const pa_ledger *ledger = l.s.ledger;
    const double units = (double)pa_ledger_units(ledger);
    const double rough = error_by_groups(&l.s);
    const double scale =
        side * units * sqrt(units / (units - 1)) * (rough > 0 ? l.error / rough : 1);
    double values[PA_MAX_GROUPS];
    size_t count = 0;
    l.s.ratio += shift;
    for (const pa_terms *g = ledger->groups; g < ledger->groups + ledger->group_count; g++)
        if (g->of[PA_TERM_MASS] > 0)
            values[count++] = scale * (influence(&l.s, g) + shift / units);
    return pa_likelihood_reach(values, count, units * strongest_pull(&l, side) + side * shift,
                               l.z * l.z / 2);
}

/* A heavy row moves the denominator of snips too, so its limit is found about itself. */
static double likelihood_reach(const limits *l, double side) {
    double reach = reach_about(*l, side, 0);
    for (size_t step = 0; step < 3 && l->s.above == PA_TERM_SNIPS; step++)
        reach = fmax(reach, reach_about(*l, side, side * reach));
    return reach;
}

/* By how much choices that the log does not show may earn more, or less, than they are credited. */
static double blind_spot(const limits *l, pa_range earnings, double side) {
    const pa_term term = l->s.above;
    const double credited = term == PA_TERM_IPS     ? 0
                            : term == PA_TERM_SNIPS ? l->s.ledger->origin + l->s.ratio
                                                    : pa_range_end(l->bounds->predictions, -side);
    return fmax(side * (pa_range_end(earnings, side) - credited), 0);
}

/* As much of the missing weight as could hide in rows heavier than any that turned up. ips has no
 * model to stand in for any row that is absent. */
static double hidden_share(const limits *l, const statistic *mean) {
    const pa_ledger *ledger = l->s.ledger;
    const double missing = 1 - mean->ratio;
    const double absent_rows = 4; /* expected this often, a row is absent from 2% of logs */
    const double heavier =
        ledger->possible_weight - (l->s.above == PA_TERM_IPS ? 0 : ledger->largest_weight);
    const double margin =
        fmin(missing, l->z * standard_error(mean, l->bounds)); /* it is a noisy figure */
    return fmax(0, fmin(missing + margin, absent_rows * heavier / (double)ledger->rows));
}

/* What rows that are absent only by chance may earn on average: what the model expects of any, or
 * the mean give or take a deviation of the rewards. */
static pa_range likely_earnings(const limits *l) {
    const pa_ledger *ledger = l->s.ledger;
    const pa_bounds *bounds = l->bounds;
    const double mean = ledger->origin + l->s.logger;
    const double deviation =
        sqrt(fmax((mean - bounds->rewards.least) * (bounds->rewards.most - mean), 0));
    return (pa_range){
        fmax(fmin(mean - deviation, bounds->predictions.least), bounds->rewards.least),
        fmin(fmax(mean + deviation, bounds->predictions.most), bounds->rewards.most)};
}

/* How far to one side of its value the truth may lie. */
static double reach(const limits *l, double side) {
    const pa_range rewards = l->bounds->rewards;
    const statistic mean = statistic_of(l->s.ledger, PA_TERM_WEIGHT, false);
    const double missing = 1 - mean.ratio;
    const double sampling = likelihood_reach(l, side);
    if (l->weights_are_off) {
        const double either = fmax(blind_spot(l, rewards, 1), blind_spot(l, rewards, -1));
        const double blind = missing > 0 ? blind_spot(l, rewards, side) : either;
        return fabs(missing) * blind +
               hypot(sampling, l->z * standard_error(&mean, l->bounds) * blind);
    }
    /* Both allow for heavy rows that are absent by chance, so they are not added up. */
    const double hidden = hidden_share(l, &mean) * blind_spot(l, likely_earnings(l), side);
    return fmax(sampling, hidden > 0 ? l->z * l->error + hidden : 0);
}

/* Generous limits on the logger's value, which keep a difference from it within reason. */
static pa_range logger_limits(const pa_ledger *ledger, const pa_bounds *bounds) {
    const pa_range rewards = bounds->rewards;
    const statistic logger = statistic_of(ledger, PA_TERM_REWARD, false);
    const double step = (rewards.most - rewards.least) / (double)ledger->rows;
    const double margin = startling * (standard_error(&logger, bounds) + startling * step);
    return (pa_range){fmax(value_of(&logger) - margin, rewards.least),
                      fmin(value_of(&logger) + margin, rewards.most)};
}

/* The truth is in range, so a limit is too. But ips and dr need not be, and on a side where the
 * value has left the range, its limit is the textbook's. */
static double limit_at(const limits *l, pa_range possible, double side) {
    const double value = value_of(&l->s);
    if (side * (value - pa_range_end(possible, side)) > 0)
        return value + side * l->z * l->error;
    const double end = value + side * (reach(l, side) + fmax(side * l->bounds->training_gain, 0));
    return fmin(fmax(end, possible.least), possible.most);
}

static pa_interval interval_of(const pa_ledger *ledger, pa_term term, bool against_logger,
                               const pa_bounds *bounds) {
    const pa_range logger = against_logger ? logger_limits(ledger, bounds) : (pa_range){0};
    const pa_range possible = {bounds->rewards.least - logger.most,
                               bounds->rewards.most - logger.least};
    const statistic s = statistic_of(ledger, term, against_logger);
    const double value = value_of(&s);
    if (pa_ledger_units(ledger) < 2 || isnan(value))
        return (pa_interval){value, fmin(possible.least, value), fmax(possible.most, value)};
    const limits l = {
        s, bounds, critical_value(ledger, bounds, against_logger ? bounds->comparisons : 1),
        standard_error(&s, bounds),
        term != PA_TERM_REWARD && (ledger->matches == 0 || pa_weights_are_off(ledger, bounds))};
    pa_interval out = {value, limit_at(&l, possible, -1), limit_at(&l, possible, 1)};
    if (term == PA_TERM_DM || term == PA_TERM_SWITCH) {
        const pa_interval robust = interval_of(ledger, PA_TERM_DR, against_logger, bounds);
        out.low = fmin(out.low, fmax(robust.low, possible.least));
        out.high = fmax(out.high, fmin(robust.high, possible.most));
    }
    return out;
}

pa_estimate pa_ledger_estimate(const pa_ledger *ledger, pa_estimator estimator,
                               const pa_bounds *bounds) {
    static const pa_term terms[PA_ESTIMATORS] = {PA_TERM_SNIPS, PA_TERM_IPS, PA_TERM_SNIPS,
                                                 PA_TERM_DM,    PA_TERM_DR,  PA_TERM_SWITCH,
                                                 PA_TERM_DR,    PA_TERM_DR};
    const pa_term term = terms[estimator];
    const statistic value = statistic_of(ledger, term, false);
    const statistic difference = statistic_of(ledger, term, true);
    return (pa_estimate){interval_of(ledger, term, false, bounds),
                         interval_of(ledger, term, true, bounds),
                         ledger->origin + value.logger,
                         standard_error(&value, bounds),
                         standard_error(&difference, bounds),
                         effective_rows(ledger, estimator)};
}

pa_interval pa_ledger_logger(const pa_ledger *ledger, const pa_bounds *bounds) {
    return interval_of(ledger, PA_TERM_REWARD, false, bounds);
}
