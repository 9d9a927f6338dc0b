/* The checker: brings state after state before the inspector, and keeps the shortest trajectory
 * that shows each kind of fault. */
#include "flow/inspect/graph.h"
#include "flow/inspect/inspect.h"

#include <math.h>
#include <string.h>

/* Where the states cannot all be listed, this many of the nearest are still inspected. */
enum { NEAREST_STATES = 2000, PROGRESS_EVERY = 256 };
/* A move changes one leaf, but inspecting a state goes over them all. With more than this many, a
 * random trajectory has only a share of its states inspected, and the others' masks and moves. */
enum { FEW_LEAVES = 24 };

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
    pa_route route; /* scratch, as are the next two */
    bool *mask;
    double *action;
} checker;

static pullarm_status extend(checker *c, const double *action) {
    const size_t width = c->env->shape.action_dim;
    PA_TRY(PA_RESERVE(c->path, c->capacity, (c->length + 1) * width));
    memcpy(c->path + c->length++ * width, action, width * sizeof *action);
    return PULLARM_OK;
}

/* Files a failure under `fault`. Only what ends the whole check is passed on. */
static pullarm_status note(checker *c, pa_fault fault, pullarm_status status) {
    if (!pa_flow_is_fault(status))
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
static pullarm_status inspect_state(checker *c, bool whole, pa_site *site, bool *open) {
    pa_inspector *in = &c->inspector;
    if (c->states++ % PROGRESS_EVERY == PROGRESS_EVERY - 1)
        PA_TRY(pa_progress(c->observer, "checking states", c->states,
                           c->graph.complete ? c->graph.states.count : 0));
    if (whole) {
        PA_TRY(note(c, PA_FAULT_TEXT, pa_inspect_text(in)));
        PA_TRY(note(c, PA_FAULT_ENCODING, pa_inspect_encoding(in)));
        PA_TRY(note(c, PA_FAULT_PARENTS, pa_inspect_parents(in)));
    }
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

static const pa_stage *leaf_at(const checker *c, size_t vertex) {
    return pa_flow_locate(c->env, pa_set_at(&c->graph.states, vertex), false).leaf;
}

/* Makes the path that of c->route. */
static pullarm_status follow_route(checker *c) {
    c->length = 0;
    for (size_t i = 0; i < c->route.length; i++) {
        const pa_way step = c->route.steps[i];
        PA_TRY(extend(c, pa_flow_action(c->env, leaf_at(c, step.from), step.action)));
    }
    return PULLARM_OK;
}

static pullarm_status inspect_vertex(checker *c, size_t v) {
    const pa_vertex *vertex = &c->graph.vertices[v];
    memcpy(c->inspector.state, pa_set_at(&c->graph.states, v),
           c->graph.states.width * sizeof(double));
    PA_TRY(pa_route_shortest(&c->graph, v, &c->route));
    PA_TRY(follow_route(c));
    pa_site site;
    bool open;
    PA_TRY(inspect_state(c, true, &site, &open));
    if (!open || site.leaf->shape.continuous)
        return PULLARM_OK;
    /* Listing the states asked for this mask too, and should have been told the same. */
    size_t agreed = 0;
    bool steady = true;
    for (size_t a = 0; a < site.leaf->shape.action_count; a++) {
        bool taken = false;
        if (!c->mask[a])
            PA_TRY(inspect_action(c, pa_flow_action(c->env, site.leaf, a), &taken));
        const bool listed =
            agreed < vertex->edge_count && pa_graph_edges(&c->graph, v)[agreed].action == a;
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

static pullarm_status report_cycle(checker *c) {
    size_t round;
    PA_TRY(pa_route_to_cycle(&c->graph, &c->route, &round));
    PA_TRY(follow_route(c));
    const pa_stage *leaf = leaf_at(c, c->route.steps[c->route.length - round].from);
    return note(c, PA_FAULT_CYCLE,
                PA_INVALID("%s: the last %zu of these actions lead back to where they began",
                           leaf->name, round));
}

static pullarm_status report_length(checker *c) {
    PA_TRY(pa_route_longer_than(&c->graph, c->env->shape.max_traj_length, &c->route));
    PA_TRY(follow_route(c));
    return note(c, PA_FAULT_TOO_LONG, pa_flow_check_length(c->env, c->length));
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
    return graph->sorted < graph->states.count ? report_cycle(c) : report_length(c);
}

/* What follows trusts the state, so the leaf that moved is validated whether or not it is
 * inspected.
 */
static pullarm_status take_action(checker *c, const pa_stage *leaf, const double *action,
                                  bool *taken) {
    double *state = c->inspector.state;
    pullarm_status status = pa_flow_step(c->env, state, action, false, false, taken);
    if (!status && *taken)
        status = pa_stage_validate(leaf, state + leaf->state_at);
    *taken &= status == PULLARM_OK;
    return status;
}

static pullarm_status inspect_trajectory(checker *c, pa_rng rng) {
    pullarm_flow_env *env = c->env;
    double *action = c->action;
    double *state = c->inspector.state;
    memcpy(state, env->shape.source, env->shape.state_dim * sizeof *state);
    pa_rng picks = pa_rng_at(rng, 0);
    for (c->length = 0;;) {
        pa_site site;
        bool open;
        const bool whole = state[0] != 0 || pa_rng_below(&picks, env->root.leaf_count) < FEW_LEAVES;
        PA_TRY(inspect_state(c, whole, &site, &open));
        if (!open)
            return PULLARM_OK;
        pullarm_flow_move move = {.mask = c->mask};
        const pullarm_status drawn =
            pa_flow_draw(env, site.leaf, NULL, state, &rng, env->action, &move);
        if (drawn)
            return note(c, PA_FAULT_STEP, drawn);
        pa_flow_wrap_action(env, site.leaf, move.action, action);
        if (whole)
            PA_TRY(inspect_action(c, action, &open));
        if (!open)
            return PULLARM_OK;
        PA_TRY(extend(c, action));
        PA_TRY(note(c, PA_FAULT_STEP, take_action(c, site.leaf, action, &open)));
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

/* Takes an action, and gives the text of where it leads: NULL once the rules have failed. */
static pullarm_status replay(checker *c, const double *action, bool *valid, char **text) {
    double *state = c->inspector.state;
    pullarm_status status = PULLARM_OK;
    *text = NULL;
    if (*valid)
        status = pullarm_flow_step(c->env, 1, state, action, false, false, valid);
    *valid &= status == PULLARM_OK;
    if (*valid)
        status = pullarm_flow_write(c->env, state, text);
    return pa_flow_is_fault(status) ? PULLARM_OK : status;
}

static pullarm_status describe_problem(checker *c, pa_fault fault, pullarm_value *map) {
    const problem *p = &c->problems[fault];
    const pullarm_flow_shape *shape = &c->env->shape;
    pa_put_string(map, "fault", fault_names[fault]);
    pa_put_string(map, "message", p->message);
    pa_put_integer(map, "count", (int64_t)p->count);
    pullarm_value *steps = pa_put_new(map, "trajectory", PULLARM_LIST);
    memcpy(c->inspector.state, shape->source, shape->state_dim * sizeof *shape->source);
    bool valid = true;
    for (size_t t = 0; t < p->length; t++) {
        const double *action = p->actions + t * shape->action_dim;
        pullarm_value *step = pa_put_new(steps, NULL, PULLARM_MAP);
        char *text;
        PA_TRY(replay(c, action, &valid, &text));
        describe_action(c->env, action, pa_put_new(step, "action", PULLARM_LIST));
        pa_put_string(step, "state", text);
        free(text);
    }
    return PULLARM_OK;
}

static pullarm_status describe(checker *c, pullarm_value *results) {
    size_t faults = 0;
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        faults += c->problems[fault].count;
    pa_put_bool(results, "ok", faults == 0);
    pa_put_integer(results, "states", (int64_t)c->states);
    pa_put_bool(results, "exhaustive", c->graph.complete);
    pullarm_value *list = pa_put_new(results, "problems", PULLARM_LIST);
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        if (c->problems[fault].count)
            PA_TRY(describe_problem(c, fault, pa_put_new(list, NULL, PULLARM_MAP)));
    return PULLARM_OK;
}

static pullarm_status check(checker *c, const pullarm_value *options, pullarm_value *results) {
    pullarm_flow_env *env = c->env;
    PA_TRY(pa_inspector_init(&c->inspector, env));
    PA_TRY(PA_ALLOC(c->mask, env->shape.mask_dim));
    PA_TRY(PA_ALLOC(c->action, env->shape.action_dim));
    const size_t most = pa_graph_limit(options, pa_flow_has_functions(env->root.options));
    const size_t limit = env->shape.continuous ? PA_MIN(most, NEAREST_STATES) : most;
    PA_TRY(pa_graph_build(&c->graph, env, limit, true, c->observer));
    PA_TRY(inspect_graph(c));
    const size_t count = c->graph.complete ? 0 : pa_get_size(options, "trajectories");
    const pa_rng stream = pa_rng_from(pa_get_size(options, "seed"), "flow check");
    for (size_t i = 0; i < count; i++)
        PA_TRY(inspect_trajectory(c, pa_rng_at(stream, i)));
    return describe(c, results);
}

static const pullarm_option check_options[] = {
    {"max_states", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1e8]", NULL},
    {"trajectories", PULLARM_INTEGER, "1000", "[1, 1e12]", NULL},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", NULL},
    {0},
};

pullarm_status pullarm_flow_check(pullarm_flow_env *env, const pullarm_value *options,
                                  const pullarm_observer *observer, pullarm_value **results) {
    PA_REQUIRE(env && results);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&(pa_schema){"flow check", {check_options}}, options, &resolved));
    checker c = {.env = env, .observer = &watcher};
    pullarm_value *map = pa_flow_results_new("flow check");
    const pullarm_status status = check(&c, resolved, map);
    for (pa_fault fault = 0; fault < PA_FAULT_COUNT; fault++)
        free(c.problems[fault].actions);
    PA_FREE_ALL(c.path, c.route.steps, c.mask, c.action);
    pa_graph_free(&c.graph);
    pa_inspector_free(&c.inspector);
    pullarm_value_destroy(resolved);
    return pa_flow_results_finish(status, map, results);
}
