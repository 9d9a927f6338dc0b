/* Policies that learn on a pretrained encoder's embeddings. The setting `encoder` puts all of them
 * there; a `network` that names a pretrained model puts that one policy there, with a linear head.
 * A table embeds its own text, and is handed the setting.
 * The models themselves are the business of whoever called pullarm_encoders_install. */
#ifndef PA_EXPERIMENT_ENCODERS_H
#define PA_EXPERIMENT_ENCODERS_H

#include "experiment/plan.h"

/* Before the policy's options are checked: sets the entrant's `encoder`, or leaves it NULL. */
pullarm_status pa_entrant_name_encoder(pa_entrant *entrant);

/* Once it is described: puts the embeddings in place of its dataset, and notes that in `about`. */
pullarm_status pa_entrant_encode(const pullarm_experiment *plan, pa_entrant *entrant,
                                 const pullarm_observer *observer);

#endif
