/* The states that an environment can reach, listed breadth first, and the steps between them. A
 * finished state is apart from its unfinished twin, and states are canonical. */
#ifndef PA_FLOW_INSPECT_GRAPH_H
#define PA_FLOW_INSPECT_GRAPH_H

#include "flow/env.h"

typedef struct pa_edge {
    uint32_t to, action; /* the action is the leaf's own index */
} pa_edge;

/* A step: the vertex that it leaves, and its action. */
typedef struct pa_way {
    uint32_t from, action;
} pa_way;

typedef struct pa_vertex {
    uint32_t first_edge, edge_count;
    pa_way found; /* the last step of a shortest route to it */
} pa_vertex;

typedef struct pa_graph {
    pa_set states;
    pa_vertex *vertices;
    pa_edge *edges;
    size_t edge_count, vertex_capacity, edge_capacity;
    size_t expanded; /* the vertices whose edges were looked for */
    bool complete;   /* false past the limit, or with a continuous stage */
    uint32_t *order; /* from pa_graph_sort */
    size_t sorted;
} pa_graph;

static inline const pa_edge *pa_graph_edges(const pa_graph *graph, size_t vertex) {
    return graph->edges + graph->vertices[vertex].first_edge;
}

/* The option max_states. Its default is lower where the user's functions, which may be `slow`,
 * take part. */
size_t pa_graph_limit(const pullarm_value *options, bool slow);

/* Stops at `limit` states, at 256 MiB of them and their edges, or once the states times their
 * actions reach 2^28. The checker takes each edge with its mask, so for it the edges count there
 * too; and what the rules fail to do is then left out rather than an error. */
pullarm_status pa_graph_build(pa_graph *graph, pullarm_flow_env *env, size_t limit,
                              bool for_checking, const pullarm_observer *observer);
/* The same, but goes no further than the leading `given` stages of the root. */
pullarm_status pa_graph_build_leading(pa_graph *graph, pullarm_flow_env *env, size_t limit,
                                      size_t given);
/* Orders the vertices so that edges lead forward. Those on or after a cycle are left out. */
pullarm_status pa_graph_sort(pa_graph *graph);
void pa_graph_free(pa_graph *graph);

/* routes.c: steps from the source. Start from {0}, reuse, and free the steps. */
typedef struct pa_route {
    pa_way *steps;
    size_t length, capacity;
} pa_route;

pullarm_status pa_route_shortest(const pa_graph *graph, size_t vertex, pa_route *route);
/* For a graph that the sort left incomplete: the way to a cycle, and `*round` steps round it. */
pullarm_status pa_route_to_cycle(const pa_graph *graph, pa_route *route, size_t *round);
/* For a sorted graph: a route of more than `limit` steps, or an empty one if there is none. */
pullarm_status pa_route_longer_than(const pa_graph *graph, size_t limit, pa_route *route);

#endif
