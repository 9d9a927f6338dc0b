#include "report/evaluate_words.h"

#include "base/memory.h"
#include "base/number.h"
#include "report/pages.h"

#include <math.h>

enum { NAMED = 3 }; /* segments on each side, and arms */

static void add_percent(pa_text *out, double percent, const char *after) {
    pa_text_printf(out, "%+.*f%%%s", fabs(percent) < 9.95, percent, after);
}

void pa_say_lift(const pullarm_value *evaluation, const pullarm_value *verdict, pa_text *out) {
    if (!isfinite(pa_figure(verdict, "lift_percent")))
        return;
    const bool open = pa_is(verdict, "verdict", "cannot tell");
    pa_text_printf(out, "%s%s %s the mean reward by ", open ? "The log cannot tell yet: " : "",
                   pa_string_or(verdict, "policy", ""), open ? "may change" : "would change");
    add_percent(out, pa_figure(verdict, "lift_percent"), "");
    pa_text_printf(out, " (%g%%: ", 100 * pa_find_real(evaluation, "confidence"));
    add_percent(out, pa_figure(verdict, "lift_percent_low"), " to ");
    add_percent(out, pa_figure(verdict, "lift_percent_high"), ").");
}

void pa_say_rows_needed(const pullarm_value *evaluation, const pullarm_value *verdict,
                        pa_text *out) {
    const double rows = pa_figure(verdict, "rows_needed");
    char number[PA_NUMBER_SIZE];
    if (!(rows > 0))
        return;
    const double step = pow(10, fmax(floor(log10(rows)) - 1, 0));
    if (rows > 100 * pa_figure(evaluation, "rows"))
        pa_text_add(out,
                    "A difference this small would take over a hundred times the rows to show.");
    else
        pa_text_printf(out,
                       "If it is as estimated, about %s more rows would most likely settle it.",
                       pa_format_grouped(number, ceil(rows / step) * step, 0));
}

/* The list runs from the greatest gain down to the greatest loss. */
static void add_side(pa_text *out, const pullarm_value *segments, bool gains) {
    const size_t count = pullarm_value_count(segments);
    size_t named = 0;
    for (; named < PA_MIN(count, NAMED); named++) {
        const pullarm_value *row = pullarm_value_at(segments, gains ? named : count - 1 - named);
        if ((pa_figure(row, "difference") > 0) != gains)
            break;
        if (named == 0)
            pa_text_printf(out, "%sIt %s most where ", out->length ? " " : "",
                           gains ? "gains" : "loses");
        pa_text_printf(out, "%s%s (%+.2g)", named ? "; " : "", pa_string_or(row, "segment", ""),
                       pa_figure(row, "difference"));
    }
    pa_text_add(out, named ? "." : "");
}

void pa_say_segments(const pullarm_value *evaluation, const pullarm_value *verdict, pa_text *out) {
    (void)evaluation;
    add_side(out, pa_member(verdict, "segments"), true);
    add_side(out, pa_member(verdict, "segments"), false);
}

void pa_say_choices(const pullarm_value *evaluation, const pullarm_value *verdict, pa_text *out) {
    const pullarm_value *choices = pa_member(verdict, "choices");
    if (!pa_is(verdict, "cause", "interval") || !(pa_figure(verdict, "changed") > 0))
        return;
    pa_text_printf(out, "It would choose otherwise in %.0f%% of the %s",
                   100 * pa_figure(verdict, "changed"),
                   pa_find_size(evaluation, "slots") > 1 ? "slots" : "decisions");
    for (size_t i = 0; i < PA_MIN(pullarm_value_count(choices), NAMED); i++) {
        const pullarm_value *row = pullarm_value_at(choices, i);
        const double shares[] = {100 * pa_figure(row, "logger"), 100 * pa_figure(row, "policy")};
        const int places = fmax(shares[0], shares[1]) < 9.95;
        if (fabs(shares[0] - shares[1]) >= 0.1 * fmax(shares[0], shares[1]))
            pa_text_printf(out, "; %s from %.*f%% to %.*f%%", pa_string_or(row, "arm", ""), places,
                           shares[0], places, shares[1]);
    }
    pa_text_add(out, ".");
}

const pullarm_value *pa_leading_verdict(const pullarm_value *evaluation) {
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    const pullarm_value *leader = NULL;
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++) {
        const pullarm_value *row = pullarm_value_at(verdicts, i);
        const int surer = pa_is(row, "verdict", "better") - pa_is(leader, "verdict", "better");
        if (isfinite(pa_figure(row, "lift_percent")) &&
            (!leader || surer > 0 ||
             (surer == 0 && pa_figure(row, "lift_percent") > pa_figure(leader, "lift_percent"))))
            leader = row;
    }
    return leader;
}
