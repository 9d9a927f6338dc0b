/* Cross-fitting (Chernozhukov et al. 2018): no model is asked about a row that it learned from.
 *
 * Shuffled folds suit a logger that stayed the same. One that was learning lets later actions
 * betray earlier rewards, so then the folds are runs of consecutive rows, and each is scored by a
 * model of the rows before it. */
#include "base/pool.h"
#include "offline/study.h"

#include <math.h>
#include <string.h>

/* With this many rows, three folds leave each model plenty, at half the cost of five. */
enum { MANY_ROWS = 50000 };
/* The rows of a fold on which a learner's progress is measured. */
enum { PROBED = 1000 };

/* One model for one fold. The last fold's is kept, for the rows that stream past. */
typedef struct task {
    pa_study *study;
    size_t model, fold;
    bool keep;
    pa_selection taught, asked;
    pa_pool *pool;
} task;

typedef struct fitting {
    pa_study *study;
    size_t folds;
    bool forward;
    uint8_t *fold_of;      /* by event */
    const uint32_t *order; /* in which models are given the events */
    size_t models;         /* for each fold */
    pullarm_status (*fit)(const struct fitting *f, const task *t);
    size_t *learners; /* the trials that learn */
    double *gains;    /* [fold][learner]: summed over the fold's rows */
} fitting;

/* A logger that learns grows surer. This is Cox and Stuart's (1955) sign test for a trend. */
static bool propensities_drift(const pa_study *study) {
    const pa_event *events = study->events.list;
    const size_t half = study->held / 2;
    double rises = 0;
    double falls = 0;
    for (size_t i = 0; i < half; i++) {
        const double step =
            events[study->order[half + i]].propensity - events[study->order[i]].propensity;
        rises += step > 1e-6;
        falls += step < -1e-6;
    }
    return fabs(rises - falls) > 4 * sqrt(rises + falls);
}

/* Going forward there are twice as many folds, which grow, so that few rows meet a model that knows
 * little. Policies are scored on the later half of them: all but the first quarter of the rows. */
static void assign_folds(fitting *f, bool forward) {
    const size_t rows = f->study->held;
    f->forward = forward;
    f->folds = f->study->folds * (forward ? 2 : 1);
    const uint32_t *order = f->study->order;
    pa_rng rng = pa_rng_at(f->study->rng, 0);
    for (size_t i = 0; i < rows; i++) {
        const size_t other = forward ? i : pa_rng_below(&rng, i + 1);
        f->fold_of[order[i]] = f->fold_of[order[other]];
        f->fold_of[order[other]] =
            (uint8_t)(forward ? (size_t)(sqrt((double)i / (double)rows) * (double)f->folds)
                              : i % f->folds);
    }
}

static pullarm_status ask_learner(pullarm_policy *policy, const pa_events *events, size_t layer,
                                  pa_selection rows, pa_pool *pool) {
    for (size_t i = 0; i < rows.count; i++) {
        const pa_context context = pa_event_context(events, rows.indices[i]);
        PA_TRY(pa_chances_of(policy, &context, pa_event_layer(events, rows.indices[i], layer)));
        PA_TRY(pa_pool_advance(pool, 1));
    }
    return PULLARM_OK;
}

static pullarm_status teach(pullarm_policy *policy, const pa_events *events, pa_selection rows,
                            pa_pool *pool) {
    for (size_t i = 0; i < rows.count; i++) {
        const pa_observation seen = pa_event_observation(events, rows.indices[i]);
        PA_TRY(pa_policy_learn(policy, &seen, 1, 1));
        PA_TRY(pa_pool_advance(pool, 1));
    }
    return PULLARM_OK;
}

/* Asks the policy about the rows, and gives what the reward model expects it to earn on one. */
static pullarm_status probe(pullarm_policy *policy, const pa_events *events, size_t layer,
                            pa_selection rows, double *value) {
    PA_TRY(ask_learner(policy, events, layer, rows, NULL));
    *value = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const double *rewards = pa_event_layer(events, rows.indices[i], 0);
        const double *chances = pa_event_layer(events, rows.indices[i], layer);
        for (size_t arm = 0; arm < events->list[rows.indices[i]].arms; arm++)
            *value += chances[arm] * rewards[arm] / (double)rows.count;
    }
    return PULLARM_OK;
}

/* A fold's policy lacks a share of the log, and where learning is still steep, it earns much less
 * than the one that is saved. What it gained from the last such share of its own rows measures
 * that, and errs on the generous side, as learning slows. */
static pullarm_status train_and_ask(pullarm_policy *policy, const task *t, size_t layer,
                                    double *gain) {
    const pa_events *events = &t->study->events;
    const size_t early = t->taught.count * t->taught.count / t->study->held;
    const pa_selection probed = pa_selection_head(t->asked, PROBED);
    double before;
    double after;
    PA_TRY(teach(policy, events, pa_selection_head(t->taught, early), t->pool));
    PA_TRY(probe(policy, events, layer, probed, &before));
    PA_TRY(teach(policy, events, pa_selection_tail(t->taught, early), t->pool));
    PA_TRY(probe(policy, events, layer, probed, &after));
    PA_TRY(pa_pool_advance(t->pool, probed.count));
    PA_TRY(ask_learner(policy, events, layer, pa_selection_tail(t->asked, probed.count), t->pool));
    *gain = (after - before) * (double)t->asked.count;
    return t->keep ? teach(policy, events, t->asked, NULL) : PULLARM_OK;
}

static pullarm_status fit_learner(const fitting *f, const task *t) {
    const pa_events *events = &t->study->events;
    const size_t index = f->learners[t->model];
    pa_trial *trial = &t->study->trials[index];
    if (f->forward && t->fold < f->folds / 2) {
        for (size_t i = 0; i < t->asked.count; i++)
            *pa_event_layer(events, t->asked.indices[i], 1 + index) = NAN;
        return pa_pool_advance(t->pool, t->taught.count + t->asked.count);
    }
    pullarm_policy *policy;
    PA_TRY(pa_target_create(trial->target, &events->shape, &policy));
    const pullarm_status status =
        train_and_ask(policy, t, 1 + index, &f->gains[t->fold * f->models + t->model]);
    if (t->keep)
        trial->frozen = policy;
    else
        pullarm_policy_destroy(policy);
    return status;
}

static pullarm_status fit_predictor(const task *t, pa_prediction what, pa_predictor **kept) {
    const pa_rng rng = pa_rng_at(pa_rng_at(t->study->rng, 1 + what), t->fold);
    pa_predictor *predictor;
    PA_TRY(pa_predictor_fit(what, &t->study->events, t->taught, rng, &predictor));
    const pullarm_status status = pa_predictor_apply(predictor, &t->study->events, t->asked);
    if (t->keep)
        *kept = predictor;
    else
        pa_predictor_destroy(predictor);
    return status ? status : pa_pool_advance(t->pool, t->taught.count + t->asked.count);
}

static pullarm_status fit_actions(const fitting *f, const task *t) {
    return fit_predictor(t, PA_PREDICT_ACTIONS, &f->study->action_model);
}

static pullarm_status fit_rewards(const fitting *f, const task *t) {
    return fit_predictor(t, PA_PREDICT_REWARDS, &f->study->reward_model);
}

static pullarm_status run_task(void *user, size_t index, pa_pool *pool) {
    const fitting *f = user;
    const size_t rows = f->study->held;
    task t = {f->study, index % f->models, index / f->models, .pool = pool};
    t.keep = t.fold + 1 == f->folds && !f->study->log->ended;
    uint32_t *room;
    PA_TRY(PA_ALLOC(room, 2 * rows));
    t.taught.indices = room;
    t.asked.indices = room + rows;
    for (const uint32_t *event = f->order; event < f->order + rows; event++)
        if (f->fold_of[*event] == t.fold)
            room[rows + t.asked.count++] = *event;
        else if (!f->forward || f->fold_of[*event] < t.fold)
            room[t.taught.count++] = *event;
    pullarm_status status = f->fit(f, &t);
    if (!status)
        status = pa_pool_advance(pool, rows - t.taught.count - t.asked.count);
    free(room);
    return status;
}

static pullarm_status fit_models(fitting *f, pullarm_status (*fit)(const fitting *, const task *),
                                 size_t models, const char *name) {
    const pa_request *request = f->study->request;
    const size_t tasks = models * f->folds;
    f->fit = fit;
    f->models = models;
    return pa_pool_run(&(pa_work){tasks, pa_get_size(request->settings, "jobs"), run_task, f,
                                  request->observer, name, tasks * f->study->held});
}

/* Rows without times may be sorted by anything, which a policy would take for a change over time.
 */
static pullarm_status deal_lessons(pa_study *study) {
    PA_TRY(PA_ALLOC(study->lessons, study->held));
    memcpy(study->lessons, study->order, study->held * sizeof *study->order);
    return pa_events_deal(&study->events, study->lessons, study->held);
}

static pullarm_status fit_learners(fitting *f) {
    pa_study *study = f->study;
    size_t count = 0;
    PA_TRY(PA_ALLOC(f->learners, study->request->target_count));
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].learns)
            f->learners[count++] = index;
    if (!study->forward && (count || study->request->kept))
        PA_TRY(deal_lessons(study));
    if (count == 0)
        return PULLARM_OK;
    f->order = study->lessons ? study->lessons : study->order;
    PA_TRY(PA_ALLOC(f->gains, count * f->folds));
    PA_TRY(fit_models(f, fit_learner, count, "training the policies"));
    for (size_t i = 0; i < count * f->folds; i++)
        study->trials[f->learners[i % count]].training_gains += f->gains[i];
    return PULLARM_OK;
}

static pullarm_status fit_all(fitting *f) {
    pa_study *study = f->study;
    PA_TRY(PA_ALLOC(f->fold_of, study->held));
    if (!study->log->has_propensities) {
        assign_folds(f, false);
        PA_TRY(fit_models(f, fit_actions, 1, "estimating propensities"));
    }
    assign_folds(f, study->forward);
    if (!study->log->predictions)
        PA_TRY(fit_models(f, fit_rewards, 1, "modelling the rewards"));
    return fit_learners(f);
}

pullarm_status pa_cross_fit(pa_study *study) {
    const pullarm_value *settings = study->request->settings;
    study->folds = pa_has(settings, "folds") ? pa_get_size(settings, "folds")
                   : study->held < MANY_ROWS ? 5
                                             : 3;
    study->forward = pa_is(settings, "split", "auto") ? propensities_drift(study)
                                                      : pa_is(settings, "split", "forward");
    fitting f = {.study = study, .order = study->order};
    const pullarm_status status = fit_all(&f);
    PA_FREE_ALL(f.fold_of, f.learners, f.gains);
    return status;
}

pullarm_status pa_fill_learned(pa_study *study, pa_selection block) {
    if (study->action_model)
        PA_TRY(pa_predictor_apply(study->action_model, &study->events, block));
    if (study->reward_model)
        PA_TRY(pa_predictor_apply(study->reward_model, &study->events, block));
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].frozen)
            PA_TRY(
                ask_learner(study->trials[index].frozen, &study->events, 1 + index, block, NULL));
    return PULLARM_OK;
}
