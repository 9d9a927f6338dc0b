/* The best objects that differ enough from one another. */
#include "flow/env.h"

#include <math.h>

typedef struct scored_object {
    double score;
    size_t index;
} scored_object;

static int higher_first(const void *left, const void *right) {
    const scored_object *a = left;
    const scored_object *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static double distance(const double *a, const double *b, size_t width) {
    double total = 0;
    for (size_t i = 0; i < width; i++)
        total += fabs(a[i] - b[i]);
    return total / 2;
}

static pullarm_status pick(pullarm_flow_env *env, const pullarm_flow_selection *selection,
                           scored_object *order, double *inputs, size_t *found) {
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->scores[i] > -INFINITY)
            order[count++] = (scored_object){selection->scores[i], i};
    qsort(order, count, sizeof *order, higher_first);
    const size_t width = env->shape.policy_input_dim;
    const size_t state_width = env->shape.state_dim;
    for (size_t r = 0; r < count && *found < selection->best; r++) {
        const double *state = selection->states + order[r].index * state_width;
        double *input = inputs + *found * width;
        PA_TRY(pa_flow_policy_input(env, state, input));
        bool apart = true;
        for (size_t k = 0; apart && k < *found; k++)
            apart = !pa_same_numbers(state, selection->states + selection->indices[k] * state_width,
                                     state_width) &&
                    distance(input, inputs + k * width, width) >= selection->min_distance;
        if (apart)
            selection->indices[(*found)++] = order[r].index;
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_select(pullarm_flow_env *env, const pullarm_flow_selection *given,
                                   size_t *found) {
    pullarm_flow_selection selection;
    PA_TRY(PA_STRUCT_READ(selection, given));
    PA_TRY(pullarm_flow_validate(env, selection.count, selection.states));
    PA_REQUIRE(found && (selection.count == 0 || (selection.scores && selection.indices)));
    if (!(selection.min_distance >= 0))
        return PA_INVALID("min_distance is %g; it must be at least 0", selection.min_distance);
    *found = 0;
    const size_t most = PA_MIN(selection.best, selection.count);
    scored_object *order = pa_allocate(selection.count, sizeof *order);
    double *inputs = pa_allocate(pa_times(most, env->shape.policy_input_dim), sizeof *inputs);
    const pullarm_status status =
        order && inputs ? pick(env, &selection, order, inputs, found) : PULLARM_NO_MEMORY;
    PA_FREE_ALL(order, inputs);
    return status;
}
