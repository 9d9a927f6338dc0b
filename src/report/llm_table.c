/* The tables that `pullarm llm` prints. They read the --json document, stored or fresh. */
#include "base/memory.h"
#include "base/number.h"
#include "llm/results.h"
#include "report/llm.h"

#include <string.h>

pa_llm_interval pa_llm_interval_of(const pullarm_value *map, const char *name) {
    static const char *const ends[] = {"mean", "low", "high"};
    double figures[PA_COUNT(ends)];
    for (size_t i = 0; i < PA_COUNT(ends); i++) {
        char key[32];
        pa_format(key, sizeof key, "%s_%s", name, ends[i]);
        figures[i] = pa_figure(map, key);
    }
    return (pa_llm_interval){figures[0], figures[1], figures[2]};
}

static void add_figure(pa_grid *grid, const char *before, double figure) {
    char number[PA_NUMBER_SIZE];
    if (isnan(figure))
        pa_grid_cell(grid, "%s", "");
    else
        pa_grid_cell(grid, "%s%s", before, pa_format_grouped(number, figure, 2));
}

static void add_interval(pa_grid *grid, const char *sign, pa_llm_interval interval) {
    add_figure(grid, sign, interval.mean);
    add_figure(grid, "± ", (interval.high - interval.low) / 2);
}

/* `reference` is NULL when there is nothing to compare. */
static void add_scores(pa_grid *grid, const pullarm_value *agent, const char *reference) {
    const size_t complete = pa_find_size(agent, "complete_count");
    const size_t incomplete = pa_find_size(agent, "incomplete_count");
    pa_grid_cell(grid, "%s", pa_string_or(agent, "name", ""));
    add_figure(grid, "", pa_figure(agent, "reward_mean"));
    add_figure(grid, "", pa_figure(agent, "reward_std"));
    add_interval(grid, "", pa_llm_interval_of(agent, "regret"));
    if (reference) {
        const pa_llm_interval extra = pa_is(agent, "name", reference)
                                          ? (pa_llm_interval){NAN, NAN, NAN}
                                          : pa_llm_interval_of(agent, "extra_regret");
        add_interval(grid, extra.mean > 0 ? "+" : "", extra);
    }
    pa_grid_cell(grid, incomplete ? "%zu of %zu" : "%zu", complete, complete + incomplete);
}

void pa_llm_scores_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const headings[] = {"agent", "reward", "std", "regret", "95%"};
    const pullarm_value *agents = pa_member(results, "agents");
    const char *reference =
        pullarm_value_count(agents) > 1 ? pa_find_string(results, "reference") : NULL;
    *grid = (pa_grid){.columns = PA_COUNT(headings) + (reference ? 3 : 1)};
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(grid, "%s", headings[i]);
    if (reference) {
        pa_grid_cell(grid, "over %s", reference);
        pa_grid_cell(grid, "95%%");
    }
    pa_grid_cell(grid, "episodes");
    for (size_t i = 0; i < pullarm_value_count(agents); i++)
        add_scores(grid, agents->items[i], reference);
}

static void add_pair(pa_grid *grid, const pullarm_value *pair) {
    const char *name = pa_string_or(pair, "name", "");
    const char *reference = pa_string_or(pair, "reference", "");
    const pa_llm_interval extra = pa_llm_interval_of(pair, "extra_regret");
    pa_grid_cell(grid, "%s", name);
    pa_grid_cell(grid, "%s", reference);
    add_interval(grid, extra.mean > 0 ? "+" : "", extra);
    pa_grid_cell(grid, "%zu", pa_find_size(pair, "complete_count"));
    if (extra.low > 0 || extra.high < 0)
        pa_grid_cell(grid, "%s", extra.low > 0 ? reference : name);
    else
        pa_grid_cell(grid, "cannot tell");
}

bool pa_llm_pairs_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const headings[] = {"model", "reference", "extra regret",
                                           "95%",   "episodes",  "better"};
    const pullarm_value *pairs = pa_member(results, "comparisons");
    if (!pullarm_value_count(pairs))
        return false;
    *grid = (pa_grid){.columns = PA_COUNT(headings), .left_aligned = 1 << 1 | 1 << 5};
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(grid, "%s", headings[i]);
    for (size_t i = 0; i < pairs->count; i++)
        add_pair(grid, pairs->items[i]);
    return true;
}

bool pa_llm_caveat(const pullarm_value *agent, char *line, size_t size) {
    const pullarm_value *diagnostics = pa_member(agent, "diagnostics");
    const double invalid = pa_figure(diagnostics, "invalid_share");
    const bool partial =
        pa_find_size(agent, "incomplete_count") && pa_find_size(agent, "complete_count");
    const char *name = pa_string_or(agent, "name", "");
    char shown[128];
    char penalties[160] = "";
    pa_printable(shown, sizeof shown, name, strlen(name));
    if (invalid > 0)
        pa_format(penalties, sizeof penalties,
                  " %.1f%% of its turns had no valid pull, and they make %.2f of its regret.",
                  100 * invalid, pa_figure(diagnostics, "invalid_regret_mean"));
    const bool moved = pa_has(agent, "earlier_endpoint");
    pa_format(line, size, "%s:%s%s%s", shown, penalties,
              moved ? " Its turns came from more than one server." : "",
              partial
                  ? " Its incomplete episodes are left out, so go by the paired differences alone."
                  : "");
    return invalid > 0 || moved || partial;
}

void pa_llm_diagnostics_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const columns[][2] = {{"suffix_failure_share", "suffix failures"},
                                             {"greedy_share", "greedy pulls"},
                                             {"least_pulled_share", "least pulled"},
                                             {"coverage", "coverage"},
                                             {"invalid_share", "invalid"}};
    const pullarm_value *agents = pa_member(results, "agents");
    /* The first two need an arm that is best throughout. */
    const size_t first = pa_llm_has_means(results) ? 0 : 2;
    *grid = (pa_grid){.columns = 1 + PA_COUNT(columns) - first};
    pa_grid_cell(grid, "agent");
    for (size_t c = first; c < PA_COUNT(columns); c++)
        pa_grid_cell(grid, "%s", columns[c][1]);
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        pa_grid_cell(grid, "%s", pa_string_or(agents->items[i], "name", ""));
        for (size_t c = first; c < PA_COUNT(columns); c++) {
            const double share =
                pa_figure(pa_member(agents->items[i], "diagnostics"), columns[c][0]);
            if (isnan(share))
                pa_grid_cell(grid, "%s", "");
            else
                pa_grid_cell(grid, "%.1f%%", 100 * share);
        }
    }
}

bool pa_llm_usage_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const columns[][2] = {{"requests", "requests"},
                                             {"retries", "retries"},
                                             {"prompt_tokens", "tokens in"},
                                             {"cached_tokens", "cached"},
                                             {"completion_tokens", "tokens out"},
                                             {"reasoning_tokens", "reasoning"}};
    const pullarm_value *agents = pa_member(results, "agents");
    if (!pa_has(pullarm_value_at(agents, 0), "usage"))
        return false;
    *grid = (pa_grid){.columns = 1 + PA_COUNT(columns)};
    pa_grid_cell(grid, "model");
    for (size_t c = 0; c < PA_COUNT(columns); c++)
        pa_grid_cell(grid, "%s", columns[c][1]);
    for (size_t i = 0; pa_has(pullarm_value_at(agents, i), "usage"); i++) {
        pa_grid_cell(grid, "%s", pa_string_or(agents->items[i], "name", ""));
        for (size_t c = 0; c < PA_COUNT(columns); c++) {
            char number[PA_NUMBER_SIZE];
            const double count = pa_figure(pa_member(agents->items[i], "usage"), columns[c][0]);
            pa_grid_cell(grid, "%s",
                         isnan(count) ? "unknown" : pa_format_grouped(number, count, 0));
        }
    }
    return true;
}

void pa_llm_heading(const pullarm_value *results, char *line, size_t size) {
    const pullarm_value *game = pa_member(results, "game");
    const char *name = pa_string_or(game, "name", "");
    char shown[128];
    pa_printable(shown, sizeof shown, name, strlen(name));
    const size_t examples = pa_find_size(results, "num_examples");
    const size_t rollouts = pa_find_size(results, "rollouts_per_example");
    pa_format(line, size, "%s: %zu arms, %zu turns, %zu example%s × %zu rollout%s, seed %zu", shown,
              pa_find_size(game, "arms"), pa_find_size(game, "turns"), examples,
              examples == 1 ? "" : "s", rollouts, rollouts == 1 ? "" : "s",
              pa_find_size(results, "seed"));
}

static void add_caveats(const pullarm_value *agents, pa_text *out) {
    const char *gap = "\n";
    for (size_t i = 0; i < agents->count; i++) {
        char line[512];
        if (!pa_llm_caveat(agents->items[i], line, sizeof line))
            continue;
        pa_text_printf(out, "%s%s\n", gap, line);
        gap = "";
    }
}

pullarm_status pullarm_llm_results_table(const pullarm_llm_results *results, char **text) {
    PA_REQUIRE(results);
    PA_REQUIRE(text);
    char heading[256];
    pa_text out = {0};
    pa_grid grid;
    pa_llm_heading(results->summary, heading, sizeof heading);
    pa_text_printf(&out, "%s\n\n", heading);
    pa_llm_scores_grid(results->summary, &grid);
    pa_grid_finish(&grid, &out);
    add_caveats(pa_member(results->summary, "agents"), &out);
    if (pa_llm_pairs_grid(results->summary, &grid)) {
        pa_text_add(&out, "\n");
        pa_grid_finish(&grid, &out);
    }
    pa_text_add(&out, "\n");
    pa_llm_diagnostics_grid(results->summary, &grid);
    pa_grid_finish(&grid, &out);
    if (pa_llm_usage_grid(results->summary, &grid)) {
        pa_text_add(&out, "\n");
        pa_grid_finish(&grid, &out);
    }
    return pa_text_finish(&out, text);
}
