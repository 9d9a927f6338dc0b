#include "flow/train/model.h"

#include "flow/losses/loss.h"

#include <math.h>

/* Beyond these, the leaves' own weights would cost more than the trunk. */
enum { MOST_OWN_OUTPUTS = 1024, MOST_DIRECT_WEIGHTS = 1 << 21 };

static void start_from_broad_policy(pa_flow_model *model) {
    pa_network *network = &model->network;
    float *biases = network->parameters + network->layers[network->depth - 1].biases;
    const double *broad = model->env->shape.broad_policy_output;
    for (size_t l = 0; l < model->env->actor_count; l++) {
        const pa_stage *leaf = model->env->leaves[l];
        for (size_t i = 0; i < leaf->shape.policy_output_dim; i++)
            biases[model->forward_at[l] + i] = (float)broad[leaf->output_at + i];
    }
    for (size_t i = 0; model->backward_at && i < model->env->shape.policy_output_dim; i++)
        biases[model->backward_at + i] = (float)broad[i];
}

/* Gives the first layer's sums a deviation of 0.7 about -1, so that each unit answers to about one
 * state in ten. That tells many objects apart sooner, though it fits a smooth reward less closely.
 */
static void make_units_selective(pa_flow_model *model) {
    const pa_layer *layer = model->network.layers;
    const double gain = 0.7 * sqrt(3 * (double)layer->inputs / (double)PA_MAX(model->used, 1));
    for (size_t j = 0; j < layer->outputs; j++) {
        for (size_t i = 0; i < layer->inputs; i++)
            model->network.parameters[pa_layer_place(layer, i, j)] *= (float)gain;
        model->network.parameters[layer->biases + j] -= 1;
    }
}

/* Skipping zeros pays when about two inputs in three are. */
static pullarm_status looks_sparse(pa_flow_model *model) {
    const pullarm_flow_shape *shape = &model->env->shape;
    PA_TRY(pa_flow_policy_input(model->env, shape->source, model->policy_input));
    size_t used = 0;
    for (size_t i = 0; i < shape->policy_input_dim; i++)
        used += model->policy_input[i] != 0;
    model->used = used + (model->env->actor_count > 1);
    model->sparse = 3 * used <= model->inputs;
    return PULLARM_OK;
}

/* Places each leaf's forward outputs and direct weights, and counts both. */
static pullarm_status place_leaves(pa_flow_model *model, bool wanted, bool many_objects,
                                   size_t *outputs, size_t *direct) {
    const pullarm_flow_env *env = model->env;
    const size_t leaves = env->actor_count;
    size_t total = 0;
    for (size_t l = 0; l < leaves; l++)
        total += env->leaves[l]->shape.policy_output_dim;
    const bool apart = wanted && total <= MOST_OWN_OUTPUTS;
    *outputs = apart ? total : env->shape.policy_output_dim;
    *direct = wanted && (leaves > 1 || many_objects) ? pa_times(total, model->inputs) : 0;
    *direct = *direct <= MOST_DIRECT_WEIGHTS ? *direct : 0;
    PA_TRY(PA_ALLOC(model->forward_at, leaves));
    if (*direct)
        PA_TRY(PA_ALLOC(model->direct_at, leaves));
    for (size_t l = 0, at = 0; l < leaves; at += env->leaves[l++]->shape.policy_output_dim) {
        model->forward_at[l] = apart ? at : env->leaves[l]->output_at;
        if (*direct)
            model->direct_at[l] = at * model->inputs;
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_model_init(pa_flow_model *model, pullarm_flow_env *env,
                                  const pullarm_value *train, const pa_loss_type *loss,
                                  bool many_objects) {
    const size_t leaves = env->actor_count;
    const bool own = pa_has(train, "policy");
    const bool flows =
        loss->learns_flow || (pa_is(train, "loss", "function") && pa_get_bool(train, "state_flow"));
    *model = (pa_flow_model){
        .env = env,
        .own = own ? pa_member(train, "policy") : NULL,
        .inputs = env->shape.policy_input_dim +
                  (own ? 0 : (leaves > 1 ? leaves : 0) + env->shape.continuous),
        .reads_every_state = flows || loss->needs_parents,
    };
    PA_TRY(PA_ALLOC(model->policy_input, model->inputs));
    PA_TRY(PA_ALLOC(model->values, model->inputs));
    PA_TRY(PA_ALLOC(model->columns, model->inputs));
    PA_TRY(looks_sparse(model));
    if (model->inputs == 0)
        return PA_INVALID("%s: its policy input is empty", env->root.name);

    pa_architecture architecture = {.inputs = model->inputs};
    size_t outputs;
    PA_TRY(place_leaves(model, !own && pa_get_bool(train, "stage_weights"), many_objects, &outputs,
                        &architecture.extra));
    if (loss->learns_backward && pa_is(train, "backward", "learned")) {
        model->backward_at = outputs;
        outputs += env->shape.policy_output_dim;
    }
    model->flow_at = flows ? outputs++ : 0;
    if (own) {
        PA_TRY(PA_ALLOC(model->mask, env->shape.mask_dim));
        PA_TRY(PA_ALLOC(model->indices, env->shape.action_count));
        model->sparse = false;
        model->network =
            (pa_network){.depth = 1, .layers = {{model->inputs, outputs, .stride = outputs}}};
        return PULLARM_OK;
    }
    if (pa_member(train, "hidden")->count >= PA_MAX_LAYERS)
        return PA_INVALID("hidden has more than %d layers, which is the limit", PA_MAX_LAYERS - 1);
    const pullarm_status planned =
        pa_architecture_add_list(&architecture, pa_member(train, "hidden"), PA_RELU);
    PA_TRY(PA_WITHIN(planned, "hidden"));
    PA_TRY(pa_architecture_add(&architecture, outputs, PA_LINEAR));
    PA_TRY(pa_network_init(&model->network, &architecture));
    pa_network_randomize(&model->network, pa_rng_from(pa_get_size(train, "seed"), "flow network"));
    if (model->sparse && many_objects)
        make_units_selective(model);
    start_from_broad_policy(model);
    return PULLARM_OK;
}

void pa_flow_model_free(pa_flow_model *model) {
    pa_network_free(&model->network);
    PA_FREE_ALL(model->forward_at, model->direct_at, model->policy_input, model->values,
                model->columns, model->mask, model->indices);
}

pullarm_status pa_flow_model_encode(pa_flow_model *model, const double *state, pa_tape *tape) {
    const pullarm_flow_env *env = model->env;
    const pa_stage *leaf = pa_flow_locate(env, state, false).leaf;
    double *input = model->policy_input;
    PA_TRY(pa_flow_policy_input(env, state, input));
    if (model->own)
        PA_TRY(pa_own_policy_mark_turn(model, leaf, state));
    for (size_t l = 0; !model->own && env->actor_count > 1 && l < env->actor_count; l++)
        input[env->shape.policy_input_dim + l] = l == leaf->first_leaf;
    if (!model->own && env->shape.continuous)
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

static void add_scaled(float *restrict to, float scale, const float *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += scale * from[i];
}

pullarm_status pa_flow_model_forward(const pa_flow_model *model, pa_tape *tape,
                                     const uint32_t *leaves) {
    if (model->own)
        return pa_own_policy_forward(model, tape);
    const pa_network *network = &model->network;
    const size_t first = tape->done;
    pa_network_forward(network, tape);
    const pullarm_matrix inputs = pa_tape_inputs(tape, 0);
    for (size_t row = first; model->direct_at && row < tape->done; row++) {
        const pa_vector x = pa_matrix_row(&inputs, row);
        const size_t width = model->env->leaves[leaves[row]]->shape.policy_output_dim;
        const float *weights =
            network->parameters + network->extra_at + model->direct_at[leaves[row]];
        float *outputs = pa_tape_outputs(tape, row) + model->forward_at[leaves[row]];
        for (size_t i = 0; i < x.count; i++)
            add_scaled(outputs, x.values[i], weights + pa_vector_column(x, i) * width, width);
    }
    return PULLARM_OK;
}

void pa_flow_model_backward(pa_flow_model *model, pa_tape *tape, const uint32_t *leaves) {
    pa_network *network = &model->network;
    const pullarm_matrix inputs = pa_tape_inputs(tape, 0);
    for (size_t row = 0; model->direct_at && row < tape->done; row++) {
        const pa_vector x = pa_matrix_row(&inputs, row);
        const size_t width = model->env->leaves[leaves[row]]->shape.policy_output_dim;
        float *gradient = network->gradient + network->extra_at + model->direct_at[leaves[row]];
        const float *errors = pa_tape_errors(tape, row) + model->forward_at[leaves[row]];
        for (size_t i = 0; i < x.count; i++)
            add_scaled(gradient + pa_vector_column(x, i) * width, x.values[i], errors, width);
    }
    if (!model->own)
        pa_network_backward(network, tape);
}
