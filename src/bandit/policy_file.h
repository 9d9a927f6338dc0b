/* What a job must know of a file before it saves a policy there. */
#ifndef PA_BANDIT_POLICY_FILE_H
#define PA_BANDIT_POLICY_FILE_H

#include "base/error.h"

/* Refuses a file whose contents no job could make again: anything but a saved policy, and a policy
 * that has learned in a service. */
pullarm_status pa_policy_file_check(const char *path);

#endif
