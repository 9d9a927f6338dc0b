/* What an evaluation is asked to do: its settings, and the target policies. */
#ifndef PA_OFFLINE_REQUEST_H
#define PA_OFFLINE_REQUEST_H

#include "bandit/policy.h"
#include "pullarm/evaluate.h"

enum { PA_MAX_NAMED_ARMS = 10000 }; /* that go by name */

typedef enum pa_target_kind {
    PA_TARGET_UNIFORM, /* random */
    PA_TARGET_ALWAYS,  /* always:ARM */
    PA_TARGET_COLUMNS, /* columns:PREFIX */
    PA_TARGET_CHOICE,  /* choice:COLUMN */
    PA_TARGET_GIVEN,   /* given:INDEX */
    PA_TARGET_SAVED,   /* a file */
    PA_TARGET_LEARNER  /* a registered name, to be trained on the log */
} pa_target_kind;

typedef struct pa_target {
    pa_target_kind kind;
    const char *label;
    const char *argument;   /* what follows the colon, the file, or the name */
    pullarm_value *options; /* a learner's */
    pullarm_policy *saved;
} pa_target;

typedef struct pa_request {
    pullarm_value *settings;            /* resolved; they own the targets' text and options */
    pullarm_value *table_options;       /* resolved */
    const pullarm_decisions *decisions; /* one of these two, for a log in memory */
    const pullarm_table *table;
    const pullarm_observer *observer;
    pa_target *targets;
    size_t target_count;
    const pa_target *kept; /* the learner that `save` stores */
} pa_request;

extern const pa_component pa_evaluate_settings;

/* pa_request_free must follow, whatever the status. */
pullarm_status pa_request_make(const pullarm_value *settings, const pullarm_decisions *decisions,
                               const pullarm_table *table, const pullarm_observer *observer,
                               pa_request *request);
void pa_request_free(pa_request *request);

/* Makes a bound policy that has learned nothing: a learner, or a saved policy's kind and options.
 */
pullarm_status pa_target_create(const pa_target *target, const pa_shape *shape,
                                pullarm_policy **policy);

#endif
