#include "offline/study.h"

#include <math.h>

enum { BLOCK = 256, FEWEST_HELD = 1000 };

/* For each 100,000 of `train_rows`, so that wide rows do not fill the memory unasked. */
static const double held_bytes = 128 << 20;

/* Reads up to `most` events, and once there are enough to learn from, stops at about `bytes`. */
static pullarm_status read_events(pa_study *study, size_t most, double bytes) {
    pa_log *log = study->log;
    pa_events *events = &study->events;
    pa_events_clear(events);
    while (events->count < most) {
        if (isfinite(bytes) && (double)pa_events_bytes(events) >= bytes) {
            if (events->count >= FEWEST_HELD)
                break;
            /* While the arrays grow they take up to three times their size. */
            PA_TRY(pa_memory_check(3 * (double)pa_events_bytes(events),
                                   "scoring so many policies on so many arms"));
        }
        pa_decision decision;
        PA_TRY(log->type->next(log, &decision));
        if (log->ended)
            break;
        PA_TRY(pa_events_add(events, &decision));
        PA_TRY(pa_fill_fixed(study, &decision));
        if (events->count % BLOCK == 0)
            PA_TRY(pa_progress(study->request->observer, "reading",
                               (uint64_t)study->logged.count + events->count, 0));
    }
    return PULLARM_OK;
}

/* Also widens the trial's range of predictions. */
static pa_scored score(const pa_study *study, size_t index, size_t target) {
    const pa_event *event = &study->events.list[index];
    const double *rewards = pa_event_layer(&study->events, index, 0);
    const double *chances = pa_event_layer(&study->events, index, 1 + target);
    const double inverse = 1 / event->propensity;
    pa_scored row = {event->reward, chances[event->action] / event->propensity, inverse,
                     study->mean_reward, study->mean_reward};
    if (study->log->logged_only[target])
        return row; /* only a constant model can be averaged over chances that are not known */
    pa_range predictions = study->trials[target].predictions;
    double top = 0;
    for (size_t arm = 0; arm < event->arms; arm++) {
        /* What is left over goes to arms that the log lacks, and is expected to earn the mean. */
        row.expected += chances[arm] * (rewards[arm] - study->mean_reward);
        pa_range_add(&predictions, rewards[arm]);
        top = PA_MAX(top, chances[arm]);
    }
    study->trials[target].predictions = predictions;
    row.predicted = rewards[event->action];
    row.possible_weight *= top;
    return row;
}

/* Rejection sampling: a row is kept with a chance that makes the log look uniform, and then only if
 * the target chooses the same action. A learner learns from those rows alone. */
static pullarm_status replay(pa_study *study, size_t index, pa_trial *trial, double chance,
                             double luck) {
    const pa_event *event = &study->events.list[index];
    const double rarest = PA_MIN(study->least_propensity, event->propensity);
    bool kept = luck * event->propensity < rarest * (trial->learns ? 1 : chance);
    if (kept && trial->learns) {
        const pa_context context = pa_event_context(&study->events, index);
        const pa_observation seen = pa_observe(&context, event->action, event->reward);
        uint32_t arm;
        PA_TRY(
            pa_policy_choose(trial->replayed, &context, &(pullarm_choices){.arms = &arm, .k = 1}));
        kept = arm == event->action;
        if (kept)
            PA_TRY(pa_policy_learn(trial->replayed, &seen, 1, 1));
    }
    if (kept)
        pa_ledger_add(&trial->replay, &(pa_scored){event->reward, .weight = 1 / rarest});
    else
        pa_moments_add(&trial->passed, event->reward);
    return PULLARM_OK;
}

/* It may come out at any row that a saved policy has learned from those so far. */
static void drop_known_rows(pa_trial *trial, const pa_event *event, size_t rank) {
    const size_t known = pa_rows_known(trial, event, rank);
    if (known <= trial->known)
        return;
    trial->known = known;
    trial->ledger = (pa_ledger){.threshold = trial->ledger.threshold};
    trial->replay = (pa_ledger){.threshold = INFINITY};
    trial->passed = (pa_moments){0};
}

/* Adds an event to what is known of the log as a whole. */
static void take_note(pa_study *study, const pa_event *event) {
    pa_range_add(&study->rewards, event->reward);
    pa_moments_add(&study->logged, event->reward);
    study->propensity_sum += event->propensity;
    study->unsorted |= event->time < study->latest;
    study->latest = event->time;
}

/* Policies that learn are shown the event `lesson` in its place. */
static pullarm_status enter_event(pa_study *study, size_t index, size_t lesson) {
    const pa_event *event = &study->events.list[index];
    const size_t rank = (size_t)study->logged.count;
    const double luck = pa_rng_uniform(&study->coins);
    for (size_t target = 0; target < study->request->target_count; target++) {
        pa_trial *trial = &study->trials[target];
        const double *chances = pa_event_layer(&study->events, index, 1 + target);
        if (trial->target->saved && !trial->learns)
            drop_known_rows(trial, event, rank);
        if (rank < trial->known)
            continue;
        PA_TRY(replay(study, trial->learns ? lesson : index, trial, chances[event->action], luck));
        if (!isnan(chances[0])) {
            const pa_scored row = score(study, index, target);
            pa_ledger_add(&trial->ledger, &row);
        }
    }
    take_note(study, event);
    if (!study->kept)
        return PULLARM_OK;
    const pa_observation seen = pa_event_observation(&study->events, lesson);
    return pa_policy_learn(study->kept, &seen, 1, 1);
}

/* Sets what the ledgers need to know from the held rows. */
static pullarm_status open_ledgers(pa_study *study) {
    const pa_request *request = study->request;
    const pullarm_value *threshold = pa_member(request->settings, "switch_threshold");
    study->least_propensity = 1;
    for (const pa_event *e = study->events.list; e < study->events.list + study->held; e++)
        study->least_propensity = fmin(study->least_propensity, e->propensity);
    study->mean_reward = pa_events_mean_reward(&study->events);
    for (pa_trial *trial = study->trials; trial < study->trials + request->target_count; trial++) {
        trial->ledger.threshold = threshold->type == PULLARM_NULL ? sqrt((double)study->held)
                                                                  : pullarm_value_real(threshold);
        trial->replay.threshold = INFINITY;
        trial->predictions = (pa_range){study->mean_reward, study->mean_reward};
        if (trial->learns)
            PA_TRY(pa_target_create(trial->target, &study->log->shape, &trial->replayed));
    }
    return request->kept ? pa_target_create(request->kept, &study->log->shape, &study->kept)
                         : PULLARM_OK;
}

/* The policy that is saved is to recognise the log as it stands, not as it was dealt. */
static void retrace(pa_study *study) {
    study->kept->trail = (pa_trail){0};
    for (size_t i = 0; i < study->held; i++) {
        const pa_event *event = &study->events.list[study->order[i]];
        const pa_context context = pa_event_context(&study->events, study->order[i]);
        pa_trail_extend(&study->kept->trail, i, pa_arm_id(&context, event->action), event->reward);
    }
}

static pullarm_status study_held_rows(pa_study *study) {
    const pa_log *log = study->log;
    const size_t most = pa_get_size(study->request->settings, "train_rows");
    PA_TRY(read_events(study, most, held_bytes * fmax(1, (double)most / 100000)));
    study->held = study->events.count;
    if (log->outgrown)
        return PULLARM_OK;
    if (study->held == 0)
        return PA_INVALID("%s has no decision with a reward; %zu have none", log->name,
                          log->without_reward);
    PA_TRY(PA_ALLOC(study->order, study->held));
    PA_TRY(pa_events_by_time(&study->events, study->order));
    pa_replace_informed(study);
    PA_TRY(pa_cross_fit(study));
    PA_TRY(open_ledgers(study));
    for (size_t i = 0; i < study->held; i++) {
        PA_TRY(enter_event(study, study->order[i],
                           (study->lessons ? study->lessons : study->order)[i]));
        if (i % BLOCK == 0)
            PA_TRY(pa_progress(study->request->observer, "replaying", i, study->held));
    }
    if (study->kept)
        retrace(study);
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
        .events = {.shape = log->shape, .layers = 1 + request->target_count, .masked = log->masked},
        .rewards = {INFINITY, -INFINITY},
        .latest = -INFINITY,
    };
}

pullarm_status pa_study_run(pa_log *log, pa_study *study) {
    *study = new_study(log);
    PA_TRY(PA_ALLOC(study->trials, study->request->target_count));
    for (size_t index = 0; index < study->request->target_count; index++)
        PA_TRY(pa_trial_prepare(study, index));
    PA_TRY(study_held_rows(study));
    uint32_t block[BLOCK];
    for (uint32_t i = 0; i < BLOCK; i++)
        block[i] = i;
    while (!study->log->ended) {
        PA_TRY(read_events(study, BLOCK, INFINITY));
        PA_TRY(pa_fill_learned(study, (pa_selection){block, study->events.count}));
        for (size_t i = 0; i < study->events.count; i++)
            PA_TRY(enter_event(study, i, i));
    }
    for (size_t index = 0; index < study->request->target_count; index++)
        pa_ledger_add_alike(&study->trials[index].replay, &study->trials[index].passed, 0);
    return PULLARM_OK;
}

void pa_study_free(pa_study *study) {
    for (size_t index = 0; study->trials && index < study->request->target_count; index++) {
        pa_trial *trial = &study->trials[index];
        pullarm_policy_destroy(trial->frozen);
        pullarm_policy_destroy(trial->replayed);
        PA_FREE_ALL(trial->places, trial->chances, trial->eligible);
    }
    PA_FREE_ALL(study->trials, study->order, study->lessons);
    pa_events_free(&study->events);
    pa_predictor_destroy(study->reward_model);
    pa_predictor_destroy(study->action_model);
    pullarm_policy_destroy(study->kept);
}
