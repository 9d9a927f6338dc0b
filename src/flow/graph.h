/* The states that an environment can reach, listed breadth first, and the steps between them. A
 * finished state is apart from its unfinished twin, and states are canonical. */
#ifndef PA_FLOW_GRAPH_H
#define PA_FLOW_GRAPH_H

#include "flow/env.h"

typedef struct pa_edge {
    uint32_t to, action; /* the action is the leaf's own index */
} pa_edge;

typedef struct pa_vertex {
    uint32_t first_edge, edge_count;
    uint32_t from, by; /* the vertex and the action that found it: a shortest way */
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

/* Stops at `limit` states, or at a few hundred megabytes. With `tolerant`, what the rules fail to
 * do is left out rather than an error. */
pullarm_status pa_graph_build(pa_graph *graph, pullarm_flow_env *env, size_t limit, bool tolerant,
                              const pullarm_observer *observer);
/* Orders the vertices so that edges lead forward. Those on or after a cycle are left out. */
pullarm_status pa_graph_sort(pa_graph *graph);
void pa_graph_free(pa_graph *graph);

#endif
