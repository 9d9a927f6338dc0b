/* A board, and the conversation about it. All its words are UTF-8 without NUL. */
#ifndef PA_LLM_EPISODE_H
#define PA_LLM_EPISODE_H

#include "llm/board.h"

struct pullarm_text_episode {
    pa_board board;
    pa_text message; /* the game's latest, which awaits a reply */
    pa_text earlier; /* the role and content of each before it, all terminated; it only grows */
    pa_text recap;   /* for a summary with a dataset: a line for each turn */
};

typedef struct pa_chat_message {
    const char *role, *content;
} pa_chat_message;

/* Gives the earlier message at *cursor, which starts at 0, and moves on. False after the last. */
bool pa_episode_next_earlier(const pullarm_text_episode *episode, size_t *cursor,
                             pa_chat_message *message);

static inline pa_chat_message pa_episode_latest(const pullarm_text_episode *episode) {
    return (pa_chat_message){"user", episode->message.data};
}

/* Releases the conversation of an episode that will not be played on; its board stays. */
void pa_episode_forget_words(pullarm_text_episode *episode);

#endif
