/* The training options. */
#ifndef PA_FLOW_TRAIN_OPTIONS_H
#define PA_FLOW_TRAIN_OPTIONS_H

#include "flow/env.h"

extern const pa_component pa_flow_train_settings;

/* Checks the options that are `given`, a map or NULL. Those that it does not name are taken from
 * `implied`, likewise, or else have the defaults that suit the environment. Each gets
 * one spelling, so that a resumed run may use another. */
pullarm_status pa_flow_options_resolve(const pullarm_value *given, const pullarm_value *implied,
                                       const pullarm_flow_env *env, bool many_objects,
                                       pullarm_value **train);
/* Whether a resumed run may change an option, which says only how long to train or how to report.
 */
bool pa_flow_option_may_change(const char *name);

#endif
