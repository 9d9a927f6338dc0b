/* Logged decisions held in memory: the rows that models learn from, or one block of a long log. */
#ifndef PA_OFFLINE_EVENTS_H
#define PA_OFFLINE_EVENTS_H

#include "bandit/context.h"

/* Shared features up to so many are kept dense. */
enum { PA_NARROW = 32 };

typedef struct pa_decision {
    pa_context context;
    size_t action; /* a position in the context */
    double reward;
    double propensity; /* 0 when the log has none */
    double time;       /* 0 when it has none */
} pa_decision;

typedef struct pa_event {
    size_t action, arms;
    size_t first_arm; /* the arms on offer in all earlier events */
    double reward, propensity, time;
} pa_event;

/* Start from {.shape, .layers, .masked}. */
typedef struct pa_events {
    pa_shape shape;
    size_t layers; /* numbers kept for each arm: its predicted reward, and each target's chance */
    bool masked;

    size_t count, offered;
    pa_event *list;
    float *narrow; /* [event][shared_width], in place of `shared` up to PA_NARROW */
    pa_rows shared, per_arm;
    uint8_t *eligible;
    double *numbers; /* [event][layer][arm] */
    size_t list_capacity, narrow_capacity, eligible_capacity, number_capacity;
} pa_events;

/* Some of the events, by index. */
typedef struct pa_selection {
    const uint32_t *indices;
    size_t count;
} pa_selection;

/* Its first `count`, or all if it has no more; and what follows those. */
static inline pa_selection pa_selection_head(pa_selection rows, size_t count) {
    return (pa_selection){rows.indices, PA_MIN(count, rows.count)};
}
static inline pa_selection pa_selection_tail(pa_selection rows, size_t count) {
    return (pa_selection){rows.indices + count, rows.count - count};
}

/* Copies a decision in. Its layers are for the caller to fill. */
pullarm_status pa_events_add(pa_events *events, const pa_decision *decision);
void pa_events_clear(pa_events *events);
void pa_events_free(pa_events *events);
size_t pa_events_bytes(const pa_events *events);
double pa_events_mean_reward(const pa_events *events);

static inline pa_context pa_event_context(const pa_events *events, size_t index) {
    const pa_event *event = &events->list[index];
    const pa_shape *shape = &events->shape;
    pa_context context = {.arms = event->arms};
    if (shape->shared_width > PA_NARROW)
        context.shared = pa_rows_at(&events->shared, index);
    else if (shape->shared_width)
        context.shared =
            (pa_vector){shape->shared_width, events->narrow + index * shape->shared_width, NULL};
    if (context.shared.count == shape->shared_width)
        context.shared.columns = NULL;
    if (shape->per_arm_width)
        context.per_arm = pa_matrix_from(pa_rows_matrix(&events->per_arm, shape->per_arm_width),
                                         event->first_arm);
    if (events->masked)
        context.eligible = events->eligible + event->first_arm;
    return context;
}

pa_observation pa_event_observation(const pa_events *events, size_t index);

static inline double *pa_event_layer(const pa_events *events, size_t index, size_t layer) {
    const pa_event *event = &events->list[index];
    return events->numbers + event->first_arm * events->layers + layer * event->arms;
}

/* Writes the indices in order of time; ties keep their order. */
pullarm_status pa_events_by_time(const pa_events *events, uint32_t *order);

/* Puts indices in the order in which a policy is to learn them: by time, and otherwise in a way
 * that owes nothing to how the log was sorted. */
pullarm_status pa_events_deal(const pa_events *events, uint32_t *indices, size_t count);

#endif
