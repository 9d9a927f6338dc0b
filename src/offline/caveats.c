/* What a reader must know to take a study's figures rightly. */
#include "base/number.h"
#include "offline/study.h"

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
    if (target->saved && trial->known)
        note(notes,
             "%.80s has learned from the log up to row %s, and is scored on later rows only.",
             target->label,
             pa_format_grouped(number, (double)PA_MIN(trial->known, study->logged.rows), 0));
    if (target->saved && target->saved->served && !target->saved->sketch && !trial->learns &&
        !trial->known)
        note(notes,
             "%.80s has learned from feedback that is not found in this log. If that was these "
             "rows in another order, its estimate is too high: evaluate it as it was before.",
             target->label);
}

static void note_familiar(pullarm_value *notes, const pa_trial *trial) {
    const double share = pa_familiar_share(trial);
    if (share > 0)
        note(notes,
             "%.80s met about %.0f%% of this log's contexts while it learned. If the log is of the "
             "same table, its estimate is too high for new rows.",
             trial->target->label, 100 * share);
}

static void note_rows(pullarm_value *notes, const pa_study *study) {
    const pa_log *log = study->log;
    const pa_units *units = &study->units;
    char number[PA_NUMBER_SIZE];
    pa_format_grouped(number, (double)units->count, 0);
    const char *held =
        study->logged.rows > study->held ? "The rows that models learn from make" : "The log has";
    if (log->slots > 1)
        note(notes, "Decisions are pages of up to %zu slots, and values are for each slot shown.",
             log->slots);
    if (study->page_rewards)
        note(notes, "A page's slots all have its one reward, which only pi can take.");
    if (units->named && units->count < study->held)
        note(notes, "The rows of a unit share a fold and count as one draw. %s %s units.", held,
             number);
    const pa_facet *other = units->leeway.other;
    if (units->copies && !units->named)
        note(notes,
             "Rows with the same features%s%s have the same arm more often than chance allows, as "
             "copies do. They share a fold and count as one draw. %s %s draws.",
             other                 ? " but for "
             : units->leeway.times ? " but for their times"
                                   : "",
             other ? other->name : "", held, number);
    if (units->multiple > 1)
        note(notes,
             "Each distinct row occurs a multiple of %zu times, as copies do, so each %zu count as "
             "one draw. If they are different decisions, give each an id.",
             units->multiple, units->multiple);
    if (study->heft.least != study->heft.most)
        note(notes, "Rows count by their sampling weights.");
    if (study->shown)
        note(notes,
             "The log shows %zu of the %zu arms, and the others are taken not to have been on "
             "offer. %s",
             study->shown_count, log->shape.arms,
             pa_has(study->request->settings, "save") ? "The saved policy may choose them too."
                                                      : "No policy chooses them here.");
    if (study->clusters)
        note(notes,
             "mips takes the items in %zu clusters, and assumes that the reward model is right "
             "about what sets them apart within one.",
             study->cluster_count);
}

static void note_intervals(pullarm_value *notes, const pa_study *study) {
    const pa_bounds bounds = pa_study_bounds(study);
    if (bounds.comparisons > 1)
        note(notes, "The intervals against the logger hold for %zu policies together.",
             bounds.comparisons);
    if (bounds.anytime)
        note(notes, "The intervals hold however often the log is looked at as it grows.");
}

void pa_study_caveats(const pa_study *study, pullarm_value *notes) {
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
        note(notes, "The propensities were estimated from the features, and the "
                    "intervals take them as right.");
    if (study->forward)
        note(notes,
             "%sModels learn from earlier rows only, and policies trained here are scored "
             "from the second quarter on, against the logger on those rows.",
             !pa_is(study->request->settings, "split", "auto") ? ""
             : log->learning                                   ? "The logger was learning. "
                             : "The propensities drift, as a learning logger's do. ");
    if (study->logged.rows > study->held)
        note(notes, "Models learn from the first %s rows; train_rows raises that.%s",
             pa_format_grouped(number, (double)study->held, 0),
             pa_has(study->request->settings, "save")
                 ? " The policy that is saved has learned from all, and may differ from "
                   "its estimate."
                 : "");
    if (study->unsorted)
        note(notes, "The rows after those are not in order of time, and were read as they stand.");
    for (size_t index = 0; index < study->request->target_count; index++) {
        note_informed(notes, study, &study->trials[index]);
        note_familiar(notes, &study->trials[index]);
    }
    note_rows(notes, study);
    note_intervals(notes, study);
}
