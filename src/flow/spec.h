/* Flow specs and results, as values. */
#ifndef PA_FLOW_SPEC_H
#define PA_FLOW_SPEC_H

#include "base/registry.h"

/* Refuses all but a map of env and, optionally, reward and train. */
pullarm_status pa_flow_spec_check(const pullarm_value *spec);
/* Whether a callback is anywhere in it. */
bool pa_flow_has_functions(const pullarm_value *spec);

/* Reads a map of `type` and that type's options, or a type's name alone; and writes one again. */
pullarm_status pa_flow_resolve(const pa_registry *registry, const pullarm_value *spec,
                               const char *example, const pa_component **component,
                               pullarm_value **options);
void pa_flow_unresolve(const pa_component *component, const pullarm_value *options,
                       pullarm_value *map);

/* A map that starts as the results of every job do. */
pullarm_value *pa_flow_results_new(const char *kind);
/* Hands the map over, or destroys it if the job or an addition failed. */
pullarm_status pa_flow_results_finish(pullarm_status status, pullarm_value *map,
                                      pullarm_value **results);

#endif
