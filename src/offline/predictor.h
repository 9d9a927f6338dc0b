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

/* Writes the selected events' predicted rewards to their layer 0, or else their propensities. */
pullarm_status pa_predictor_apply(pa_predictor *predictor, pa_events *events, pa_selection rows);

#endif
