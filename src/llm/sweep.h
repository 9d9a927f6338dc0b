/* The ways of asking a model that a sweep compares. Each is a variant: a map of the env_args and
 * the sampling_args in which it departs from the run's own. */
#ifndef PA_LLM_SWEEP_H
#define PA_LLM_SWEEP_H

#include "base/value.h"

/* Makes a list with a map of `variant` and `suffix`, for the model's name, for each combination of
 * the swept values. Without any it has one, which changes nothing. */
pullarm_status pa_sweep_expand(const pullarm_value *sweep, bool contextual,
                               pullarm_value **combinations);

/* Appends " KEY=VALUE" to a name. A long value is cut short, and told apart by a hash. */
void pa_variant_label(const char *key, const pullarm_value *value, pa_text *name);

/* Puts a copy of `value` into one of a variant's two maps. A failure marks the variant. */
void pa_variant_set(pullarm_value *variant, const char *group, const char *key,
                    const pullarm_value *value);

/* Whether two variants, either of which may be NULL, ask alike. */
bool pa_variants_match(const pullarm_value *one, const pullarm_value *other);

#endif
