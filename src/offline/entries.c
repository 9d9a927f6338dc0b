/* From a target's assessment of an event to the rows of its ledgers. */
#include "offline/scorer.h"

#include <math.h>

pullarm_status pa_open_ledgers(pa_study *study) {
    const pa_request *request = study->request;
    const pa_ledger blank = {.origin = study->mean_reward, .threshold = INFINITY};
    study->logged = blank;
    study->least_propensity = 1;
    study->heft = (pa_range){INFINITY, INFINITY};
    for (const pa_event *e = study->events.list; e < study->events.list + study->held; e++) {
        study->least_propensity = fmin(study->least_propensity, e->propensity);
        study->heft.least = study->heft.most = fmin(study->heft.most, e->weight);
    }
    for (pa_trial *trial = study->trials; trial < study->trials + request->target_count; trial++) {
        for (pa_book book = 0; book < PA_BOOKS; book++)
            trial->ledgers[book] = blank;
        trial->ledgers[PA_BOOK_ROWS].threshold =
            pa_has(request->settings, "switch_threshold")
                ? pa_get_real(request->settings, "switch_threshold")
                : sqrt((double)study->held);
        trial->predictions = (pa_range){study->mean_reward, study->mean_reward};
        if (trial->learns)
            PA_TRY(pa_target_create(trial->target, &study->log->shape, &trial->replayed));
        if (trial->target->kind != PA_TARGET_LEARNER || !pa_has(request->settings, "save"))
            continue;
        PA_TRY(pa_target_create(trial->target, &study->log->shape, &trial->kept));
        PA_TRY(pa_policy_keep_sketch(trial->kept));
    }
    return PULLARM_OK;
}

/* A slot that was filled after others is reached only as often as the target agrees on those
 * (Precup, Sutton and Singh 2000). Where slots share one reward, each shows only its own part of
 * the difference that the target makes, and the parts add up (Swaminathan et al. 2017). */
pa_scored pa_score(const pa_study *study, pa_trial *trial, const pa_event *event,
                   const pa_assessment *seen) {
    const double weight = seen->chance / event->propensity;
    pa_scored row = {event->reward, weight, seen->top / event->propensity, seen->predicted,
                     seen->expected};
    if (study->log->paging == PA_SEQUENTIAL) {
        const double before = event->continues ? trial->page.weight : 1;
        row.weight = trial->page.weight = before * weight;
        row.possible_weight *= before;
        row.expected = study->mean_reward + before * (row.expected - study->mean_reward);
    } else if (study->log->paging == PA_FACTORED) {
        const double slots = (double)study->log->slots;
        row.weight = 1 + slots * (weight - 1);
        row.possible_weight = 1 + slots * (row.possible_weight - 1);
        row.expected = row.predicted + slots * (row.expected - row.predicted);
    }
    return row;
}

/* The pseudo-inverse weight of a uniform page of l among m arms, in its closed form. */
static double page_weight(double l, double m, double matches, double overlap) {
    return l < m ? 1 + (m - 1) * (matches + (overlap - l) / (m - l)) : (m - 1) * matches - m + 2;
}

static pullarm_status enter_page(const pa_study *study, pa_trial *trial, const pa_event *event,
                                 const pa_assessment *seen) {
    if (!event->continues)
        memset(&trial->page, 0, sizeof trial->page);
    trial->page.matches += seen->chance;
    trial->page.overlap += seen->overlap;
    trial->page.rewards += event->reward;
    if (++trial->page.slots < study->log->slots)
        return PULLARM_OK;
    const double slots = (double)trial->page.slots;
    const double weight = page_weight(slots, (double)pa_eligible_count(study, event),
                                      trial->page.matches, trial->page.overlap);
    const pa_scored page = {trial->page.rewards / slots, weight, .predicted = study->mean_reward,
                            .expected = study->mean_reward};
    return pa_ledger_add(&trial->ledgers[PA_BOOK_PAGES], &page, event->weight, event->group);
}

static pullarm_status enter_assessment(const pa_study *study, pa_trial *trial,
                                       const pa_event *event, const pa_assessment *seen) {
    pa_scored row = pa_score(study, trial, event, seen);
    pa_range_add(&trial->predictions, seen->least);
    pa_range_add(&trial->predictions, seen->most);
    PA_TRY(pa_ledger_add(&trial->ledgers[PA_BOOK_ROWS], &row, event->weight, event->group));
    if (study->clusters) {
        row.weight = row.possible_weight = seen->cluster_chance / event->propensity;
        PA_TRY(pa_ledger_add(&trial->ledgers[PA_BOOK_CLUSTERS], &row, event->weight, event->group));
    }
    const bool paged = study->log->slots > 1 && study->log->paging == PA_RANKED && study->uniform;
    return paged ? enter_page(study, trial, event, seen) : PULLARM_OK;
}

static pullarm_status teach(const pa_study *study, pullarm_policy *policy, size_t index) {
    const pa_observation seen = pa_event_observation(&study->events, index, study->usual_weight);
    return pa_policy_learn(policy, &seen, 1, 1);
}

/* Has a learner choose for the event, and learn from it if it agrees. */
static pullarm_status rehearse(const pa_study *study, pullarm_policy *policy, size_t index,
                               bool *agrees) {
    const pa_event *event = &study->events.list[index];
    const pa_context context = pa_event_context(&study->events, index, study->eligible);
    uint32_t arms[PA_MAX_SLOTS];
    const size_t k = pa_slots_filled(study, event);
    PA_TRY(pa_policy_choose(policy, &context, &(pullarm_choices){.arms = arms, .k = k}));
    *agrees = event->slot < k && arms[event->slot] == event->action;
    return *agrees ? teach(study, policy, index) : PULLARM_OK;
}

/* Rejection sampling: a row is kept with a chance that makes the log look uniform, and then only if
 * the target chooses the same action. A learner learns from those rows alone. */
static pullarm_status replay(const pa_study *study, size_t index, pa_trial *trial, double chance,
                             double luck) {
    const pa_event *event = &study->events.list[index];
    const double rarest = PA_MIN(study->least_propensity, event->propensity);
    bool kept = luck * event->propensity < rarest * (trial->learns ? 1 : chance);
    if (kept && trial->learns)
        PA_TRY(rehearse(study, trial->replayed, index, &kept));
    pa_ledger *ledger = &trial->ledgers[PA_BOOK_REPLAY];
    return kept ? pa_ledger_add(ledger, &(pa_scored){event->reward, .weight = 1 / rarest},
                                event->weight, event->group)
                : pa_ledger_add_reward(ledger, event->reward, event->weight, event->group);
}

/* Adds an event to what is known of the log as a whole. */
static pullarm_status take_note(pa_study *study, const pa_event *event) {
    double *heft = event->reward > study->mean_reward ? &study->heft.most : &study->heft.least;
    *heft = PA_MAX(*heft, event->weight);
    pa_range_add(&study->rewards, event->reward);
    study->above_mean += event->reward > study->mean_reward;
    study->uniform &= fabs(event->propensity * (double)pa_eligible_count(study, event) - 1) < 0.02;
    study->decisions += !event->continues;
    study->propensity_sum += event->propensity;
    study->unsorted |= event->time < study->latest;
    study->latest = event->time;
    return pa_ledger_add_reward(&study->logged, event->reward, event->weight, event->group);
}

/* It may come out at any row that a saved policy has learned from those so far. */
static pullarm_status drop_known_rows(const pa_study *study, pa_trial *trial, const pa_event *event,
                                      size_t rank) {
    if (!pa_follow_trail(trial, event, rank))
        return PULLARM_OK;
    for (pa_book book = 0; book < PA_BOOKS; book++)
        pa_ledger_clear(&trial->ledgers[book]);
    return trial->target == study->request->continued
               ? PA_INVALID(
                     "%.80s has learned from the first %zu rows already; give it only new rows",
                     trial->target->label, trial->known)
               : PULLARM_OK;
}

pullarm_status pa_enter(pa_study *study, size_t index, size_t lesson) {
    const pa_event *event = &study->events.list[index];
    const size_t rank = study->logged.rows;
    const size_t lesson_rank = study->streaming ? rank : study->events.list[lesson].rank;
    const double luck = pa_rng_uniform(&study->coins);
    /* Groups are dealt at random, so each entry would otherwise wait for memory. */
    const size_t coming = study->events.list[PA_MIN(index + 6, study->events.count - 1)].group;
    pa_ledger_prefetch(&study->logged, coming);
    PA_TRY(take_note(study, event));
    for (size_t target = 0; target < study->request->target_count; target++) {
        pa_trial *trial = &study->trials[target];
        const pa_assessment *seen = pa_assessment_at(study, index, target);
        pa_ledger_prefetch(&trial->ledgers[PA_BOOK_ROWS], coming);
        pa_ledger_prefetch(&trial->ledgers[PA_BOOK_REPLAY], coming);
        if (trial->target->saved && !trial->learns)
            PA_TRY(drop_known_rows(study, trial, event, rank));
        if (study->log->paging == PA_RANKED && (trial->learns ? lesson_rank : rank) >= trial->known)
            PA_TRY(replay(study, trial->learns ? lesson : index, trial, seen->chance, luck));
        if (trial->kept && lesson_rank >= trial->known)
            PA_TRY(teach(study, trial->kept, lesson));
        if (rank >= trial->known && !isnan(seen->chance))
            PA_TRY(enter_assessment(study, trial, event, seen));
    }
    return PULLARM_OK;
}
