#include "report/summary/summary.h"

#include "base/memory.h"
#include "base/random.h"
#include "report/summary/rank_tests.h"

#include <math.h>
#include <string.h>

enum { FEWEST_FOR_APPROXIMATIONS = 10 };

static const char *label_of(const pa_entry *entry) {
    const char *family = pa_find_string(entry->about, "tuned_as");
    return family ? family : pa_get_string(entry->about, "policy");
}

static uint64_t key_of(const pa_entry *entry, bool tuned) {
    return pa_hash(label_of(entry), strlen(label_of(entry)), tuned);
}

static pa_contender *find(const pa_summary *summary, uint64_t key) {
    for (size_t c = 0; c < summary->contender_count; c++)
        if (summary->contenders[c].key == key)
            return &summary->contenders[c];
    return NULL;
}

const pa_contender *pa_contender_of(const pa_summary *summary, const pa_entry *entry) {
    return find(summary, key_of(entry, entry->family));
}

/* Merged folders may hold one label both tuned and not. */
static bool has_untuned_namesake(const pullarm_results *results, const pa_entry *entry) {
    for (const pa_entry *e = results->entries; e < results->entries + results->entry_count; e++)
        if (!e->family && strcmp(label_of(e), label_of(entry)) == 0)
            return true;
    return false;
}

static pullarm_status enter(pa_summary *summary, const pullarm_results *results,
                            const pa_entry *entry, size_t most_problems) {
    pa_contender *added = &summary->contenders[summary->contender_count];
    *added = (pa_contender){.key = key_of(entry, entry->family),
                            .arrival = summary->contender_count++,
                            .mean_rank = NAN,
                            .of_random = NAN};
    pa_text name = {0};
    pa_text_printf(&name, "%s%s", label_of(entry),
                   entry->family && has_untuned_namesake(results, entry) ? " (tuned)" : "");
    PA_TRY(pa_text_finish(&name, &added->name));
    PA_TRY(PA_ALLOC(added->showings, most_problems));
    return PA_ALLOC(added->ratios, most_problems);
}

static pullarm_status count_problem(void *count, const pa_standings *standings) {
    *(size_t *)count += !standings->tuning;
    return PULLARM_OK;
}

typedef struct gatherer {
    const pullarm_results *results;
    pa_summary *summary;
} gatherer;

/* The seeds that a policy finished are its luckiest, so they do not count. A variant's failure in
 * tuning is the policy's only if no other variant was left to be scored. */
static void add_failures(const gatherer *self, uint64_t problem) {
    const pullarm_results *results = self->results;
    for (size_t i = results->scored_count + results->tuning_count; i < results->run_count; i++) {
        const pa_entry *entry = &results->entries[results->runs[i].entry];
        if (entry->problem != problem)
            continue;
        pa_showing *showing =
            &pa_contender_of(self->summary, entry)->showings[self->summary->problem_count];
        if (!results->runs[i].tuning || !showing->played)
            *showing = (pa_showing){.played = true, .regret = INFINITY, .margin = NAN};
    }
}

static pullarm_status add_problem(void *user, const pa_standings *standings) {
    const gatherer *self = user;
    pa_summary *summary = self->summary;
    if (standings->tuning)
        return PULLARM_OK;
    double regret = NAN;
    for (size_t place = 0; place < standings->count; place++) {
        const pa_standing *row = &standings->rows[place];
        const double mean = pa_mean_regret(row->runs, row->run_count);
        regret = pa_regrets_tie(mean, regret) ? regret : mean;
        pa_contender_of(summary, row->entry)->showings[summary->problem_count] =
            (pa_showing){.played = true,
                         .regret = regret,
                         .margin = pa_moments_margin(&row->regret),
                         .place = place,
                         .beats = row->beats};
    }
    add_failures(self, standings->problem->problem);
    const pa_standing *hindsight = pa_standings_hindsight(standings);
    summary->problems[summary->problem_count++] =
        (pa_problem){.name = pa_get_string(standings->problem->about, "problem"),
                     .dataset = pa_get_string(standings->problem->about, "dataset"),
                     .checksum = pa_find_string(standings->problem->about, "data_checksum"),
                     .random_regret = standings->rows->random_regret,
                     .best_arm_regret = hindsight ? hindsight->best_arm_regret.mean : NAN};
    return PULLARM_OK;
}

static bool is_win(const pa_showing *a, const pa_showing *b) {
    if (!a->played || !b->played || isinf(a->regret))
        return false;
    return isinf(b->regret) || (b->place < PA_TESTED_RANKS && a->beats >> b->place & 1);
}

size_t pa_wins_over(const pa_summary *summary, const pa_contender *a, const pa_contender *b) {
    size_t wins = 0;
    for (size_t p = 0; p < summary->problem_count; p++)
        wins += is_win(&a->showings[p], &b->showings[p]);
    return wins;
}

static void count_wins(pa_summary *summary) {
    pa_contender *end = summary->contenders + summary->contender_count;
    for (size_t p = 0; p < summary->problem_count; p++)
        for (pa_contender *a = summary->contenders; a < end; a++) {
            a->played += a->showings[p].played;
            a->failures += isinf(a->showings[p].regret) != 0;
            for (pa_contender *b = summary->contenders; a->showings[p].played && b < end; b++) {
                const bool won = is_win(&a->showings[p], &b->showings[p]);
                a->wins += won;
                b->losses += won;
                b->showings[p].beaten |= won;
            }
        }
}

static int by_arrival(const pa_contender *a, const pa_contender *b) {
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static int by_problems_played(const void *left, const void *right) {
    const pa_contender *a = left;
    const pa_contender *b = right;
    return a->played != b->played ? (a->played > b->played ? -1 : 1) : by_arrival(a, b);
}

static int by_mean_rank(const void *left, const void *right) {
    const pa_contender *a = left;
    const pa_contender *b = right;
    return a->mean_rank != b->mean_rank ? (a->mean_rank < b->mean_rank ? -1 : 1) : by_arrival(a, b);
}

/* Unranks the problems that the contender did not play, and counts those that are left. */
static size_t narrow_to(pa_summary *summary, const pa_contender *contender) {
    size_t left = 0;
    for (size_t p = 0; p < summary->problem_count; p++) {
        summary->problems[p].ranked &= contender->showings[p].played;
        left += summary->problems[p].ranked;
    }
    return left;
}

static void rank_all_problems(pa_summary *summary, bool ranked) {
    for (size_t p = 0; p < summary->problem_count; p++)
        summary->problems[p].ranked = ranked;
}

/* Takes in the contenders from those that played most, for as long as that leaves most cells. */
static void choose_block(pa_summary *summary) {
    qsort(summary->contenders, summary->contender_count, sizeof(pa_contender), by_problems_played);
    while (summary->contender_count && !summary->contenders[summary->contender_count - 1].played) {
        const pa_contender *absent = &summary->contenders[--summary->contender_count];
        PA_FREE_ALL(absent->name, absent->showings, absent->ratios);
    }
    rank_all_problems(summary, true);
    for (size_t count = 1; count <= summary->contender_count; count++) {
        const size_t problems = narrow_to(summary, &summary->contenders[count - 1]);
        if (count >= PA_MIN(summary->contender_count, 2) &&
            problems >= PA_MIN(summary->problem_count, 2) &&
            count * problems >= summary->ranked_contenders * summary->ranked_problems) {
            summary->ranked_contenders = count;
            summary->ranked_problems = problems;
        }
    }
    rank_all_problems(summary, summary->ranked_contenders > 0);
    for (size_t c = 0; c < summary->ranked_contenders; c++)
        narrow_to(summary, &summary->contenders[c]);
}

static bool share_dataset(const pa_problem *a, const pa_problem *b) {
    return strcmp(a->dataset, b->dataset) == 0 ||
           (a->checksum && b->checksum && strcmp(a->checksum, b->checksum) == 0);
}

/* Makes one of two datasets, and leaves no gap in the numbers. */
static void join_datasets(pa_summary *summary, size_t kept, size_t dropped) {
    for (pa_problem *p = summary->problems; p < summary->problems + summary->problem_count; p++)
        p->dataset_index =
            p->dataset_index == dropped ? kept : p->dataset_index - (p->dataset_index > dropped);
    summary->datasets--;
}

/* A problem may have the name of one dataset and the rows of another. */
static void number_datasets(pa_summary *summary) {
    for (pa_problem *p = summary->problems; p < summary->problems + summary->problem_count; p++) {
        if (!p->ranked)
            continue;
        p->dataset_index = summary->datasets++;
        for (const pa_problem *other = summary->problems; other < p; other++)
            if (other->ranked && other->dataset_index != p->dataset_index &&
                share_dataset(other, p))
                join_datasets(summary, PA_MIN(other->dataset_index, p->dataset_index),
                              PA_MAX(other->dataset_index, p->dataset_index));
    }
}

/* Where random loses nothing, every choice is as good as any other. */
static double of_random(double regret, const pa_problem *problem) {
    return problem->random_regret > 0 ? regret / problem->random_regret : regret;
}

/* `regrets` is room for one problem's. Returns the sum of the ranks' squared deviations. */
static double rank_contenders(pa_summary *summary, double *regrets) {
    const size_t count = summary->ranked_contenders;
    pa_contender *all = summary->contenders;
    double squares = 0;
    for (size_t c = 0; c < count; c++)
        all[c].mean_rank = all[c].of_random = 0;
    for (size_t p = 0, done = 0; p < summary->problem_count;
         done += summary->problems[p++].ranked) {
        if (!summary->problems[p].ranked)
            continue;
        double least = INFINITY;
        for (size_t c = 0; c < count; c++)
            least = fmin(least, regrets[c] = all[c].showings[p].regret);
        for (size_t c = 0; c < count; c++) {
            const double rank = pa_rank_among(regrets, count, regrets[c]);
            squares += pow(rank - (double)(count + 1) / 2, 2);
            all[c].mean_rank += rank;
            all[c].of_random += of_random(regrets[c], &summary->problems[p]);
            all[c].ratios[done] = isinf(regrets[c]) ? INFINITY : pa_regret_ratio(regrets[c], least);
        }
    }
    for (size_t c = 0; c < count; c++) {
        all[c].mean_rank /= (double)summary->ranked_problems;
        all[c].of_random /= (double)summary->ranked_problems;
        pa_sort_ascending(all[c].ratios, summary->ranked_problems);
    }
    qsort(all, count, sizeof *all, by_mean_rank);
    return squares;
}

/* Friedman's statistic, in the form that allows for ties (Conover 1999). */
static void test_all_together(pa_summary *summary, double squares) {
    const size_t count = summary->ranked_contenders;
    if (count < 2 ||
        summary->datasets < PA_MAX(summary->ranked_problems, FEWEST_FOR_APPROXIMATIONS))
        return;
    double between = 0;
    for (size_t c = 0; c < count; c++)
        between += pow((double)summary->datasets *
                           (summary->contenders[c].mean_rank - (double)(count + 1) / 2),
                       2);
    summary->friedman_p =
        squares > 0 ? pa_chi_squared_tail((double)(count - 1) * between / squares, count - 1) : 1;
    summary->critical_difference = pa_critical_difference(count, summary->datasets);
}

/* Each dataset's mean of b's regret less a's. `gaps` has room for twice the datasets. */
static pa_signed_ranks test_pair(const pa_summary *summary, const pa_contender *a,
                                 const pa_contender *b, double *gaps) {
    double *problems = gaps + summary->datasets;
    memset(gaps, 0, 2 * summary->datasets * sizeof *gaps);
    for (size_t p = 0; p < summary->problem_count; p++) {
        const pa_problem *problem = &summary->problems[p];
        const double first = a->showings[p].regret;
        const double second = b->showings[p].regret;
        if (!problem->ranked)
            continue;
        gaps[problem->dataset_index] += first == second ? 0 : of_random(second - first, problem);
        problems[problem->dataset_index]++;
    }
    for (size_t d = 0; d < summary->datasets; d++) /* NaN if each failed where the other did not */
        gaps[d] = isnan(gaps[d]) ? 0 : gaps[d] / problems[d];
    return pa_signed_rank_test(gaps, summary->datasets);
}

static void test_pairs(pa_summary *summary, double *room) {
    pa_pair_test pairs[PA_TESTED_PAIRS];
    size_t tests = 0;
    summary->tested = PA_MIN(summary->ranked_contenders, PA_TESTED_RANKS);
    for (size_t b = 0; b < summary->tested; b++)
        for (size_t a = 0; a < b; a++) {
            const pa_signed_ranks test =
                test_pair(summary, &summary->contenders[a], &summary->contenders[b], room);
            pairs[tests++] =
                test.excess >= 0 ? (pa_pair_test){test.p, a, b} : (pa_pair_test){test.p, b, a};
        }
    pa_holm_adjust(pairs, tests);
    for (const pa_pair_test *pair = pairs; pair < pairs + tests; pair++) {
        summary->p[pair->better][pair->worse] = summary->p[pair->worse][pair->better] = pair->p;
        if (pair->p <= PA_SIGNIFICANCE)
            summary->contenders[pair->better].beats |= UINT32_C(1) << pair->worse;
    }
    summary->datasets_needed = tests ? pa_signed_ranks_needed(PA_SIGNIFICANCE / (double)tests) : 0;
}

static bool is_like_all(const pa_summary *summary, size_t first, size_t next) {
    for (size_t c = first; c < next; c++)
        if (summary->p[c][next] <= PA_SIGNIFICANCE)
            return false;
    return true;
}

static void find_groups(pa_summary *summary) {
    for (size_t first = 0, last = 0; first < summary->tested; first++) {
        const size_t covered = last = PA_MAX(last, first);
        while (last + 1 < summary->tested && is_like_all(summary, first, last + 1))
            last++;
        if (last > covered)
            summary->groups[summary->group_count++] = (pa_series_span){first, last};
    }
}

pullarm_status pa_summary_make(const pullarm_results *results, pa_summary *summary) {
    *summary = (pa_summary){.friedman_p = NAN, .critical_difference = NAN};
    if (results->partial)
        return PULLARM_OK;
    size_t problems = 0;
    PA_TRY(pa_standings_visit(results, count_problem, &problems));
    PA_TRY(PA_ALLOC(summary->problems, problems));
    PA_TRY(PA_ALLOC(summary->contenders, results->entry_count));
    for (const pa_entry *e = results->entries; e < results->entries + results->entry_count; e++)
        if (!pa_contender_of(summary, e))
            PA_TRY(enter(summary, results, e, problems));
    PA_TRY(pa_standings_visit(results, add_problem, &(gatherer){results, summary}));
    count_wins(summary);
    choose_block(summary);
    number_datasets(summary);
    double *room;
    PA_TRY(PA_ALLOC(room, PA_MAX(summary->ranked_contenders, 2 * summary->datasets)));
    test_all_together(summary, rank_contenders(summary, room));
    test_pairs(summary, room);
    find_groups(summary);
    free(room);
    return PULLARM_OK;
}

void pa_summary_free(pa_summary *summary) {
    for (size_t c = 0; c < summary->contender_count; c++) {
        const pa_contender *each = &summary->contenders[c];
        PA_FREE_ALL(each->name, each->showings, each->ratios);
    }
    PA_FREE_ALL(summary->problems, summary->contenders);
}

double pa_profile_at(const pa_summary *summary, const pa_contender *contender, double ratio) {
    size_t within = 0;
    while (within < summary->ranked_problems && contender->ratios[within] <= ratio)
        within++;
    return (double)within / (double)summary->ranked_problems;
}

double pa_best_arm_of_random(const pa_summary *summary) {
    double total = 0;
    for (const pa_problem *p = summary->problems; p < summary->problems + summary->problem_count;
         p++)
        total += p->ranked ? of_random(p->best_arm_regret, p) : 0;
    return total / (double)summary->ranked_problems;
}
