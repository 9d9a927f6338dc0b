/* Fits ridge regression to many rows at once, about ten times as fast as learning them in turn. */
#ifndef PA_MODELS_RIDGE_BATCH_H
#define PA_MODELS_RIDGE_BATCH_H

#include "models/network/replay.h"
#include "models/ridge/ridge.h"

/* Creates a ridge, which may not be diagonal, that has learned `count` dense rows. An outcome's arm
 * is the number of its model, unless there is one joint model. */
pullarm_status pa_ridge_fit(const pa_ridge_setup *setup, const float *rows,
                            const pa_outcome *outcomes, size_t count, pa_ridge **ridge);

#endif
