/* The tests that the checker puts to one state. Each fails with a message that says what is wrong.
 */
#ifndef PA_FLOW_INSPECT_INSPECT_H
#define PA_FLOW_INSPECT_INSPECT_H

#include "flow/env.h"

typedef enum pa_fault {
    PA_FAULT_DEAD_END,
    PA_FAULT_STEP,
    PA_FAULT_UNDO,
    PA_FAULT_PARENTS,
    PA_FAULT_TEXT,
    PA_FAULT_ENCODING,
    PA_FAULT_CYCLE,
    PA_FAULT_TOO_LONG,
    PA_FAULT_MASK,
    PA_FAULT_COUNT
} pa_fault;

typedef struct pa_inspector {
    pullarm_flow_env *env;
    const pa_set *reachable; /* every state, canonical; NULL if they are not known */
    double *state;           /* the one under test */
    double *other, *spare, *input;
    bool *mask;
    pa_parents parents;
} pa_inspector;

pullarm_status pa_inspector_init(pa_inspector *inspector, pullarm_flow_env *env);
void pa_inspector_free(pa_inspector *inspector);

pullarm_status pa_inspect_text(pa_inspector *inspector);
pullarm_status pa_inspect_encoding(pa_inspector *inspector);
pullarm_status pa_inspect_parents(pa_inspector *inspector);
/* Takes a whole action that the mask allows, leaving the result in inspector->other. */
pullarm_status pa_inspect_step(pa_inspector *inspector, const double *action);
/* Follows pa_inspect_step, with the same action. */
pullarm_status pa_inspect_undo(pa_inspector *inspector, const double *action);

#endif
