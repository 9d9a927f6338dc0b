/* The routes through a graph that the checker shows. */
#include "flow/inspect/graph.h"

/* Appends the `count` steps that end at a vertex, going back by each vertex's way in. */
static pullarm_status append_ways(const pa_way *ways, size_t vertex, size_t count,
                                  pa_route *route) {
    PA_TRY(PA_RESERVE(route->steps, route->capacity, route->length + count));
    for (size_t i = count; i-- > 0; vertex = ways[vertex].from)
        route->steps[route->length + i] = ways[vertex];
    route->length += count;
    return PULLARM_OK;
}

pullarm_status pa_route_shortest(const pa_graph *graph, size_t vertex, pa_route *route) {
    const pa_vertex *vertices = graph->vertices;
    route->length = 0;
    for (size_t v = vertex; v != 0; v = vertices[v].found.from)
        route->length++;
    PA_TRY(PA_RESERVE(route->steps, route->capacity, route->length));
    for (size_t i = route->length; i-- > 0; vertex = vertices[vertex].found.from)
        route->steps[i] = vertices[vertex].found;
    return PULLARM_OK;
}

/* Every vertex that the sort left out has a way in from another such, so going back along those
 * must come round. Returns a vertex on the cycle. */
static size_t find_cycle(const pa_graph *graph, bool *sorted, pa_way *ways) {
    for (size_t i = 0; i < graph->sorted; i++)
        sorted[graph->order[i]] = true;
    size_t at = 0;
    for (size_t v = graph->states.count; v-- > 0;) {
        const pa_edge *edges = pa_graph_edges(graph, v);
        for (size_t e = 0; !sorted[v] && e < graph->vertices[v].edge_count; e++) {
            at = edges[e].to;
            ways[at] = (pa_way){(uint32_t)v, edges[e].action};
        }
    }
    for (size_t i = 0; i < graph->states.count; i++)
        at = ways[at].from;
    return at;
}

static pullarm_status go_round(const pa_graph *graph, const pa_way *ways, size_t start,
                               pa_route *route, size_t *round) {
    size_t nearest = start;
    *round = 1;
    for (size_t v = ways[start].from; v != start; v = ways[v].from, ++*round)
        nearest = PA_MIN(nearest, v);
    PA_TRY(pa_route_shortest(graph, nearest, route));
    return append_ways(ways, nearest, *round, route);
}

pullarm_status pa_route_to_cycle(const pa_graph *graph, pa_route *route, size_t *round) {
    pa_way *ways = pa_allocate(graph->states.count, sizeof *ways);
    bool *sorted = pa_allocate(graph->states.count, sizeof *sorted);
    const pullarm_status status =
        ways && sorted ? go_round(graph, ways, find_cycle(graph, sorted, ways), route, round)
                       : PULLARM_NO_MEMORY;
    PA_FREE_ALL(ways, sorted);
    return status;
}

/* Keeps the longest way in to each vertex, and its length. */
static pullarm_status stretch(const pa_graph *graph, size_t limit, pa_way *ways, uint32_t *lengths,
                              pa_route *route) {
    for (size_t i = 0; i < graph->sorted; i++) {
        const uint32_t v = graph->order[i];
        if (lengths[v] > limit)
            return append_ways(ways, v, lengths[v], route);
        const pa_edge *edges = pa_graph_edges(graph, v);
        for (size_t e = 0; e < graph->vertices[v].edge_count; e++)
            if (lengths[edges[e].to] <= lengths[v]) {
                lengths[edges[e].to] = lengths[v] + 1;
                ways[edges[e].to] = (pa_way){v, edges[e].action};
            }
    }
    return PULLARM_OK;
}

pullarm_status pa_route_longer_than(const pa_graph *graph, size_t limit, pa_route *route) {
    pa_way *ways = pa_allocate(graph->states.count, sizeof *ways);
    uint32_t *lengths = pa_allocate(graph->states.count, sizeof *lengths);
    route->length = 0;
    const pullarm_status status =
        ways && lengths ? stretch(graph, limit, ways, lengths, route) : PULLARM_NO_MEMORY;
    PA_FREE_ALL(ways, lengths);
    return status;
}
