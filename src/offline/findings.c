/* A finished study as the document that `pullarm evaluate --json` prints. */
#include "offline/study.h"

#include <math.h>

enum { FORMAT = 1 };

/* Deviations that a true difference must lie beyond a limit, to be found in four logs of five. */
static const double power = 0.84;

pa_bounds pa_study_bounds(const pa_study *study) {
    const pullarm_value *settings = study->request->settings;
    const pa_units *units = &study->units;
    const double rows =
        units->tied ? fmax((double)study->held / (double)(units->count * study->log->slots), 1) : 1;
    pa_bounds bounds = {
        .confidence = pa_get_real(settings, "confidence"),
        .comparisons = pa_has(settings, "comparisons") ? pa_get_size(settings, "comparisons")
                                                       : study->request->target_count,
        .anytime = pa_get_bool(settings, "anytime"),
        .rewards = study->rewards,
        .independent = units->held.slots_used == 0,
        .heft = {rows * study->heft.least, rows * study->heft.most},
    };
    if (bounds.rewards.least ==
        bounds.rewards.most) /* ten rows without a click do not show that there are none */
        pa_range_add(&bounds.rewards, study->rewards.most != 0 ? 0 : study->log->costs ? -1 : 1);
    return bounds;
}

/* As where purchases were joined onto the decisions. */
static bool may_be_zeros(const pa_study *study) {
    return !pa_has(study->request->settings, "default_reward") &&
           9 * study->log->without_reward > study->logged.rows &&
           (study->rewards.least > 0 || study->rewards.most < 0);
}

static pa_evidence weigh_evidence(const pa_study *study) {
    const pa_log *log = study->log;
    const double mean_propensity = study->propensity_sum / (double)study->logged.rows;
    return (pa_evidence){
        .bounds = pa_study_bounds(study),
        .one_reward = study->rewards.least == study->rewards.most,
        .one_arm = log->shape.arms == 1,
        .deterministic = mean_propensity > (log->has_propensities ? 1 - 1e-6 : 0.95),
        .timid = mean_propensity > 0.95,
        .estimated = !log->has_propensities,
        .leaked = study->leak.what,
        .leaking = study->leak.column,
        .paged = log->slots > 1,
        .unnamed_pages = study->units.unnamed_pages,
        .unheard = may_be_zeros(study) ? log->without_reward : 0,
        .rare_rewards = PA_MIN(study->above_mean, study->logged.rows - study->above_mean),
        .arms = log->shape.arms,
        .implied_arms = log->declared ? 0 : study->implied_arms,
        .scarce = study->logged.rows < 20 * log->shape.arms,
    };
}

/* The ledger that an estimator reads, or NULL if this log and target have none for it. */
static const pa_ledger *ledger_for(const pa_study *study, const pa_trial *trial,
                                   pa_estimator estimator) {
    const pa_ledger *ledgers = trial->ledgers;
    const pa_log *log = study->log;
    const bool known = !log->logged_only[trial - study->trials];
    /* The first page of a policy that has learned part of the log may be cut short. */
    const bool whole = ledgers[PA_BOOK_PAGES].rows &&
                       (ledgers[PA_BOOK_PAGES].rows + 1) * log->slots > ledgers[PA_BOOK_ROWS].rows;
    switch (estimator) {
    case PA_REPLAY:
        return log->paging == PA_RANKED ? &ledgers[PA_BOOK_REPLAY] : NULL;
    case PA_MIPS:
        return study->clusters && known ? &ledgers[PA_BOOK_CLUSTERS] : NULL;
    case PA_PSEUDO_INVERSE:
        return log->paging == PA_FACTORED         ? ledgers
               : study->uniform && whole && known ? &ledgers[PA_BOOK_PAGES]
                                                  : NULL;
    default:
        return ledgers;
    }
}

static pa_estimator trusted_estimator(const pa_study *study, const pa_trial *trial) {
    const pa_estimator wanted = study->page_rewards ? PA_PSEUDO_INVERSE
                                : pa_is(study->request->settings, "estimator", "mips") ? PA_MIPS
                                                                                       : PA_DR;
    return ledger_for(study, trial, wanted) ? wanted : PA_DR;
}

static void put_interval(pullarm_value *map, pa_interval interval) {
    pa_put_real(map, "value", interval.value);
    pa_put_real(map, "low", interval.low);
    pa_put_real(map, "high", interval.high);
}

static void put_estimate(pullarm_value *map, const pa_ledger *ledger, pa_estimator estimator,
                         pa_bounds bounds) {
    if (estimator == PA_REPLAY) /* it is the value while learning, and misses no rows */
        bounds.training_gain = bounds.fold_covariance = 0;
    const pa_estimate estimate = pa_ledger_estimate(ledger, estimator, &bounds);
    pa_put_string(map, "estimator", pa_estimator_names[estimator]);
    put_interval(map, estimate.value);
    pa_put_real(map, "ess", estimate.ess);
    pa_put_real(map, "standard_error", estimate.standard_error);
    pa_put_real(map, "difference", estimate.difference.value);
    pa_put_real(map, "difference_low", estimate.difference.low);
    pa_put_real(map, "difference_high", estimate.difference.high);
}

/* The further rows with which a difference of the size estimated would most likely be found. */
static double rows_needed(const pa_trial *trial, const pa_ledger *ledger, const pa_estimate *found,
                          const pa_bounds *bounds) {
    const pa_interval gain = found->difference;
    const double reach = gain.value > 0 ? gain.value - gain.low : gain.high - gain.value;
    const double z = pa_critical_value(ledger, bounds);
    const double margin =
        fmax(reach, z * found->difference_error) + power * found->difference_error;
    return ceil((double)trial->ledgers->rows * (pow(margin / gain.value, 2) - 1));
}

/* Returns how good the target is, as far as the log supports that. */
static double put_verdict(pullarm_value *map, const pa_study *study, const pa_trial *trial,
                          pa_evidence evidence) {
    const pa_estimator estimator = trusted_estimator(study, trial);
    const pa_ledger *ledger = ledger_for(study, trial, estimator);
    evidence.page_rewards = study->page_rewards && estimator != PA_PSEUDO_INVERSE;
    evidence.trained = trial->learns;
    evidence.own_rows = pa_is_informed(trial);
    evidence.familiar = pa_familiar_share(trial) > 0;
    const pa_verdict verdict = pa_judge(ledger, &evidence);
    const pa_estimate found = pa_ledger_estimate(ledger, estimator, &evidence.bounds);
    const bool sound = strcmp(verdict.cause, "interval") == 0;
    const bool open = sound && found.difference.low <= 0 && found.difference.high >= 0;
    const double percent = sound && found.logger != 0 ? 100 / fabs(found.logger) : NAN;
    pa_put_string(map, "policy", trial->target->label);
    pa_put_string(map, "verdict", verdict.verdict);
    pa_put_string(map, "reason", verdict.reason);
    pa_put_string(map, "cause", verdict.cause);
    pa_put_string(map, "estimator", pa_estimator_names[estimator]);
    pa_put_real(map, "lift_percent", percent * found.difference.value);
    const double floor = fmin(evidence.bounds.rewards.least - found.logger, found.difference.value);
    pa_put_real(map, "lift_percent_low", percent * fmax(found.difference.low, floor));
    pa_put_real(map, "lift_percent_high", percent * found.difference.high);
    pa_put_real(map, "rows_needed",
                open ? rows_needed(trial, ledger, &found, &evidence.bounds) : NAN);
    pa_put_bool(map, "trained", trial->learns);
    pa_put_real(map, "training_gain", evidence.bounds.training_gain);
    pa_put_integer(map, "rows", (int64_t)trial->ledgers->rows);
    pa_put_integer(map, "matches", (int64_t)ledger->matches);
    pa_put_real(map, "mean_weight", pa_mean_weight(ledger));
    pa_put_real(map, "largest_weight", ledger->largest_weight);
    pa_put_real(map, "share_switched",
                (double)trial->ledgers->switched / (double)trial->ledgers->rows);
    pa_put_copy(map, "changed", pa_member(trial->insights, "changed"));
    pa_put_copy(map, "choices", pa_member(trial->insights, "choices"));
    pa_put_copy(map, "segments",
                sound && estimator == PA_DR ? pa_member(trial->insights, "segments") : NULL);
    return sound ? found.difference.value
                 : found.difference.low -
                       (evidence.bounds.rewards.most - evidence.bounds.rewards.least);
}

static void put_log(pullarm_value *map, const pa_study *study) {
    const pa_log *log = study->log;
    pa_put_string(map, "log", log->name);
    pa_put_string(map, "log_format", log->format);
    pa_put_integer(map, "events", (int64_t)(study->logged.rows + log->without_reward));
    pa_put_integer(map, "rows", (int64_t)study->logged.rows);
    pa_put_integer(map, "rows_without_reward", (int64_t)log->without_reward);
    pa_put_integer(map, "decisions", (int64_t)study->decisions);
    pa_put_integer(map, "slots", (int64_t)log->slots);
    pa_put_integer(map, "arms", (int64_t)log->shape.arms);
    pa_put_bool(map, "costs", log->costs);
    pa_put_string(map, "propensities", log->has_propensities ? "logged" : "estimated");
}

void pa_study_describe(const pa_study *study, pullarm_value *map, pa_trial **best) {
    pa_evidence evidence = weigh_evidence(study);
    pa_put_integer(map, "format", FORMAT);
    pa_put_string(map, "kind", "evaluate");
    pa_put_string(map, "version", PULLARM_VERSION);
    put_log(map, study);
    pa_put_string(map, "split", study->forward ? "forward" : "shuffled");
    pa_put_integer(map, "folds", (int64_t)study->folds);
    pa_put_real(map, "confidence", evidence.bounds.confidence);
    pa_put_real(map, "switch_threshold", study->trials->ledgers->threshold);
    pullarm_value *caveats = pa_put_new(map, "caveats", PULLARM_LIST);
    pa_study_caveats(study, caveats);
    pa_put_copy(map, "notes", caveats);
    put_interval(pa_put_new(map, "logger", PULLARM_MAP),
                 pa_ledger_logger(&study->logged, &evidence.bounds));
    pullarm_value *estimates = pa_put_new(map, "estimates", PULLARM_LIST);
    pullarm_value *verdicts = pa_put_new(map, "verdicts", PULLARM_LIST);
    double best_merit = 0;
    *best = NULL;
    for (pa_trial *t = study->trials; t < study->trials + study->request->target_count; t++) {
        evidence.bounds.predictions = t->predictions;
        evidence.bounds.training_gain = t->training_gains / (double)PA_MAX(t->ledgers->rows, 1);
        evidence.bounds.fold_covariance =
            t->fold_covariance * (double)study->held / (double)study->logged.rows;
        for (pa_estimator estimator = 0; estimator < PA_ESTIMATORS; estimator++) {
            if (!ledger_for(study, t, estimator))
                continue;
            pullarm_value *row = pa_put_new(estimates, NULL, PULLARM_MAP);
            pa_put_string(row, "policy", t->target->label);
            put_estimate(row, ledger_for(study, t, estimator), estimator, evidence.bounds);
        }
        const double merit =
            put_verdict(pa_put_new(verdicts, NULL, PULLARM_MAP), study, t, evidence);
        if (t->target->kind == PA_TARGET_LEARNER && (!*best || merit > best_merit)) {
            *best = t;
            best_merit = merit;
        }
    }
    pa_put_copy(map, "settings", study->request->settings);
}
