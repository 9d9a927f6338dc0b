/* A user's class can change in ways that its option `class_code` does not show, as when it reads a
 * file. So before its stored runs are taken, the start of one is played again. If that goes
 * differently, the class is another revision, and its runs are stored apart. */
#ifndef PA_EXPERIMENT_REVISIONS_H
#define PA_EXPERIMENT_REVISIONS_H

#include "experiment/plan.h"

/* Adds each such entrant's revision, if it is not the first, to the `class_code` in its `about`. */
pullarm_status pa_plan_revise(pullarm_experiment *plan, const pullarm_observer *observer);

#endif
