#include "offline/events.h"

#include "bandit/order.h"
#include <string.h>

/* A sparse row is taken as it is, which is several times as fast as looking for zeros in it. */
static pullarm_status add_row(pa_rows *rows, pa_vector x) {
    if (!x.columns)
        return pa_rows_add(rows, x);
    PA_TRY(pa_rows_reserve(rows, x.count));
    memcpy(rows->values + pa_rows_end(rows), x.values, x.count * sizeof *x.values);
    memcpy(rows->columns + pa_rows_end(rows), x.columns, x.count * sizeof *x.columns);
    pa_rows_close(rows, x.count);
    return PULLARM_OK;
}

static pullarm_status add_shared(pa_events *events, pa_vector x) {
    const size_t width = events->shape.shared_width;
    if (width > PA_NARROW)
        return add_row(&events->shared, x);
    PA_TRY(PA_RESERVE(events->narrow, events->narrow_capacity, (events->count + 1) * width));
    pa_vector_to_dense(x, width, events->narrow + events->count * width);
    return PULLARM_OK;
}

/* A list, since a request may name a few candidates from a large catalogue. */
static pullarm_status add_eligible(pa_events *events, const pa_context *context, pa_event *event) {
    for (uint32_t arm = 0; arm < context->arms; arm++)
        event->listed += context->eligible[arm] != 0;
    event->listed = event->listed < context->arms ? event->listed : 0;
    PA_TRY(PA_RESERVE(events->eligible, events->eligible_capacity,
                      events->eligible_count + event->listed));
    for (uint32_t arm = 0; event->listed && arm < context->arms; arm++)
        if (context->eligible[arm])
            events->eligible[events->eligible_count++] = arm;
    return PULLARM_OK;
}

pullarm_status pa_events_add(pa_events *events, const pa_decision *decision, size_t line) {
    const pa_context *context = &decision->context;
    const pa_slot *slot = &decision->slot;
    PA_TRY(PA_RESERVE(events->list, events->list_capacity, events->count + 1));
    pa_event *event = &events->list[events->count];
    *event = (pa_event){.action = (uint32_t)slot->action,
                        .arms = (uint32_t)context->arms,
                        .slot = (uint32_t)slot->position,
                        .continues = decision->continues,
                        .first_listed = events->eligible_count,
                        .first_row = events->per_arm.count,
                        .reward = slot->reward,
                        .propensity = slot->propensity,
                        .time = decision->time,
                        .weight = decision->weight,
                        .id = decision->id,
                        .unit = decision->unit,
                        .predictions = decision->predictions,
                        .line = line,
                        .listed = 0,
                        .rank = 0,
                        .group = 0};
    PA_TRY(add_shared(events, context->shared));
    const bool own_rows = events->shape.per_arm_width && !events->items.width;
    for (size_t arm = 0; own_rows && arm < context->arms; arm++)
        PA_TRY(add_row(&events->per_arm, pa_matrix_row(&context->per_arm, arm)));
    if (context->eligible)
        PA_TRY(add_eligible(events, context, event));
    events->count++;
    return PULLARM_OK;
}

void pa_events_clear(pa_events *events) {
    events->count = events->eligible_count = events->shared.count = events->per_arm.count = 0;
}

void pa_events_free(pa_events *events) {
    PA_FREE_ALL(events->list, events->narrow, events->eligible);
    pa_rows_free(&events->shared);
    pa_rows_free(&events->per_arm);
}

size_t pa_events_bytes(const pa_events *events) {
    const size_t features = pa_rows_end(&events->shared) + pa_rows_end(&events->per_arm);
    const size_t narrow = events->shape.shared_width > PA_NARROW ? 0 : events->shape.shared_width;
    return events->count * (sizeof(pa_event) + narrow * sizeof(float)) +
           features * (sizeof(float) + sizeof(uint32_t)) + events->per_arm.count * sizeof(size_t) +
           events->eligible_count * sizeof(uint32_t);
}

double pa_events_mean_reward(const pa_events *events) {
    double sum = 0;
    double weight = 0;
    for (size_t i = 0; i < events->count; i++) {
        sum += events->list[i].weight * events->list[i].reward;
        weight += events->list[i].weight;
    }
    return sum / weight;
}

const uint8_t *pa_event_eligible(const pa_events *events, size_t index, uint8_t *room) {
    const pa_event *event = &events->list[index];
    if (!event->listed)
        return events->offered;
    memset(room, 0, event->arms);
    for (size_t i = 0; i < event->listed; i++)
        room[events->eligible[event->first_listed + i]] = true;
    return room;
}

pa_observation pa_event_observation(const pa_events *events, size_t index, double usual) {
    const pa_event *event = &events->list[index];
    const pa_context context = pa_event_features(events, index);
    pa_observation seen = pa_observe(&context, event->action, event->reward);
    seen.propensity = event->propensity;
    seen.weight = event->weight / usual;
    seen.slot = events->slots > 1 ? event->slot + 1 : 0;
    return seen;
}

typedef struct moment {
    double time;
    uint32_t index;
} moment;

static int earlier(const void *left, const void *right) {
    const moment *a = left;
    const moment *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

pullarm_status pa_events_by_time(const pa_events *events, uint32_t *order) {
    moment *moments;
    PA_TRY(PA_ALLOC(moments, events->count));
    for (uint32_t i = 0; i < events->count; i++)
        moments[i] = (moment){events->list[i].time, i};
    qsort(moments, events->count, sizeof *moments, earlier);
    for (size_t i = 0; i < events->count; i++)
        order[i] = moments[i].index;
    free(moments);
    return PULLARM_OK;
}

pullarm_status pa_events_deal(const pa_events *events, uint32_t *indices, size_t count) {
    pa_observation *observations;
    PA_TRY(PA_ALLOC(observations, count));
    for (size_t i = 0; i < count; i++) {
        observations[i] = pa_event_observation(events, indices[i], 1);
        observations[i].time = events->list[indices[i]].time;
    }
    pa_order order = {0};
    const pullarm_status status = pa_order_observations(&order, observations, count, true);
    for (size_t i = 0; i < count && !status; i++)
        order.places[i].index = indices[order.places[i].index];
    for (size_t i = 0; i < count && !status; i++)
        indices[i] = (uint32_t)order.places[i].index;
    PA_FREE_ALL(observations, order.places);
    return status;
}
