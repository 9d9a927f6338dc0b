#include "llm/match.h"

#include "base/memory.h"

/* Some servers leave the cached tokens out of the prompt's. */
static int64_t length_seen(const pullarm_value *turn) {
    const int64_t prompt = pa_find_integer(turn, "prompt_tokens");
    const pullarm_value *cached = pa_member(turn, "cached_tokens");
    return pa_is_count(cached) && cached->integer > prompt ? prompt + cached->integer : prompt;
}

/* The providers behind a router each count in their own way. */
static uint64_t counter_of(const pullarm_value *turn) {
    return pa_value_hash(pa_member(turn, "provider"),
                         pa_value_hash(pa_member(turn, "served_model"), 0));
}

/* With the full history, every request is longer than the last. */
static bool is_comparable(const pa_match *match, const pullarm_value *turn) {
    return !match->model->game->summarise && match->prompt_tokens > 0 && length_seen(turn) > 0 &&
           counter_of(turn) == match->counter;
}

bool pa_match_lost_history(const pa_match *match, const pullarm_value *turn) {
    return match->has_grown && !match->history_dropped && is_comparable(match, turn) &&
           length_seen(turn) <= match->prompt_tokens;
}

/* A count that never changes says nothing. */
static void watch_history(pa_match *match, const pullarm_value *turn) {
    const int64_t length = length_seen(turn);
    if (is_comparable(match, turn)) {
        match->history_dropped |=
            length < match->prompt_tokens || (length == match->prompt_tokens && match->has_grown);
        match->has_grown |= length > match->prompt_tokens;
    }
    match->prompt_tokens = length;
    match->counter = counter_of(turn);
}

pullarm_status pa_match_read(const pa_match *match, const pullarm_value *turn, pa_reply *reply) {
    const pullarm_value *words = pa_member(turn, "reply");
    return pa_reply_read(match->model->game, (pa_span){words->text, words->text + words->length},
                         pa_member(turn, "tool_calls"), pa_turn_ending(turn, NULL) == PA_CUT_OFF,
                         reply);
}

pullarm_status pa_match_step(pa_match *match, const pullarm_value *turn, const pa_reply *reply) {
    PA_TRY(pa_episode_play(match->episode, reply));
    watch_history(match, turn);
    if (pa_board_is_over(&match->episode->board))
        pa_episode_forget_words(match->episode);
    return pa_model_count(match->model, turn);
}

pullarm_status pa_match_leave(pa_match *match, const char *problem) {
    pa_episode_forget_words(match->episode);
    match->problem = pa_copy_text(problem, strlen(problem));
    return match->problem ? PULLARM_OK : PULLARM_NO_MEMORY;
}
