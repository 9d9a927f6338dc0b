/* Logged decisions held in memory, a slot to an event: the rows that models learn from, or one
 * block of a long log. */
#ifndef PA_OFFLINE_EVENTS_H
#define PA_OFFLINE_EVENTS_H

#include "offline/decision.h"

/* Shared features up to so many are kept dense. */
enum { PA_NARROW = 32 };

typedef struct pa_event {
    uint32_t action, arms, slot;
    bool continues;
    uint32_t listed;                /* its eligible arms, or 0 if it does not restrict them, */
    size_t first_listed, first_row; /* and where those and its per-arm rows start */
    double reward, propensity, time, weight;
    uint64_t id, unit;
    uint32_t rank, group; /* among the held rows by time, and in the ledgers */
    const double *predictions;
    size_t line;
} pa_event;

/* Start from {.shape, .slots, .items}. */
typedef struct pa_events {
    pa_shape shape;
    size_t slots;
    pullarm_matrix items;   /* the per-arm rows, if all events have the same */
    const uint8_t *offered; /* NULL, or the eligible arms of the events that list none */

    size_t count;
    pa_event *list;
    float *narrow; /* [event][shared_width], in place of `shared` up to PA_NARROW */
    pa_rows shared, per_arm;
    uint32_t *eligible;
    size_t eligible_count;
    size_t list_capacity, narrow_capacity, eligible_capacity;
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

/* Copies in the slot at hand. */
pullarm_status pa_events_add(pa_events *events, const pa_decision *decision, size_t line);
void pa_events_clear(pa_events *events);
void pa_events_free(pa_events *events);
size_t pa_events_bytes(const pa_events *events);
double pa_events_mean_reward(const pa_events *events);

/* An event's features, as if all its arms were eligible. */
static inline pa_context pa_event_features(const pa_events *events, size_t index) {
    const pa_event *event = &events->list[index];
    const pa_shape *shape = &events->shape;
    pa_context context = {.arms = event->arms, .per_arm = events->items};
    if (shape->shared_width > PA_NARROW)
        context.shared = pa_rows_at(&events->shared, index);
    else if (shape->shared_width)
        context.shared =
            (pa_vector){shape->shared_width, events->narrow + index * shape->shared_width, NULL};
    if (context.shared.count == shape->shared_width)
        context.shared.columns = NULL;
    if (shape->per_arm_width && !events->items.width)
        context.per_arm = pa_matrix_from(pa_rows_matrix(&events->per_arm, shape->per_arm_width),
                                         event->first_row);
    return context;
}

/* Its eligible arms, or NULL for all. They may be written to `room`, which is [arms]. */
const uint8_t *pa_event_eligible(const pa_events *events, size_t index, uint8_t *room);

static inline pa_context pa_event_context(const pa_events *events, size_t index, uint8_t *room) {
    pa_context context = pa_event_features(events, index);
    context.eligible = pa_event_eligible(events, index, room);
    return context;
}

/* Its weight is the sampling weight over `usual`. */
pa_observation pa_event_observation(const pa_events *events, size_t index, double usual);

/* Writes the indices in order of time; ties keep their order. */
pullarm_status pa_events_by_time(const pa_events *events, uint32_t *order);

/* Puts indices in the order in which a policy is to learn them: by time, and otherwise in a way
 * that owes nothing to how the log was sorted. */
pullarm_status pa_events_deal(const pa_events *events, uint32_t *indices, size_t count);

#endif
