/* The reports that are drawn from a folder's results.json. */
#include "base/file.h"
#include "base/memory.h"
#include "report/pages.h"

#include <inttypes.h>

enum { NEWEST_FORMAT = 1, MAX_BYTES = 1 << 30 };

static pullarm_status draw(const char *folder, const pullarm_value *results,
                           const pullarm_observer *observer) {
    static const struct {
        const char *kind;
        pa_page_filler *fill;
    } pages[] = {
        {"flow train", pa_flow_page}, {"evaluate", pa_evaluate_page}, {"llm", pa_llm_page}};
    if (pa_get_integer(results, "format") > NEWEST_FORMAT)
        return PA_INVALID("it has format %" PRId64 ", from a newer pullarm",
                          pa_get_integer(results, "format"));
    for (size_t i = 0; i < PA_COUNT(pages); i++)
        if (pa_is(results, "kind", pages[i].kind)) {
            pa_page page;
            pages[i].fill(&page, folder, results);
            return pa_page_finish(&page, observer);
        }
    return PA_INVALID(
        "these are not the results of llm, evaluate or flow train, and the folder has "
        "no runs");
}

pullarm_status pullarm_report_draw(const char *folder, const pullarm_observer *observer,
                                   pullarm_value **results) {
    pullarm_observer watcher;
    char path[PA_PATH_SIZE];
    PA_REQUIRE(folder);
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(pa_path_join(path, folder, "runs"));
    if (pa_is_folder(path))
        return PULLARM_OK;
    PA_TRY(pa_path_join(path, folder, "results.json"));
    if (!pa_is_file(path))
        return PULLARM_OK;
    pa_text json = {0};
    pullarm_status status = pa_file_read(path, MAX_BYTES, &json);
    if (!status)
        status = pa_value_parse(json.data, json.length, results);
    if (!status)
        status = draw(folder, *results, &watcher);
    if (status) {
        pullarm_value_destroy(*results);
        *results = NULL;
    }
    pa_text_free(&json);
    return status == PULLARM_INVALID ? PA_WITHIN(status, "%s", path) : status;
}
