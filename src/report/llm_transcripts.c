/* The first few episodes of each model, turn by turn, from the folder's transcripts.jsonl. */
#include "base/memory.h"
#include "llm/folder/transcript.h"
#include "report/llm.h"

enum { EXAMPLES = PA_SAMPLE_EXAMPLES, MAX_MODELS = 8, MAX_TURNS = 200, MAX_PAGE_BYTES = 3 << 20 };

static pullarm_status keep_turn(void *turns, const pullarm_value *turn) {
    if (pa_find_size(turn, "turn") > MAX_TURNS)
        return PULLARM_OK;
    return pa_put_copy(turns, NULL, turn) ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static void add_turn(pa_page *page, const pullarm_value *turn) {
    pa_page_text(page, "pre", pa_find_string(turn, "prompt"));
    if (pa_has(turn, "reasoning")) {
        pa_page_fold(page, "reasoning");
        pa_page_text(page, "blockquote", pa_find_string(turn, "reasoning"));
        pa_page_unfold(page);
    }
    const pullarm_value *calls = pa_member(turn, "tool_calls");
    if (!calls || !pa_is(turn, "reply", ""))
        pa_page_text(page, "blockquote", pa_find_string(turn, "reply"));
    for (size_t i = 0; i < pullarm_value_count(calls); i++) {
        const pullarm_value *function = pa_member(pullarm_value_at(calls, i), "function");
        pa_page_printf(page, "blockquote", "%.80s(%.400s)", pa_string_or(function, "name", ""),
                       pa_string_or(function, "arguments", "..."));
    }
}

static void add_episode(pa_page *page, const pullarm_value *turns, const char *model,
                        size_t example) {
    bool opened = false;
    for (size_t i = 0; i < pullarm_value_count(turns) && page->html.length < MAX_PAGE_BYTES; i++) {
        const pullarm_value *turn = turns->items[i];
        if (!pa_is(turn, "model", model) || pa_find_size(turn, "example_id") != example)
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
    if (!page->status && pa_find_bool(pullarm_value_at(agents, 0), "is_model"))
        page->status = pa_transcript_sample(page->folder, keep_turn, turns);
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
