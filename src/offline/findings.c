/* A finished study as the document that `pullarm evaluate --json` prints. */
#include "base/number.h"
#include "offline/study.h"

#include <math.h>

enum { FORMAT = 1 };

static pa_evidence weigh_evidence(const pa_study *study) {
    const pa_log *log = study->log;
    const double mean_propensity = study->propensity_sum / study->logged.count;
    pa_evidence evidence = {
        .bounds = {pa_get_real(study->request->settings, "confidence"), .rewards = study->rewards},
        .one_reward = study->rewards.least == study->rewards.most,
        .one_arm = log->shape.arms == 1,
        .deterministic = mean_propensity > (log->has_propensities ? 1 - 1e-6 : 0.95),
        .timid = mean_propensity > 0.95,
        .estimated = !log->has_propensities,
    };
    if (evidence.one_reward) /* ten rows without a click do not show that there are none */
        pa_range_add(&evidence.bounds.rewards, study->rewards.most != 0 ? 0 : log->costs ? -1 : 1);
    return evidence;
}

static void put_interval(pullarm_value *map, pa_interval interval) {
    pa_put_real(map, "value", interval.value);
    pa_put_real(map, "low", interval.low);
    pa_put_real(map, "high", interval.high);
}

static void put_estimate(pullarm_value *map, const pa_trial *trial, pa_estimator estimator,
                         pa_bounds bounds) {
    const pa_ledger *ledger = estimator == PA_REPLAY ? &trial->replay : &trial->ledger;
    if (estimator == PA_REPLAY) /* it is the value while learning, and misses no rows */
        bounds.training_gain = 0;
    const pa_estimate estimate = pa_ledger_estimate(ledger, estimator, &bounds);
    pa_put_string(map, "policy", trial->target->label);
    pa_put_string(map, "estimator", pa_estimator_names[estimator]);
    put_interval(map, estimate.value);
    pa_put_real(map, "ess", estimate.ess);
    pa_put_real(map, "standard_error", estimate.standard_error);
    pa_put_real(map, "difference", estimate.difference.value);
    pa_put_real(map, "difference_low", estimate.difference.low);
    pa_put_real(map, "difference_high", estimate.difference.high);
}

static void put_verdict(pullarm_value *map, const pa_trial *trial, const pa_evidence *evidence) {
    const pa_ledger *ledger = &trial->ledger;
    const pa_verdict verdict = pa_judge(ledger, evidence);
    pa_put_string(map, "policy", trial->target->label);
    pa_put_string(map, "verdict", verdict.verdict);
    pa_put_string(map, "reason", verdict.reason);
    pa_put_string(map, "cause", verdict.cause);
    pa_put_bool(map, "trained", trial->learns);
    pa_put_real(map, "training_gain", evidence->bounds.training_gain);
    pa_put_integer(map, "rows", (int64_t)ledger->rows);
    pa_put_integer(map, "matches", (int64_t)ledger->matches);
    pa_put_real(map, "mean_weight", pa_mean_weight(ledger));
    pa_put_real(map, "largest_weight", ledger->largest_weight);
    pa_put_real(map, "share_switched", (double)ledger->switched / ledger->rows);
}

static void note(pullarm_value *notes, const char *format, ...) PA_PRINTF(2, 3);

static void note(pullarm_value *notes, const char *format, ...) {
    char text[PA_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    pa_put_string(notes, NULL, text);
}

static void note_informed(pullarm_value *notes, const pa_study *study, const pa_trial *trial) {
    const pa_target *target = trial->target;
    char number[PA_NUMBER_SIZE];
    if (target->saved && trial->learns)
        note(notes,
             "%.80s has learned from these very rows, which would flatter it. In its place, %s "
             "with the same options is trained afresh on this log alone.",
             target->label, target->saved->type->component.name);
    if (trial->known)
        note(notes,
             "%.80s has learned from the log up to row %s, and is scored on later rows only.",
             target->label,
             pa_format_grouped(number, fmin((double)trial->known, study->logged.count), 0));
    if (target->saved && target->saved->served && !trial->learns && !trial->known)
        note(notes,
             "%.80s has learned from feedback that is not found in this log. If that was these "
             "rows in another order, its estimate is too high: evaluate it as it was before.",
             target->label);
}

/* What a reader must know to take the figures rightly. */
static void put_notes(pullarm_value *notes, const pa_study *study) {
    const pa_log *log = study->log;
    char number[PA_NUMBER_SIZE];
    if (log->costs)
        note(notes, "The log holds costs. They became rewards: reward = -cost.");
    if (log->without_reward)
        note(notes, "%s %s no reward, and %s left out.",
             pa_format_grouped(number, (double)log->without_reward, 0),
             log->without_reward == 1 ? "row has" : "rows have",
             log->without_reward == 1 ? "was" : "were");
    if (!log->has_propensities)
        note(notes, "No propensities were given. They were estimated from the features, and the "
                    "intervals take them as right.");
    if (study->forward)
        note(notes,
             "%sModels learn from earlier rows only, and policies trained here are scored "
             "from the second quarter on.",
             pa_is(study->request->settings, "split", "auto")
                 ? "The propensities drift, as a learning logger's do. "
                 : "");
    if (study->logged.count > (double)study->held)
        note(notes, "Models learn from the first %s rows; train_rows raises that.%s",
             pa_format_grouped(number, (double)study->held, 0),
             study->kept ? " The policy that is saved has learned from all, and may differ from "
                           "its estimate."
                         : "");
    if (study->unsorted)
        note(notes, "The rows after those are not in order of time, and were read as they stand.");
    for (size_t index = 0; index < study->request->target_count; index++)
        note_informed(notes, study, &study->trials[index]);
}

void pa_study_describe(const pa_study *study, pullarm_value *map) {
    const pa_log *log = study->log;
    pa_evidence evidence = weigh_evidence(study);
    pa_ledger logged = {.threshold = INFINITY};
    pa_ledger_add_alike(&logged, &study->logged, 1);
    pa_put_integer(map, "format", FORMAT);
    pa_put_string(map, "kind", "evaluate");
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put_string(map, "log", log->name);
    pa_put_string(map, "log_format", log->format);
    pa_put_integer(map, "events", (int64_t)study->logged.count + (int64_t)log->without_reward);
    pa_put_integer(map, "rows", (int64_t)study->logged.count);
    pa_put_integer(map, "rows_without_reward", (int64_t)log->without_reward);
    pa_put_integer(map, "arms", (int64_t)log->shape.arms);
    pa_put_bool(map, "costs", log->costs);
    pa_put_string(map, "propensities", log->has_propensities ? "logged" : "estimated");
    pa_put_string(map, "split", study->forward ? "forward" : "shuffled");
    pa_put_integer(map, "folds", (int64_t)study->folds);
    pa_put_real(map, "confidence", evidence.bounds.confidence);
    pa_put_real(map, "switch_threshold", study->trials[0].ledger.threshold);
    pullarm_value *caveats = pa_put_new(map, "caveats", PULLARM_LIST);
    put_notes(caveats, study);
    pa_put_copy(map, "notes", caveats);
    put_interval(pa_put_new(map, "logger", PULLARM_MAP),
                 pa_ledger_estimate(&logged, PA_SNIPS, &evidence.bounds).value);
    pullarm_value *estimates = pa_put_new(map, "estimates", PULLARM_LIST);
    pullarm_value *verdicts = pa_put_new(map, "verdicts", PULLARM_LIST);
    for (const pa_trial *t = study->trials; t < study->trials + study->request->target_count; t++) {
        evidence.bounds.predictions = t->predictions;
        evidence.bounds.training_gain = t->training_gains / fmax(t->ledger.rows, 1);
        for (pa_estimator estimator = 0; estimator < PA_ESTIMATORS; estimator++)
            put_estimate(pa_put_new(estimates, NULL, PULLARM_MAP), t, estimator, evidence.bounds);
        put_verdict(pa_put_new(verdicts, NULL, PULLARM_MAP), t, &evidence);
    }
    pa_put_copy(map, "settings", study->request->settings);
}
