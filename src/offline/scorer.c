#include "offline/scorer.h"

#include <math.h>

enum {
    MOST_EVENTS = 256,
    MOST_NUMBERS = 1 << 18,
    SAMPLED_ARMS = 32 /* with rows, of which the reward model is asked for one target */
};

pullarm_status pa_scorer_init(pa_scorer *scorer, const pa_study *study, size_t first,
                              size_t targets) {
    const size_t arms = study->log->shape.arms;
    const size_t capacity = PA_MIN(1 + MOST_NUMBERS / (arms * targets), MOST_EVENTS);
    *scorer = (pa_scorer){study, first, targets, .capacity = capacity};
    PA_TRY(pa_memory_check(8.0 * (double)(arms * targets * (1 + study->log->slots)),
                           "scoring so many policies on so many arms"));
    PA_TRY(PA_ALLOC(scorer->seats, targets));
    for (size_t t = 0; t < targets; t++)
        PA_TRY(PA_ALLOC(scorer->seats[t].chances, study->log->slots * arms));
    PA_TRY(PA_ALLOC(scorer->queries, capacity));
    PA_TRY(PA_ALLOC(scorer->sorted, capacity));
    PA_TRY(PA_ALLOC(scorer->chances, capacity * targets * arms));
    PA_TRY(PA_ALLOC(scorer->asked, capacity * targets));
    PA_TRY(PA_ALLOC(scorer->rewards, capacity * arms));
    PA_TRY(PA_ALLOC(scorer->wanted, capacity * arms));
    PA_TRY(PA_ALLOC(scorer->eligible, arms));
    return study->reward_models ? pa_predictor_room_create(study->reward_models[0], &scorer->room)
                                : PULLARM_OK;
}

void pa_scorer_free(pa_scorer *scorer) {
    for (size_t t = 0; scorer->seats && t < scorer->targets; t++)
        free(scorer->seats[t].chances);
    pa_predictor_room_destroy(scorer->room);
    PA_FREE_ALL(scorer->seats, scorer->queries, scorer->sorted, scorer->chances, scorer->asked,
                scorer->rewards, scorer->wanted, scorer->eligible);
}

pullarm_status pa_scorer_begin(pa_scorer *scorer, size_t index) {
    const pa_study *study = scorer->study;
    const size_t arms = study->log->shape.arms;
    if (scorer->count == scorer->capacity)
        PA_TRY(pa_scorer_finish(scorer));
    const size_t row = scorer->count++;
    uint8_t *wanted = scorer->wanted + row * arms;
    scorer->context = pa_event_context(&study->events, index, scorer->eligible);
    scorer->queries[row] = (pa_reward_query){index, scorer->rewards + row * arms, wanted};
    if (study->log->shape.per_arm_width) {
        memset(wanted, 0, arms);
        wanted[study->events.list[index].action] = true;
    }
    return PULLARM_OK;
}

/* Sets the seat's row for the event's slot. A page of different arms is chosen as a whole. */
static pullarm_status fill_seat(const pa_scorer *self, size_t target, pullarm_policy *policy,
                                const pa_event *event, pa_seat *seat) {
    const pa_study *study = self->study;
    const bool whole = study->log->paging == PA_RANKED;
    double *own = seat->chances + (size_t)event->slot * event->arms;
    seat->filled = event->continues ? seat->filled : 0;
    if (!policy && pa_is_logged(study->trials[target].target))
        return study->log->type->chances(study->log, target, event->action, own);
    if (whole && seat->filled)
        return PULLARM_OK;
    const size_t k = pa_slots_filled(study, event);
    double *out = whole ? seat->chances : own;
    if (whole && k < study->log->slots)
        memset(out, 0, study->log->slots * event->arms * sizeof *out);
    return policy ? pa_chances_of(policy, &self->context, k, out)
                  : pa_fixed_chances(study, target, event, &self->context, k, out);
}

/* Adds the event to the page. A target whose chances come slot by slot may not repeat an arm. */
static pullarm_status measure_overlap(pa_seat *seat, const pa_event *event, bool by_slot,
                                      double *overlap) {
    const double *own = seat->chances + (size_t)event->slot * event->arms;
    *overlap = own[event->action];
    for (size_t i = 0; i < seat->filled; i++) {
        const double *other = seat->chances + (size_t)seat->logged[i].slot * event->arms;
        *overlap += own[seat->logged[i].action] + other[event->action];
        for (size_t arm = 0; by_slot && arm < event->arms; arm++)
            if (own[arm] + other[arm] > 1.01)
                return PA_INVALID("the policy takes one arm for two slots of this page");
    }
    seat->logged[seat->filled].slot = event->slot;
    seat->logged[seat->filled++].action = event->action;
    return PULLARM_OK;
}

static double cluster_chance(const pa_scorer *self, const double *chances, size_t action) {
    const uint32_t *clusters = self->study->clusters;
    double sum = 0;
    double size = 0;
    for (size_t arm = 0; arm < self->context.arms; arm++)
        if (clusters[arm] == clusters[action] &&
            (arm == action || pa_is_eligible(&self->context, arm))) {
            sum += chances[arm];
            size++;
        }
    return sum / size;
}

static uint32_t arm_at(const double *chances, size_t arms, double luck) {
    for (uint32_t arm = 0; arm < arms; arm++)
        if ((luck -= chances[arm]) < 0)
            return arm;
    return UINT32_MAX;
}

/* Systematic sampling, which leaves every chance the same in expectation. */
static void thin(double *chances, size_t arms, double luck) {
    for (size_t arm = 0; arm < arms; arm++) {
        luck += chances[arm] * SAMPLED_ARMS;
        const double draws = (double)(size_t)luck;
        luck -= draws;
        chances[arm] = draws / SAMPLED_ARMS;
    }
}

pullarm_status pa_scorer_ask(pa_scorer *scorer, size_t target, pullarm_policy *policy) {
    const pa_study *study = scorer->study;
    const pa_log *log = study->log;
    const size_t row = scorer->count - 1;
    const size_t index = scorer->queries[row].event;
    const pa_event *event = &study->events.list[index];
    pa_seat *seat = &scorer->seats[target - scorer->first];
    PA_TRY(fill_seat(scorer, target, policy, event, seat));

    const size_t place = row * scorer->targets + target - scorer->first;
    const double *own = seat->chances + (size_t)event->slot * event->arms;
    double *chances = scorer->chances + place * log->shape.arms;
    pa_assessment *seen = pa_assessment_at(study, index, target);
    double top = 0;
    for (size_t arm = 0; arm < event->arms; arm++)
        top = PA_MAX(top, chances[arm] = own[arm]);
    seen->chance = own[event->action];
    seen->top = top;
    scorer->asked[place] = true;
    if (log->slots > 1 && log->paging == PA_RANKED)
        PA_TRY(measure_overlap(seat, event, !policy && pa_is_logged(study->trials[target].target),
                               &seen->overlap));
    if (study->clusters)
        seen->cluster_chance = cluster_chance(scorer, own, event->action);
    if (study->streaming && !log->shape.per_arm_width)
        return PULLARM_OK;
    pa_rng rng = pa_rng_at(pa_rng_at(study->rng, 3),
                           study->streaming ? study->logged.rows + index : event->rank);
    seen->drawn = arm_at(own, event->arms, pa_rng_uniform(&rng));
    if (log->shape.per_arm_width && event->arms > SAMPLED_ARMS)
        thin(chances, event->arms, pa_rng_uniform(&rng));
    for (size_t arm = 0; log->shape.per_arm_width && arm < event->arms; arm++)
        scorer->wanted[row * log->shape.arms + arm] |= chances[arm] > 0;
    return PULLARM_OK;
}

static pullarm_status predict(pa_scorer *self) {
    const pa_study *study = self->study;
    if (study->streaming)
        return pa_predict_rewards(study->reward_models[study->model_count - 1], self->room,
                                  &study->events, self->queries, self->count);
    for (size_t fold = 0; fold < study->model_count; fold++) {
        size_t count = 0;
        for (size_t row = 0; row < self->count; row++)
            if (study->fold_of[self->queries[row].event] == fold)
                self->sorted[count++] = self->queries[row];
        PA_TRY(pa_predict_rewards(study->reward_models[fold], self->room, &study->events,
                                  self->sorted, count));
    }
    return PULLARM_OK;
}

/* What is left over goes to arms that the log lacks, and is expected to earn the mean. `rewards` is
 * NULL where the model must be a constant. */
static void expect(const pa_event *event, const double *rewards, const double *chances, double mean,
                   pa_assessment *seen) {
    pa_range range = {mean, mean};
    double gain = 0;
    for (size_t arm = 0; rewards && arm < event->arms; arm++) {
        const double excess = rewards[arm] - mean;
        gain += chances[arm] * excess;
        pa_range_add(&range, mean + (chances[arm] > 0) * excess);
    }
    seen->predicted = rewards ? rewards[event->action] : mean;
    seen->expected = mean + gain;
    seen->least = (float)range.least;
    seen->most = (float)range.most;
}

pullarm_status pa_scorer_finish(pa_scorer *scorer) {
    const pa_study *study = scorer->study;
    if (study->reward_models)
        PA_TRY(predict(scorer));
    for (size_t row = 0, place = 0; row < scorer->count; row++) {
        const pa_reward_query *query = &scorer->queries[row];
        const pa_event *event = &study->events.list[query->event];
        const bool betrayed = study->streaming && pa_units_betray(&study->units, event);
        const double *rewards = event->predictions ? event->predictions
                                : betrayed         ? NULL
                                                   : query->rewards;
        for (size_t t = scorer->first; t < scorer->first + scorer->targets; t++, place++) {
            /* Only a constant can be averaged over chances that are not known. */
            if (scorer->asked[place])
                expect(event, study->log->logged_only[t] ? NULL : rewards,
                       scorer->chances + place * study->log->shape.arms, study->mean_reward,
                       pa_assessment_at(study, query->event, t));
            scorer->asked[place] = false;
        }
    }
    scorer->count = 0;
    return PULLARM_OK;
}
