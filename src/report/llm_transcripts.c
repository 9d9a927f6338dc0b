/* The first few episodes of each model, turn by turn, from the folder's transcripts.jsonl. */
#include "base/file.h"
#include "base/memory.h"
#include "io/lines.h"
#include "report/pages.h"

enum { EXAMPLES = 3, MAX_MODELS = 8, MAX_TURNS = 200, MAX_PAGE_BYTES = 3 << 20 };

static pullarm_status collect(pa_lines *lines, pullarm_value *turns) {
    const char *line;
    size_t length;
    PA_TRY(pa_source_next(lines->source, &line));
    while (line) {
        PA_TRY(pa_lines_next(lines, &line, &length));
        pullarm_value *turn = NULL;
        if (line && pa_value_parse(line, length, &turn) == PULLARM_OK && pa_has(turn, "model") &&
            pa_get_size(turn, "example_id") < EXAMPLES && pa_get_size(turn, "rollout") == 0 &&
            pa_get_size(turn, "turn") <= MAX_TURNS)
            pa_put(turns, NULL, turn);
        else
            pullarm_value_destroy(turn); /* a line that a crash cut short is passed over too */
    }
    return pa_value_status(turns);
}

static pullarm_status read_turns(const char *folder, pullarm_value *turns) {
    char path[PA_PATH_SIZE];
    pa_source *source;
    PA_TRY(pa_path_join(path, folder, "transcripts.jsonl"));
    if (!pa_is_file(path))
        return PULLARM_OK;
    PA_TRY(pa_source_open(path, &source));
    pa_lines lines = {.source = source};
    const pullarm_status status = collect(&lines, turns);
    pa_lines_free(&lines);
    pa_source_close(source);
    return status;
}

static void add_turn(pa_page *page, const pullarm_value *turn) {
    pa_page_text(page, "pre", pa_get_string(turn, "prompt"));
    if (pa_has(turn, "reasoning")) {
        pa_page_fold(page, "reasoning");
        pa_page_text(page, "blockquote", pa_get_string(turn, "reasoning"));
        pa_page_unfold(page);
    }
    pa_page_text(page, "blockquote", pa_get_string(turn, "reply"));
}

static void add_episode(pa_page *page, const pullarm_value *turns, const char *model,
                        size_t example) {
    bool opened = false;
    for (size_t i = 0; i < pullarm_value_count(turns) && page->html.length < MAX_PAGE_BYTES; i++) {
        const pullarm_value *turn = turns->items[i];
        if (!pa_is(turn, "model", model) || pa_get_size(turn, "example_id") != example)
            continue;
        if (!opened) {
            char summary[256];
            pa_format(summary, sizeof summary, "%.200s, example %zu", model, example);
            pa_page_fold(page, summary);
        }
        opened = true;
        add_turn(page, turn);
    }
    if (opened)
        pa_page_unfold(page);
}

void pa_llm_transcripts(pa_page *page, const pullarm_value *agents) {
    pullarm_value *turns = pa_value_new(PULLARM_LIST);
    if (!page->status && pa_is(pullarm_value_at(agents, 0), "kind", "model"))
        page->status = read_turns(page->folder, turns);
    if (pullarm_value_count(turns)) {
        pa_page_text(page, "h2", "Transcripts");
        pa_page_text(page, "p",
                     "The first episodes: the game's messages on grey, and the model's "
                     "replies beside a blue bar. transcripts.jsonl has all of them in full.");
    }
    for (size_t i = 0; i < PA_MIN(pullarm_value_count(agents), MAX_MODELS) * EXAMPLES; i++)
        add_episode(page, turns, pa_string_or(agents->items[i / EXAMPLES], "name", ""),
                    i % EXAMPLES);
    pullarm_value_destroy(turns);
}
