/* What users' policies and datasets have in common. */
#ifndef PA_BANDIT_CUSTOM_H
#define PA_BANDIT_CUSTOM_H

#include "base/registry.h"
#include "pullarm/custom.h"

/* Checks a user's component, and registers a copy of the `size` bytes that start with it. The copy
 * is never freed: handles may outlive its place in the registry. */
pullarm_status pa_custom_register(pa_registry *registry, const pa_component *component,
                                  size_t size);

#endif
