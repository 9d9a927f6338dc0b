/* A policy of the user's in the network's place. It has the tape's inputs, outputs and errors, as
 * those of a network of one layer that has no parameters. */
#include "flow/train/model.h"

#include <string.h>

static pullarm_status ask(const pa_flow_model *model, pullarm_flow_request *request) {
    return ((pullarm_flow_policy)model->own->function)(model->own->user, request);
}

static bool is_stack(const pa_stage *stage) { return stage && stage->type == &pa_stack_env; }

/* The leaf whose EOS hands over to a stage; NULL if none does. */
static const pa_stage *leaf_before(const pa_stage *stage) {
    while (is_stack(stage->parent) && stage->position == 0)
        stage = stage->parent;
    if (!is_stack(stage->parent))
        return NULL;
    for (stage--; is_stack(stage);)
        stage = &stage->stages[stage->stage_count - 1];
    return stage->stages ? NULL : stage;
}

pullarm_status pa_own_policy_mark_turn(pa_flow_model *model, const pa_stage *leaf,
                                       const double *state) {
    const pa_stage *stage = pa_stage_is_toggles(leaf) ? leaf->parent : leaf;
    for (const pa_stage *before = stage;
         pa_stage_at_source(before, state) && (before = leaf_before(before));) {
        if (before->output_at != leaf->output_at && !model->flow_at)
            continue;
        PA_TRY(pa_flow_mask(model->env, (pa_site){.leaf = before}, state, model->mask));
        if (pa_flow_open_actions(before, model->mask, false, model->indices) > 1) {
            for (size_t i = 0; i < stage->shape.policy_input_dim; i++)
                model->policy_input[stage->input_at + i] -= 1;
            break;
        }
    }
    return PULLARM_OK;
}

/* The broad policy is added, so that a fresh network's outputs are no spike on a Cube. */
pullarm_status pa_own_policy_forward(const pa_flow_model *model, pa_tape *tape) {
    const size_t first = tape->done;
    const size_t width = model->network.layers->outputs;
    const pullarm_flow_shape *shape = &model->env->shape;
    if (first == tape->rows)
        return PULLARM_OK;
    PA_TRY(ask(model,
               &(pullarm_flow_request){PULLARM_FLOW_OUTPUTS, tape->rows - first, tape->width, width,
                                       .inputs = tape->dense_inputs + first * tape->width,
                                       .outputs = pa_tape_outputs(tape, first)}));
    for (size_t row = first; shape->continuous && row < tape->rows; row++)
        for (size_t i = 0; i < shape->policy_output_dim; i++) {
            pa_tape_outputs(tape, row)[i] += (float)shape->broad_policy_output[i];
            if (model->backward_at)
                pa_tape_outputs(tape, row)[model->backward_at + i] +=
                    (float)shape->broad_policy_output[i];
        }
    memset(pa_tape_errors(tape, first), 0, (tape->rows - first) * width * sizeof(float));
    tape->done = tape->rows;
    return PULLARM_OK;
}

pullarm_status pa_own_policy_learn(const pa_flow_model *model, const pa_tape *tape, double rate,
                                   double clip) {
    if (tape->done == 0)
        return PULLARM_OK;
    return ask(model, &(pullarm_flow_request){PULLARM_FLOW_LEARN, tape->done, tape->width,
                                              model->network.layers->outputs, tape->dense_inputs,
                                              pa_tape_errors(tape, 0), .rate = rate, .clip = clip});
}

void pa_own_policy_transfer(const pa_flow_model *model, pa_store *store) {
    pullarm_flow_request request = {.task = store->loading ? PULLARM_FLOW_LOAD : PULLARM_FLOW_SAVE};
    if (!store->loading && (store->status || !pa_store_try(store, ask(model, &request))))
        return;
    pa_store_size(store, &request.length, pa_store_room(store, 1));
    if (!store->loading) {
        pa_store_bytes(store, (void *)request.bytes, request.length, 1);
        return;
    }
    request.bytes = store->at;
    pa_store_skip(store, request.length);
    if (store->status == PULLARM_OK)
        pa_store_try(store, ask(model, &request));
}
