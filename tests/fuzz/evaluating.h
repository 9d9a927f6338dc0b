/* What the targets for logs share: a whole evaluation, and what must hold of its figures. */
#ifndef TESTS_FUZZ_EVALUATING_H
#define TESTS_FUZZ_EVALUATING_H

#include "fuzzing.h"
#include "pullarm/evaluate.h"

/* An undefined value is NaN, which JSON writes as null. Its limits never are. */
static inline void check_interval(const pullarm_value *row, const char *value_key,
                                  const char *low_key, const char *high_key) {
    const double value = pa_get_real(row, value_key);
    const double low = pa_get_real(row, low_key);
    const double high = pa_get_real(row, high_key);
    fuzz_assert(isfinite(low) && isfinite(high) && low <= high);
    fuzz_assert(!pa_has(row, value_key) || isnan(value) || (low <= value && value <= high));
}

/* Evaluates the log at `path`, with `saved` as the file to save to, or as one more policy. */
static inline bool evaluates(const char *settings_text, const char *path, const char *saved,
                             bool saving) {
    pullarm_value *settings = NULL;
    pullarm_value *found = NULL;
    char *table = NULL;
    fuzz_assert(accepted(pullarm_value_parse(settings_text, &settings)));
    pa_put_string(settings, "log", path);
    pa_put_integer(settings, "jobs", 1);
    pa_put_integer(settings, "folds", 2);
    if (saving)
        pa_put_string(settings, "save", saved);
    else if (saved)
        pa_put_string(pa_member(settings, "policies"), NULL, saved);
    const bool done = accepted(pullarm_evaluate(settings, NULL, fuzz_observer(1000), &found));
    const pullarm_value *estimates = pa_member(found, "estimates");
    for (size_t i = 0; i < pullarm_value_count(estimates); i++) {
        check_interval(estimates->items[i], "value", "low", "high");
        check_interval(estimates->items[i], "difference", "difference_low", "difference_high");
    }
    if (done) {
        check_interval(pa_member(found, "logger"), "value", "low", "high");
        fuzz_assert(accepted(pullarm_evaluation_table(found, &table)));
    }
    pullarm_free(table);
    pullarm_value_destroy(found);
    pullarm_value_destroy(settings);
    return done;
}

#endif
