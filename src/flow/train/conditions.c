#include "flow/train/conditions.h"

#include "flow/inspect/graph.h"

#include <math.h>
#include <string.h>

static pullarm_status count_stages(const pa_stage *root, const pullarm_value *option,
                                   size_t *count) {
    const bool list = option->type == PULLARM_LIST;
    *count = list ? option->count : option->type != PULLARM_NULL;
    for (size_t i = 0; i < *count; i++) {
        const pullarm_value *index = list ? option->items[i] : option;
        if (index->type != PULLARM_INTEGER || (size_t)index->integer != i)
            return PA_INVALID("conditions come first in their Stack, as in 0 or [0, 1]");
        if (root->type != &pa_stack_env || i + 1 >= root->stage_count)
            return PA_INVALID("it needs a Stack with a stage to draw after the conditions");
        if (root->stages[i].shape.continuous)
            return PA_INVALID("%s is continuous; list its values in a Choice",
                              root->stages[i].name);
    }
    return PULLARM_OK;
}

static const double *value_in(const pa_conditions *c, const double *state) {
    return state + c->env->root.stages[0].state_at;
}

static pullarm_status list_starts(pa_conditions *c, pa_graph *graph) {
    const pa_stage *stages = c->env->root.stages;
    const size_t width = c->env->shape.state_dim;
    c->values.width = stages[c->stages].state_at - stages[0].state_at;
    PA_TRY(pa_graph_build_leading(graph, c->env, (size_t)10 * PA_MOST_CONDITIONS, c->stages));
    size_t capacity = 0;
    for (size_t v = 0, index; v < graph->states.count; v++) {
        const double *state = pa_set_at(&graph->states, v);
        if (!pa_flow_at_start(c->env, c->stages, state))
            continue;
        PA_TRY(pa_set_add(&c->values, value_in(c, state), &index));
        PA_TRY(PA_RESERVE(c->starts, capacity, c->values.count * width));
        memcpy(c->starts + index * width, state, width * sizeof *state);
    }
    c->count = c->values.count;
    if (!graph->complete || c->count > PA_MOST_CONDITIONS)
        return PA_INVALID("there are more than %d values, which is the limit", PA_MOST_CONDITIONS);
    return c->count ? PULLARM_OK : PA_INVALID("its stages cannot end; `flow check` shows why");
}

pullarm_status pa_conditions_init(pa_conditions *conditions, pullarm_flow_env *env,
                                  const pullarm_value *option) {
    *conditions = (pa_conditions){.env = env, .count = 1};
    pa_graph graph = {0};
    pullarm_status status = count_stages(&env->root, option, &conditions->stages);
    if (status == PULLARM_OK && conditions->stages)
        status = list_starts(conditions, &graph);
    pa_graph_free(&graph);
    PA_TRY(PA_WITHIN(status, "condition"));
    if (!conditions->stages) {
        PA_TRY(PA_ALLOC(conditions->starts, env->shape.state_dim));
        memcpy(conditions->starts, env->shape.source, env->shape.state_dim * sizeof(double));
    }
    PA_TRY(PA_ALLOC(conditions->targets, conditions->count));
    for (size_t i = 0; i < conditions->count; i++)
        conditions->targets[i] = (pa_flow_target){
            .log_scale = NAN, .log_z = NAN, .best = -INFINITY, .slope = NAN, .log_seen = -INFINITY};
    return PULLARM_OK;
}

void pa_conditions_free(pa_conditions *conditions) {
    pa_set_free(&conditions->values);
    PA_FREE_ALL(conditions->starts, conditions->targets);
}

size_t pa_conditions_find(const pa_conditions *conditions, const double *state) {
    return conditions->stages ? pa_set_find(&conditions->values, value_in(conditions, state)) : 0;
}

pullarm_status pa_conditions_describe(const pa_conditions *conditions, size_t index,
                                      pullarm_value *list) {
    for (size_t i = 0; i < conditions->stages; i++) {
        const pa_stage *stage = &conditions->env->root.stages[i];
        pullarm_flow_text written = {0};
        pullarm_status status = pa_stage_write(
            stage, pa_conditions_start(conditions, index) + stage->state_at, &written);
        status = status ? status : pa_text_status(&written.text);
        pa_put_string(list, NULL, written.text.data ? written.text.data : "");
        pa_text_free(&written.text);
        PA_TRY(status);
    }
    return PULLARM_OK;
}
