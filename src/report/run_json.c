/* What `pullarm run --json` prints. A sweep has too many runs to build as values, so they are
 * written as text. */
#include "base/memory.h"
#include "report/standings.h"

#include <inttypes.h>
#include <string.h>

static void write_number(pa_text *json, const char *key, double number) {
    pa_text_printf(json, ", \"%s\": ", key);
    pa_value_write(json, &(pullarm_value){.type = PULLARM_REAL, .real = number});
}

static void write_string(pa_text *json, const char *key, const char *string) {
    pa_text_printf(json, ", \"%s\": ", key);
    pa_json_string(json, string, strlen(string));
}

/* Each run is its entry's `about` with more members. That is written once for all its seeds. */
static void write_runs(const pullarm_results *results, size_t begin, size_t end, pa_text *json) {
    pa_text about = {0};
    for (size_t i = begin; i < end && !about.failed; i++) {
        const pa_run *run = &results->runs[i];
        if (i == begin || run->entry != run[-1].entry) {
            about.length = 0;
            pa_value_write(&about, results->entries[run->entry].about);
        }
        pa_text_add(json, i == begin ? "\n" : ",\n");
        pa_text_append(json, about.data, about.length ? about.length - 1 : 0);
        pa_text_printf(json, ", \"seed\": %" PRIu64, run->seed);
        write_string(json, "version", run->version);
        write_string(json, "instruction_set", run->instruction_set);
        if (run->status) {
            write_string(json, "error", run->failure);
        } else {
            write_number(json, "reward", pa_run_total(run).reward);
            write_number(json, "regret", pa_run_total(run).regret);
            write_number(json, "random_regret", run->record.random_regret);
            write_number(json, "seconds", run->record.seconds);
        }
        pa_text_add(json, "}");
    }
    json->failed |= about.failed;
    pa_text_free(&about);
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
        pa_put_real(map, "seconds_mean", row->seconds);
        pullarm_value *beats = pa_put_new(map, "beats", PULLARM_LIST);
        for (size_t other = 0; other < PA_TESTED_RANKS; other++)
            if (row->beats >> other & 1)
                pa_put_copy(beats, NULL, pa_member(standings->rows[other].entry->about, "policy"));
    }
    return PULLARM_OK;
}

static void write_standings(const pullarm_results *results, pa_text *json) {
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    json->failed |= pa_standings_visit(results, add_standings, list) || pa_value_status(list);
    pa_value_write(json, list);
    pullarm_value_destroy(list);
}

pullarm_status pullarm_results_json(const pullarm_results *results, char **json) {
    PA_REQUIRE(results);
    PA_REQUIRE(json);
    const size_t good = results->scored_count + results->tuning_count;
    pa_text out = {0};
    pa_text_add(&out, "{\"format\": 1, \"kind\": \"run\", \"version\": \"" PULLARM_VERSION "\", ");
    pa_text_add(&out, "\"standings\": ");
    write_standings(results, &out);
    pa_text_add(&out, ", \"runs\": [");
    write_runs(results, 0, results->scored_count, &out);
    pa_text_add(&out, "], \"tuning\": [");
    write_runs(results, results->scored_count, good, &out);
    pa_text_add(&out, "], \"failures\": [");
    write_runs(results, good, results->run_count, &out);
    pa_text_add(&out, "]}\n");
    return pa_text_finish(&out, json);
}

pullarm_status pullarm_results_describe(const pullarm_results *results,
                                        pullarm_value **description) {
    char *json;
    PA_TRY(pullarm_results_json(results, &json));
    const pullarm_status status = pullarm_value_parse(json, description);
    free(json);
    return status;
}
