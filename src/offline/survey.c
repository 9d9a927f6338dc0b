/* What the held rows show of the log, before any model is fitted. */
#include "offline/clusters.h"
#include "offline/study.h"

#include <math.h>

/* Rows for each cluster of items, so that a policy's choices are matched often enough. */
enum { CLUSTER_ROWS = 500, FEWEST_CLUSTERS = 8, MOST_CLUSTERS = 256 };

/* Policies count a weight as that many rows. Over the usual weight, the rows then count for as many
 * as would make their mean reward equally precise. */
static void weigh_rows(pa_study *study) {
    const pa_events *events = &study->events;
    double total = 0;
    double spread = 0;
    double variance = 0;
    study->mean_reward = pa_events_mean_reward(events);
    for (const pa_event *e = events->list; e < events->list + events->count; e++) {
        const double square = e->weight * pow(e->reward - study->mean_reward, 2);
        total += e->weight;
        spread += square;
        variance += e->weight * square;
        study->implied_arms += e->propensity > 0 ? e->weight / e->propensity : 0;
    }
    study->implied_arms /= total;
    study->usual_weight = spread > 0 ? variance / spread : total / (double)events->count;
}

/* A table of items, or a policy that goes on learning, may know arms that the logger never offered.
 * The propensities tell that from arms that were merely never drawn. */
static pullarm_status find_shown(pa_study *study) {
    const pa_log *log = study->log;
    if (log->masked || !(log->catalogue || study->request->continued))
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(study->shown, log->shape.arms));
    for (const pa_event *e = study->events.list; e < study->events.list + study->held; e++) {
        study->shown_count += !study->shown[e->action];
        study->shown[e->action] = true;
    }
    if (2 * study->implied_arms > (double)(study->shown_count + log->shape.arms) ||
        study->shown_count == log->shape.arms) {
        free(study->shown);
        study->shown = NULL;
    }
    study->events.offered = study->shown;
    return PULLARM_OK;
}

static pullarm_status cluster_items(pa_study *study) {
    const size_t items = study->log->shape.arms;
    const size_t most = PA_MIN(PA_MAX(study->held / CLUSTER_ROWS, FEWEST_CLUSTERS), MOST_CLUSTERS);
    if (!study->events.items.width || study->log->paging != PA_RANKED)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(study->clusters, items));
    PA_TRY(pa_cluster_items(&study->events.items, items, most, study->clusters,
                            &study->cluster_count));
    if (study->cluster_count == items) {
        free(study->clusters);
        study->clusters = NULL;
    }
    return PULLARM_OK;
}

static int by_page(const void *left, const void *right) {
    const pa_event *a = *(const pa_event *const *)left;
    const pa_event *b = *(const pa_event *const *)right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : (a > b) - (a < b);
}

/* The log checks a page's rows where they follow each other. Here they may lie anywhere. */
static pullarm_status check_pages(pa_study *study, const pa_event **rows) {
    pa_log *log = study->log;
    size_t alike = 0;
    size_t unlike = 0;
    for (size_t i = 0; i < study->held; i++)
        rows[i] = &study->events.list[i];
    qsort(rows, study->held, sizeof *rows, by_page);
    for (size_t i = 1, first = 0; i < study->held; i++) {
        first = rows[i]->id == rows[first]->id ? PA_MAX(first + PA_MAX_SLOTS, i) - PA_MAX_SLOTS : i;
        for (size_t j = first; j < i && log->paging != PA_FACTORED; j++)
            if ((rows[i]->slot == rows[j]->slot) != (rows[i]->action == rows[j]->action)) {
                log->line = rows[i]->line;
                return pa_log_blame(
                    log, pa_log_refuse_page(log, rows[i]->slot == rows[j]->slot, rows[i]->action));
            }
        if (rows[i]->slot != rows[first]->slot) {
            unlike += rows[i]->reward != rows[first]->reward;
            alike += rows[i]->reward == rows[first]->reward && rows[i]->reward != 0;
        }
    }
    study->page_rewards = log->paging == PA_RANKED && unlike == 0 && alike >= 10;
    return PULLARM_OK;
}

/* Where all of a slot's propensities are equal, so were the chances of all the arms that it shows,
 * and those add up to 1. `met` is [arms]. */
static pullarm_status check_slot(pa_study *study, size_t slot, uint8_t *met) {
    const pa_event *first = NULL;
    size_t rows = 0;
    size_t arms = 0;
    memset(met, 0, study->log->shape.arms);
    for (const pa_event *e = study->events.list; e < study->events.list + study->held; e++) {
        if (e->slot != slot)
            continue;
        first = first ? first : e;
        if (e->propensity != first->propensity)
            return PULLARM_OK;
        rows++;
        arms += !met[e->action];
        met[e->action] = true;
    }
    if (!first)
        return PULLARM_OK;
    const double total = (double)arms * first->propensity;
    if (total < 1.03 && (total > 0.6 || rows < 10 * arms))
        return PULLARM_OK;
    study->log->line = first->line;
    return pa_log_blame(
        study->log,
        PA_INVALID(
            "slot %zu shows %zu arms, each with the propensity %.3g, and those add up to %.3g. A "
            "propensity is the chance of that arm in that slot. For its chance given the slots "
            "before, pass `paging=sequential`; if not all arms were always on offer, name the "
            "column `eligible=COLUMN`",
            slot + 1, arms, first->propensity, total));
}

static pullarm_status survey_pages(pa_study *study) {
    const pa_log *log = study->log;
    const pa_event **rows;
    uint8_t *met = NULL;
    PA_TRY(PA_ALLOC(rows, study->held));
    pullarm_status status = check_pages(study, rows);
    if (!status)
        status = PA_ALLOC(met, log->shape.arms);
    const bool same_arms =
        !log->masked && log->paging == PA_RANKED && (!log->shape.per_arm_width || log->catalogue);
    for (size_t slot = 0; slot < log->slots && same_arms && log->has_propensities && !status;
         slot++)
        status = check_slot(study, slot, met);
    PA_FREE_ALL(rows, met);
    return status;
}

pullarm_status pa_survey(pa_study *study) {
    const pa_log *log = study->log;
    if (log->slots > 1)
        PA_TRY(survey_pages(study));
    weigh_rows(study);
    PA_TRY(find_shown(study));
    PA_TRY(cluster_items(study));
    PA_TRY(PA_ALLOC(study->facets, PA_MAX_FACETS));
    study->facet_count = pa_facets_list(log->encoding, log->shape.shared_width, study->facets);
    return pa_units_find(&study->units, &study->events, study->facets, study->facet_count);
}
