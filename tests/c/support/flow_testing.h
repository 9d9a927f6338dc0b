/* Fixtures for the tests of GFlowNet environments. */
#ifndef TESTS_SUPPORT_FLOW_TESTING_H
#define TESTS_SUPPORT_FLOW_TESTING_H

#include "flow/env.h"
#include "support/testing.h"

/* The caller destroys these. */
pullarm_flow_env *env_from(const pullarm_value *spec);
/* Small leaves of every type, in nested Stacks with twins and constraints. */
pullarm_flow_env *random_env(uint64_t seed);

/* These live until the program ends. */
double *state_from(pullarm_flow_env *env, const char *text, bool done);
const char *text_of(pullarm_flow_env *env, const double *state);
/* As "0110". */
const char *mask_of(pullarm_flow_env *env, const double *state, bool backward);
const char *mask_text(const bool *mask, size_t length);

#endif
