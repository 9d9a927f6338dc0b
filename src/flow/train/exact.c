#include "flow/train/exact.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 256 };

static bool is_object(const pa_graph *graph, size_t vertex) {
    return pa_set_at(&graph->states, vertex)[0] != 0;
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
        PA_TRY(pa_oracle_ask(oracle, count, states, exact->log_rewards + first));
    }
    exact->log_z = pa_softmax(exact->log_rewards, NULL, exact->count, exact->mass);
    return PULLARM_OK;
}

static pullarm_status list(pa_exact *exact, pa_oracle *oracle, size_t limit,
                           const pullarm_observer *observer) {
    pullarm_flow_env *env = oracle->reward.env;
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
    double *states;
    PA_TRY(PA_ALLOC(states, CHUNK * graph->states.width));
    const pullarm_status status = ask_rewards(exact, oracle, states, observer);
    free(states);
    exact->listed = status == PULLARM_OK;
    return status;
}

pullarm_status pa_exact_prepare(pa_exact *exact, pa_oracle *oracle, size_t limit,
                                const pullarm_observer *observer) {
    if (exact->tried || limit == 0 || oracle->reward.env->shape.continuous)
        return PULLARM_OK;
    const pullarm_status status = list(exact, oracle, limit, observer);
    if (!exact->listed)
        pa_exact_free(exact);
    exact->tried = status == PULLARM_OK;
    return status;
}

/* A state's policy does not depend on its mass, so a stretch of the order goes through the network
 * at once, and is then pushed on one by one. */
static pullarm_status push(pa_exact *exact, pa_batch *batch, const uint32_t *order, size_t count) {
    const pa_graph *graph = &exact->graph;
    size_t row;
    pa_batch_clear(batch);
    for (size_t i = 0; i < count; i++)
        if (!is_object(graph, order[i]))
            PA_TRY(pa_batch_row(batch, pa_set_at(&graph->states, order[i]), &row));
    pa_batch_forward(batch);
    row = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_object(graph, order[i]))
            continue;
        const pa_vertex *vertex = &graph->vertices[order[i]];
        const pa_edge *edges = pa_graph_edges(graph, order[i]);
        pa_view view;
        PA_TRY(pa_batch_view(batch, row++, false, &view));
        for (size_t e = 0; e < vertex->edge_count; e++)
            exact->mass[edges[e].to] += exact->mass[order[i]] * view.probabilities[edges[e].action];
    }
    return PULLARM_OK;
}

static double half_kl_term(double p, double mean) { return p > 0 ? p * log(p / mean) / 2 : 0; }

pullarm_status pa_exact_measure(pa_exact *exact, pa_batch *batch) {
    const pa_graph *graph = &exact->graph;
    memset(exact->mass, 0, graph->sorted * sizeof *exact->mass);
    exact->mass[0] = 1;
    for (size_t first = 0; first < graph->sorted; first += CHUNK)
        PA_TRY(push(exact, batch, graph->order + first, PA_MIN(CHUNK, graph->sorted - first)));
    pa_batch_clear(batch);
    exact->tv = exact->jsd = 0;
    for (size_t i = 0; i < exact->count; i++) {
        const double p = exact->mass[exact->objects[i]];
        const double target = exp(exact->log_rewards[i] - exact->log_z);
        const double mean = fmax((p + target) / 2, 0x1p-1022);
        exact->tv += fabs(p - target) / 2;
        exact->jsd += half_kl_term(p, mean) + half_kl_term(target, mean);
    }
    return PULLARM_OK;
}

void pa_exact_free(pa_exact *exact) {
    pa_graph_free(&exact->graph);
    PA_FREE_ALL(exact->objects, exact->log_rewards, exact->mass);
    *exact = (pa_exact){0};
}
