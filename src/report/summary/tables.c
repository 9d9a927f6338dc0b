/* The summary as tables, as text for the terminal, and in the JSON. */
#include "base/memory.h"
#include "report/summary/summary.h"

#include <math.h>
#include <string.h>

enum { MOST_IN_MATRIX = 10, LINE_WIDTH = 100 };

static void add_ranks_row(pa_grid *grid, const pa_summary *summary, size_t c, bool uneven) {
    const pa_contender *each = &summary->contenders[c];
    if (c < summary->ranked_contenders)
        pa_grid_cell(grid, "%zu", c + 1);
    else
        pa_grid_cell(grid, "%s", "");
    pa_grid_cell(grid, "%s", each->name);
    pa_grid_figure(grid, "", each->mean_rank, 2, "");
    pa_grid_ranks(grid, each->beats);
    pa_grid_cell(grid, "%zu", each->wins);
    pa_grid_cell(grid, "%zu", each->losses);
    pa_grid_figure(grid, "", 100 * each->of_random, 1, "%");
    if (uneven)
        pa_grid_cell(grid, "%zu", each->played);
}

void pa_ranks_grid(const pa_summary *summary, size_t max_rows, pa_grid *grid) {
    const char *const headings[] = {"",     "policy", "mean rank", "beats",
                                    "wins", "losses", "of random", "problems"};
    bool uneven = false;
    for (size_t c = 0; c < summary->contender_count; c++)
        uneven |= summary->contenders[c].played < summary->problem_count;
    *grid = (pa_grid){.columns = PA_COUNT(headings) - !uneven, .left_aligned = 1 << 1 | 1 << 3};
    for (size_t i = 0; i < grid->columns; i++)
        pa_grid_cell(grid, "%s", headings[i]);
    for (size_t c = 0; c < PA_MIN(summary->contender_count, max_rows); c++)
        add_ranks_row(grid, summary, c, uneven);
    const double best_arm = pa_best_arm_of_random(summary);
    for (size_t i = 0; i < grid->columns && !isnan(best_arm); i++)
        if (strcmp(headings[i], "of random") == 0)
            pa_grid_figure(grid, "", 100 * best_arm, 1, "%");
        else
            pa_grid_cell(grid, "%s", i == 1 ? PA_BEST_ARM_LABEL : "");
}

void pa_wins_grid(const pa_summary *summary, pa_grid *grid) {
    const size_t count = PA_MIN(summary->contender_count, MOST_IN_MATRIX);
    const pa_contender *all = summary->contenders;
    *grid = (pa_grid){.columns = count + 1};
    pa_grid_cell(grid, "wins:losses against");
    for (size_t c = 0; c < count; c++)
        pa_grid_cell(grid, "%s", all[c].name);
    for (size_t a = 0; a < count; a++) {
        pa_grid_cell(grid, "%s", all[a].name);
        for (size_t b = 0; b < count; b++)
            if (a == b)
                pa_grid_cell(grid, "%s", "");
            else
                pa_grid_cell(grid, "%zu:%zu", pa_wins_over(summary, &all[a], &all[b]),
                             pa_wins_over(summary, &all[b], &all[a]));
    }
}

static void print_profile(const pa_summary *summary, pa_text *out) {
    static const double ratios[] = {1, 1.1, 1.25, 1.5, 2, 4, 10};
    pa_grid grid = {.columns = PA_COUNT(ratios) + 1};
    pa_grid_cell(&grid, "problems within");
    for (size_t i = 0; i < PA_COUNT(ratios); i++)
        pa_grid_cell(&grid, "%g×%s", ratios[i], i ? "" : " the least regret");
    for (size_t c = 0; c < summary->tested; c++) {
        pa_grid_cell(&grid, "%s", summary->contenders[c].name);
        for (size_t i = 0; i < PA_COUNT(ratios); i++)
            pa_grid_figure(&grid, "",
                           100 * pa_profile_at(summary, &summary->contenders[c], ratios[i]), 0,
                           "%");
    }
    pa_text_add(out, "\n");
    pa_grid_finish(&grid, out);
}

/* A row of the diagram: dots from rank 1 to the worst, with `mark` from one contender's to
 * another's. */
static void add_track(pa_grid *grid, const pa_summary *summary, pa_series_span span,
                      const char *mark) {
    enum { STEPS = 48 };
    const double scale = STEPS / (double)(summary->ranked_contenders - 1);
    const long first = lround(scale * (summary->contenders[span.first].mean_rank - 1));
    const long last = lround(scale * (summary->contenders[span.last].mean_rank - 1));
    char track[3 * (STEPS + 1) + 1];
    size_t used = 0;
    for (long step = 0; step <= STEPS; step++)
        used += pa_format(track + used, sizeof track - used, "%s",
                          step >= first && step <= last ? mark : "·");
    pa_grid_cell(grid, "%s", track);
}

static void print_diagram(const pa_summary *summary, pa_text *out) {
    pa_grid grid = {.columns = 2, .left_aligned = 1 << 1};
    pa_grid_cell(&grid, "mean rank");
    pa_grid_cell(&grid, "1%48zu", summary->ranked_contenders);
    for (size_t c = 0; c < summary->tested; c++) {
        pa_grid_cell(&grid, "%s", summary->contenders[c].name);
        add_track(&grid, summary, (pa_series_span){c, c}, "●");
    }
    for (size_t g = 0; g < summary->group_count; g++) {
        pa_grid_cell(&grid, "not told apart");
        add_track(&grid, summary, summary->groups[g], "━");
    }
    pa_text_add(out, "\n");
    pa_grid_finish(&grid, out);
}

/* Frees the text, which may hold users' names. */
static void print_paragraph(pa_text *text, pa_text *out) {
    size_t column = 0;
    for (size_t at = 0, length; at < text->length; at += length + 1) {
        char word[1024];
        length = strcspn(text->data + at, " ");
        pa_printable(word, sizeof word, text->data + at, length);
        const bool fits = column && column + 1 + strlen(word) <= LINE_WIDTH;
        pa_text_printf(out, "%s%s", fits ? " " : "\n", word);
        column = (fits ? column + 1 : 0) + strlen(word);
    }
    pa_text_add(out, text->length ? "\n" : "");
    out->failed |= text->failed;
    pa_text_free(text);
}

void pa_summary_print(const pullarm_results *results, const pa_summary *summary, pa_text *out) {
    pa_grid grid;
    pa_text words = {0};
    pa_text_printf(out, "\nOver all %zu problems\n", summary->problem_count);
    pa_ranks_grid(summary, SIZE_MAX, &grid);
    pa_grid_finish(&grid, out);
    if (summary->ranked_contenders > 1) {
        pa_text_add(out, "\n");
        pa_wins_grid(summary, &grid);
        pa_grid_finish(&grid, out);
        print_profile(summary, out);
        print_diagram(summary, out);
    }
    pa_summary_coverage(summary, &words);
    print_paragraph(&words, out);
    pa_headline(results, summary, &words);
    print_paragraph(&words, out);
}

static void describe_contender(const pa_summary *summary, size_t c, pullarm_value *map) {
    const pa_contender *each = &summary->contenders[c];
    pa_put_string(map, "policy", each->name);
    pa_put_real(map, "mean_rank", each->mean_rank);
    pa_put_integer(map, "wins", (int64_t)each->wins);
    pa_put_integer(map, "losses", (int64_t)each->losses);
    pa_put_integer(map, "problems", (int64_t)each->played);
    pa_put_integer(map, "failures", (int64_t)each->failures);
    pa_put_real(map, "of_random", each->of_random);
    pullarm_value *beats = pa_put_new(map, "beats", PULLARM_LIST);
    for (size_t other = 0; other < summary->tested; other++)
        if (each->beats >> other & 1)
            pa_put_string(beats, NULL, summary->contenders[other].name);
    pullarm_value *profile = pa_put_new(map, "profile", PULLARM_LIST);
    for (size_t i = 0; c < summary->ranked_contenders && i < summary->ranked_problems; i++)
        pa_put_real(profile, NULL, each->ratios[i]);
}

static void describe_pairs(const pa_summary *summary, pullarm_value *list) {
    const pa_contender *all = summary->contenders;
    for (size_t a = 0; a < summary->tested; a++)
        for (size_t b = a + 1; b < summary->tested; b++) {
            pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
            pa_put_string(map, "policy", all[a].name);
            pa_put_string(map, "rival", all[b].name);
            pa_put_integer(map, "wins", (int64_t)pa_wins_over(summary, &all[a], &all[b]));
            pa_put_integer(map, "losses", (int64_t)pa_wins_over(summary, &all[b], &all[a]));
            pa_put_real(map, "p", summary->p[a][b]);
        }
}

void pa_summary_describe(const pa_summary *summary, pullarm_value *outline) {
    pullarm_value *list = pa_put_new(outline, "summary", PULLARM_LIST);
    for (size_t c = 0; c < summary->contender_count; c++)
        describe_contender(summary, c, pa_put_new(list, NULL, PULLARM_MAP));
    pullarm_value *ranking = pa_put_new(outline, "ranking", PULLARM_MAP);
    pullarm_value *problems = pa_put_new(ranking, "problems", PULLARM_LIST);
    for (size_t p = 0; p < summary->problem_count; p++)
        if (summary->problems[p].ranked)
            pa_put_string(problems, NULL, summary->problems[p].name);
    pa_put_integer(ranking, "datasets", (int64_t)summary->datasets);
    pa_put_real(ranking, "friedman_p", summary->friedman_p);
    pa_put_real(ranking, "critical_difference", summary->critical_difference);
    describe_pairs(summary, pa_put_new(ranking, "pairs", PULLARM_LIST));
    pullarm_value *groups = pa_put_new(ranking, "groups", PULLARM_LIST);
    for (const pa_series_span *g = summary->groups; g < summary->groups + summary->group_count;
         g++) {
        pullarm_value *names = pa_put_new(groups, NULL, PULLARM_LIST);
        for (size_t c = g->first; c <= g->last; c++)
            pa_put_string(names, NULL, summary->contenders[c].name);
    }
}
