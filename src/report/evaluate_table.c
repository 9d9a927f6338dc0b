/* What `pullarm evaluate` prints. */
#include "base/memory.h"
#include "base/number.h"
#include "base/value.h"
#include "pullarm/evaluate.h"
#include "report/evaluate_words.h"
#include "report/pages.h"

#include <math.h>
#include <string.h>

/* Users' text, made safe for a terminal. */
static void add_safely(pa_text *out, const char *text, const char *after) {
    char safe[PA_MESSAGE_SIZE];
    pa_printable(safe, sizeof safe, text ? text : "", text ? strlen(text) : 0);
    pa_text_printf(out, "%s%s", safe, after);
}

static void add_words(pa_text *out, const pullarm_value *words, const char *after) {
    add_safely(out, pullarm_value_string(words), after);
}

/* Places enough for the first two figures of the logger's margin. */
static int places_for(const pullarm_value *logger) {
    const double margin = (pa_figure(logger, "high") - pa_figure(logger, "low")) / 2;
    return margin > 0 ? (int)fmin(fmax(1 - floor(log10(margin)), 0), 12) : 3;
}

static void add_figure(pa_grid *grid, double value, bool sign, int places) {
    pa_grid_cell(grid, isnan(value) ? "-" : sign ? "%+.*f" : "%.*f", places, value);
}

static void add_interval(pa_grid *grid, const pullarm_value *row, int places) {
    add_figure(grid, pa_figure(row, "value"), false, places);
    pa_grid_cell(grid, "[%.*f, %.*f]", places, pa_figure(row, "low"), places,
                 pa_figure(row, "high"));
}

/* True if the log's weights can carry an estimate of this policy. */
static bool is_supported(const pullarm_value *verdict) {
    return pa_is(verdict, "cause", "interval") || pa_is(verdict, "cause", "same_policy");
}

static const char *mark_of(const pullarm_value *evaluation, const pullarm_value *estimate) {
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++) {
        const pullarm_value *row = pullarm_value_at(verdicts, i);
        if (pa_is(row, "policy", pa_string_or(estimate, "policy", "")) &&
            pa_is(estimate, "estimator", pa_string_or(row, "estimator", "dr")))
            return is_supported(row) ? " *" : " ?";
    }
    return "";
}

static void add_estimate(pa_grid *grid, const pullarm_value *row, const char *label,
                         const char *mark, int places) {
    char number[PA_NUMBER_SIZE];
    pa_grid_cell(grid, "%s", label);
    pa_grid_cell(grid, "%s%s", pa_string_or(row, "estimator", ""), mark);
    add_interval(grid, row, places);
    add_figure(grid, pa_figure(row, "difference"), true, places);
    pa_grid_cell(grid, "[%+.*f, %+.*f]", places, pa_figure(row, "difference_low"), places,
                 pa_figure(row, "difference_high"));
    pa_grid_cell(grid, "%s", pa_format_grouped(number, pa_figure(row, "ess"), 0));
}

void pa_evaluation_grid(const pullarm_value *evaluation, pa_grid *grid) {
    const pullarm_value *logger = pa_member(evaluation, "logger");
    const pullarm_value *estimates = pa_member(evaluation, "estimates");
    const double percent = 100 * pa_find_real(evaluation, "confidence");
    const int places = places_for(logger);
    char number[PA_NUMBER_SIZE];
    *grid = (pa_grid){.columns = 7, .left_aligned = 1 << 1};
    static const char *const headings[] = {"policy",    "estimator", "reward", NULL,
                                           "vs logger", NULL,        "ess"};
    for (size_t i = 0; i < grid->columns; i++)
        if (headings[i])
            pa_grid_cell(grid, "%s", headings[i]);
        else
            pa_grid_cell(grid, "%g%%", percent);
    pa_grid_cell(grid, "logger");
    pa_grid_cell(grid, "mean");
    add_interval(grid, logger, places);
    pa_grid_cell(grid, "%s", "");
    pa_grid_cell(grid, "%s", "");
    pa_grid_cell(grid, "%s", pa_format_grouped(number, pa_figure(evaluation, "rows"), 0));
    for (size_t i = 0; i < pullarm_value_count(estimates); i++) {
        const pullarm_value *row = pullarm_value_at(estimates, i);
        const char *policy = pa_string_or(row, "policy", "");
        const bool again = i && pa_is(pullarm_value_at(estimates, i - 1), "policy", policy);
        add_estimate(grid, row, again ? "" : policy, mark_of(evaluation, row), places);
    }
}

static void add_legend(pa_text *out, const pullarm_value *evaluation) {
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    bool supported = false;
    bool unsupported = false;
    bool trained = false;
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++) {
        const pullarm_value *row = pullarm_value_at(verdicts, i);
        const bool sound = is_supported(row);
        supported |= sound;
        unsupported |= !sound;
        trained |= pa_find_bool(row, "trained");
    }
    if (supported)
        pa_text_add(out, "* the estimate to go by\n");
    if (unsupported)
        pa_text_add(out,
                    "? this log supports none of the policy's estimates; the reason is below\n");
    if (trained)
        pa_text_add(out, "For a policy trained here, replay is what it earns while it learns.\n");
}

static void add_details(pa_text *out, const pullarm_value *evaluation,
                        const pullarm_value *verdict) {
    static pa_sentence *const sentences[] = {pa_say_lift, pa_say_rows_needed, pa_say_segments,
                                             pa_say_choices};
    for (size_t i = 0; i < PA_COUNT(sentences); i++) {
        pa_text sentence = {0};
        sentences[i](evaluation, verdict, &sentence);
        if (sentence.length)
            add_safely(out, sentence.data, "\n");
        out->failed |= sentence.failed;
        pa_text_free(&sentence);
    }
}

pullarm_status pullarm_evaluation_table(const pullarm_value *evaluation, char **text) {
    PA_REQUIRE(text);
    if (!pa_is(evaluation, "kind", "evaluate"))
        return PA_INVALID("this is not what pullarm_evaluate makes");
    pa_text out = {0};
    char number[PA_NUMBER_SIZE];
    add_words(&out, pa_member(evaluation, "log"), ": ");
    pa_text_printf(&out, "%s %s %s%zu arms\n",
                   pa_format_grouped(number, pa_figure(evaluation, "rows"), 0),
                   pa_find_size(evaluation, "slots") > 1 ? "slots filled from" : "decisions among",
                   pa_is(evaluation, "log_format", "cb_adf") ? "up to " : "",
                   pa_find_size(evaluation, "arms"));
    /* The other notes were said on the way. Results without caveats have no others. */
    const pullarm_value *notes =
        pa_member(evaluation, pa_has(evaluation, "caveats") ? "caveats" : "notes");
    for (size_t i = 0; i < pullarm_value_count(notes); i++)
        add_words(&out, pullarm_value_at(notes, i), "\n");
    pa_text_add(&out, "\n");
    pa_grid grid;
    pa_evaluation_grid(evaluation, &grid);
    pa_grid_finish(&grid, &out);
    add_legend(&out, evaluation);
    pa_text_add(&out, "\n");
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++) {
        const pullarm_value *row = pullarm_value_at(verdicts, i);
        add_words(&out, pa_member(row, "policy"), ": ");
        if (pa_is(row, "verdict", "cannot tell"))
            pa_text_add(&out, "this log cannot tell; ");
        else
            add_words(&out, pa_member(row, "verdict"), " than the logger; ");
        add_words(&out, pa_member(row, "reason"), "\n");
    }
    const pullarm_value *leader = pa_leading_verdict(evaluation);
    pa_text_add(&out, leader ? "\n" : "");
    add_details(&out, evaluation, leader);
    return pa_text_finish(&out, text);
}
