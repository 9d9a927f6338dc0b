/* What `pullarm flow` prints. */
#include "pullarm/flow_jobs.h"

#include "base/memory.h"
#include "base/number.h"
#include "report/pages.h"

#include <math.h>
#include <string.h>

enum { MOST_CONDITIONS_SHOWN = 50 };

typedef struct flow_figure {
    char text[PA_NUMBER_SIZE];
} flow_figure;

static flow_figure count_of(const pullarm_value *map, const char *key) {
    flow_figure f;
    pa_format_grouped(f.text, pa_find_real(map, key), 0);
    return f;
}

/* An object may span lines, as a Tetris board does; those after the first are indented. */
static void add_object(pa_text *out, const char *text, int indent) {
    for (const char *line = text ? text : "?";; line++) {
        const size_t length = strcspn(line, "\n");
        char *shown = pa_allocate(length + 2, 4);
        out->failed |= !shown;
        if (shown)
            pa_printable(shown, 4 * (length + 2), line, length);
        pa_text_printf(out, "%s\n", shown ? shown : "");
        free(shown);
        line += length;
        if (!*line)
            return;
        pa_text_printf(out, "%*s", indent, "");
    }
}

static void add_trajectory(pa_text *out, const pullarm_value *steps) {
    pa_text_add(out, pullarm_value_count(steps) ? "  from the source:\n" : "  at the source\n");
    for (size_t t = 0; t < pullarm_value_count(steps); t++) {
        const pullarm_value *action = pa_member(steps->items[t], "action");
        const size_t start = out->length;
        pa_text_add(out, "    (");
        for (size_t i = 0; i < pullarm_value_count(action); i++)
            if (action->items[i]->type == PULLARM_STRING)
                pa_text_printf(out, "%sinf", i ? ", " : "");
            else
                pa_text_printf(out, "%s%g", i ? ", " : "", pullarm_value_real(action->items[i]));
        pa_text_add(out, ") -> ");
        add_object(out, pa_find_string(steps->items[t], "state"), (int)(out->length - start));
    }
}

static void summarize_check(pa_text *out, const pullarm_value *report) {
    const pullarm_value *problems = pa_member(report, "problems");
    const flow_figure states = count_of(report, "states");
    const bool all = pa_find_bool(report, "exhaustive");
    pa_text_printf(out, "%s %s %s states%s.\n",
                   pa_find_bool(report, "ok") ? "No faults in" : "Found faults on checking",
                   all ? "all" : "a sample of", states.text,
                   all ? "" : "; they cannot all be listed");
    for (size_t i = 0; i < pullarm_value_count(problems); i++) {
        const pullarm_value *problem = problems->items[i];
        const flow_figure count = count_of(problem, "count");
        pa_text_printf(out, "\n%s (%s found): ", pa_string_or(problem, "fault", "?"), count.text);
        add_object(out, pa_find_string(problem, "message"), 2);
        add_trajectory(out, pa_member(problem, "trajectory"));
    }
}

void pa_flow_reward_text(const pullarm_value *object, char *text, size_t size) {
    const double log_reward = pa_figure(object, "log_reward");
    if (!pa_has(object, "reward"))
        pa_format(text, size, "unknown");
    else if (fabs(log_reward) > 700 && isfinite(log_reward))
        pa_format(text, size, "e^%.6g", log_reward);
    else
        pa_format(text, size, "%.4g", pa_find_real(object, "reward"));
}

static void add_objects(pa_text *out, const pullarm_value *objects) {
    const bool rewards = pa_member(pullarm_value_at(objects, 0), "reward") != NULL;
    const bool probabilities = pa_member(pullarm_value_at(objects, 0), "log_prob") != NULL;
    if (rewards || probabilities)
        pa_text_printf(out, "%s%sobject\n", rewards ? "    reward  " : "",
                       probabilities ? "  log_prob  " : "");
    for (size_t i = 0; i < pullarm_value_count(objects); i++) {
        const pullarm_value *object = objects->items[i];
        flow_figure reward;
        pa_flow_reward_text(object, reward.text, sizeof reward.text);
        if (rewards)
            pa_text_printf(out, "%10s  ", reward.text);
        if (probabilities)
            pa_text_printf(out, "%10.4f  ", pa_find_real(object, "log_prob"));
        add_object(out, pa_find_string(object, "object"), 12 * (rewards + probabilities));
    }
}

static void summarize_sample(pa_text *out, const pullarm_value *results) {
    const pullarm_value *objects = pa_member(results, "objects");
    const flow_figure trajectories = count_of(results, "trajectories");
    const flow_figure steps = count_of(results, "steps");
    add_objects(out, objects);
    pa_text_printf(out, "\n%s %strajectories, %s steps, in %.3g s.", trajectories.text,
                   pa_has(results, "exact") ? "" : "random ", steps.text,
                   pa_find_real(results, "seconds"));
    if (pa_has(results, "exact"))
        pa_text_printf(out, " Log-probabilities are %s.",
                       pa_find_bool(results, "exact") ? "exact" : "estimated");
    if (pa_has(results, "kept"))
        pa_text_printf(out, " The best %s that differ enough are kept.",
                       count_of(results, "kept").text);
    if (pullarm_value_count(objects) <
        pa_find_size(results, pa_has(results, "kept") ? "kept" : "trajectories"))
        pa_text_printf(out, " The first %zu are shown; a result folder gets all.",
                       pullarm_value_count(objects));
    pa_text_add(out, "\n");
}

static void add_row(pa_grid *grid, const char *name, const pullarm_value *map, const char *key,
                    const char *remark) {
    if (!pa_has(map, key))
        return;
    pa_grid_cell(grid, "%s", name);
    if (pullarm_value_type(pa_member(map, key)) == PULLARM_INTEGER)
        pa_grid_cell(grid, "%s", count_of(map, key).text);
    else
        pa_grid_cell(grid, "%.4g", pa_find_real(map, key));
    pa_grid_cell(grid, "%s", remark);
}

/* A limit is rounded outward, so that what is printed is one too. */
static void add_log_z(pa_grid *grid, const pullarm_value *map, const char *key,
                      double (*rounding)(double)) {
    if (pa_has(map, key))
        pa_grid_cell(grid, "%.3f", rounding(1000 * pa_find_real(map, key)) / 1000);
    else
        pa_grid_cell(grid, "-");
}

static void add_log_z_row(pa_grid *grid, const char *name, const pullarm_value *map,
                          const char *key, double (*rounding)(double), const char *remark) {
    if (!pa_has(map, key))
        return;
    pa_grid_cell(grid, "%s", name);
    add_log_z(grid, map, key, rounding);
    pa_grid_cell(grid, "%s", remark);
}

static void add_estimate(pa_grid *grid, const pullarm_value *estimate) {
    const bool bounded = pa_has(estimate, "log_z_high");
    char remark[160];
    add_log_z_row(grid, "log Z is at least", estimate, "log_z_low", floor,
                  pa_has(estimate, "log_z_seen") ? "by the objects seen and importance sampling"
                                                 : "by importance sampling");
    add_log_z_row(grid, "log Z is at most", estimate, "log_z_high", ceil,
                  "by the held-out draws from the target");
    add_log_z_row(grid, "estimated log Z", estimate, "log_z", round,
                  bounded ? "by importance sampling" : "too low if a mode was never found");
    pa_format(remark, sizeof remark, "of %s fresh trajectories",
              count_of(estimate, "trajectories").text);
    add_row(grid, "effective samples", estimate, "ess", remark);
    add_row(grid, "estimated variation", estimate, "trajectory_tv",
            "over trajectories; too low if that log Z is");
}

void pa_flow_figures_grid(const pullarm_value *results, pa_grid *grid) {
    const pullarm_value *coverage = pa_member(results, "coverage");
    const char *exact =
        pa_has(results, "conditions") ? "exact, as the mean over conditions" : "exact";
    char remark[160];
    *grid = (pa_grid){.columns = 3, .left_aligned = 1U << 2};
    pa_grid_cell(grid, "figure");
    pa_grid_cell(grid, "value");
    pa_grid_cell(grid, "how it is known");
    add_row(grid, "loss", results, "loss", "mean of the last batches");
    add_log_z_row(grid, "log Z", results, "log_z", round, "as learned");
    pa_format(remark, sizeof remark, "exact, over %s objects",
              count_of(results, "object_count").text);
    add_log_z_row(grid, "true log Z", results, "true_log_z", round, remark);
    add_row(grid, "total variation", results, "tv", exact);
    add_row(grid, "Jensen-Shannon", results, "jsd", exact);
    add_estimate(grid, pa_member(results, "estimate"));
    pa_format(remark, sizeof remark, "of %s checked; they hold %.0f%% of the reward seen",
              count_of(coverage, "checked").text, 100 * pa_find_real(coverage, "lost_share"));
    if (pa_find_size(coverage, "lost") == 0)
        *strchr(remark, ';') = '\0';
    add_row(grid, "good objects lost", coverage, "lost", remark);
    pa_format(remark, sizeof remark, "of %s", count_of(results, "mode_count").text);
    add_row(grid, "modes found", results, "modes_found",
            pa_has(results, "mode_count") ? remark : "distinct objects");
    add_row(grid, "queries", results, "queries", "objects that the reward was asked about");
}

static void add_given(pa_grid *grid, const pullarm_value *given) {
    pa_text joined = {0};
    for (size_t i = 0; i < pullarm_value_count(given); i++)
        pa_text_printf(&joined, "%s%s", i ? "; " : "",
                       given->items[i]->text ? given->items[i]->text : "?");
    pa_grid_cell(grid, "%s", joined.data ? joined.data : "");
    grid->cells.failed |= joined.failed;
    pa_text_free(&joined);
}

void pa_flow_conditions_grid(const pullarm_value *results, pa_grid *grid) {
    static const char *const exact_names[] = {"given", "log Z", "true log Z", "total variation"};
    static const char *const estimated_names[] = {"given", "log Z", "at least", "at most"};
    const pullarm_value *conditions = pa_member(results, "conditions");
    const bool exact = pa_has(results, "tv");
    *grid = (pa_grid){.columns = 4, .left_aligned = 1};
    for (size_t i = 0; i < grid->columns; i++)
        pa_grid_cell(grid, "%s", (exact ? exact_names : estimated_names)[i]);
    for (size_t i = 0; i < PA_MIN(pullarm_value_count(conditions), MOST_CONDITIONS_SHOWN); i++) {
        const pullarm_value *each = conditions->items[i];
        add_given(grid, pa_member(each, "given"));
        add_log_z(grid, each, "log_z", round);
        if (exact) {
            add_log_z(grid, each, "true_log_z", round);
            pa_grid_cell(grid, "%.4g", pa_find_real(each, "tv"));
        } else {
            add_log_z(grid, pa_member(each, "estimate"), "log_z_low", floor);
            add_log_z(grid, pa_member(each, "estimate"), "log_z_high", ceil);
        }
    }
}

void pa_flow_heading(const pullarm_value *results, char *line, size_t size) {
    const pullarm_value *train = pa_member(pa_member(results, "spec"), "train");
    pa_format(line, size, "Trained by %s on %s trajectories, in %s iterations and %.3g s.",
              pa_string_or(train, "loss", "?"), count_of(results, "trajectories").text,
              count_of(results, "iterations").text, pa_find_real(results, "seconds"));
}

static void summarize_training(pa_text *out, const pullarm_value *results) {
    const pullarm_value *best = pa_member(results, "best");
    char heading[256];
    pa_grid grid;
    pa_flow_heading(results, heading, sizeof heading);
    pa_text_printf(out, "%s\n\n", heading);
    pa_flow_figures_grid(results, &grid);
    pa_grid_finish(&grid, out);
    if (pa_has(results, "conditions")) {
        pa_text_add(out, "\n");
        pa_flow_conditions_grid(results, &grid);
        pa_grid_finish(&grid, out);
    }
    if (pullarm_value_count(best)) {
        pa_text_add(out, "\nThe best objects seen:\n");
        add_objects(out, best);
    }
}

pullarm_status pullarm_flow_results_table(const pullarm_value *results, char **text) {
    PA_REQUIRE(text);
    pa_text out = {0};
    if (pa_is(results, "kind", "flow train"))
        summarize_training(&out, results);
    else if (pa_is(results, "kind", "flow sample"))
        summarize_sample(&out, results);
    else if (pa_is(results, "kind", "flow check"))
        summarize_check(&out, results);
    else
        return PA_INVALID("these are not the results of a flow job");
    return pa_text_finish(&out, text);
}
