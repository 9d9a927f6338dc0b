#include "flow/inspect/graph.h"

#include <string.h>

enum { MOST_BYTES = 1 << 28, MOST_WORK = 1 << 28, PROGRESS_EVERY = 4096 };

size_t pa_graph_limit(const pullarm_value *options, bool slow) {
    if (pa_has(options, "max_states"))
        return pa_get_size(options, "max_states");
    return slow ? 20000 : 500000;
}

static pullarm_status add_vertex(pa_graph *graph, const double *state, pa_way found,
                                 size_t *index) {
    const size_t count = graph->states.count;
    PA_TRY(PA_RESERVE(graph->vertices, graph->vertex_capacity, count + 1));
    PA_TRY(pa_set_add(&graph->states, state, index));
    if (*index == count)
        graph->vertices[count] = (pa_vertex){.found = found};
    return PULLARM_OK;
}

typedef struct builder {
    pa_graph *graph;
    pullarm_flow_env *env;
    size_t limit, given;
    bool for_checking;
    size_t work; /* the masks' flags that going over the graph will take */
    double *next;
    bool *mask;
} builder;

static bool is_full(const builder *b) {
    const pa_set *states = &b->graph->states;
    const size_t bytes =
        states->count * states->width * sizeof(double) + b->graph->edge_count * sizeof(pa_edge);
    return states->count > b->limit || bytes > MOST_BYTES || b->work > MOST_WORK;
}

static pullarm_status excuse(const builder *b, pullarm_status status) {
    return b->for_checking && pa_flow_is_fault(status) ? PULLARM_OK : status;
}

static pullarm_status add_edge(const builder *b, size_t from, pa_site site, size_t action) {
    pa_graph *graph = b->graph;
    const pa_stage *leaf = site.leaf;
    const pullarm_flow_move move = {false, action, pa_stage_action(leaf, action), b->mask};
    memcpy(b->next, pa_set_at(&graph->states, from), graph->states.width * sizeof *b->next);
    PA_TRY(pa_flow_advance(b->env, site, b->next, &move));
    if (b->for_checking)
        PA_TRY(pa_stage_validate(leaf, b->next + leaf->state_at));
    pa_flow_canonicalize(b->env, b->next);
    size_t to;
    PA_TRY(add_vertex(graph, b->next, (pa_way){(uint32_t)from, (uint32_t)action}, &to));
    PA_TRY(PA_RESERVE(graph->edges, graph->edge_capacity, graph->edge_count + 1));
    graph->edges[graph->edge_count++] = (pa_edge){(uint32_t)to, (uint32_t)action};
    graph->vertices[from].edge_count++;
    return PULLARM_OK;
}

static pullarm_status expand(builder *b, size_t vertex) {
    const double *state = pa_set_at(&b->graph->states, vertex);
    const pa_site site = pa_flow_locate(b->env, state, false);
    b->graph->vertices[vertex].first_edge = (uint32_t)b->graph->edge_count;
    if (site.done || site.leaf->shape.continuous ||
        (b->given && pa_flow_at_start(b->env, b->given, state)))
        return PULLARM_OK;
    PA_TRY(pa_flow_lean_mask(b->env, site, state, b->mask));
    const size_t actions = site.leaf->shape.action_count;
    b->work += actions;
    for (size_t a = 0; a < actions && !is_full(b); a++)
        if (!b->mask[a]) {
            b->work += b->for_checking ? actions : 0;
            PA_TRY(excuse(b, add_edge(b, vertex, site, a)));
        }
    return PULLARM_OK;
}

static pullarm_status search(builder *b, const pullarm_observer *observer) {
    pa_graph *graph = b->graph;
    size_t source;
    PA_TRY(PA_ALLOC(b->next, b->env->shape.state_dim));
    PA_TRY(PA_ALLOC(b->mask, b->env->shape.mask_dim));
    PA_TRY(PA_RESERVE(graph->edges, graph->edge_capacity, 1));
    PA_TRY(add_vertex(graph, b->env->shape.source, (pa_way){0}, &source));
    for (size_t v = 0; v < graph->states.count; graph->expanded = ++v) {
        if (v % PROGRESS_EVERY == PROGRESS_EVERY - 1)
            PA_TRY(pa_progress(observer, "listing states", v, 0));
        const pullarm_status status = excuse(b, expand(b, v));
        PA_TRY(pa_flow_blame(b->env, pa_set_at(&graph->states, v), status));
        if (is_full(b))
            return PULLARM_OK;
    }
    graph->complete = b->given || !b->env->shape.continuous;
    return PULLARM_OK;
}

static pullarm_status build(builder b, const pullarm_observer *observer) {
    *b.graph = (pa_graph){.states.width = b.env->shape.state_dim};
    const pullarm_status status = search(&b, observer);
    PA_FREE_ALL(b.next, b.mask);
    return status;
}

pullarm_status pa_graph_build(pa_graph *graph, pullarm_flow_env *env, size_t limit,
                              bool for_checking, const pullarm_observer *observer) {
    return build((builder){graph, env, limit, .for_checking = for_checking}, observer);
}

pullarm_status pa_graph_build_leading(pa_graph *graph, pullarm_flow_env *env, size_t limit,
                                      size_t given) {
    return build((builder){graph, env, limit, .given = given}, NULL);
}

/* Kahn's algorithm. */
pullarm_status pa_graph_sort(pa_graph *graph) {
    uint32_t *waiting;
    PA_TRY(PA_ALLOC(graph->order, graph->states.count));
    PA_TRY(PA_ALLOC(waiting, graph->states.count));
    for (size_t e = 0; e < graph->edge_count; e++)
        waiting[graph->edges[e].to]++;
    graph->sorted = waiting[0] == 0;
    for (size_t i = 0; i < graph->sorted; i++) {
        const pa_vertex *vertex = &graph->vertices[graph->order[i]];
        for (size_t e = vertex->first_edge; e < vertex->first_edge + vertex->edge_count; e++)
            if (--waiting[graph->edges[e].to] == 0)
                graph->order[graph->sorted++] = graph->edges[e].to;
    }
    free(waiting);
    return PULLARM_OK;
}

void pa_graph_free(pa_graph *graph) {
    pa_set_free(&graph->states);
    PA_FREE_ALL(graph->vertices, graph->edges, graph->order);
    *graph = (pa_graph){0};
}

pullarm_status pullarm_flow_objects(pullarm_flow_env *env, size_t max_states, double **objects,
                                    size_t *count) {
    PA_REQUIRE(env && objects && count);
    if (env->shape.continuous)
        return PA_INVALID("%s: it is continuous, so its objects cannot be listed", env->root.name);
    pa_graph graph;
    pullarm_status status = pa_graph_build(&graph, env, max_states, false, NULL);
    if (status == PULLARM_OK && !graph.complete)
        status = PA_INVALID("%s: it has too many states to list", env->root.name);
    if (status == PULLARM_OK) {
        const size_t width = graph.states.width;
        *objects = graph.states.numbers;
        graph.states.numbers = NULL;
        *count = 0;
        for (size_t v = 0; v < graph.states.count; v++)
            if ((*objects)[v * width] != 0)
                memmove(*objects + (*count)++ * width, *objects + v * width,
                        width * sizeof **objects);
    }
    pa_graph_free(&graph);
    return status;
}
