/* The models' episodes: those that a folder holds already, and those that this run adds. */
#ifndef PA_LLM_TOURNAMENT_H
#define PA_LLM_TOURNAMENT_H

#include "llm/folder/transcript.h"
#include "llm/match.h"

/* Another folder, whose turns are to be merged into the run's. */
typedef struct pa_donor {
    pa_transcript transcript;
    pullarm_value *places; /* by each of its models' names, that model's index in the run */
} pa_donor;

typedef struct pa_tournament {
    const pullarm_observer *observer;
    const pullarm_value *settings;
    const pullarm_value *accepted; /* the setting accept_finish, as a list */
    pa_transcript transcript;
    bool kept; /* there is a folder to resume from */
    pa_donor *donors;
    size_t donor_count;
    const pullarm_value *header; /* the folder's, or else the first donor's; may be NULL */

    pa_model *models; /* those that were named, which play on; then the folders' others */
    size_t model_count, model_capacity, named_count;
    pullarm_value *combinations; /* of the sweep */
    pa_endpoint endpoint;        /* if any that was named is a server's */
    pullarm_value *sampling;     /* if any was named */

    const pullarm_text_game *game;
    size_t examples, rollouts;
    pa_match *matches; /* by example, then rollout, then model */
    size_t match_count;

    pullarm_status stop_status; /* of a run that was stopped before its end */
    char stop_reason[PA_MESSAGE_SIZE];
} pa_tournament;

/* Sets up the matches, for models that pa_roster_open has found. Folders are not replayed yet. */
pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_text_game *game,
                                   size_t examples, size_t rollouts);
/* Accepts one that is zeroed, or whose making failed. */
void pa_tournament_free(pa_tournament *tournament);

static inline size_t pa_tournament_episodes(const pa_tournament *tournament) {
    return tournament->examples * tournament->rollouts;
}

static inline pa_match *pa_tournament_match(const pa_tournament *tournament, const pa_model *model,
                                            size_t episode) {
    return tournament->matches + episode * tournament->model_count + (model - tournament->models);
}

/* These three are of the named models. */
uint64_t pa_tournament_turns_left(const pa_tournament *tournament);
bool pa_tournament_has_turns(const pa_tournament *tournament);
double pa_tournament_spent(const pa_tournament *tournament);

/* Plays a model's answer, and adds it to the transcript. `turn` may also have seconds and retries.
 */
pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match, const pullarm_value *turn);
/* Adds the cost of a generation that was no move, if it is known, to the bill and the transcript.
 * By its `id`, a merge counts it once. */
pullarm_status pa_tournament_pay(pa_tournament *tournament, pa_model *model, double cost,
                                 uint64_t id);
/* Leaves a match unfinished, and says so. */
pullarm_status pa_match_give_up(const pa_tournament *tournament, pa_match *match,
                                const char *problem);

/* Adds a line for a turn to the transcript, with the model's setup if it is the run's first. */
pullarm_status pa_tournament_record(pa_tournament *tournament, pa_model *model,
                                    pullarm_value *line);

/* Leaves all matches unfinished that are on, and keeps the reason. */
pullarm_status pa_tournament_stop(pa_tournament *tournament, pullarm_status status,
                                  const char *reason);
/* What to append to the message of a run that ends early: how to go on, if it can. */
const char *pa_tournament_way_on(const pa_tournament *tournament);

/* Copies sampling arguments, which may be NULL, as they may be stored. */
void pa_put_sampling(const pa_tournament *tournament, pullarm_value *map, const char *key,
                     const pullarm_value *sampling);

#endif
