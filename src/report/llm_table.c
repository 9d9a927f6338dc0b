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

static void add_range(pa_grid *grid, double from, double to) {
    char ends[2][PA_NUMBER_SIZE];
    if (isnan(from + to))
        pa_grid_cell(grid, "%s", "");
    else
        pa_grid_cell(grid, "%s to %s", pa_format_grouped(ends[0], from, 2),
                     pa_format_grouped(ends[1], to, 2));
}

/* A mean and its margin or, where episodes are missing, its bounds and their interval. */
static void add_regret(pa_grid *grid, const pullarm_value *map, bool extra) {
    const pa_llm_interval interval = pa_llm_interval_of(map, extra ? "extra_regret" : "regret");
    if (isnan(interval.mean)) {
        add_range(grid, pa_figure(map, extra ? "extra_regret_least" : "regret_least"),
                  pa_figure(map, extra ? "extra_regret_most" : "regret_most"));
        add_range(grid, interval.low, interval.high);
    } else {
        pa_grid_figure(grid, extra && interval.mean > 0 ? "+" : "", interval.mean, 2, "");
        pa_grid_figure(grid, "± ", (interval.high - interval.low) / 2, 2, "");
    }
}

static const char *verdict_on(const pullarm_value *agent) {
    if (!pa_has(agent, "p_value"))
        return "";
    if (!pa_has(agent, "better"))
        return "cannot tell";
    return pa_is(agent, "better", pa_string_or(agent, "name", "")) ? "better" : "worse";
}

/* `reference` is NULL when there is nothing to compare. */
static void add_scores(pa_grid *grid, const pullarm_value *agent, const char *reference) {
    const size_t complete = pa_find_size(agent, "complete_count");
    const size_t incomplete = pa_find_size(agent, "incomplete_count");
    pa_grid_cell(grid, "%s", pa_string_or(agent, "name", ""));
    pa_grid_figure(grid, "", pa_figure(agent, "reward_mean"), 2, "");
    pa_grid_figure(grid, "", pa_figure(agent, "reward_std"), 2, "");
    add_regret(grid, agent, false);
    if (reference)
        add_regret(grid, pa_is(agent, "name", reference) ? NULL : agent, true);
    pa_grid_cell(grid, incomplete ? "%zu of %zu" : "%zu", complete, complete + incomplete);
}

void pa_llm_scores_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const headings[] = {"agent", "reward", "std", "regret", "95%"};
    const pullarm_value *agents = pa_member(results, "agents");
    const char *reference =
        pullarm_value_count(agents) > 1 ? pa_find_string(results, "reference") : NULL;
    const bool verdicts = pa_has(pullarm_value_at(agents, 0), "p_value") ||
                          pa_has(pullarm_value_at(agents, 1), "p_value");
    *grid = (pa_grid){.columns = PA_COUNT(headings) + (reference ? 3 : 1) + verdicts};
    grid->left_aligned = verdicts ? 1U << (grid->columns - 1) : 0;
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(grid, "%s", headings[i]);
    if (reference) {
        pa_grid_cell(grid, "over %s", reference);
        pa_grid_cell(grid, "95%%");
    }
    pa_grid_cell(grid, "episodes");
    if (verdicts)
        pa_grid_cell(grid, "verdict");
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        add_scores(grid, agents->items[i], reference);
        if (verdicts)
            pa_grid_cell(grid, "%s", verdict_on(agents->items[i]));
    }
}

static void add_pair(pa_grid *grid, const pullarm_value *pair) {
    pa_grid_cell(grid, "%s", pa_string_or(pair, "name", ""));
    pa_grid_cell(grid, "%s", pa_string_or(pair, "reference", ""));
    add_regret(grid, pair, true);
    pa_grid_cell(grid, "%zu", pa_find_size(pair, "complete_count"));
    pa_grid_cell(grid, "%s", pa_string_or(pair, "better", "cannot tell"));
}

bool pa_llm_pairs_grid(const pullarm_value *results, size_t limit, pa_grid *grid, char *line,
                       size_t size) {
    static const char *const headings[] = {"model", "reference", "extra regret",
                                           "95%",   "episodes",  "better"};
    const pullarm_value *pairs = pa_member(results, "comparisons");
    if (!pullarm_value_count(pairs))
        return false;
    *grid = (pa_grid){.columns = PA_COUNT(headings), .left_aligned = 1 << 1 | 1 << 5};
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(grid, "%s", headings[i]);
    size_t decided = 0;
    for (size_t i = 0; i < pairs->count; i++)
        if (pa_has(pairs->items[i], "better") && decided++ < limit)
            add_pair(grid, pairs->items[i]);
    for (size_t i = 0, shown = decided; i < pairs->count && shown < limit; i++)
        if (!pa_has(pairs->items[i], "better")) {
            add_pair(grid, pairs->items[i]);
            shown++;
        }
    char rest[128] = "";
    if (pairs->count > limit)
        pa_format(rest, sizeof rest, " Of %zu pairs, %zu have a verdict; the JSON has them all.",
                  pairs->count, decided);
    pa_format(line, size, "%s%s",
              pa_has(pairs->items[0], "p_value")
                  ? "Verdicts allow for the number of comparisons, and each interval stands alone."
                  : "Each pair is judged alone, so one verdict in twenty may be chance.",
              rest);
    return true;
}

bool pa_llm_caveat(const pullarm_value *agent, char *line, size_t size) {
    const pullarm_value *diagnostics = pa_member(agent, "diagnostics");
    const double invalid = pa_figure(diagnostics, "invalid_share");
    const size_t dropped = pa_find_size(agent, "history_dropped_count");
    const char *name = pa_string_or(agent, "name", "");
    char shown[256];
    char penalties[160] = "";
    char dropping[160] = "";
    const char *missing = "";
    pa_printable(shown, sizeof shown, name, strlen(name));
    if (invalid > 0)
        pa_format(penalties, sizeof penalties,
                  " %.1f%% of its turns had no valid move, and they make %.2f of its regret.%s",
                  100 * invalid, pa_figure(diagnostics, "invalid_regret_mean"),
                  2 * pa_figure(diagnostics, "cut_off_share") > invalid
                      ? " The cap on tokens cut most of them off."
                      : "");
    if (dropped)
        pa_format(dropping, sizeof dropping,
                  " In %zu of its episodes the server seems to have dropped old messages.",
                  dropped);
    if (pa_find_size(agent, "incomplete_count"))
        missing = pa_has(agent, "regret_least")
                      ? " Its unfinished episodes count at their best and at their worst, so its "
                        "regret has bounds. Its curves and diagnostics leave them out."
                      : " Its incomplete episodes are left out, and may be its worst.";
    const size_t bare = strlen(shown) + strlen(":");
    return pa_format(line, size, "%s:%s%s%s%s%s", shown, penalties, dropping, missing,
                     pa_has(agent, "earlier_endpoint")
                         ? " Its turns came from more than one server."
                         : "",
                     pullarm_value_count(pa_member(agent, "served_models")) > 1
                         ? " Its server answered under more than one model's name."
                         : "") > bare;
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

static void add_amount(pa_grid *grid, const char *before, double amount, int decimals) {
    char number[PA_NUMBER_SIZE];
    if (isnan(amount))
        pa_grid_cell(grid, "unknown");
    else
        pa_grid_cell(grid, "%s%s", before, pa_format_grouped(number, amount, decimals));
}

static void add_cost(pa_grid *grid, const char *before, double cost) {
    add_amount(grid, before, cost, cost < 1 ? 4 : 2);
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
    bool priced = false;
    for (size_t i = 0; i < agents->count; i++)
        priced |= pa_has(pa_member(agents->items[i], "usage"), "cost");
    *grid = (pa_grid){.columns = 1 + PA_COUNT(columns) + priced};
    pa_grid_cell(grid, "model");
    for (size_t c = 0; c < PA_COUNT(columns); c++)
        pa_grid_cell(grid, "%s", columns[c][1]);
    if (priced)
        pa_grid_cell(grid, "cost");
    for (size_t i = 0; pa_has(pullarm_value_at(agents, i), "usage"); i++) {
        pa_grid_cell(grid, "%s", pa_string_or(agents->items[i], "name", ""));
        const pullarm_value *usage = pa_member(agents->items[i], "usage");
        for (size_t c = 0; c < PA_COUNT(columns); c++)
            add_amount(grid, "", pa_figure(usage, columns[c][0]), 0);
        if (priced)
            add_cost(grid, pa_find_size(usage, "unpriced_turns") ? "at least " : "",
                     pa_figure(usage, "cost"));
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
        char line[PA_LLM_LINE_SIZE];
        if (!pa_llm_caveat(agents->items[i], line, sizeof line))
            continue;
        pa_text_printf(out, "%s%s\n", gap, line);
        gap = "";
    }
}

static void add_outlay(pa_grid *grid, const char *name, const pullarm_value *outlay) {
    pa_grid_cell(grid, "%s", name);
    add_amount(grid, "", pa_figure(outlay, "requests"), 0);
    add_amount(grid, "", pa_figure(outlay, "prompt_tokens"), 0);
    add_cost(grid, "", pa_figure(outlay, "cost"));
    add_cost(grid, "", pa_figure(outlay, "cost_most"));
}

static void add_indented(const char *text, pa_text *out) {
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        char line[4 * PA_LLM_LINE_SIZE];
        length = strcspn(text, "\n");
        pa_printable(line, sizeof line, text, length);
        pa_text_printf(out, "%s%s\n", length ? "    " : "", line);
    }
}

static void add_plan(const pullarm_value *plan, pa_text *out) {
    static const char *const headings[] = {"model", "requests", "tokens in", "cost",
                                           "cost at the token cap"};
    const pullarm_value *models = pa_member(plan, "models");
    const pullarm_value *messages = pa_member(pa_member(plan, "request"), "messages");
    pa_grid grid = {.columns = PA_COUNT(headings)};
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(&grid, "%s", headings[i]);
    for (size_t i = 0; i < models->count; i++)
        add_outlay(&grid, pa_get_string(models->items[i], "name"), models->items[i]);
    if (models->count != 1)
        add_outlay(&grid, "in all", plan);
    pa_grid_finish(&grid, out);
    pa_text_add(out,
                "\nNothing was sent. Tokens are rough, and the first cost is for short replies "
                "without reasoning.\n");
    if (!messages)
        return;
    pa_text_printf(out, "The first request%s%s would end with:\n\n",
                   pa_has(plan, "endpoint") ? " to " : "", pa_string_or(plan, "endpoint", ""));
    add_indented(pa_get_string(messages->items[messages->count - 1], "content"), out);
}

static void add_tables(const pullarm_value *results, pa_text *out) {
    enum { PAIRS_SHOWN = 15 };
    char line[PA_LLM_LINE_SIZE];
    pa_grid grid;
    pa_llm_scores_grid(results, &grid);
    pa_grid_finish(&grid, out);
    add_caveats(pa_member(results, "agents"), out);
    if (pa_llm_pairs_grid(results, PAIRS_SHOWN, &grid, line, sizeof line)) {
        pa_text_add(out, "\n");
        pa_grid_finish(&grid, out);
        pa_text_printf(out, "\n%s\n", line);
    }
    pa_text_add(out, "\n");
    pa_llm_diagnostics_grid(results, &grid);
    pa_grid_finish(&grid, out);
    if (pa_llm_usage_grid(results, &grid)) {
        pa_text_add(out, "\n");
        pa_grid_finish(&grid, out);
    }
}

pullarm_status pullarm_llm_results_table(const pullarm_llm_results *results, char **text) {
    PA_REQUIRE(results);
    PA_REQUIRE(text);
    char heading[256];
    pa_text out = {0};
    pa_llm_heading(results->summary, heading, sizeof heading);
    pa_text_printf(&out, "%s\n\n", heading);
    if (pa_has(results->summary, "plan"))
        add_plan(pa_member(results->summary, "plan"), &out);
    else
        add_tables(results->summary, &out);
    return pa_text_finish(&out, text);
}
