/* A board, and the conversation about it. */
#ifndef PA_TEXT_EPISODE_H
#define PA_TEXT_EPISODE_H

#include "text/board.h"

struct pullarm_text_episode {
    pa_board board;
    pa_text message; /* the game's latest, which awaits a reply */
    pa_text earlier; /* those before it, as JSON, each followed by a comma */
    pa_text recap;   /* for a summary with a dataset: a line for each turn */
};

/* Appends the JSON list of the messages to send. */
void pa_episode_write_messages(const pullarm_text_episode *episode, pa_text *json);

/* Releases the conversation of an episode that will not be played on; its board stays. */
void pa_episode_forget_words(pullarm_text_episode *episode);

#endif
