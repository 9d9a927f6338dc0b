#include "flow/train/model.h"

#include <math.h>

static void start_from_broad_policy(pa_flow_model *model) {
    pa_network *network = &model->network;
    float *biases = network->parameters + network->layers[network->depth - 1].biases;
    const pullarm_flow_shape *shape = &model->env->shape;
    for (size_t i = 0; i < shape->policy_output_dim; i++)
        biases[i] = biases[model->backward_at + i] = (float)shape->broad_policy_output[i];
}

/* Skipping zeros pays when about two inputs in three are. */
static pullarm_status looks_sparse(pa_flow_model *model) {
    const pullarm_flow_shape *shape = &model->env->shape;
    PA_TRY(pa_flow_policy_input(model->env, shape->source, model->policy_input));
    size_t used = 0;
    for (size_t i = 0; i < shape->policy_input_dim; i++)
        used += model->policy_input[i] != 0;
    model->sparse = 3 * used <= model->inputs;
    return PULLARM_OK;
}

pullarm_status pa_flow_model_init(pa_flow_model *model, pullarm_flow_env *env,
                                  const pullarm_value *train, bool backward, bool flow) {
    const size_t leaves = env->root.leaf_count;
    const size_t head = env->shape.policy_output_dim;
    *model = (pa_flow_model){
        .env = env,
        .inputs = env->shape.policy_input_dim + (leaves > 1 ? leaves : 0) + env->shape.continuous,
        .backward_at = backward ? head : 0,
        .flow_at = flow ? head * (1 + backward) : 0,
    };
    PA_TRY(PA_ALLOC(model->policy_input, model->inputs));
    PA_TRY(PA_ALLOC(model->values, model->inputs));
    PA_TRY(PA_ALLOC(model->columns, model->inputs));
    PA_TRY(looks_sparse(model));
    if (model->inputs == 0)
        return PA_INVALID("%s: its policy input is empty", env->root.name);

    pa_architecture architecture = {.inputs = model->inputs};
    if (pa_member(train, "hidden")->count >= PA_MAX_LAYERS)
        return PA_INVALID("hidden has more than %d layers, which is the limit", PA_MAX_LAYERS - 1);
    const pullarm_status planned =
        pa_architecture_add_list(&architecture, pa_member(train, "hidden"), PA_RELU);
    PA_TRY(PA_WITHIN(planned, "hidden"));
    PA_TRY(pa_architecture_add(&architecture, head * (1 + backward) + flow, PA_LINEAR));
    PA_TRY(pa_network_init(&model->network, &architecture));
    pa_network_randomize(&model->network, pa_rng_from(pa_get_size(train, "seed"), "flow network"));
    start_from_broad_policy(model);
    return PULLARM_OK;
}

void pa_flow_model_free(pa_flow_model *model) {
    pa_network_free(&model->network);
    PA_FREE_ALL(model->policy_input, model->values, model->columns);
}

pullarm_status pa_flow_model_encode(pa_flow_model *model, const double *state, pa_tape *tape) {
    const pullarm_flow_env *env = model->env;
    const pa_stage *leaf = pa_flow_locate(env, state, false).leaf;
    double *input = model->policy_input;
    PA_TRY(pa_flow_policy_input(env, state, input));
    for (size_t l = 0; env->root.leaf_count > 1 && l < env->root.leaf_count; l++)
        input[env->shape.policy_input_dim + l] = l == leaf->first_leaf;
    if (env->shape.continuous)
        input[model->inputs - 1] = pa_stage_at_source(leaf, state);
    size_t count = 0;
    for (size_t i = 0; i < model->inputs; i++) {
        model->values[count] = (float)input[i];
        model->columns[count] = (uint32_t)i;
        count += input[i] != 0;
    }
    for (size_t i = 0; i < count; i++)
        if (!isfinite(model->values[i]))
            return PA_INVALID("policy input %u is %g, which is not finite in float32",
                              model->columns[i], input[model->columns[i]]);
    return pa_tape_add(tape, (pa_vector){count, model->values, model->columns}, 0);
}
