/* What an evaluation is asked to do: its settings, and the target policies. */
#ifndef PA_OFFLINE_REQUEST_H
#define PA_OFFLINE_REQUEST_H

#include "bandit/policy.h"
#include "pullarm/evaluate.h"

enum { PA_MAX_TARGETS = 1000 };
enum { PA_MAX_NAMED_ARMS = 10000 }; /* that go by name, without a table of items */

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
    size_t k;               /* likewise */
    pullarm_policy *saved;
    pullarm_policy *start; /* from which a learner goes on, or NULL */
} pa_target;

/* True if the log has its chances. */
static inline bool pa_is_logged(const pa_target *target) {
    return target->kind >= PA_TARGET_COLUMNS && target->kind <= PA_TARGET_GIVEN;
}

/* What is in memory, in place of files. Each may be NULL. */
typedef struct pa_inputs {
    const pullarm_decisions *decisions; /* the log is one of these two */
    const pullarm_table *table;
    const pullarm_table *items;
} pa_inputs;

typedef struct pa_request {
    pullarm_value *settings;      /* resolved; they own the targets' text and options */
    pullarm_value *table_options; /* resolved */
    pa_inputs in;
    const pullarm_observer *observer;
    pa_target *targets;
    size_t target_count;
    const pa_target *continued; /* a saved policy that the last target goes on from, or NULL */
    char continued_label[256];  /* the last one's */
} pa_request;

/* The policy whose features and arms the log is to take for its own, or NULL. */
static inline pullarm_policy *pa_request_start(const pa_request *request) {
    return request->continued ? request->targets[request->target_count - 1].start : NULL;
}

extern const pa_component pa_evaluate_settings;

/* pa_request_free must follow, whatever the status. */
pullarm_status pa_request_make(const pullarm_value *settings, pa_inputs in,
                               const pullarm_observer *observer, pa_request *request);
void pa_request_free(pa_request *request);

/* Makes a bound policy that has learned nothing: a learner, or a saved policy's kind and options.
 * For a learner that has a start it is a copy of that.
 */
pullarm_status pa_target_create(const pa_target *target, const pa_shape *shape,
                                pullarm_policy **policy);

#endif
