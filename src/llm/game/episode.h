/* A board, and the conversation about it. All its words are UTF-8 without NUL. */
#ifndef PA_LLM_GAME_EPISODE_H
#define PA_LLM_GAME_EPISODE_H

#include "llm/game/board.h"
#include "llm/game/reply.h"

struct pullarm_text_episode {
    pa_board board;
    pa_text message; /* the game's latest, which awaits a reply */
    pa_text call_id; /* of the tool call that it answers, if it does */
    pa_text earlier; /* those before it in JSON, each with a comma after it; it only grows */
    pa_text recap;   /* for a summary with a dataset: a line for each turn */
};

/* Appends the latest message in JSON. */
void pa_episode_write_latest(const pullarm_text_episode *episode, pa_text *json);

/* Plays a reply, in an episode that is not over. */
pullarm_status pa_episode_play(pullarm_text_episode *episode, const pa_reply *reply);

static inline const pa_move *pa_episode_last_move(const pullarm_text_episode *episode) {
    return &episode->board.moves[episode->board.totals.turns - 1];
}

/* Releases the conversation of an episode that will not be played on; its board stays. */
void pa_episode_forget_words(pullarm_text_episode *episode);

#endif
