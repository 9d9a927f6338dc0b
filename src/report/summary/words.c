/* What a comparison comes to, in sentences. A winner is named only where it is clearly better than
 * every rival. */
#include "base/memory.h"
#include "base/number.h"
#include "report/summary/rank_tests.h"
#include "report/summary/summary.h"

#include <math.h>

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

static void add_figure(pa_text *out, double regret) {
    char number[PA_NUMBER_SIZE];
    pa_text_add(out, pa_format_grouped(number, regret, pa_decimals_for(regret)));
}

/* "12% less regret than". Rounding never turns a small gap into none, or a large one into all. */
static void add_gap(pa_text *out, double ratio) {
    const double percent = 100 * fabs(1 - ratio);
    if (ratio == 1)
        pa_text_add(out, "the same regret as");
    else if (percent < 0.1 || percent > 1e4)
        pa_text_printf(out, "%s %s regret than", percent < 1 ? "under 0.1%" : "far",
                       ratio < 1 ? "less" : "more");
    else if (ratio > 0 && ratio < 0.01)
        pa_text_add(out, "over 99% less regret than");
    else
        pa_text_printf(out, "%.*f%% %s regret than", percent < 10, percent,
                       ratio < 1 ? "less" : "more");
}

/* The first rival that the leader is not clearly better than, on the one problem or across all. */
static const pa_contender *nearest_rival(const pa_summary *summary, bool on_each_problem) {
    const pa_contender *leader = summary->contenders;
    for (size_t c = 1; c < summary->tested; c++)
        if (on_each_problem ? pa_wins_over(summary, leader, leader + c) < summary->problem_count
                            : !(leader->beats >> c & 1))
            return leader + c;
    return NULL;
}

static void add_lead(pa_text *out, const pa_contender *leader) {
    const double own = leader[0].showings->regret;
    const double next = leader[1].showings->regret;
    add_gap(out, pa_regret_ratio(own, next));
    pa_text_printf(out, " %.80s (", leader[1].name);
    add_figure(out, own);
    if (own != next) {
        pa_text_add(out, " against ");
        add_figure(out, next);
    }
    pa_text_add(out, ")");
}

/* By more than the leader's own margin. */
static bool is_outdone(const pa_showing *leader, const pa_problem *problem) {
    return problem->best_arm_regret < leader->regret * (1 - 1e-6) - fmax(leader->margin, 0);
}

static void judge_one_problem(const pa_summary *summary, pa_text *out) {
    const pa_contender *leader = summary->contenders;
    const pa_contender *rival = nearest_rival(summary, true);
    const pa_problem *problem = summary->problems;
    const double regret = leader->showings->regret;
    if (isinf(regret)) {
        pa_text_printf(out, "No policy finished all its runs on %.200s", problem->name);
        return;
    }
    if (summary->contender_count == 1 || leader[1].failures) {
        pa_text_printf(out, "%.80s, the only policy %s %.200s, has a regret of ", leader->name,
                       summary->contender_count == 1 ? "on" : "to finish", problem->name);
        add_figure(out, regret);
        pa_text_add(out, " where random choices would have ");
        add_figure(out, problem->random_regret);
    } else if (!rival) {
        pa_text_printf(out, "%.80s wins on %.200s, with ", leader->name, problem->name);
        add_lead(out, leader);
    } else {
        pa_text_printf(out, "No policy clearly wins on %.200s: %.80s has ", problem->name,
                       leader->name);
        add_lead(out, leader);
        if (isnan(leader->showings->margin))
            pa_text_add(out, ", on a single seed");
        else if (rival->showings->regret != regret)
            pa_text_printf(out, ", but the seeds do not tell it from %.80s", rival->name);
    }
    if (is_outdone(leader->showings, problem)) {
        pa_text_add(out, "; the best single arm in hindsight does better, at ");
        add_figure(out, problem->best_arm_regret);
    }
}

static void add_median_lead(pa_text *out, const pa_summary *summary) {
    const pa_contender *leader = summary->contenders;
    double *ratios;
    if (PA_ALLOC(ratios, summary->ranked_problems)) {
        out->failed = true;
        return;
    }
    size_t count = 0;
    for (size_t p = 0; p < summary->problem_count; p++)
        if (summary->problems[p].ranked)
            ratios[count++] =
                pa_regret_ratio(leader[0].showings[p].regret, leader[1].showings[p].regret);
    pa_sort_ascending(ratios, count);
    pa_text_printf(out, "a mean rank of %.2f and, at the median, ", leader->mean_rank);
    add_gap(out, (ratios[(count - 1) / 2] + ratios[count / 2]) / 2);
    pa_text_printf(out, " %.80s (%.2f)", leader[1].name, leader[1].mean_rank);
    free(ratios);
}

static void judge_problems(const pa_summary *summary, pa_text *out) {
    const pa_contender *leader = summary->contenders;
    const size_t problems = summary->ranked_problems;
    const pa_contender *rival = nearest_rival(summary, false);
    if (summary->ranked_contenders == 1) {
        pa_text_printf(out, "%.80s, the only policy, ", leader->name);
        if (leader->failures)
            pa_text_printf(out, "failed on %zu of %zu problems", leader->failures, problems);
        else
            pa_text_printf(
                out, "has on average %.1f%% of the regret of random choices over %zu problems",
                100 * leader->of_random, problems);
    } else if (!rival || !nearest_rival(summary, true)) {
        pa_text_printf(out, "%.80s wins %s %zu problems, with ", leader->name,
                       rival ? "each of these" : "across", problems);
        add_median_lead(out, summary);
    } else {
        pa_text_printf(out, "No policy clearly wins across %zu problems: %.80s has ", problems,
                       leader->name);
        add_median_lead(out, summary);
        if (summary->datasets < summary->datasets_needed)
            pa_text_printf(out, ", but %zu dataset%s too few to tell", summary->datasets,
                           summary->datasets == 1 ? " is" : "s are");
        else
            pa_text_printf(out, ", but the datasets do not tell it from %.80s", rival->name);
    }
    size_t outdone = 0;
    for (size_t p = 0; p < summary->problem_count; p++)
        outdone +=
            summary->problems[p].ranked && is_outdone(&leader->showings[p], &summary->problems[p]);
    if (outdone)
        pa_text_printf(out, "; on %zu of them the best single arm in hindsight does better",
                       outdone);
    const size_t unranked = summary->contender_count - summary->ranked_contenders;
    if (unranked)
        pa_text_printf(out, "; %zu more %s too few of them to be ranked", unranked,
                       unranked == 1 ? "policy played" : "policies played");
}

void pa_headline(const pullarm_results *results, const pa_summary *summary, pa_text *out) {
    if (results->partial)
        pa_text_add(out,
                    "This is one shard, so it has no winner until it is merged with the others");
    else if (summary->problem_count == 0)
        pa_text_add(out, "No run was scored");
    else if (summary->problem_count == 1)
        judge_one_problem(summary, out);
    else if (summary->ranked_contenders == 0)
        pa_text_printf(out, "These %zu problems share too few policies for one to win",
                       summary->problem_count);
    else
        judge_problems(summary, out);
    pa_text_add(out, ".");
}

void pa_summary_coverage(const pa_summary *summary, pa_text *out) {
    pa_listing problems = {0};
    pa_listing failed = {0};
    for (size_t p = 0; p < summary->problem_count; p++)
        if (!summary->problems[p].ranked)
            pa_listing_add(&problems, "%.80s", summary->problems[p].name);
    for (size_t c = 0; c < summary->contender_count; c++)
        if (summary->contenders[c].failures)
            pa_listing_add(&failed, "%.80s on %zu", summary->contenders[c].name,
                           summary->contenders[c].failures);
    if (problems.count && summary->ranked_problems)
        pa_text_printf(out, "The ranks leave out %s, which not every policy played. ",
                       problems.text);
    if (failed.count)
        pa_text_printf(out, "A policy ranks last where it failed: %s. ", failed.text);
    if (summary->datasets < summary->ranked_problems)
        pa_text_printf(out,
                       "The problems of one dataset, or of copies of it, count once in the tests, "
                       "which leaves %zu. ",
                       summary->datasets);
    if (summary->datasets < summary->datasets_needed)
        pa_text_printf(out, "To tell %zu policies apart takes at least %zu datasets, not %zu. ",
                       summary->tested, summary->datasets_needed, summary->datasets);
    if (!isnan(summary->friedman_p))
        pa_text_printf(out,
                       "Friedman's test gives p %s %.3f. Nemenyi's critical difference, which the "
                       "bars do not use, is %.2f. ",
                       summary->friedman_p < 0.001 ? "<" : "=", fmax(summary->friedman_p, 0.001),
                       summary->critical_difference);
    if (out->length && !out->failed && out->data[out->length - 1] == ' ')
        out->data[--out->length] = '\0';
}

void pa_summary_method(const pa_summary *summary, pa_text *out) {
    pa_text_printf(
        out,
        "A policy beats another across the %zu dataset%s if Wilcoxon's signed-rank test on "
        "their regrets, as shares of random's, says so at 5%% for all pairs together "
        "(Holm). Wins and losses count the clear differences on single problems, by paired "
        "t-tests over seeds.",
        summary->datasets, plural(summary->datasets));
}
