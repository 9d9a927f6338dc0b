/* The whole job of `pullarm llm`: plays, and fills the result folder. */
#include "base/memory.h"
#include "report/pages.h"
#include "text/contest.h"

static void draw_curves(pa_page *page, const pullarm_value *agents, const char *key, bool average) {
    char name[32];
    char title[32];
    char margin_key[32];
    pa_format(name, sizeof name, "%s_%s", average ? "average" : "cumulative", key);
    pa_format(title, sizeof title, average ? "Average %s so far" : "Cumulative %s", key);
    pa_format(margin_key, sizeof margin_key, "%s_margin", key);
    pa_chart chart = {
        .name = name, .title = title, .x_label = "turn", .y_label = key, .from_zero = true};
    for (size_t i = 0; i < pullarm_value_count(agents); i++) {
        const pullarm_value *curves = pa_member(agents->items[i], "curves");
        const pullarm_value *means = pa_member(curves, key);
        const size_t turns = pullarm_value_count(means);
        const size_t points = PA_MIN(turns, 200);
        pa_chart_series(&chart, pa_string_or(agents->items[i], "name", ""));
        for (size_t point = 1; point <= points; point++) {
            const size_t turn = point * turns / points;
            const double scale = average ? 1 / (double)turn : 1;
            const pullarm_value *margin = pullarm_value_at(pa_member(curves, margin_key), turn - 1);
            pa_chart_margin(
                &chart, (double)turn, scale * pullarm_value_real(means->items[turn - 1]),
                pullarm_value_type(margin) == PULLARM_NULL ? NAN
                                                           : scale * pullarm_value_real(margin));
        }
    }
    pa_page_chart(page, &chart);
}

void pa_llm_page(pa_page *page, const char *folder, const pullarm_value *results) {
    const pullarm_value *agents = pa_member(results, "agents");
    char heading[256];
    pa_grid grid;
    pa_llm_heading(results, heading, sizeof heading);
    pa_page_begin(page, folder, "A text bandit");
    pa_page_printf(page, "p",
                   "%s. Every agent met the same instances and the same luck, so differences in "
                   "regret are paired. Lower regret is better.",
                   heading);
    pa_llm_scores_grid(results, &grid);
    pa_page_table(page, &grid);
    draw_curves(page, agents, "regret", false);
    draw_curves(page, agents, "regret", true);
    draw_curves(page, agents, "reward", false);
    draw_curves(page, agents, "reward", true);
    pa_page_text(page, "h2", "How they explored");
    pa_page_text(
        page, "p",
        "These are no pass marks: in a short game good policies leave arms untried, and "
        "often settle on one that is not quite the best. Read them beside the baselines'.");
    pa_llm_diagnostics_grid(results, &grid);
    pa_page_table(page, &grid);
    if (pa_llm_usage_grid(results, &grid))
        pa_page_table(page, &grid);
    pa_llm_transcripts(page, agents);
    pa_page_settings(page, "Settings", pa_member(pa_member(results, "game"), "options"));
}

static pullarm_status publish(const pullarm_llm_results *results, const char *folder,
                              const pullarm_observer *observer) {
    pa_text json = {0};
    pa_page page;
    pa_llm_write(results, &json);
    pa_text_add(&json, "\n");
    PA_TRY(pa_text_save_in(&json, folder, "results.json"));
    pa_llm_page(&page, folder, results->summary);
    return pa_page_finish(&page, observer);
}

pullarm_status pullarm_llm(const pullarm_value *settings, const pullarm_observer *observer,
                           pullarm_llm_results **results) {
    pullarm_observer watcher;
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*results, 1));
    pa_contest *contest = &(*results)->contest;
    pullarm_status status = pa_llm_play(settings, &watcher, *results);
    if (!status && pa_has(contest->settings, "out"))
        status = publish(*results, pa_get_string(contest->settings, "out"), &watcher);
    pa_transcript_close(&contest->tournament.transcript); /* lets the next run have the folder */
    if (status) {
        pullarm_llm_results_destroy(*results);
        *results = NULL;
    }
    return status;
}
