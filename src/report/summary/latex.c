/* comparison.tex: a document that compiles as it is, and whose floats can be pasted into a paper.
 */
#include "base/memory.h"
#include "base/number.h"
#include "report/summary/summary.h"
#include "report/tex.h"

#include <math.h>
#include <string.h>

enum { MOST_COLUMNS = 6, MOST_ROWS = 40, NAME_CHARACTERS = 40 };

/* Frees the words. */
static void add_words(pa_text *out, pa_text *words) {
    pa_tex(out, words->data, SIZE_MAX);
    out->failed |= words->failed;
    pa_text_free(words);
}

/* Each float stands on its own. A table that is wider than the line is scaled to fit. */
static void open_table(pa_text *out) {
    pa_text_add(out, "\n\\begin{table}[htbp]\n\\centering\\small\n\\sbox0{");
}

static void close_table(pa_text *out, pa_text *caption) {
    pa_text_add(out, "}\n\\ifdim\\wd0>\\linewidth\\resizebox{\\linewidth}{!}{\\usebox0}"
                     "\\else\\usebox0\\fi\n\\caption{");
    add_words(out, caption);
    pa_text_add(out, "}\n\\end{table}\n");
}

static void add_figure(pa_text *out, pa_chart chart, const char *caption) {
    pa_text_add(out, "\n\\begin{figure}[htbp]\n\\centering\\small\n");
    pa_chart_tex(&chart, out);
    pa_text_add(out, "\n\\caption{");
    pa_tex(out, caption, SIZE_MAX);
    pa_text_add(out, "}\n\\end{figure}\n");
}

static void add_overview(const pa_summary *summary, pa_text *out) {
    pa_grid grid;
    pa_text caption = {0};
    open_table(out);
    pa_ranks_grid(summary, MOST_ROWS, &grid);
    pa_grid_tex(&grid, out);
    pa_text_printf(&caption, "Mean ranks by regret over %zu problems. ", summary->ranked_problems);
    pa_summary_method(summary, &caption);
    pa_text_add(&caption, " ");
    pa_summary_coverage(summary, &caption);
    close_table(out, &caption);

    open_table(out);
    pa_wins_grid(summary, &grid);
    pa_grid_tex(&grid, out);
    pa_text_add(&caption, "The problems on which the row's policy has clearly less regret than the "
                          "column's, and clearly more (paired t-tests over seeds, at 5% for all of "
                          "a problem's pairs together).");
    close_table(out, &caption);

    add_figure(out, pa_ranks_chart(summary),
               "Critical-difference diagram. A bar joins policies that Wilcoxon's signed-rank test "
               "does not tell apart, at 5% for all pairs together (Holm).");
    add_figure(out, pa_profile_chart(summary),
               "Performance profile: the share of problems on which a policy's regret is within a "
               "given factor of the least.");
}

/* The length of the ending, such as .csv.gz, that all the datasets share and a paper can do
 * without. */
static size_t shared_ending(const pa_summary *summary) {
    const char *first = summary->problems->dataset;
    for (const char *dot = strchr(first, '.'); dot; dot = strchr(dot + 1, '.')) {
        const size_t length = strlen(dot);
        bool shared = dot[1] >= 'a' && dot[1] <= 'z';
        for (size_t p = 0; p < summary->problem_count && shared; p++) {
            const char *own = summary->problems[p].dataset;
            shared = strlen(own) > length && strcmp(own + strlen(own) - length, dot) == 0;
        }
        if (shared)
            return length;
    }
    return 0;
}

static void add_problem_name(pa_text *out, const pa_problem *problem, size_t ending) {
    char name[256];
    const size_t length = strlen(problem->dataset);
    const size_t rest = PA_MIN(length, strlen(problem->name));
    pa_format(name, sizeof name, "%.*s%s", (int)(length - ending), problem->dataset,
              problem->name + rest);
    pa_tex(out, name, 2 * (size_t)NAME_CHARACTERS);
}

static void add_showing(pa_text *out, const pa_showing *showing) {
    char number[PA_NUMBER_SIZE];
    if (!showing->played || isinf(showing->regret)) {
        pa_text_add(out, showing->played ? " & failed" : " & --");
        return;
    }
    const int decimals = pa_decimals_for(showing->regret);
    const bool bold =
        !showing->beaten && showing->place < (isnan(showing->margin) ? 1 : PA_TESTED_RANKS);
    pa_text_printf(out, bold ? " & \\textbf{%s}" : " & %s",
                   pa_format_grouped(number, showing->regret, decimals));
    if (!isnan(showing->margin))
        pa_text_printf(out, "{\\scriptsize$\\,\\pm\\,$%s}",
                       pa_format_grouped(number, showing->margin, decimals));
}

/* One table: so many problems and contenders, from these on, as fit a page. */
static void add_regrets(const pa_summary *summary, size_t first_problem, size_t first_contender,
                        pa_text *out) {
    const pa_contender *first = summary->contenders + first_contender;
    const size_t count = PA_MIN(summary->contender_count - first_contender, MOST_COLUMNS);
    const size_t ending = shared_ending(summary);
    open_table(out);
    pa_text_printf(out, "\\begin{tabular}{l*{%zu}{r}}\n\\hline\nproblem", count + 1);
    for (size_t c = 0; c < count; c++) {
        pa_text_add(out, " & ");
        pa_tex(out, first[c].name, NAME_CHARACTERS);
    }
    pa_text_add(out, " & " PA_BEST_ARM_LABEL " \\\\\n\\hline\n");
    for (size_t p = first_problem; p < PA_MIN(summary->problem_count, first_problem + MOST_ROWS);
         p++) {
        const double best_arm = summary->problems[p].best_arm_regret;
        add_problem_name(out, &summary->problems[p], ending);
        for (size_t c = 0; c < count; c++)
            add_showing(out, &first[c].showings[p]);
        add_showing(out, &(pa_showing){!isnan(best_arm), best_arm, NAN, .beaten = true});
        pa_text_add(out, " \\\\\n");
    }
    pa_text_add(out, "\\hline\n\\end{tabular}");
    pa_text caption = {0};
    pa_text_add(
        &caption,
        "Total regret: the mean over seeds, with its 95% interval. Bold marks the "
        "least, and any that no other clearly beats. The best single arm is chosen in hindsight.");
    close_table(out, &caption);
}

void pa_summary_latex(const pullarm_results *results, const pa_summary *summary, pa_text *out) {
    pa_text_add(out, "% Made by pullarm " PULLARM_VERSION ". Each table and figure can be pasted "
                     "into a paper that loads these two packages.\n"
                     "\\documentclass{article}\n\\usepackage{color,graphicx}\n\\begin{document}"
                     "\n\n\\noindent{}");
    pa_text headline = {0};
    pa_headline(results, summary, &headline);
    add_words(out, &headline);
    pa_text_add(out, "\n");
    if (pa_summary_is_wanted(summary) && summary->ranked_contenders > 1)
        add_overview(summary, out);
    for (size_t c = 0; c < summary->contender_count; c += MOST_COLUMNS)
        for (size_t p = 0; p < summary->problem_count; p += MOST_ROWS) {
            if (c || p) /* LaTeX holds only so many floats that wait for a page */
                pa_text_add(out, "\n\\clearpage\n");
            add_regrets(summary, p, c, out);
        }
    pa_text_add(out, "\n\\end{document}\n");
}

pullarm_status pullarm_results_latex(const pullarm_results *results, char **latex) {
    PA_REQUIRE(results);
    PA_REQUIRE(latex);
    pa_summary summary;
    pa_text out = {0};
    out.failed = pa_summary_make(results, &summary) != PULLARM_OK;
    if (!out.failed)
        pa_summary_latex(results, &summary, &out);
    pa_summary_free(&summary);
    return pa_text_finish(&out, latex);
}
