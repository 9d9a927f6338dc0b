/* Models, and the episodes that they play through an endpoint. */
#ifndef PA_TEXT_TOURNAMENT_H
#define PA_TEXT_TOURNAMENT_H

#include "text/request.h"
#include "text/response.h"
#include "text/transcript.h"

typedef struct pa_model {
    const char *name;
    pa_dialect dialect;
    bool cap_switched;
    bool warned_of_cap, warned_of_dropping, warned_of_retry;
    uint64_t requests, retries; /* of this run */

    /* Over all its turns, resumed ones included: */
    uint64_t turns;
    double seconds; /* that their replies took */
    uint64_t tokens[PA_TOKEN_KINDS];
    bool tokens_known[PA_TOKEN_KINDS];
} pa_model;

/* One model in one episode. */
typedef struct pa_match {
    pa_model *model;
    size_t example, rollout;
    pullarm_text_episode *episode;
    char *problem;         /* why it was given up, or NULL */
    int64_t prompt_tokens; /* of its latest turn */
    bool history_dropped;  /* the server seems to have shortened the conversation */
} pa_match;

/* Every model's episodes. */
typedef struct pa_tournament {
    const pullarm_text_game *game;
    size_t examples, rollouts;
    pa_model *models;
    size_t model_count;
    pa_match *matches; /* by example, then rollout, then model */
    size_t match_count;
    pa_endpoint endpoint;
    pullarm_value *sampling;
    pa_transcript transcript;
    const pullarm_observer *observer;
} pa_tournament;

/* Sets up the matches, given the members up to `rollouts` and those from `endpoint` on, and brings
 * them to where the transcript left off. `names` must outlive the tournament. */
pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_value *names);
void pa_tournament_free(pa_tournament *tournament);

/* Turns that are still to be played. */
uint64_t pa_tournament_turns_left(const pa_tournament *tournament);

static inline bool pa_match_is_on(const pa_match *match) {
    return !match->problem && !pa_board_is_over(&match->episode->board);
}

/* Plays a model's answer, and adds it to the transcript. `turn` is as in pa_answer, with seconds.
 */
pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match, const pullarm_value *turn);

/* Puts a model's name, what was sent to it and what that took into a map. */
void pa_model_describe(const pa_tournament *tournament, const pa_model *model, pullarm_value *map);

/* Plays every match to its end, or until it has to be given up. Reads the settings max_concurrent,
 * timeout, max_retries and retry_delay. */
pullarm_status pa_tournament_play(pa_tournament *tournament, const pullarm_value *settings);

#endif
