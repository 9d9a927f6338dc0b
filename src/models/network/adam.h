/* Adam (Kingma and Ba 2015) with torch's conventions: β = (0.9, 0.999), 1e-8 added outside the
 * root, and weight decay added to the gradient. */
#ifndef PA_MODELS_ADAM_H
#define PA_MODELS_ADAM_H

#include "models/network/network.h"

#define PA_ADAM_BETA1 0.9
#define PA_ADAM_BETA2 0.999
#define PA_ADAM_EPSILON 1e-8

typedef struct pa_adam {
    uint64_t steps;
    float *m, *v; /* laid out like the network's parameters */
} pa_adam;

typedef struct pa_adam_settings {
    double rate, weight_decay;
    double clip; /* the greatest length of the gradient, before decay is added; 0 for no limit */
} pa_adam_settings;

pullarm_status pa_adam_init(pa_adam *adam, const pa_network *network);
void pa_adam_free(pa_adam *adam);
/* Forgets the moments and the count of steps. */
void pa_adam_restart(pa_adam *adam, const pa_network *network);
void pa_adam_transfer(pa_adam *adam, const pa_network *network, pa_store *store);

/* Moves the parameters against network->gradient, and zeroes that. Returns false, with nothing
 * moved, if the gradient's length is not finite: the network has diverged. */
bool pa_adam_step(pa_adam *adam, pa_network *network, const pa_adam_settings *settings);

#endif
