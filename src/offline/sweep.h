/* The setting `sweep` of an evaluation. */
#ifndef PA_OFFLINE_SWEEP_H
#define PA_OFFLINE_SWEEP_H

#include "base/value.h"

/* Replaces each of the settings' `policies`, which are spelt out, by one for every combination of
 * the swept values that reach it. */
pullarm_status pa_sweep_policies(pullarm_value *settings);

#endif
