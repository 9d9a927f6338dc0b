/* One model in one episode. */
#ifndef PA_LLM_MATCH_H
#define PA_LLM_MATCH_H

#include "llm/model.h"

typedef struct pa_match {
    pa_model *model;
    size_t example, rollout;
    pullarm_text_episode *episode;
    char *problem; /* why it was left unfinished, or NULL */
    bool unasked;  /* its model played a smaller run, so it counts for nothing */

    /* How long the server found the conversation in the latest turn, and which server that was. */
    int64_t prompt_tokens;
    uint64_t counter;
    bool has_grown;
    bool history_dropped; /* the server seems to have shortened it */

    /* While a transcript is replayed: */
    bool spoiled;  /* its next stored turn was no true move, and those after it follow from that */
    bool diverged; /* a folder that is merged played it otherwise */
} pa_match;

static inline bool pa_match_is_on(const pa_match *match) {
    return !match->problem && !pa_board_is_over(&match->episode->board);
}

/* Whether the turn shows that the server has dropped messages: its count of them has grown on every
 * turn so far, and now does not. */
bool pa_match_lost_history(const pa_match *match, const pullarm_value *turn);

/* Reads the move in a turn, and then plays and counts it. */
pullarm_status pa_match_read(const pa_match *match, const pullarm_value *turn, pa_reply *reply);
pullarm_status pa_match_step(pa_match *match, const pullarm_value *turn, const pa_reply *reply);

/* Leaves it unfinished. */
pullarm_status pa_match_leave(pa_match *match, const char *problem);

#endif
