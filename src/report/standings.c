#include "report/standings.h"

#include "base/memory.h"

#include <math.h>

static void add_best_arms(pa_standing *row) {
    for (size_t i = 0; i < row->run_count; i++)
        if (pa_run_lacks_best_arm(&row->runs[i]))
            return;
    row->best_arm = row->runs->record.best_arm.arm;
    for (size_t i = 0; i < row->run_count; i++) {
        const pa_best_arm *best = &row->runs[i].record.best_arm;
        pa_moments_add(&row->best_arm_regret, best->regret);
        pa_moments_add(&row->best_arm_reward, best->reward);
        row->best_arm = best->arm == row->best_arm ? best->arm : SIZE_MAX;
    }
}

const pa_standing *pa_standings_hindsight(const pa_standings *standings) {
    for (size_t i = 0; i < standings->count; i++)
        if (standings->rows[i].best_arm_regret.count > 0)
            return &standings->rows[i];
    return NULL;
}

static pa_standing summarise(const pa_entry *entry, const pa_run *runs, size_t count) {
    pa_standing row = {.entry = entry, .runs = runs, .run_count = count};
    for (const pa_run *run = runs; run < runs + count; run++) {
        pa_moments_add(&row.regret, pa_run_total(run).regret);
        pa_moments_add(&row.reward, pa_run_total(run).reward);
        row.random_regret += run->record.random_regret / (double)count;
        row.seconds += run->record.seconds / (double)count;
    }
    add_best_arms(&row);
    return row;
}

static int by_regret(const void *left, const void *right) {
    const pa_standing *a = left;
    const pa_standing *b = right;
    if (a->regret.mean != b->regret.mean)
        return a->regret.mean < b->regret.mean ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

/* b's regret minus a's. Runs are in order of seed. */
static pa_moments paired_gap(const pa_standing *a, const pa_standing *b) {
    pa_moments gap = {0};
    for (size_t i = 0, j = 0; i < a->run_count && j < b->run_count;) {
        const uint64_t first = a->runs[i].seed;
        const uint64_t second = b->runs[j].seed;
        const double own = pa_run_total(&a->runs[i]).regret;
        const double other = pa_run_total(&b->runs[j]).regret;
        if (first == second)
            pa_moments_add(&gap, pa_regrets_tie(own, other) ? 0 : other - own);
        i += first <= second;
        j += second <= first;
    }
    return gap;
}

static void test_pairs(pa_standing *rows, size_t count) {
    pa_pair_test pairs[PA_TESTED_PAIRS];
    size_t tests = 0;
    for (size_t worse = 0; worse < PA_MIN(count, PA_TESTED_RANKS); worse++)
        for (size_t better = 0; better < worse; better++) {
            const pa_moments gap = paired_gap(&rows[better], &rows[worse]);
            const double t = gap.mean / sqrt(pa_moments_variance(&gap) / gap.count);
            pairs[tests++] = (pa_pair_test){t > 0 ? pa_student_tails(t, (size_t)gap.count - 1) : 1,
                                            better, worse};
        }
    pa_holm_adjust(pairs, tests);
    for (size_t i = 0; i < tests && pairs[i].p <= PA_SIGNIFICANCE; i++)
        rows[pairs[i].better].beats |= UINT32_C(1) << pairs[i].worse;
}

/* Fills `standings` from the entries, `first` and later, that share its problem. */
static void rank(const pullarm_results *results, size_t first, pa_standings *standings) {
    standings->count = 0;
    for (size_t e = first; e < results->entry_count; e++) {
        if (results->entries[e].problem != standings->problem->problem)
            continue;
        const pa_run *runs;
        const size_t count = pa_results_runs_of(results, e, standings->tuning, &runs);
        if (count)
            standings->rows[standings->count++] = summarise(&results->entries[e], runs, count);
    }
    qsort(standings->rows, standings->count, sizeof *standings->rows, by_regret);
    if (!standings->tuning)
        test_pairs(standings->rows, standings->count);
}

pullarm_status pa_standings_visit(const pullarm_results *results, pa_standings_visitor *visit,
                                  void *user) {
    pa_standing *rows;
    PA_TRY(PA_ALLOC(rows, results->entry_count));
    pullarm_status status = PULLARM_OK;
    for (size_t e = 0; e < results->entry_count; e++) {
        size_t first = 0;
        while (results->entries[first].problem != results->entries[e].problem)
            first++;
        for (int tuning = 1; tuning >= 0 && first == e && !status; tuning--) {
            pa_standings standings = {&results->entries[e], tuning, results->partial, rows, 0};
            rank(results, e, &standings);
            if (standings.count)
                status = visit(user, &standings);
        }
    }
    free(rows);
    return status;
}

size_t pa_standing_points(const pa_standing *row) {
    size_t points = SIZE_MAX;
    for (size_t i = 0; i < row->run_count; i++)
        points = PA_MIN(points, row->runs[i].record.points);
    return points;
}

pa_curve_point pa_standing_at(const pa_standing *row, size_t point) {
    pa_curve_point at = {.round = row->runs->record.curve[point].round};
    for (size_t i = 0; i < row->run_count; i++) {
        pa_moments_add(&at.reward, row->runs[i].record.curve[point].reward);
        pa_moments_add(&at.regret, row->runs[i].record.curve[point].regret);
    }
    return at;
}
