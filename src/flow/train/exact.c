#include "flow/train/exact.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 256 };

static bool is_object(const pa_graph *graph, size_t vertex) {
    return pa_set_at(&graph->states, vertex)[0] != 0;
}

static pullarm_status list(pa_exact *exact, size_t limit, const pullarm_observer *observer) {
    pullarm_flow_env *env = exact->conditions->env;
    pa_graph *graph = &exact->graph;
    PA_TRY(pa_graph_build(graph, env, limit, false, observer));
    if (!graph->complete)
        return PULLARM_OK;
    PA_TRY(pa_graph_sort(graph));
    if (graph->sorted < graph->states.count)
        return PA_INVALID("%s: some actions lead in a circle; `flow check` shows which",
                          env->root.name);
    PA_TRY(PA_ALLOC(exact->objects, graph->states.count));
    PA_TRY(PA_ALLOC(exact->mass, graph->states.count));
    for (size_t v = 0; v < graph->states.count; v++)
        if (is_object(graph, v))
            exact->objects[exact->count++] = (uint32_t)v;
        else if (graph->vertices[v].edge_count == 0)
            return pa_flow_blame(env, pa_set_at(&graph->states, v),
                                 PA_INVALID("every action is masked; `flow check` shows the way "
                                            "to this dead end"));
    PA_TRY(PA_ALLOC(exact->log_rewards, exact->count));
    PA_TRY(PA_ALLOC(exact->figures, exact->conditions->count));
    exact->listed = true;
    return PULLARM_OK;
}

pullarm_status pa_exact_list(pa_exact *exact, const pa_conditions *conditions, size_t limit,
                             const pullarm_observer *observer) {
    if (exact->tried || limit == 0 || conditions->env->shape.continuous)
        return PULLARM_OK;
    exact->conditions = conditions;
    const pullarm_status status = list(exact, limit, observer);
    if (!exact->listed)
        pa_exact_free(exact);
    exact->tried = status == PULLARM_OK;
    return status;
}

static size_t condition_of(const pa_exact *exact, size_t object) {
    return pa_conditions_find(exact->conditions,
                              pa_set_at(&exact->graph.states, exact->objects[object]));
}

static pullarm_status ask_rewards(pa_exact *exact, pa_oracle *oracle, double *states,
                                  const pullarm_observer *observer) {
    const pa_set *all = &exact->graph.states;
    for (size_t first = 0; first < exact->count; first += CHUNK) {
        const size_t count = PA_MIN(CHUNK, exact->count - first);
        for (size_t i = 0; i < count; i++)
            memcpy(states + i * all->width, pa_set_at(all, exact->objects[first + i]),
                   all->width * sizeof *states);
        PA_TRY(pa_progress(observer, "rewarding every object", first, exact->count));
        PA_TRY(pa_oracle_ask(oracle, count, states, UINT64_MAX, false, exact->log_rewards + first));
    }
    return PULLARM_OK;
}

static pullarm_status sum_rewards(pa_exact *exact) {
    const pa_conditions *conditions = exact->conditions;
    for (size_t c = 0; c < conditions->count; c++)
        exact->figures[c].log_z = -INFINITY;
    for (size_t i = 0; i < exact->count; i++) {
        double *log_z = &exact->figures[condition_of(exact, i)].log_z;
        *log_z = pa_log_add(*log_z, exact->log_rewards[i]);
    }
    for (size_t c = 0; c < conditions->count; c++)
        if (exact->figures[c].log_z == -INFINITY)
            return pa_flow_blame(
                conditions->env, pa_conditions_start(conditions, c),
                PA_INVALID(
                    "every object from here has a reward of 0, so there is nothing to draw"));
    exact->rewarded = true;
    return PULLARM_OK;
}

static bool is_affordable(const pa_exact *exact, const pa_oracle *oracle) {
    if (!pa_oracle_has_budget(oracle))
        return true;
    uint64_t queries = oracle->queries;
    for (size_t i = 0; i < exact->count; i++) {
        const double *object = pa_set_at(&exact->graph.states, exact->objects[i]);
        queries += pa_set_find(&oracle->states, object) == PA_NO_ROW;
    }
    return oracle->reuses && exact->count <= oracle->limit && queries <= oracle->most_queries;
}

pullarm_status pa_exact_reward(pa_exact *exact, pa_oracle *oracle,
                               const pullarm_observer *observer) {
    if (!exact->listed || exact->rewarded || !is_affordable(exact, oracle))
        return PULLARM_OK;
    double *states;
    PA_TRY(PA_ALLOC(states, CHUNK * exact->graph.states.width));
    const pullarm_status status = ask_rewards(exact, oracle, states, observer);
    free(states);
    return status ? status : sum_rewards(exact);
}

static bool is_the_policys(const pa_exact *exact, size_t vertex) {
    const double *state = pa_set_at(&exact->graph.states, vertex);
    const size_t given = exact->conditions->stages;
    return state[0] == 0 &&
           (!given || state[exact->conditions->env->root.state_at] >= (double)given);
}

/* A state's policy does not depend on its mass, so a stretch of the order goes through the network
 * at once, and is then pushed on one by one. */
static pullarm_status push(pa_exact *exact, pa_batch *batch, const uint32_t *order, size_t count) {
    const pa_graph *graph = &exact->graph;
    size_t rows[CHUNK];
    pa_batch_clear(batch, exact->conditions->stages, 1);
    for (size_t i = 0; i < count; i++) {
        rows[i] = PA_NO_ROW;
        if (graph->vertices[order[i]].edge_count < 2 || !is_the_policys(exact, order[i]))
            continue;
        PA_TRY(pa_batch_row(batch, pa_set_at(&graph->states, order[i]), &rows[i]));
        PA_TRY(pa_batch_prepare(batch, rows[i], false));
    }
    PA_TRY(pa_batch_forward(batch));
    for (size_t i = 0; i < count; i++) {
        const pa_edge *edges = pa_graph_edges(graph, order[i]);
        pa_view view = {0};
        if (rows[i] != PA_NO_ROW)
            PA_TRY(pa_batch_view(batch, rows[i], false, &view));
        for (size_t e = 0; e < graph->vertices[order[i]].edge_count; e++)
            exact->mass[edges[e].to] +=
                exact->mass[order[i]] *
                (view.probabilities ? view.probabilities[edges[e].action] : 1);
    }
    return PULLARM_OK;
}

pullarm_status pa_exact_measure(pa_exact *exact, pa_batch *batch) {
    const pa_graph *graph = &exact->graph;
    memset(exact->mass, 0, graph->sorted * sizeof *exact->mass);
    for (size_t c = 0; c < exact->conditions->count; c++) {
        const size_t start = pa_set_find(&graph->states, pa_conditions_start(exact->conditions, c));
        if (start == PA_NO_ROW)
            return PA_INVALID("the rules depend on more than the state; see `flow check`");
        exact->mass[start] = 1;
    }
    for (size_t first = 0; first < graph->sorted; first += CHUNK)
        PA_TRY(push(exact, batch, graph->order + first, PA_MIN(CHUNK, graph->sorted - first)));
    return PULLARM_OK;
}

double pa_exact_target(const pa_exact *exact, size_t object) {
    return exp(exact->log_rewards[object] - exact->figures[condition_of(exact, object)].log_z);
}

static double half_kl_term(double p, double mean) { return p > 0 ? p * log(p / mean) / 2 : 0; }

void pa_exact_compare(pa_exact *exact) {
    const size_t conditions = exact->conditions->count;
    for (size_t c = 0; c < conditions; c++)
        exact->figures[c].tv = exact->figures[c].jsd = 0;
    for (size_t i = 0; i < exact->count; i++) {
        pa_exact_figures *figures = &exact->figures[condition_of(exact, i)];
        const double p = exact->mass[exact->objects[i]];
        const double target = pa_exact_target(exact, i);
        const double mean = fmax((p + target) / 2, 0x1p-1022);
        figures->tv += fabs(p - target) / 2;
        figures->jsd += half_kl_term(p, mean) + half_kl_term(target, mean);
    }
    exact->tv = exact->jsd = 0;
    for (size_t c = 0; c < conditions; c++) {
        exact->tv += exact->figures[c].tv / (double)conditions;
        exact->jsd += exact->figures[c].jsd / (double)conditions;
    }
}

void pa_exact_free(pa_exact *exact) {
    pa_graph_free(&exact->graph);
    PA_FREE_ALL(exact->objects, exact->log_rewards, exact->mass, exact->figures);
    *exact = (pa_exact){0};
}
