/* Who won on each problem, and which differences are real. */
#ifndef PA_REPORT_STANDINGS_H
#define PA_REPORT_STANDINGS_H

#include "base/stats.h"
#include "experiment/results.h"
#include "report/grid.h"

/* Pairs are tested among this many of the best. */
enum { PA_TESTED_RANKS = 32, PA_TESTED_PAIRS = PA_TESTED_RANKS * (PA_TESTED_RANKS - 1) / 2 };

#define PA_BEST_ARM_LABEL "best single arm"

/* Totals of the same regrets in another order differ by their rounding, which must decide nothing.
 */
static inline bool pa_regrets_tie(double a, double b) {
    return fabs(a - b) <= 1e-11 * fmin(fabs(a), fabs(b));
}

typedef struct pa_standing {
    const pa_entry *entry;
    const pa_run *runs;
    size_t run_count;
    pa_moments regret, reward;
    double random_regret, seconds; /* means */
    uint32_t beats;                /* a bit for each rank whose regret is clearly higher */

    /* Of the best single arm in each of its runs; empty unless they all know theirs. */
    pa_moments best_arm_regret, best_arm_reward;
    size_t best_arm; /* SIZE_MAX if it differs between them */
} pa_standing;

/* One problem's entries, from the lowest mean regret up. */
typedef struct pa_standings {
    const pa_entry *problem; /* any of its entries */
    bool tuning;
    bool partial; /* see pullarm_results */
    pa_standing *rows;
    size_t count;
} pa_standings;

/* Calls `visit` for each problem: with the tuning, if there was any, and with the scored runs.
 * "Clearly" is a paired t-test over seeds, at 5% for all of a problem's pairs together (Holm). */
typedef pullarm_status pa_standings_visitor(void *user, const pa_standings *standings);
pullarm_status pa_standings_visit(const pullarm_results *results, pa_standings_visitor *visit,
                                  void *user);

/* The highest row that knows its best single arm, or NULL. */
const pa_standing *pa_standings_hindsight(const pa_standings *standings);

/* The mean and 95% margin, over a row's runs, of the totals at one point of the curve. */
typedef struct pa_curve_point {
    double round;
    pa_moments reward, regret;
} pa_curve_point;

size_t pa_standing_points(const pa_standing *row);
pa_curve_point pa_standing_at(const pa_standing *row, size_t point);

/* The heading and the table, for the terminal and the page alike. */
void pa_standings_title(const pa_standings *standings, char *out, size_t size);
void pa_standings_grid(const pa_standings *standings, size_t max_rows, pa_grid *grid);

#endif
