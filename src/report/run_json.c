/* What `pullarm run --json` prints. */
#include "base/memory.h"
#include "base/notes.h"
#include "report/pages.h"
#include "report/summary/summary.h"

/* Its entry's `about`, with more members. */
static pullarm_value *describe_run(const void *source, size_t index) {
    const pullarm_results *results = source;
    const pa_run *run = &results->runs[index];
    pullarm_value *map;
    if (pa_value_copy(results->entries[run->entry].about, &map))
        return NULL;
    pa_put_integer(map, "seed", (int64_t)run->seed);
    pa_put_string(map, "version", run->version);
    pa_put_string(map, "instruction_set", run->instruction_set);
    if (run->status) {
        pa_put_string(map, "error", run->failure);
        return map;
    }
    pa_put_real(map, "reward", pa_run_total(run).reward);
    pa_put_real(map, "regret", pa_run_total(run).regret);
    pa_put_real(map, "random_regret", run->record.random_regret);
    pa_put_real(map, "seconds", run->record.seconds);
    return map;
}

static void put_mean(pullarm_value *map, const char *name, const pa_moments *totals) {
    static const char *const endings[] = {"mean", "low", "high"};
    const double margin = pa_moments_margin(totals);
    const double figures[] = {totals->mean, totals->mean - margin, totals->mean + margin};
    for (size_t i = 0; i < PA_COUNT(endings); i++) {
        char key[32];
        pa_format(key, sizeof key, "%s_%s", name, endings[i]);
        pa_put_real(map, key, figures[i]);
    }
}

static pullarm_status add_standings(void *list, const pa_standings *standings) {
    for (size_t rank = 0; rank < standings->count && !standings->tuning; rank++) {
        const pa_standing *row = &standings->rows[rank];
        pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
        pa_put_copy(map, "problem", pa_member(row->entry->about, "problem"));
        pa_put_copy(map, "policy", pa_member(row->entry->about, "policy"));
        pa_put_integer(map, "rank", (int64_t)rank + 1);
        pa_put_integer(map, "seeds", (int64_t)row->run_count);
        put_mean(map, "regret", &row->regret);
        put_mean(map, "reward", &row->reward);
        pa_put_real(map, "random_regret_mean", row->random_regret);
        pa_put_real(map, "best_arm_regret_mean",
                    row->best_arm_regret.count > 0 ? row->best_arm_regret.mean : NAN);
        pa_put_real(map, "seconds_mean", row->seconds);
        pullarm_value *beats = pa_put_new(map, "beats", PULLARM_LIST);
        for (size_t other = 0; other < PA_TESTED_RANKS; other++)
            if (row->beats >> other & 1)
                pa_put_copy(beats, NULL, pa_member(standings->rows[other].entry->about, "policy"));
    }
    return PULLARM_OK;
}

static void add_summary(const pullarm_results *results, pullarm_value *map) {
    pa_summary summary;
    pa_text headline = {0};
    headline.failed = pa_summary_make(results, &summary) != PULLARM_OK;
    if (!headline.failed) {
        pa_headline(results, &summary, &headline);
        pa_put_string(map, "headline", headline.data);
        if (pa_summary_is_wanted(&summary))
            pa_summary_describe(&summary, map);
    }
    map->failed |= headline.failed;
    pa_text_free(&headline);
    pa_summary_free(&summary);
}

pullarm_status pa_run_outline(const pullarm_results *results, pullarm_value **outline) {
    const size_t scored = results->scored_count;
    const size_t good = scored + results->tuning_count;
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    if (!map)
        return PULLARM_NO_MEMORY;
    pa_put_integer(map, "format", 1);
    pa_put_string(map, "kind", "run");
    pa_put_string(map, "version", PULLARM_VERSION);
    pullarm_value *notes = pa_put_copy(map, "notes", results->notes);
    pa_notes_add_all(notes, results->passing_notes);
    add_summary(results, map);
    pullarm_value *standings = pa_put_new(map, "standings", PULLARM_LIST);
    map->failed |= pa_standings_visit(results, add_standings, standings) != PULLARM_OK;
    pa_put_lazy(map, "runs", (pa_lazy_items){describe_run, results, 0, scored});
    pa_put_lazy(map, "tuning", (pa_lazy_items){describe_run, results, scored, good});
    pa_put_lazy(map, "failures", (pa_lazy_items){describe_run, results, good, results->run_count});
    return pa_value_finish(map, outline);
}

pullarm_status pullarm_results_json(const pullarm_results *results, char **json) {
    PA_REQUIRE(results);
    PA_REQUIRE(json);
    pullarm_value *outline;
    pa_text text = {0};
    PA_TRY(pa_run_outline(results, &outline));
    pa_value_write(&text, outline);
    pa_text_add(&text, "\n");
    pullarm_value_destroy(outline);
    return pa_text_finish(&text, json);
}

pullarm_status pullarm_results_describe(const pullarm_results *results,
                                        pullarm_value **description) {
    PA_REQUIRE(results);
    PA_REQUIRE(description);
    pullarm_value *outline;
    pullarm_value *whole;
    PA_TRY(pa_run_outline(results, &outline));
    const pullarm_status status = pa_value_copy(outline, &whole);
    pullarm_value_destroy(outline);
    return status ? status : pa_value_finish(whole, description);
}
