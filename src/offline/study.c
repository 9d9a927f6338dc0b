#include "offline/scorer.h"

#include <math.h>

enum { BLOCK = 256, FEWEST_HELD = 1000 };
enum { WATCHED = 16 }; /* one in so many later rows is looked up among the held ones */

/* For each 100,000 of `train_rows`, so that wide rows do not fill the memory unasked. */
static const double held_bytes = 128 << 20;

/* Adds the next to the events, unless the log has ended. */
static pullarm_status read_event(pa_study *study) {
    pa_log *log = study->log;
    pa_events *events = &study->events;
    pa_decision decision;
    PA_TRY(pa_log_next(log, &decision));
    if (log->ended)
        return PULLARM_OK;
    PA_TRY(pa_events_add(events, &decision, log->line));
    if (events->count % BLOCK == 0)
        PA_TRY(pa_progress(study->request->observer, "reading", study->logged.rows + events->count,
                           0));
    return pa_compare_sketches(study, &events->list[events->count - 1]);
}

static pullarm_status hold_rows(pa_study *study) {
    const pa_events *events = &study->events;
    const size_t most = pa_get_size(study->request->settings, "train_rows");
    const size_t each = study->request->target_count * sizeof *study->assessments;
    while (!study->log->ended && events->count < most) {
        const double bytes = (double)(pa_events_bytes(events) + events->count * each);
        if (bytes >= held_bytes * fmax(1, (double)most / 100000)) {
            if (events->count >= FEWEST_HELD)
                break;
            /* While the arrays grow they take up to three times their size. */
            PA_TRY(pa_memory_check(3 * bytes, "holding a thousand such rows"));
        }
        PA_TRY(read_event(study));
    }
    study->held = events->count;
    if (study->held == 0 && !study->log->outgrown)
        return pa_log_refuse_empty(study->log, study->log->without_reward);
    return PULLARM_OK;
}

/* Has the event that was just read assessed by the fixed targets, and by any frozen learners. */
static pullarm_status assess(const pa_study *study, pa_scorer *scorer, size_t index) {
    const bool betrayed =
        study->streaming && pa_units_betray(&study->units, &study->events.list[index]);
    PA_TRY(pa_scorer_begin(scorer, index));
    for (size_t target = 0; target < study->request->target_count; target++) {
        const pa_trial *trial = &study->trials[target];
        if (trial->learns && study->streaming && betrayed)
            pa_assessment_at(study, index, target)->chance = NAN;
        else if (!trial->learns || study->streaming)
            PA_TRY(pa_log_blame(study->log, pa_scorer_ask(scorer, target, trial->frozen)));
    }
    return PULLARM_OK;
}

static pullarm_status assess_held(pa_study *study, pa_scorer *scorer) {
    pa_log *log = study->log;
    PA_TRY(pa_log_rewind(log));
    for (size_t index = 0; index < study->held; index++) {
        const pa_event *event = &study->events.list[index];
        pa_decision again;
        PA_TRY(pa_log_next(log, &again));
        if (log->ended || again.slot.action != event->action || again.context.arms != event->arms)
            return pa_log_refuse_change(log);
        PA_TRY(assess(study, scorer, index));
        if (index % BLOCK == 0)
            PA_TRY(pa_progress(study->request->observer, "scoring", index, study->held));
    }
    return pa_scorer_finish(scorer);
}

static pullarm_status assign_group(pa_study *study, pa_event *event) {
    size_t group;
    PA_TRY(pa_units_group(&study->units, event, &group));
    event->group = (uint32_t)group;
    return PULLARM_OK;
}

/* A policy that is saved is to recognise the log as it stands, not as it was dealt. */
static void retrace(const pa_study *study, const pa_trial *trial) {
    const pullarm_policy *start = trial->target->start;
    uint64_t number = start ? start->observations : 0;
    trial->kept->trail = start ? start->trail : (pa_trail){0};
    for (size_t rank = trial->known; rank < study->held; rank++) {
        const pa_event *event = &study->events.list[study->order[rank]];
        pa_trail_extend(&trial->kept->trail, number++, event->action, event->reward);
    }
}

static pullarm_status enter_held(pa_study *study) {
    PA_TRY(pa_open_ledgers(study));
    for (size_t i = 0; i < study->held; i++)
        PA_TRY(assign_group(study, &study->events.list[study->order[i]]));
    for (size_t i = 0; i < study->held; i++) {
        PA_TRY(
            pa_enter(study, study->order[i], (study->lessons ? study->lessons : study->order)[i]));
        if (i % BLOCK == 0)
            PA_TRY(pa_progress(study->request->observer, "replaying", i, study->held));
    }
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].kept)
            retrace(study, &study->trials[index]);
    return pa_gather_insights(study);
}

static pullarm_status estimate_block(pa_study *study, pa_predictor_room **room) {
    uint32_t block[BLOCK];
    for (uint32_t i = 0; i < BLOCK; i++)
        block[i] = i;
    if (!*room)
        PA_TRY(pa_predictor_room_create(study->action_model, room));
    return pa_predict_propensities(study->action_model, *room, &study->events,
                                   (pa_selection){block, study->events.count});
}

static pullarm_status stream_block(pa_study *study, pa_scorer *scorer, pa_predictor_room **room) {
    pa_events *events = &study->events;
    study->streaming = true;
    pa_events_clear(events);
    for (size_t index = 0; index < BLOCK; index++) {
        PA_TRY(read_event(study));
        if (study->log->ended)
            break;
        if (index % WATCHED == 0)
            PA_TRY(pa_units_watch(&study->units, events, index, &study->log->copied));
        if (study->log->copied && !study->units.copies) {
            study->log->ended = study->log->outgrown = true;
            return PULLARM_OK;
        }
        pa_units_assign(&study->units, events, index);
        PA_TRY(assign_group(study, &events->list[index]));
        PA_TRY(assess(study, scorer, index));
    }
    PA_TRY(pa_scorer_finish(scorer));
    if (study->action_model)
        PA_TRY(estimate_block(study, room));
    for (size_t index = 0; index < events->count; index++)
        PA_TRY(pa_enter(study, index, index));
    return PULLARM_OK;
}

static pullarm_status score_all(pa_study *study) {
    pa_scorer scorer;
    pa_predictor_room *room = NULL;
    const bool ended = study->log->ended;
    const size_t without_reward = study->log->without_reward;
    pullarm_status status = pa_scorer_init(&scorer, study, 0, study->request->target_count);
    if (!status)
        status = assess_held(study, &scorer);
    if (!status)
        status = enter_held(study);
    study->log->ended = ended;
    study->log->without_reward = without_reward;
    while (!status && !study->log->ended)
        status = stream_block(study, &scorer, &room);
    pa_scorer_free(&scorer);
    pa_predictor_room_destroy(room);
    return status;
}

static pullarm_status check_learners(const pa_study *study) {
    const pa_request *request = study->request;
    for (const pa_target *t = request->targets; t < request->targets + request->target_count; t++)
        if (t->k > 1 && t->k != study->log->slots)
            return PA_INVALID("%.80s: k is %zu, but a decision of this log has %s", t->label, t->k,
                              study->log->slots > 1 ? "another number of slots" : "one action");
    return PULLARM_OK;
}

static pa_study new_study(pa_log *log) {
    const pa_request *request = log->request;
    const uint64_t seed = pa_get_integer(request->settings, "seed");
    return (pa_study){
        .request = request,
        .log = log,
        .rng = pa_rng_from(seed, "evaluation"),
        .coins = pa_rng_from(seed, "replay"),
        .events = {.shape = log->shape,
                   .slots = log->slots,
                   .items = pa_catalogue_matrix(log->catalogue)},
        .rewards = {INFINITY, -INFINITY},
        .units.copies = log->copied,
        .uniform = true,
        .latest = -INFINITY,
    };
}

pullarm_status pa_study_run(pa_log *log, pa_study *study) {
    const size_t targets = log->request->target_count;
    *study = new_study(log);
    PA_TRY(check_learners(study));
    PA_TRY(PA_ALLOC(study->trials, targets));
    for (size_t index = 0; index < targets; index++)
        PA_TRY(pa_trial_prepare(study, index));
    PA_TRY(hold_rows(study));
    if (log->outgrown)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(study->assessments, PA_MAX(study->held, BLOCK) * targets));
    PA_TRY(PA_ALLOC(study->eligible, log->shape.arms));
    PA_TRY(PA_ALLOC(study->order, study->held));
    PA_TRY(pa_events_by_time(&study->events, study->order));
    for (uint32_t rank = 0; rank < study->held; rank++)
        study->events.list[study->order[rank]].rank = rank;
    PA_TRY(pa_survey(study));
    PA_TRY(pa_recognise_held(study));
    PA_TRY(pa_cross_fit(study));
    PA_TRY(pa_leak_find(&study->events, study->facets, study->facet_count, log->has_propensities,
                        &study->leak));
    return score_all(study);
}

void pa_study_free(pa_study *study) {
    for (size_t index = 0; study->trials && index < study->request->target_count; index++) {
        pa_trial *trial = &study->trials[index];
        pullarm_policy_destroy(trial->frozen);
        pullarm_policy_destroy(trial->replayed);
        pullarm_policy_destroy(trial->kept);
        pullarm_value_destroy(trial->insights);
        for (pa_book book = 0; book < PA_BOOKS; book++)
            pa_ledger_clear(&trial->ledgers[book]);
        PA_FREE_ALL(trial->places, trial->chances, trial->eligible, trial->likeness);
    }
    for (size_t fold = 0; study->reward_models && fold < study->model_count; fold++)
        pa_predictor_destroy(study->reward_models[fold]);
    pa_predictor_destroy(study->action_model);
    pa_events_free(&study->events);
    pa_units_free(&study->units);
    pa_ledger_clear(&study->logged);
    PA_FREE_ALL(study->trials, study->assessments, study->order, study->lessons, study->fold_of,
                study->eligible, study->reward_models, study->facets, study->shown,
                study->clusters);
}
