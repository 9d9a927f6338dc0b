/* Lists of a flow spec that are given as files. */
#include "pullarm/flow_jobs.h"

#include "base/memory.h"
#include "base/value.h"
#include "io/lines.h"

#include <string.h>

enum { MOST_LINES = 10000000 };

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static pullarm_status read_lines(pa_lines *lines, pullarm_value *list) {
    for (;;) {
        const char *line;
        size_t length;
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            return list->count ? PULLARM_OK
                               : PA_INVALID("%s is empty", pa_source_name(lines->source));
        while (length && is_blank(*line))
            line++, length--;
        while (length && is_blank(line[length - 1]))
            length--;
        if (length == 0)
            continue;
        if (list->count == MOST_LINES)
            return pa_lines_blame(lines, PA_INVALID("the limit is %d lines", MOST_LINES));
        pullarm_value *item = pa_put(list, NULL, pa_value_new_string(line, length));
        if (!item)
            return PULLARM_NO_MEMORY;
        item->line = lines->number;
    }
}

static pullarm_status read_list(pullarm_value *map, const char *key) {
    const char *path = pa_find_string(map, key);
    if (!path)
        return PULLARM_OK;
    pa_lines lines;
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    pullarm_status status = pa_lines_open(&lines, path, NULL, NULL);
    if (status == PULLARM_OK)
        status = list ? read_lines(&lines, list) : PULLARM_NO_MEMORY;
    pa_lines_free(&lines);
    if (status == PULLARM_OK)
        return pa_put(map, key, list) ? PULLARM_OK : PULLARM_NO_MEMORY;
    pullarm_value_destroy(list);
    return PA_WITHIN(status, "%s", key);
}

static pullarm_status read_rewards(pullarm_value *reward, const pullarm_observer *observer) {
    const pullarm_value *terms = pa_member(reward, "terms");
    for (size_t i = 0; i < pullarm_value_count(terms); i++)
        PA_TRY(read_rewards(terms->items[i], observer));
    if (pa_is(reward, "type", "table") && pa_has(reward, "path"))
        return pullarm_flow_read_table(NULL, reward, observer);
    return pa_is(reward, "type", "scrabble") ? read_list(reward, "words") : PULLARM_OK;
}

pullarm_status pullarm_flow_read_files(pullarm_value *spec, const pullarm_observer *observer) {
    PA_TRY(read_rewards(pa_member(spec, "reward"), observer));
    return read_list(pa_member(spec, "train"), "data");
}
