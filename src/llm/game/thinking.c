/* Each family of models has its own tags, but they are built alike: brackets around one of a few
 * words, with some sign of the end. So <think>, [/THINK], </seed:think>, ◁think▷,
 * <|begin_of_thought|> and <|END_THINKING|> are read by one rule. */
#include "llm/game/thinking.h"

#include "base/memory.h"

/* A word comes before those that it starts with. */
static const char *const topics[] = {"thinking",   "think",       "thoughts",       "thought",
                                     "reasoning",  "reason",      "reflection",     "analysis",
                                     "scratchpad", "scratch_pad", "inner_monologue"};

typedef struct reasoning_tag {
    const char *topic; /* NULL where there is no tag */
    bool closes;
} reasoning_tag;

static void skip_namespace(pa_span *text) {
    enum { LONGEST = 12 };
    const char *at = text->begin;
    while (at < text->end && at - text->begin < LONGEST && *at >= 'a' && *at <= 'z')
        at++;
    if (at < text->end && *at == ':')
        text->begin = at + 1;
}

/* What stands between a tag's brackets. */
static reasoning_tag take_name(pa_span *text) {
    reasoning_tag tag = {.closes = pa_span_take(text, "/")};
    skip_namespace(text);
    const bool ends = pa_span_take(text, "end_");
    if (ends || pa_span_take(text, "begin_") || pa_span_take(text, "start_"))
        pa_span_take(text, "of_");
    for (size_t i = 0; i < PA_COUNT(topics) && !tag.topic; i++)
        if (pa_span_take(text, topics[i]))
            tag.topic = topics[i];
    pa_span_take(text, "_start");
    tag.closes |= pa_span_take(text, "_end") || ends;
    return tag;
}

/* Moves past the tag that `text` starts with, if it does. */
static reasoning_tag take_tag(pa_span *text) {
    /* Square brackets are common in prose, so only this word counts in them. The channels are those
     * of gpt-oss, also as they look once a server has stripped their special tokens, and Gemma's.
     */
    static const struct {
        const char *text;
        reasoning_tag tag;
    } irregular[] = {
        {"[think]", {"think", false}},
        {"[/think]", {"think", true}},
        {"<|channel|>analysis", {"channel", false}},
        {"<|channel|>final<|message|>", {"channel", true}},
        {"assistantfinal", {"channel", true}},
        {"<|channel>thought", {"channel", false}},
        {"<channel|>", {"channel", true}},
    };
    static const char *const brackets[][2] = {{"<|", "|>"}, {"<", ">"}, {"◁", "▷"}};
    for (size_t i = 0; i < PA_COUNT(irregular); i++)
        if (pa_span_take(text, irregular[i].text))
            return irregular[i].tag;
    for (size_t i = 0; i < PA_COUNT(brackets); i++) {
        pa_span rest = *text;
        if (!pa_span_take(&rest, brackets[i][0]))
            continue;
        const reasoning_tag tag = take_name(&rest);
        if (tag.topic && pa_span_take(&rest, brackets[i][1])) {
            *text = rest;
            return tag;
        }
    }
    return (reasoning_tag){0};
}

/* A chat template may have opened the reasoning itself, so a tag that closes needs none that opens.
 * <think> comes before the answer, but tags that a prompt asks for may follow it. */
pa_span pa_without_thinking(pa_span reply) {
    pa_span answer = reply;
    pa_span earlier = {reply.begin, reply.begin};
    const char *open = NULL;
    for (pa_span rest = reply; rest.begin < rest.end;) {
        const char *start = rest.begin;
        const reasoning_tag tag = take_tag(&rest);
        if (!tag.topic) {
            rest.begin++;
        } else if (!tag.closes && !open) {
            open = tag.topic;
            answer.end = start;
        } else if (tag.closes && (!open || strcmp(open, tag.topic) == 0)) {
            answer = pa_span_trimmed(answer);
            if (!open || strcmp(open, "think") == 0)
                earlier.end = earlier.begin;
            else if (answer.begin < answer.end)
                earlier = answer;
            answer = rest;
            open = NULL;
        }
    }
    answer = pa_span_trimmed(answer);
    return answer.begin < answer.end ? answer : earlier;
}
