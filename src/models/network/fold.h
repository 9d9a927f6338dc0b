/* A linear layer followed by a lone linear output, (hW + b)·u + c, is one lone output with weights
 * Wu. Training on that folded network never forms the linear layer's outputs, and gives the same
 * gradient, apart from rounding, for none of its work. */
#ifndef PA_MODELS_FOLD_H
#define PA_MODELS_FOLD_H

#include "models/network/network.h"

/* A view that shares the network's memory, good until the parameters change. A network that does
 * not end in that way is viewed as it is. */
pa_network pa_fold(const pa_network *network);

/* After a backward pass on the view, makes network->gradient what one on the network would. */
void pa_unfold_gradient(pa_network *network);

#endif
