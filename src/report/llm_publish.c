/* The whole job of `pullarm llm`: plays, and fills the result folder. */
#include "base/memory.h"
#include "llm/results.h"
#include "report/pages.h"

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
