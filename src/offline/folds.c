/* Cross-fitting (Chernozhukov et al. 2018): no model is asked about a row that it learned from.
 *
 * Shuffled folds suit a logger that stayed the same. One that was learning lets later actions
 * betray earlier rewards, so then the folds are runs of consecutive rows, and each is scored by a
 * model of the rows before it. Either way the rows that depend on each other share a fold. */
#include "base/pool.h"
#include "offline/scorer.h"

#include <math.h>
#include <string.h>

/* With this many rows, three folds leave each model plenty, at half the cost of five. */
enum { MANY_ROWS = 50000 };
/* The rows of a fold on which a learner's progress is measured. */
enum { PROBED = 1000 };

/* One model for one fold. The last fold's policy is kept, for the rows that stream past. */
typedef struct task {
    pa_study *study;
    size_t model, fold;
    bool keep;
    pa_selection taught, withheld; /* in the order in which they are learned */
    pa_selection asked;            /* the withheld ones, by time */
    pa_pool *pool;
} task;

/* What a fold's policy made of the last of its lessons, summed over rows that it has not seen. */
typedef struct progress {
    double gain;    /* in expected reward */
    double changes; /* squared, of the rows' weights */
    double spread;  /* of those about the logger's, which are 1 */
} progress;

typedef struct fitting {
    pa_study *study;
    size_t folds;
    bool forward;
    const uint32_t *order; /* in which models are given the events */
    size_t models;         /* for each fold */
    pullarm_status (*fit)(const struct fitting *f, const task *t);
    size_t *learners; /* the trials that learn */
    progress *made;   /* [fold][learner] */
} fitting;

/* By its arms or by its propensities, and so not by time. */
static bool is_sorted(const pa_study *study) {
    size_t changes = 0;
    bool rises = false;
    bool falls = false;
    for (size_t i = 1; i < study->held; i++) {
        const pa_event *before = &study->events.list[study->order[i - 1]];
        const pa_event *event = &study->events.list[study->order[i]];
        changes += event->action != before->action;
        rises |= event->propensity > before->propensity;
        falls |= event->propensity < before->propensity;
    }
    return changes < study->log->shape.arms || !rises || !falls;
}

/* A logger that learns grows surer. This is Cox and Stuart's (1955) sign test for a trend. */
static bool propensities_drift(const pa_study *study) {
    const pa_event *events = study->events.list;
    const size_t half = study->held / (2 * study->log->slots) * study->log->slots;
    double rises = 0;
    double falls = 0;
    for (size_t i = 0; i < half; i++) {
        const pa_event *early = &events[study->order[i]];
        const pa_event *late = &events[study->order[half + i]];
        const double step = early->slot == late->slot ? late->propensity - early->propensity : 0;
        rises += step > 1e-6;
        falls += step < -1e-6;
    }
    return fabs(rises - falls) > 4 * sqrt(rises + falls) && !is_sorted(study);
}

/* Numbers the sets of rows that must share a fold, in order of their first row, and writes each
 * row's set. Going forward, a unit whose arms were drawn apart may be split: its past betrays
 * nothing. */
static pullarm_status number_sets(const pa_study *study, bool forward, uint32_t *sets,
                                  size_t *count) {
    pa_vocabulary numbers = {0};
    pullarm_status status = PULLARM_OK;
    *count = 0;
    for (size_t rank = 0; rank < study->held && !status; rank++) {
        const pa_event *event = &study->events.list[study->order[rank]];
        const uint64_t key = forward && !study->units.tied ? event->id : event->unit;
        const size_t known = key ? pa_vocabulary_find_key(&numbers, key) : PA_UNKNOWN;
        sets[study->order[rank]] = (uint32_t)(known != PA_UNKNOWN ? known : (*count)++);
        if (key && known == PA_UNKNOWN)
            status = pa_vocabulary_add_key(&numbers, key, *count - 1);
    }
    pa_vocabulary_free(&numbers);
    return status;
}

/* Going forward there are twice as many folds, which grow, so that few rows meet a model that knows
 * little. Policies are scored on the later half of them: all but the first quarter of the rows. */
static pullarm_status assign_folds(fitting *f, bool forward) {
    const pa_study *study = f->study;
    f->forward = forward;
    f->folds = study->folds * (forward ? 2 : 1);
    uint32_t *sets;
    size_t count;
    PA_TRY(PA_ALLOC(sets, 2 * study->held));
    uint32_t *folds = sets + study->held;
    const pullarm_status status = number_sets(study, forward, sets, &count);
    pa_rng rng = pa_rng_at(study->rng, 0);
    for (size_t i = 0; i < count; i++) {
        const size_t other = forward ? i : pa_rng_below(&rng, i + 1);
        folds[i] = folds[other];
        folds[other] =
            (uint32_t)(forward ? (size_t)(sqrt((double)i / (double)count) * (double)f->folds)
                               : i % f->folds);
    }
    for (size_t i = 0; i < study->held; i++)
        study->fold_of[i] = (uint8_t)folds[sets[i]];
    free(sets);
    return status;
}

/* One learner on one fold. */
typedef struct pupil {
    const task *task;
    size_t index;
    pullarm_policy *policy;
    pa_scorer scorer;
} pupil;

static pullarm_status ask(pupil *p, pa_selection rows, pa_pool *pool) {
    for (size_t i = 0; i < rows.count; i++) {
        PA_TRY(pa_scorer_begin(&p->scorer, rows.indices[i]));
        PA_TRY(pa_scorer_ask(&p->scorer, p->index, p->policy));
        PA_TRY(pa_pool_advance(pool, 1));
    }
    return pa_scorer_finish(&p->scorer);
}

static pullarm_status teach(const pupil *p, pa_selection rows, pa_pool *pool) {
    const pa_study *study = p->task->study;
    for (size_t i = 0; i < rows.count; i++) {
        const pa_observation seen =
            pa_event_observation(&study->events, rows.indices[i], study->usual_weight);
        if (study->events.list[rows.indices[i]].rank >= study->trials[p->index].known)
            PA_TRY(pa_policy_learn(p->policy, &seen, 1, 1));
        PA_TRY(pa_pool_advance(pool, 1));
    }
    return PULLARM_OK;
}

/* Asks the policy about the rows. Gives each one's weight, and the mean that the reward model
 * expects it to earn. */
static pullarm_status probe(pupil *p, pa_selection rows, double *weights, double *value) {
    const pa_study *study = p->task->study;
    PA_TRY(ask(p, rows, NULL));
    *value = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const pa_assessment *seen = pa_assessment_at(study, rows.indices[i], p->index);
        weights[i] = seen->chance / study->events.list[rows.indices[i]].propensity;
        *value += seen->expected / (double)rows.count;
    }
    return PULLARM_OK;
}

/* A fold's policy lacks a share of the log, and where learning is still steep, it earns much less
 * than the one that is saved. What it gained from the last such share of its own rows measures
 * that, and errs on the generous side, as learning slows. */
static pullarm_status train_and_ask(pupil *p, progress *made) {
    const task *t = p->task;
    const size_t early = t->taught.count * t->taught.count / t->study->held;
    const pa_selection probed = pa_selection_head(t->asked, PROBED);
    double before;
    double after;
    double weights[2][PROBED];
    PA_TRY(pa_scorer_init(&p->scorer, t->study, p->index, 1));
    PA_TRY(teach(p, pa_selection_head(t->taught, early), t->pool));
    PA_TRY(probe(p, probed, weights[0], &before));
    PA_TRY(teach(p, pa_selection_tail(t->taught, early), t->pool));
    PA_TRY(probe(p, probed, weights[1], &after));
    PA_TRY(pa_pool_advance(t->pool, probed.count));
    PA_TRY(ask(p, pa_selection_tail(t->asked, probed.count), t->pool));
    made->gain = (after - before) * (double)t->asked.count;
    for (size_t i = 0; i < probed.count; i++) {
        made->changes += pow(weights[1][i] - weights[0][i], 2);
        made->spread += pow(weights[1][i] - 1, 2);
    }
    return t->keep ? teach(p, t->withheld, NULL) : PULLARM_OK;
}

static pullarm_status fit_learner(const fitting *f, const task *t) {
    pupil p = {t, f->learners[t->model], .policy = NULL};
    pa_trial *trial = &t->study->trials[p.index];
    if (f->forward && t->fold < f->folds / 2) {
        for (size_t i = 0; i < t->asked.count; i++)
            pa_assessment_at(t->study, t->asked.indices[i], p.index)->chance = NAN;
        return pa_pool_advance(t->pool, t->taught.count + t->asked.count);
    }
    PA_TRY(pa_target_create(trial->target, &t->study->events.shape, &p.policy));
    const pullarm_status status = train_and_ask(&p, &f->made[t->fold * f->models + t->model]);
    pa_scorer_free(&p.scorer);
    if (t->keep)
        trial->frozen = p.policy;
    else
        pullarm_policy_destroy(p.policy);
    return status;
}

static pullarm_status fit_predictor(const task *t, pa_prediction what, pa_predictor **predictor) {
    const pa_rng rng = pa_rng_at(pa_rng_at(t->study->rng, 1 + what), t->fold);
    PA_TRY(pa_predictor_fit(what, &t->study->events, t->taught, rng, predictor));
    return pa_pool_advance(t->pool, t->taught.count + t->asked.count);
}

static pullarm_status fit_actions(const fitting *f, const task *t) {
    pa_predictor *predictor;
    pa_predictor_room *room = NULL;
    pullarm_status status = fit_predictor(t, PA_PREDICT_ACTIONS, &predictor);
    if (!status)
        status = pa_predictor_room_create(predictor, &room);
    if (!status)
        status = pa_predict_propensities(predictor, room, &t->study->events, t->asked);
    pa_predictor_room_destroy(room);
    if (t->keep)
        f->study->action_model = predictor;
    else
        pa_predictor_destroy(predictor);
    return status;
}

static pullarm_status fit_rewards(const fitting *f, const task *t) {
    return fit_predictor(t, PA_PREDICT_REWARDS, &f->study->reward_models[t->fold]);
}

static pullarm_status run_task(void *user, size_t index, pa_pool *pool) {
    const fitting *f = user;
    const pa_study *study = f->study;
    const size_t rows = study->held;
    task t = {f->study, index % f->models, index / f->models, .pool = pool};
    t.keep = t.fold + 1 == f->folds && !study->log->ended;
    uint32_t *room;
    PA_TRY(PA_ALLOC(room, 3 * rows));
    t.taught.indices = room;
    t.withheld.indices = room + rows;
    t.asked.indices = room + 2 * rows;
    for (size_t i = 0; i < rows; i++) {
        const size_t fold = study->fold_of[f->order[i]];
        if (fold == t.fold)
            room[rows + t.withheld.count++] = f->order[i];
        else if (!f->forward || fold < t.fold)
            room[t.taught.count++] = f->order[i];
        if (study->fold_of[study->order[i]] == t.fold)
            room[2 * rows + t.asked.count++] = study->order[i];
    }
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

/* A lucky row both scores one fold's policy and teaches the others', so shuffled folds err
 * together. That adds the variance which each other fold's lessons cause, and at most doubles it,
 * as it does where no arm is better and the policies follow the noise. */
static void sum_up(const fitting *f, size_t learner) {
    pa_trial *trial = &f->study->trials[f->learners[learner]];
    progress all = {0};
    for (size_t fold = 0; fold < f->folds; fold++) {
        const progress *made = &f->made[fold * f->models + learner];
        all = (progress){all.gain + made->gain, all.changes + made->changes,
                         all.spread + made->spread};
    }
    trial->training_gains = all.gain;
    if (!f->forward && all.changes > 0)
        trial->fold_covariance = fmin((double)(f->folds - 1) * all.changes / all.spread, 1);
}

static pullarm_status fit_learners(fitting *f) {
    pa_study *study = f->study;
    size_t count = 0;
    PA_TRY(PA_ALLOC(f->learners, study->request->target_count));
    for (size_t index = 0; index < study->request->target_count; index++)
        if (study->trials[index].learns)
            f->learners[count++] = index;
    if (count == 0)
        return PULLARM_OK;
    if (!study->forward)
        PA_TRY(deal_lessons(study));
    f->order = study->lessons ? study->lessons : study->order;
    PA_TRY(PA_ALLOC(f->made, count * f->folds));
    PA_TRY(fit_models(f, fit_learner, count, "training the policies"));
    for (size_t learner = 0; learner < count; learner++)
        sum_up(f, learner);
    return PULLARM_OK;
}

static pullarm_status fit_all(fitting *f) {
    pa_study *study = f->study;
    PA_TRY(PA_ALLOC(study->fold_of, study->held));
    if (!study->log->has_propensities) {
        PA_TRY(assign_folds(f, false));
        PA_TRY(fit_models(f, fit_actions, 1, "estimating propensities"));
    }
    PA_TRY(assign_folds(f, study->forward));
    if (!study->events.list->predictions) {
        study->model_count = f->folds;
        PA_TRY(PA_ALLOC(study->reward_models, f->folds));
        PA_TRY(fit_models(f, fit_rewards, 1, "modelling the rewards"));
    }
    return fit_learners(f);
}

pullarm_status pa_cross_fit(pa_study *study) {
    const pullarm_value *settings = study->request->settings;
    study->folds = pa_has(settings, "folds") ? pa_get_size(settings, "folds")
                   : study->held < MANY_ROWS ? 5
                                             : 3;
    study->forward = pa_is(settings, "split", "auto")
                         ? study->log->learning || propensities_drift(study)
                         : pa_is(settings, "split", "forward");
    fitting f = {.study = study, .order = study->order};
    const pullarm_status status = fit_all(&f);
    PA_FREE_ALL(f.learners, f.made);
    return status;
}
