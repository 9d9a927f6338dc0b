/* The two models that estimators lean on: each arm's reward, and for a log without propensities,
 * each arm's chance of being taken. */
#ifndef PA_OFFLINE_PREDICTOR_H
#define PA_OFFLINE_PREDICTOR_H

#include "base/random.h"
#include "offline/events.h"

typedef struct pa_predictor pa_predictor;

typedef enum pa_prediction { PA_PREDICT_REWARDS, PA_PREDICT_ACTIONS } pa_prediction;

/* Learns from the selected events, of which there may be none. Actions can be predicted only from
 * contexts without per-arm rows. */
pullarm_status pa_predictor_fit(pa_prediction what, const pa_events *events, pa_selection rows,
                                pa_rng rng, pa_predictor **predictor);
void pa_predictor_destroy(pa_predictor *predictor);

/* A fitted predictor is only read, so threads share it, each with a room of its own. A room serves
 * all predictors of one thing from one log. Destroy it even after a failure. */
typedef struct pa_predictor_room pa_predictor_room;
pullarm_status pa_predictor_room_create(const pa_predictor *predictor, pa_predictor_room **room);
void pa_predictor_room_destroy(pa_predictor_room *room);

/* Writes them to the selected events. */
pullarm_status pa_predict_propensities(const pa_predictor *predictor, pa_predictor_room *room,
                                       pa_events *events, pa_selection rows);

/* Where an event's predicted rewards go. With per-arm rows each costs a pass through the network,
 * so only those that are wanted are written. */
typedef struct pa_reward_query {
    size_t event;
    double *rewards;       /* [arms] */
    const uint8_t *wanted; /* [arms] */
} pa_reward_query;

pullarm_status pa_predict_rewards(const pa_predictor *predictor, pa_predictor_room *room,
                                  const pa_events *events, const pa_reward_query *queries,
                                  size_t count);

#endif
