#include "offline/verdict.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* Rows, plain or effective, below which no verdict is given. */
static const double fewest_rows = 30;
enum { FEWEST_UNITS = 20 };
/* A mean weight this far from 1 ends the matter. A nearer one only widens the intervals. */
static const double tolerated_gap = 0.1;

static pa_verdict say(const char *verdict, const char *cause, const char *format, ...)
    PA_PRINTF(3, 4);

static pa_verdict say(const char *verdict, const char *cause, const char *format, ...) {
    pa_verdict out = {.verdict = verdict, .cause = cause};
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(out.reason, sizeof out.reason, format, arguments);
    va_end(arguments);
    return out;
}

#define CANNOT_TELL(...) say("cannot tell", __VA_ARGS__)

static pa_verdict blame_the_logger(const pa_ledger *ledger) {
    return CANNOT_TELL("deterministic_logger",
                       "the logger is deterministic, and never tries %.3g%% of this policy's "
                       "choices; log with some exploration, such as epsilon=0.1",
                       100 * (1 - pa_mean_weight(ledger)));
}

static pa_verdict blame_the_weights(double mean, const pa_evidence *evidence) {
    const char *why = "the logger seldom or never takes some of this policy's choices, or was not "
                      "always allowed to, or the propensities are too large";
    if (mean > 1 && evidence->implied_arms > (double)evidence->arms + 0.5 && evidence->scarce)
        return CANNOT_TELL(
            "mean_weight",
            "the log shows %zu arms, and its propensities imply about %.0f: some were never "
            "drawn; list all that were on offer as its arms",
            evidence->arms, evidence->implied_arms);
    if (mean > 1)
        why = "the propensities are too small, or rows or arms are missing from the log";
    else if (evidence->timid)
        why = "the logger hardly explores, and has not tried this policy's choices; log with more "
              "exploration, such as epsilon=0.1";
    return CANNOT_TELL("mean_weight", "the mean weight is %.3g, where 1 is due: %s", mean, why);
}

static pa_verdict compare(const pa_ledger *ledger, const pa_evidence *evidence) {
    const pa_interval gain = pa_ledger_estimate(ledger, PA_DR, &evidence->bounds).difference;
    const double percent = 100 * evidence->bounds.confidence;
    const char *each = evidence->paged ? "slot" : "decision";
    if (gain.low > 0)
        return say("better", "interval", "it earns %.3g more a %s (%g%%: %.3g to %.3g)%s",
                   gain.value, each, percent, gain.low, gain.high,
                   evidence->familiar
                       ? " on contexts that it has met; this log cannot tell for new ones"
                       : "");
    if (gain.high < 0)
        return say("worse", "interval", "it earns %.3g less a %s (%g%%: %.3g to %.3g)", -gain.value,
                   each, percent, -gain.high, -gain.low);
    const bool off = pa_weights_are_off(ledger, &evidence->bounds); /* more rows would not help */
    if (off && evidence->deterministic && pa_mean_weight(ledger) < 1)
        return blame_the_logger(ledger);
    if (off)
        return blame_the_weights(pa_mean_weight(ledger), evidence);
    return CANNOT_TELL("interval",
                       "the difference from the logger may be anything from %+.3g to %+.3g (%g%%); "
                       "more rows or more exploration would narrow that",
                       gain.low, gain.high, percent);
}

/* What is wrong with the log itself, whatever its weights; the verdict is NULL if nothing is. */
static pa_verdict find_fault(const pa_evidence *evidence) {
    if (evidence->leaked)
        return CANNOT_TELL(
            "leak",
            "the column '%s' gives the %s away, so it seems to have been recorded after the "
            "action; have it ignored%s",
            evidence->leaking, evidence->leaked,
            evidence->leaked[0] == 'a'
                ? ", or move it to a table of items; or if an arm was drawn once for each of its "
                  "values, name it as the unit"
                : ", or if it holds sampling weights, name it as the weight");
    if (evidence->unnamed_pages)
        return CANNOT_TELL("pages",
                           "rows that are alike never have the same arm, as "
                           "the slots of a page do; name the columns of the page and the position");
    if (evidence->page_rewards)
        return CANNOT_TELL("page_reward",
                           "a page's slots all have its one reward, which takes a log of "
                           "whole pages that were drawn uniformly; log each slot's own");
    if (evidence->unheard)
        return CANNOT_TELL("missing_rewards",
                           "%zu rows have no reward, and no row has 0; if they earned that, set "
                           "default_reward to 0, or if they are like the others, to unknown",
                           evidence->unheard);
    if (evidence->own_rows)
        return CANNOT_TELL("own_rows",
                           "it has learned from some of these rows, in another order; evaluate "
                           "it as it was before, or on later rows");
    return (pa_verdict){0};
}

static pa_verdict judge(const pa_ledger *ledger, const pa_evidence *evidence) {
    const pa_estimate robust = pa_ledger_estimate(ledger, PA_DR, &evidence->bounds);
    const pa_interval weighted = pa_ledger_estimate(ledger, PA_SNIPS, &evidence->bounds).value;
    const double mean = pa_mean_weight(ledger);
    if (ledger->rows == 0)
        return CANNOT_TELL("no_rows", "it has learned from every row, so none is left to score it");
    const pa_verdict fault = find_fault(evidence);
    if (fault.verdict)
        return fault;
    if (evidence->deterministic && evidence->estimated) /* what looks like overlap is model error */
        return CANNOT_TELL("deterministic_logger",
                           "the logger seems deterministic, as the features foretell its actions");
    if (evidence->deterministic && mean < 1 - tolerated_gap)
        return blame_the_logger(ledger);
    if (evidence->one_arm)
        return CANNOT_TELL("deterministic_logger",
                           "the logger is deterministic: it takes only one arm");
    if (mean > 1 - 1e-6 && ledger->largest_weight < 1 + 1e-6)
        return CANNOT_TELL("same_policy", "on every row it chooses just as the logger did");
    if ((double)ledger->matches < fewest_rows)
        return CANNOT_TELL(
            "few_matches",
            "too few matches: the logger chose as this policy might in %zu of %zu rows",
            ledger->matches, ledger->rows);
    if (fabs(mean - 1) > tolerated_gap && pa_weights_are_off(ledger, &evidence->bounds))
        return blame_the_weights(mean, evidence);
    if (robust.ess < fewest_rows)
        return CANNOT_TELL("huge_weights",
                           "huge weights: the largest is %.3g, and the %zu rows are worth only "
                           "%.3g",
                           ledger->largest_weight, ledger->rows, robust.ess);
    if (pa_ledger_units(ledger) < FEWEST_UNITS)
        return CANNOT_TELL("few_units",
                           "the rows come from only %zu units, which count as one draw each",
                           pa_ledger_units(ledger));
    if (evidence->one_reward)
        return CANNOT_TELL("one_reward", "every row has the same reward");
    if (evidence->trained && (double)evidence->rare_rewards < fewest_rows)
        return CANNOT_TELL("few_rewards",
                           "only %zu rows have a reward that stands out, which is too few to both "
                           "train a policy and judge it",
                           evidence->rare_rewards);
    if (weighted.low > robust.value.high || weighted.high < robust.value.low)
        return CANNOT_TELL("disagreement",
                           "dr (%.3g) and snips (%.3g) disagree: a feature may have been recorded "
                           "after the action, or the propensities are wrong, or the log does not "
                           "say which arms were eligible",
                           robust.value.value, weighted.value);
    return compare(ledger, evidence);
}

pa_verdict pa_judge(const pa_ledger *ledger, const pa_evidence *evidence) {
    pa_verdict out = judge(ledger, evidence);
    const size_t length = strlen(out.reason);
    if (evidence->estimated)
        pa_format(out.reason + length, sizeof out.reason - length,
                  "; the propensities are estimated, which assumes that the logger saw nothing "
                  "but the log's features");
    return out;
}
