/* Cross-fitting (Chernozhukov et al. 2018): no model is asked about a row that it learned from.
 *
 * Shuffled folds suit a logger that stayed the same. One that was learning lets later actions
 * betray earlier rewards, so then the folds are runs of consecutive rows, and each is scored by a
 * model of the rows before it. */
#include "base/pool.h"
#include "offline/study.h"

#include <math.h>

typedef struct fitting {
    pa_study *study;
    size_t folds;
    bool forward;
    uint8_t *fold_of; /* by place in the study's order */
    size_t *learners; /* the trials that learn */
    size_t first_model, models;
} fitting;

/* What a task trains. Learners follow. */
enum { ACTION_MODEL, REWARD_MODEL, FIRST_LEARNER };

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
    f->folds = pa_get_size(f->study->request->settings, "folds") * (forward ? 2 : 1);
    pa_rng rng = pa_rng_at(f->study->rng, 0);
    for (size_t i = 0; i < rows; i++) {
        const size_t other = forward ? i : pa_rng_below(&rng, i + 1);
        f->fold_of[i] = f->fold_of[other];
        f->fold_of[other] =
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

/* One model for one fold. The fold after the last has no rows: its model is kept for the blocks. */
typedef struct task {
    size_t model, fold;
    pa_selection taught, asked;
    pa_pool *pool;
} task;

static pullarm_status fit_learner(const fitting *f, const task *t) {
    pa_events *events = &f->study->events;
    const size_t index = f->learners[t->model - FIRST_LEARNER];
    pa_trial *trial = &f->study->trials[index];
    if (f->forward && t->fold < f->folds / 2) {
        for (size_t i = 0; i < t->asked.count; i++)
            *pa_event_layer(events, t->asked.indices[i], 1 + index) = NAN;
        return pa_pool_advance(t->pool, t->taught.count + t->asked.count);
    }
    pullarm_policy *policy;
    PA_TRY(pa_target_create(trial->target, &events->shape, &policy));
    pullarm_status status = teach(policy, events, t->taught, t->pool);
    if (!status)
        status = ask_learner(policy, events, 1 + index, t->asked, t->pool);
    if (t->fold == f->folds)
        trial->frozen = policy;
    else
        pullarm_policy_destroy(policy);
    return status;
}

static pullarm_status fit_predictor(const fitting *f, const task *t) {
    pa_study *study = f->study;
    const bool of_rewards = t->model == REWARD_MODEL;
    pa_predictor *predictor;
    PA_TRY(pa_predictor_fit(of_rewards ? PA_PREDICT_REWARDS : PA_PREDICT_ACTIONS, &study->events,
                            t->taught, pa_rng_at(pa_rng_at(study->rng, 1 + t->model), t->fold),
                            &predictor));
    const pullarm_status status = pa_predictor_apply(predictor, &study->events, t->asked);
    if (t->fold == f->folds)
        *(of_rewards ? &study->rewards : &study->actions) = predictor;
    else
        pa_predictor_destroy(predictor);
    return status ? status : pa_pool_advance(t->pool, t->taught.count + t->asked.count);
}

static pullarm_status run_task(void *user, size_t index, pa_pool *pool) {
    const fitting *f = user;
    const size_t rows = f->study->held;
    task t = {f->first_model + index % f->models, index / f->models, .pool = pool};
    uint32_t *room;
    PA_TRY(PA_ALLOC(room, 2 * rows));
    t.taught.indices = room;
    t.asked.indices = room + rows;
    for (size_t i = 0; i < rows; i++)
        if (f->fold_of[i] == t.fold)
            room[rows + t.asked.count++] = f->study->order[i];
        else if (!f->forward || f->fold_of[i] < t.fold)
            room[t.taught.count++] = f->study->order[i];
    pullarm_status status = t.model < FIRST_LEARNER ? fit_predictor(f, &t) : fit_learner(f, &t);
    if (!status)
        status = pa_pool_advance(pool, rows - t.taught.count - t.asked.count);
    free(room);
    return status;
}

static pullarm_status fit_models(fitting *f, size_t first, size_t end, const char *name) {
    const pa_study *study = f->study;
    f->first_model = first;
    f->models = end - first;
    const size_t tasks = f->models * (f->folds + !study->log->ended);
    if (tasks == 0)
        return PULLARM_OK;
    return pa_pool_run(&(pa_work){tasks, pa_get_size(study->request->settings, "jobs"), run_task, f,
                                  study->request->observer, name, tasks * study->held});
}

static pullarm_status fit_all(fitting *f) {
    pa_study *study = f->study;
    const pullarm_value *settings = study->request->settings;
    PA_TRY(PA_ALLOC(f->fold_of, study->held));
    PA_TRY(PA_ALLOC(f->learners, study->request->target_count));
    size_t learners = 0;
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].learns)
            f->learners[learners++] = index;
    study->forward = pa_is(settings, "split", "auto") ? propensities_drift(study)
                                                      : pa_is(settings, "split", "forward");
    if (!study->log->has_propensities) {
        assign_folds(f, false);
        PA_TRY(fit_models(f, ACTION_MODEL, REWARD_MODEL, "estimating propensities"));
    }
    assign_folds(f, study->forward);
    return fit_models(f, study->log->predictions ? FIRST_LEARNER : REWARD_MODEL,
                      FIRST_LEARNER + learners, "cross-fitting");
}

pullarm_status pa_cross_fit(pa_study *study) {
    fitting f = {.study = study};
    const pullarm_status status = fit_all(&f);
    PA_FREE_ALL(f.fold_of, f.learners);
    return status;
}

pullarm_status pa_fill_learned(pa_study *study, pa_selection block) {
    if (study->actions)
        PA_TRY(pa_predictor_apply(study->actions, &study->events, block));
    if (study->rewards)
        PA_TRY(pa_predictor_apply(study->rewards, &study->events, block));
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].frozen)
            PA_TRY(
                ask_learner(study->trials[index].frozen, &study->events, 1 + index, block, NULL));
    return PULLARM_OK;
}
