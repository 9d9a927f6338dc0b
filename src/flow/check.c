/* The checker: brings state after state before the inspector, and keeps the shortest trajectory
 * that shows each kind of fault. */
#include "flow/graph.h"
#include "flow/inspect.h"

#include <math.h>
#include <string.h>

/* Where the states cannot all be listed, this many of the nearest are still inspected. */
enum { NEAREST_STATES = 2000, PROGRESS_EVERY = 256 };

static const char *const fault_names[PA_FAULT_COUNT] = {
    "dead_end", "step", "undo", "parents", "text", "encoding", "cycle", "too_long", "mask"};

typedef struct problem {
    size_t count;
    char message[PA_MESSAGE_SIZE];
    double *actions;
    size_t length, capacity;
} problem;

typedef struct checker {
    pullarm_flow_env *env;
    const pullarm_observer *observer;
    pa_inspector inspector;
    pa_graph graph;
    size_t states;
    problem problems[PA_FAULT_COUNT];
    double *path; /* the whole actions that lead to the state under test */
    size_t length, capacity;
    bool *mask;
} checker;

static pullarm_status extend(checker *c, const double *action) {
    const size_t width = c->env->shape.action_dim;
    PA_TRY(PA_RESERVE(c->path, c->capacity, (c->length + 1) * width));
    memcpy(c->path + c->length++ * width, action, width * sizeof *action);
    return PULLARM_OK;
}

/* Files a failure under `fault`. Only what ends the whole check is passed on. */
static pullarm_status note(checker *c, pa_fault fault, pullarm_status status) {
    if (status != PULLARM_INVALID && status != PULLARM_FAILED)
        return status;
    problem *p = &c->problems[fault];
    if (p->count++ > 0 && p->length <= c->length)
        return PULLARM_OK;
    const size_t numbers = c->length * c->env->shape.action_dim;
    pa_format(p->message, sizeof p->message, "%s", pullarm_last_error());
    PA_TRY(PA_RESERVE(p->actions, p->capacity, numbers + 1));
    if (numbers)
        memcpy(p->actions, c->path, numbers * sizeof *c->path);
    p->length = c->length;
    return PULLARM_OK;
}

static pullarm_status inspect_action(checker *c, const double *action, bool *taken) {
    PA_TRY(extend(c, action));
    const pullarm_status stepped = pa_inspect_step(&c->inspector, action);
    *taken = stepped == PULLARM_OK;
    PA_TRY(*taken ? note(c, PA_FAULT_UNDO, pa_inspect_undo(&c->inspector, action))
                  : note(c, PA_FAULT_STEP, stepped));
    c->length--;
    return PULLARM_OK;
}

/* Leaves the forward mask in c->mask, and says whether there is a way on. */
static pullarm_status inspect_state(checker *c, pa_site *site, bool *open) {
    pa_inspector *in = &c->inspector;
    if (c->states++ % PROGRESS_EVERY == PROGRESS_EVERY - 1)
        PA_TRY(pa_progress(c->observer, "checking states", c->states,
                           c->graph.complete ? c->graph.states.count : 0));
    PA_TRY(note(c, PA_FAULT_TEXT, pa_inspect_text(in)));
    PA_TRY(note(c, PA_FAULT_ENCODING, pa_inspect_encoding(in)));
    PA_TRY(note(c, PA_FAULT_PARENTS, pa_inspect_parents(in)));
    *site = pa_flow_locate(c->env, in->state, false);
    *open = false;
    const pullarm_status status = pa_flow_lean_mask(c->env, *site, in->state, c->mask);
    if (status || site->done)
        return note(c, PA_FAULT_MASK, status);
    *open = pa_flow_open_actions(site->leaf, c->mask, false, c->env->indices) > 0;
    if (*open)
        return PULLARM_OK;
    return note(c, PA_FAULT_DEAD_END,
                PA_INVALID("%s: it is not done, yet every action is masked", site->leaf->name));
}

static const double *action_from(const checker *c, size_t vertex, size_t index) {
    const pa_site site = pa_flow_locate(c->env, pa_set_at(&c->graph.states, vertex), false);
    return c->env->shape.action_space + (site.leaf->space_at + index) * c->env->shape.action_dim;
}

/* Makes the path lead to a vertex, by the ways in that `vertices` records. */
static pullarm_status retrace(checker *c, const pa_vertex *vertices, size_t vertex) {
    const size_t width = c->env->shape.action_dim;
    c->length = 0;
    for (size_t v = vertex; v != 0; v = vertices[v].from)
        c->length++;
    PA_TRY(PA_RESERVE(c->path, c->capacity, (c->length + 1) * width));
    for (size_t v = vertex, at = c->length; v != 0; v = vertices[v].from)
        memcpy(c->path + --at * width, action_from(c, vertices[v].from, vertices[v].by),
               width * sizeof *c->path);
    return PULLARM_OK;
}

static pullarm_status inspect_vertex(checker *c, size_t v) {
    const pa_vertex *vertex = &c->graph.vertices[v];
    memcpy(c->inspector.state, pa_set_at(&c->graph.states, v),
           c->graph.states.width * sizeof(double));
    PA_TRY(retrace(c, c->graph.vertices, v));
    pa_site site;
    bool open;
    PA_TRY(inspect_state(c, &site, &open));
    if (!open || site.leaf->shape.continuous)
        return PULLARM_OK;
    /* Listing the states asked for this mask too, and should have been told the same. */
    size_t agreed = 0;
    bool steady = true;
    for (size_t a = 0; a < site.leaf->shape.action_count; a++) {
        bool taken = false;
        if (!c->mask[a])
            PA_TRY(inspect_action(c, action_from(c, v, a), &taken));
        const bool listed =
            agreed < vertex->edge_count && c->graph.edges[vertex->first_edge + agreed].action == a;
        agreed += listed;
        steady &= taken == listed;
    }
    if (steady)
        return PULLARM_OK;
    return note(c, PA_FAULT_MASK,
                PA_INVALID("%s: asked twice about this state, it allowed different actions; a mask "
                           "must depend on the state alone",
                           site.leaf->name));
}

/* Every vertex that the sort left out has a way in from another such, so going back along those
 * must come round. */
static pullarm_status report_cycle(checker *c, pa_vertex *ways) {
    const pa_graph *graph = &c->graph;
    const uint32_t sorted = 1;
    size_t at = 0;
    for (size_t i = 0; i < graph->sorted; i++)
        ways[graph->order[i]].edge_count = sorted;
    for (size_t v = graph->states.count; v-- > 0;) {
        const pa_edge *edges = graph->edges + graph->vertices[v].first_edge;
        for (size_t e = 0; ways[v].edge_count != sorted && e < graph->vertices[v].edge_count; e++)
            ways[at = edges[e].to] = (pa_vertex){.from = (uint32_t)v, .by = edges[e].action};
    }
    for (size_t i = 0; i < graph->states.count; i++)
        at = ways[at].from;
    size_t nearest = at;
    size_t length = 1;
    for (size_t v = ways[at].from; v != at; v = ways[v].from, length++)
        nearest = PA_MIN(nearest, v);
    PA_TRY(retrace(c, graph->vertices, nearest));
    const size_t width = c->env->shape.action_dim;
    c->length += length;
    PA_TRY(PA_RESERVE(c->path, c->capacity, c->length * width));
    for (size_t i = 1, v = nearest; i <= length; i++, v = ways[v].from)
        memcpy(c->path + (c->length - i) * width, action_from(c, ways[v].from, ways[v].by),
               width * sizeof *c->path);
    return note(
        c, PA_FAULT_CYCLE,
        PA_INVALID("%s: the last %zu of these actions lead back to where they began",
                   pa_flow_locate(c->env, pa_set_at(&graph->states, nearest), false).leaf->name,
                   length));
}

/* Here `ways` records the longest way in to each vertex, with its length as edge_count. */
static pullarm_status report_length(checker *c, pa_vertex *ways) {
    const pa_graph *graph = &c->graph;
    for (size_t i = 0; i < graph->sorted; i++) {
        const uint32_t v = graph->order[i];
        const pullarm_status status = pa_flow_check_length(c->env, ways[v].edge_count);
        if (status) {
            PA_TRY(retrace(c, ways, v));
            return note(c, PA_FAULT_TOO_LONG, status);
        }
        const pa_edge *edges = graph->edges + graph->vertices[v].first_edge;
        for (size_t e = 0; e < graph->vertices[v].edge_count; e++)
            if (ways[edges[e].to].edge_count <= ways[v].edge_count)
                ways[edges[e].to] = (pa_vertex){0, ways[v].edge_count + 1, v, edges[e].action};
    }
    return PULLARM_OK;
}

static pullarm_status inspect_graph(checker *c) {
    pa_graph *graph = &c->graph;
    c->inspector.reachable = graph->complete ? &graph->states : NULL;
    const size_t count =
        graph->complete ? graph->expanded : PA_MIN(graph->expanded, NEAREST_STATES);
    /* Against the order of listing, to bring out answers that depend on the questions before. */
    for (size_t v = count; v-- > 0;)
        PA_TRY(inspect_vertex(c, v));
    PA_TRY(pa_graph_sort(graph));
    pa_vertex *ways;
    PA_TRY(PA_ALLOC(ways, graph->states.count));
    const pullarm_status status =
        graph->sorted < graph->states.count ? report_cycle(c, ways) : report_length(c, ways);
    free(ways);
    return status;
}

static pullarm_status inspect_trajectory(checker *c, pa_rng rng, double *action) {
    pullarm_flow_env *env = c->env;
    double *state = c->inspector.state;
    memcpy(state, env->shape.source, env->shape.state_dim * sizeof *state);
    for (c->length = 0;;) {
        pa_site site;
        bool open;
        PA_TRY(inspect_state(c, &site, &open));
        if (!open)
            return PULLARM_OK;
        pullarm_flow_move move = {.mask = c->mask};
        const pullarm_status drawn =
            pa_flow_draw(env, site.leaf, NULL, state, &rng, env->action, &move);
        if (drawn)
            return note(c, PA_FAULT_STEP, drawn);
        memcpy(action + site.leaf->depth, move.action,
               site.leaf->shape.action_dim * sizeof *action);
        pa_flow_wrap_action(env, site.leaf, action);
        PA_TRY(inspect_action(c, action, &open));
        if (!open)
            return PULLARM_OK;
        PA_TRY(extend(c, action));
        PA_TRY(note(c, PA_FAULT_STEP, pa_flow_step(env, state, action, false, false, &open)));
        if (!open || c->length > env->shape.max_traj_length)
            return note(c, PA_FAULT_TOO_LONG, pa_flow_check_length(env, c->length));
    }
}

static void describe_action(const pullarm_flow_env *env, const double *action,
                            pullarm_value *list) {
    for (size_t i = 0; i < env->shape.action_dim; i++)
        if (isinf(action[i]))
            pa_put_string(list, NULL, "inf");
        else if (action[i] == trunc(action[i]) && fabs(action[i]) <= 0x1p53)
            pa_put_integer(list, NULL, (int64_t)action[i]);
        else
            pa_put_real(list, NULL, action[i]);
}

/* Replays the trajectory, so that each action stands beside the state that it leads to. */
static void describe_problem(checker *c, pa_fault fault, pullarm_value *map) {
    const problem *p = &c->problems[fault];
    pullarm_flow_env *env = c->env;
    double *state = c->inspector.state;
    pa_put_string(map, "kind", fault_names[fault]);
    pa_put_string(map, "message", p->message);
    pa_put_integer(map, "count", (int64_t)p->count);
    pullarm_value *steps = pa_put_new(map, "trajectory", PULLARM_LIST);
    memcpy(state, env->shape.source, env->shape.state_dim * sizeof *state);
    bool valid = true;
    for (size_t t = 0; t < p->length; t++) {
        const double *action = p->actions + t * env->shape.action_dim;
        pullarm_value *step = pa_put_new(steps, NULL, PULLARM_MAP);
        char *text = NULL;
        if (valid && pullarm_flow_step(env, 1, state, action, false, false, &valid))
            valid = false;
        if (valid)
            pullarm_flow_write(env, state, &text);
        describe_action(env, action, pa_put_new(step, "action", PULLARM_LIST));
        pa_put_string(step, "state", text);
        free(text);
    }
}

static pullarm_status describe(checker *c, pullarm_value **report) {
    *report = pa_value_new(PULLARM_MAP);
    size_t faults = 0;
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        faults += c->problems[fault].count;
    pa_put_integer(*report, "format", 1);
    pa_put_string(*report, "kind", "flow check");
    pa_put_bool(*report, "ok", faults == 0);
    pa_put_integer(*report, "states", (int64_t)c->states);
    pa_put_bool(*report, "exhaustive", c->graph.complete);
    pullarm_value *list = pa_put_new(*report, "problems", PULLARM_LIST);
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        if (c->problems[fault].count)
            describe_problem(c, fault, pa_put_new(list, NULL, PULLARM_MAP));
    return pa_value_finish(*report, report);
}

static pullarm_status check(checker *c, const pullarm_value *options, pullarm_value **report) {
    PA_TRY(pa_inspector_init(&c->inspector, c->env));
    PA_TRY(PA_ALLOC(c->mask, c->env->shape.mask_dim));
    const size_t limit = c->env->shape.continuous ? NEAREST_STATES : SIZE_MAX;
    PA_TRY(pa_graph_build(&c->graph, c->env, PA_MIN(limit, pa_get_size(options, "max_states")),
                          true, c->observer));
    PA_TRY(inspect_graph(c));
    const size_t count = c->graph.complete ? 0 : pa_get_size(options, "trajectories");
    const pa_rng stream = pa_rng_from(pa_get_size(options, "seed"), "flow check");
    double *action;
    PA_TRY(PA_ALLOC(action, c->env->shape.action_dim));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < count && status == PULLARM_OK; i++)
        status = inspect_trajectory(c, pa_rng_at(stream, i), action);
    free(action);
    return status ? status : describe(c, report);
}

static const pullarm_option check_options[] = {
    {"max_states", PULLARM_INTEGER, "200000", "[1, 1e8]", "Most states to list."},
    {"trajectories", PULLARM_INTEGER, "1000", "[1, 1e12]",
     "Random trajectories to follow when the states cannot be listed."},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", "Seed of those trajectories."},
    {0},
};

pullarm_status pullarm_flow_check(pullarm_flow_env *env, const pullarm_value *options,
                                  const pullarm_observer *observer, pullarm_value **report) {
    PA_REQUIRE(env && report);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&(pa_schema){"check", {check_options}}, options, &resolved));
    checker c = {.env = env, .observer = &watcher};
    const pullarm_status status = check(&c, resolved, report);
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        free(c.problems[fault].actions);
    PA_FREE_ALL(c.path, c.mask);
    pa_graph_free(&c.graph);
    pa_inspector_free(&c.inspector);
    pullarm_value_destroy(resolved);
    return status;
}
