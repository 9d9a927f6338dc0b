/* The report of `pullarm llm`. It reads the --json document, stored or fresh. */
#include "base/memory.h"
#include "report/llm.h"

static const char *name_of(const pullarm_value *agent) { return pa_string_or(agent, "name", ""); }

static void add_mark(pa_chart *chart, double x, pa_llm_interval y, double scale) {
    pa_chart_mark(chart, x, scale * y.mean, scale * y.low, scale * y.high);
}

static bool is_model(const pullarm_value *agents, size_t index) {
    return pa_find_bool(pullarm_value_at(agents, index), "is_model");
}

/* Beside models, baselines go without bands, under which the models would be lost. */
static void draw_curves(pa_page *page, const pullarm_value *agents, const char *key, bool average) {
    char name[32];
    char title[32];
    pa_format(name, sizeof name, "%s_%s", average ? "average" : "cumulative", key);
    pa_format(title, sizeof title, average ? "Average %s so far" : "Cumulative %s", key);
    pa_chart chart = {
        .name = name, .title = title, .x_label = "turn", .y_label = key, .from_zero = true};
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        const pullarm_value *curve = pa_member(agents->items[i], "curve");
        pa_chart_series(&chart, name_of(agents->items[i]));
        for (size_t point = 0; point < pullarm_value_count(curve); point++) {
            const double turn = pa_figure(curve->items[point], "turn");
            pa_llm_interval total = pa_llm_interval_of(curve->items[point], key);
            if (is_model(agents, 0) && !is_model(agents, i))
                total.low = total.high = NAN;
            add_mark(&chart, turn, total, average ? 1 / turn : 1);
        }
    }
    pa_page_chart(page, &chart);
}

static void draw_differences(pa_page *page, const pullarm_value *results) {
    const pullarm_value *agents = pa_member(results, "agents");
    const char *reference = pa_string_or(results, "reference", "");
    if (pullarm_value_count(agents) < 2)
        return;
    pa_chart chart = {.kind = PA_CHART_INTERVALS,
                      .name = "extra_regret",
                      .title = "Regret over the reference, in pairs",
                      .y_label = "extra regret"};
    pa_chart_series(&chart, reference);
    pa_chart_margin(&chart, 0, 0, NAN);
    for (size_t i = 0; i < agents->count; i++) {
        if (pa_is(agents->items[i], "name", reference))
            continue;
        pa_chart_series(&chart, name_of(agents->items[i]));
        add_mark(&chart, 0, pa_llm_interval_of(agents->items[i], "extra_regret"), 1);
    }
    pa_page_chart(page, &chart);
}

/* What a turn cost an agent; NaN if that is unknown. */
typedef double cost_of_turn(const pullarm_value *agent);

static double seconds_of(const pullarm_value *agent) {
    return pa_figure(agent, "seconds_per_turn");
}

static double tokens_of(const pullarm_value *agent) {
    const pullarm_value *usage = pa_member(agent, "usage");
    return pa_figure(usage, "completion_tokens") / pa_figure(usage, "turns");
}

static void draw_cost(pa_page *page, const pullarm_value *agents, cost_of_turn *cost,
                      pa_chart chart) {
    chart.kind = PA_CHART_POINTS;
    chart.y_label = "regret";
    chart.log_x = chart.from_zero = true;
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        const pullarm_value *agent = agents->items[i];
        pa_chart_series(&chart, name_of(agent));
        add_mark(&chart, cost(agent), pa_llm_interval_of(agent, "regret"), 1);
    }
    pa_page_chart(page, &chart);
}

/* The parts of a chart of shares: some members of each agent's list, the other arms, and the turns
 * that were invalid. */
enum { MAX_SHOWN = PA_CHART_SERIES - 2 };

typedef struct shares {
    const char *key;
    size_t shown[MAX_SHOWN], count;
    const char *labels[PA_CHART_SERIES];
    char numbered[MAX_SHOWN][32];
} shares;

static const pullarm_value *list_of(const pullarm_value *agent, const char *key) {
    return pa_member(pa_member(agent, "diagnostics"), key);
}

static double share_at(const pullarm_value *agent, const char *key, size_t index) {
    return pullarm_value_real(pullarm_value_at(list_of(agent, key), index));
}

static void pick_ranks(const pullarm_value *agents, shares *parts) {
    static const char *const ranks[] = {"best", "2nd", "3rd", "4th", "5th"};
    const size_t count = pullarm_value_count(list_of(pullarm_value_at(agents, 0), parts->key));
    for (; parts->count < PA_MIN(count, PA_COUNT(ranks)); parts->count++) {
        parts->shown[parts->count] = parts->count;
        parts->labels[parts->count] = ranks[parts->count];
    }
}

static double popularity(const pullarm_value *agents, const char *key, size_t arm) {
    double sum = 0;
    for (size_t i = 0; i < PA_MIN(agents->count, PA_CHART_SERIES); i++)
        sum += share_at(agents->items[i], key, arm);
    return sum;
}

/* All the arms if there are colours for them; otherwise those that were pulled most. */
static void pick_arms(const pullarm_value *agents, const pullarm_value *names, shares *parts) {
    const size_t arms = pullarm_value_count(list_of(pullarm_value_at(agents, 0), parts->key));
    for (size_t arm = 0; arm < arms; arm++) {
        size_t least = 0;
        for (size_t i = 1; i < parts->count; i++)
            if (popularity(agents, parts->key, parts->shown[i]) <
                popularity(agents, parts->key, parts->shown[least]))
                least = i;
        if (parts->count < MAX_SHOWN)
            parts->shown[parts->count++] = arm;
        else if (popularity(agents, parts->key, arm) >
                 popularity(agents, parts->key, parts->shown[least]))
            parts->shown[least] = arm;
    }
    for (size_t i = 0; i < parts->count; i++) {
        const char *name = pullarm_value_string(pullarm_value_at(names, parts->shown[i]));
        pa_format(parts->numbered[i], sizeof parts->numbered[i], "arm %zu", parts->shown[i]);
        parts->labels[i] = name ? name : parts->numbered[i];
    }
}

static void draw_shares(pa_page *page, const pullarm_value *results) {
    const pullarm_value *agents = pa_member(results, "agents");
    const bool ranked = pa_llm_has_means(results);
    shares parts = {.key = ranked ? "rank_shares" : "arm_shares"};
    if (ranked)
        pick_ranks(agents, &parts);
    else
        pick_arms(agents, pa_member(results, "arm_names"), &parts);
    const bool others = parts.count < pa_find_size(pa_member(results, "game"), "arms");
    parts.labels[parts.count] = "the others";
    parts.labels[parts.count + others] = "invalid";
    pa_chart chart = {.kind = PA_CHART_SHARES,
                      .name = "arm_shares",
                      .title = ranked ? "Share of each arm, by the rank of its mean"
                                      : "Share of each arm",
                      .x_label = "arm",
                      .y_label = "share",
                      .parts = parts.labels,
                      .part_count = parts.count + others + 1};
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        const pullarm_value *agent = agents->items[i];
        const double invalid = pa_figure(pa_member(agent, "diagnostics"), "invalid_share");
        double rest = 1 - invalid;
        if (isnan(invalid))
            continue;
        pa_chart_series(&chart, name_of(agent));
        for (size_t part = 0; part < parts.count; part++) {
            const double share = share_at(agent, parts.key, parts.shown[part]);
            pa_chart_margin(&chart, (double)part, share, NAN);
            rest -= share;
        }
        if (others)
            pa_chart_margin(&chart, (double)parts.count, fmax(rest, 0), NAN);
        pa_chart_margin(&chart, (double)(parts.count + others), invalid, NAN);
    }
    pa_page_chart(page, &chart);
}

static void draw_charts(pa_page *page, const pullarm_value *results) {
    const pullarm_value *agents = pa_member(results, "agents");
    if (pullarm_value_count(agents) > PA_CHART_SERIES)
        pa_page_printf(page, "p", "Curves and points are drawn for the first %d.", PA_CHART_SERIES);
    draw_curves(page, agents, "regret", false);
    draw_curves(page, agents, "regret", true);
    draw_cost(page, agents, seconds_of,
              (pa_chart){.name = "regret_against_time",
                         .title = "Regret against time spent",
                         .x_label = "seconds per turn"});
    draw_curves(page, agents, "reward", false);
    draw_curves(page, agents, "reward", true);
    if (is_model(agents, 1)) /* one point would compare nothing */
        draw_cost(page, agents, tokens_of,
                  (pa_chart){.name = "regret_against_tokens",
                             .title = "Regret against tokens written",
                             .x_label = "tokens per turn"});
    draw_differences(page, results);
    draw_shares(page, results);
}

static void add_settings(pa_page *page, const pullarm_value *results) {
    const pullarm_value *agents = pa_member(results, "agents");
    pa_page_fold(page, "Settings");
    pa_page_settings(page, "the game", pa_member(pa_member(results, "game"), "options"));
    for (size_t i = 0; i < PA_MIN(pullarm_value_count(agents), PA_CHART_SERIES); i++) {
        const pullarm_value *agent = agents->items[i];
        const pullarm_value *own =
            pa_member(agent, pa_find_bool(agent, "is_model") ? "sampling_args" : "options");
        if (pullarm_value_count(own))
            pa_page_settings(page, name_of(agent), own);
    }
    pa_page_unfold(page);
}

static void add_scores(pa_page *page, const pullarm_value *results) {
    enum { PAIRS_SHOWN = 66 };
    const pullarm_value *agents = pa_member(results, "agents");
    char line[PA_LLM_LINE_SIZE];
    pa_grid grid;
    pa_llm_heading(results, line, sizeof line);
    pa_page_printf(page, "p",
                   "%s. Regret is the reward lost against always pulling the best arm, so lower is "
                   "better. Agents meet the same instances and the same luck, and differences in "
                   "regret are taken in pairs.",
                   line);
    if (pa_has(results, "stopped"))
        pa_page_printf(page, "p", "The run stopped early: %s.",
                       pa_string_or(results, "stopped", ""));
    pa_llm_scores_grid(results, &grid);
    pa_page_table(page, &grid);
    for (size_t i = 0; i < pullarm_value_count(agents); i++)
        if (pa_llm_caveat(agents->items[i], line, sizeof line))
            pa_page_text(page, "p", line);
    if (pa_llm_pairs_grid(results, PAIRS_SHOWN, &grid, line, sizeof line)) {
        pa_page_table(page, &grid);
        pa_page_text(page, "p", line);
    }
}

static void add_diagnostics(pa_page *page, const pullarm_value *results) {
    pa_grid grid;
    pa_page_text(page, "h2", "How they explored");
    pa_page_printf(
        page, "p",
        "%sLeast pulled is that arm's share of the turns against an even share, and "
        "coverage the share of arms tried at all. These are no pass marks: in a short "
        "game good policies leave arms untried. Read them beside the baselines'.",
        pa_llm_has_means(results)
            ? "A suffix failure is an episode in which the best arm is never pulled from "
              "half-time on, and a greedy pull one of the arm with the best average so far. "
            : "");
    pa_llm_diagnostics_grid(results, &grid);
    pa_page_table(page, &grid);
    if (pa_llm_usage_grid(results, &grid))
        pa_page_table(page, &grid);
}

static void fill(pa_page *page) {
    const pullarm_value *results = page->results;
    const pullarm_value *agents = pa_member(results, "agents");
    char title[160] = "Policies in a text bandit";
    if (is_model(agents, 0))
        pa_format(title, sizeof title, "%.100s in a text bandit",
                  is_model(agents, 1) ? "Language models" : name_of(agents->items[0]));
    pa_page_begin(page, title);
    add_scores(page, results);
    draw_charts(page, results);
    add_diagnostics(page, results);
    pa_llm_transcripts(page, agents);
    add_settings(page, results);
}

static const char *const files[] = {
    PA_CHART_FILES("cumulative_regret"),
    PA_CHART_FILES("average_regret"),
    PA_CHART_FILES("regret_against_time"),
    PA_CHART_FILES("cumulative_reward"),
    PA_CHART_FILES("average_reward"),
    PA_CHART_FILES("regret_against_tokens"),
    PA_CHART_FILES("extra_regret"),
    PA_CHART_FILES("arm_shares"),
    NULL,
};

const pa_report pa_llm_report = {"llm", files, fill};
