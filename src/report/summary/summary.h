/* How the policies compare over all the problems together.
 *
 * Ranks mean something only among the same rivals. So they are taken over the largest block of
 * policies that all played the same problems, which is usually everything. */
#ifndef PA_REPORT_SUMMARY_SUMMARY_H
#define PA_REPORT_SUMMARY_SUMMARY_H

#include "report/page.h"
#include "report/standings.h"

typedef struct pa_problem {
    const char *name, *dataset;
    const char *checksum; /* of its rows; may be NULL */
    size_t dataset_index; /* among the ranked problems' datasets */
    bool ranked;
    double random_regret, best_arm_regret; /* the second may be NaN */
} pa_problem;

/* A policy on a problem. One that failed on any seed has an infinite regret. */
typedef struct pa_showing {
    bool played;
    double regret, margin;
    size_t place;   /* in the problem's table */
    uint32_t beats; /* as in pa_standing */
    bool beaten;    /* clearly, by some other */
} pa_showing;

/* A label. The variants of a tuned policy are one contender, whichever won on each problem. */
typedef struct pa_contender {
    char *name;
    uint64_t key;
    size_t arrival;       /* its place in the settings */
    pa_showing *showings; /* by problem */
    size_t played, failures;
    size_t wins, losses; /* the pairs of a problem and a rival in which the difference is clear */

    /* Over the ranked problems; NaN or empty unless it is ranked itself: */
    double mean_rank, of_random;
    double *ratios; /* of its regret to each problem's least, ascending */
    uint32_t beats; /* a bit for each contender that it is clearly better than across datasets */
} pa_contender;

typedef struct pa_summary {
    pa_problem *problems;
    pa_contender *contenders; /* the ranked ones first, from the least mean rank up */
    size_t problem_count, contender_count;
    size_t ranked_problems, ranked_contenders, datasets;
    size_t tested; /* the first so many are compared in pairs */

    /* Wilcoxon's, on regret as a share of random's, adjusted by Holm's method for all pairs. The
     * problems that a sweep makes of one dataset, and those with the same rows, are not
     * independent, and count as one. */
    double p[PA_TESTED_RANKS][PA_TESTED_RANKS];
    size_t datasets_needed; /* for any pair to be told apart */
    /* The longest runs of contenders of which none is clearly better than another. */
    pa_series_span groups[PA_TESTED_RANKS];
    size_t group_count;
    /* Both rest on approximations, and are NaN unless there are ten independent problems. */
    double friedman_p, critical_difference;
} pa_summary;

/* Borrows from the results. A shard's has no problems. Free it even after a failure. */
pullarm_status pa_summary_make(const pullarm_results *results, pa_summary *summary);
void pa_summary_free(pa_summary *summary);

static inline bool pa_summary_is_wanted(const pa_summary *summary) {
    return summary->problem_count > 1;
}

/* The contender that an entry plays for. */
const pa_contender *pa_contender_of(const pa_summary *summary, const pa_entry *entry);
/* The problems on which `a` is clearly better than `b`. */
size_t pa_wins_over(const pa_summary *summary, const pa_contender *a, const pa_contender *b);
/* a / b, where two equal regrets have the ratio 1 even if they are 0. */
static inline double pa_regret_ratio(double a, double b) { return a == b ? 1 : a / b; }
/* The performance profile (Dolan and Moré 2002): the share of the ranked problems on which its
 * regret is at most `ratio` times the least. */
double pa_profile_at(const pa_summary *summary, const pa_contender *contender, double ratio);
/* The best single arm's mean regret as a share of random's, or NaN. */
double pa_best_arm_of_random(const pa_summary *summary);

/* words.c: the one sentence that says who won, and how the summary was reached. */
void pa_headline(const pullarm_results *results, const pa_summary *summary, pa_text *out);
void pa_summary_coverage(const pa_summary *summary, pa_text *out);
void pa_summary_method(const pa_summary *summary, pa_text *out);

/* tables.c */
void pa_ranks_grid(const pa_summary *summary, size_t max_rows, pa_grid *grid);
void pa_wins_grid(const pa_summary *summary, pa_grid *grid);
void pa_summary_print(const pullarm_results *results, const pa_summary *summary, pa_text *out);
void pa_summary_describe(const pa_summary *summary, pullarm_value *outline);

/* charts.c. The charts borrow from the summary, and their marks are the caller's to free. */
pa_chart pa_ranks_chart(const pa_summary *summary);
pa_chart pa_profile_chart(const pa_summary *summary);

/* latex.c: a whole document. */
void pa_summary_latex(const pullarm_results *results, const pa_summary *summary, pa_text *out);

#endif
