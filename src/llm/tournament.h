/* The models' episodes: those that a folder holds already, and those that this run adds. */
#ifndef PA_LLM_TOURNAMENT_H
#define PA_LLM_TOURNAMENT_H

#include "llm/model.h"
#include "llm/transcript.h"

/* One model in one episode. */
typedef struct pa_match {
    pa_model *model;
    size_t example, rollout;
    pullarm_text_episode *episode;
    char *problem;         /* why it was given up, or NULL */
    int64_t prompt_tokens; /* of its latest turn */
    bool history_dropped;  /* the server seems to have shortened the conversation */
} pa_match;

typedef struct pa_tournament {
    const pullarm_observer *observer;
    pa_transcript transcript;
    pa_model *models; /* those that were named, which play on; then the folder's others */
    size_t model_count, named_count;
    pa_endpoint endpoint;    /* if any was named */
    pullarm_value *sampling; /* likewise */

    const pullarm_text_game *game;
    size_t examples, rollouts;
    pa_match *matches; /* by example, then rollout, then model */
    size_t match_count;
} pa_tournament;

/* Finds the endpoint. Call pa_tournament_free afterwards, whether or not this succeeded. */
pullarm_status pa_tournament_init(pa_tournament *tournament, const pullarm_value *settings);
/* Finds the models, from the settings, which must outlive the tournament, and from their folder. */
pullarm_status pa_tournament_open(pa_tournament *tournament, const pullarm_value *settings,
                                  const pullarm_observer *observer);
void pa_tournament_free(pa_tournament *tournament);

/* The most that any model in the folder was given of num_examples or rollouts_per_example, or 0. */
size_t pa_tournament_size_so_far(const pa_tournament *tournament, const char *key);

/* Sets up the matches, and brings them to where the transcript left off. */
pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_text_game *game,
                                   size_t examples, size_t rollouts);

/* Of the matches that are on. */
uint64_t pa_tournament_turns_left(const pa_tournament *tournament);

static inline bool pa_match_is_on(const pa_match *match) {
    return !match->problem && !pa_board_is_over(&match->episode->board);
}

/* Plays a model's answer, and adds it to the transcript. `turn` is as in pa_answer, and may also
 * have seconds and retries. */
pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match, const pullarm_value *turn);
/* Leaves a match incomplete. */
pullarm_status pa_match_give_up(pa_match *match, const char *problem);

/* Plays every match to its end, or until it has to be given up. Reads the settings max_concurrent,
 * timeout, max_retries and retry_delay. */
pullarm_status pa_tournament_play(pa_tournament *tournament, const pullarm_value *settings);

#endif
