/* The training options. */
#ifndef PA_FLOW_TRAIN_OPTIONS_H
#define PA_FLOW_TRAIN_OPTIONS_H

#include "base/options.h"

extern const pa_component pa_flow_train_settings;

/* Checks the options that are `given`, a map or NULL. Those that it does not name are taken from
 * `implied`, likewise, or else have their defaults, of which `widths` is that of hidden. Each gets
 * one spelling, so that a resumed run may use another. */
pullarm_status pa_flow_options_resolve(const pullarm_value *given, const pullarm_value *implied,
                                       const int widths[2], pullarm_value **train);
/* Whether a resumed run may change an option, which says only how long to train or how to report.
 */
bool pa_flow_option_may_change(const char *name);

#endif
