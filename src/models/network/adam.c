#include "models/network/adam.h"

#include "base/memory.h"
#include "kernels/denormals.h"

#include <math.h>
#include <string.h>

pullarm_status pa_adam_init(pa_adam *adam, const pa_network *network) {
    *adam = (pa_adam){0};
    PA_TRY(PA_ALLOC(adam->m, network->size));
    return PA_ALLOC(adam->v, network->size);
}

void pa_adam_free(pa_adam *adam) {
    free(adam->m);
    free(adam->v);
    *adam = (pa_adam){0};
}

void pa_adam_restart(pa_adam *adam, const pa_network *network) {
    adam->steps = 0;
    memset(adam->m, 0, network->size * sizeof *adam->m);
    memset(adam->v, 0, network->size * sizeof *adam->v);
}

void pa_adam_transfer(pa_adam *adam, const pa_network *network, pa_store *store) {
    PA_STORE(store, adam->steps);
    pa_network_transfer_array(network, adam->m, store);
    pa_network_transfer_array(network, adam->v, store);
}

static void move(pa_adam *adam, pa_network *network, const pa_adam_settings *settings,
                 double length) {
    adam->steps++;
    /* Both corrections for the moments' start at zero fold into the rate and epsilon. */
    const double first = 1 - pow(PA_ADAM_BETA1, (double)adam->steps);
    const double second = sqrt(1 - pow(PA_ADAM_BETA2, (double)adam->steps));
    const bool clipped = settings->clip > 0 && length > settings->clip;
    network->kernels->adam(&(pa_adam_update){
        .count = network->size,
        .weights = network->parameters,
        .gradient = network->gradient,
        .m = adam->m,
        .v = adam->v,
        .scale = clipped ? (float)(settings->clip / length) : 1,
        .weight_decay = (float)settings->weight_decay,
        .m_share = (float)(1 - PA_ADAM_BETA1),
        .v_share = (float)(1 - PA_ADAM_BETA2),
        .rate = (float)(settings->rate * second / first),
        .epsilon = (float)(PA_ADAM_EPSILON * second),
    });
    network->changed = true;
}

bool pa_adam_step(pa_adam *adam, pa_network *network, const pa_adam_settings *settings) {
    const uint64_t mode = pa_denormals_flush();
    float squares = 0;
    network->kernels->add_dots(1, network->size, network->gradient, 0, network->gradient, 0,
                               &squares);
    if (isfinite(squares))
        move(adam, network, settings, sqrtf(squares));
    else
        memset(network->gradient, 0, network->size * sizeof *network->gradient);
    pa_denormals_restore(mode);
    return isfinite(squares);
}
