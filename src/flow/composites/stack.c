/* The Stack: stages that run in order, each handing over at its EOS. Its rules are those of Mila's
 * gflownet library (Hernandez-Garcia et al.). Its first number is the active stage's index. */
#include "flow/composites/composite.h"

#include <math.h>
#include <string.h>

static pullarm_status assemble(pa_stage *stack) {
    pa_sort_kinds(stack);
    stack->flag_count = stack->stage_count;
    stack->shape.state_dim = 1;
    pa_measure_stages(stack);
    PA_TRY(pullarm_flow_shape_allocate(&stack->shape));
    pa_copy_stages(stack);
    const pa_stage *last = &stack->stages[stack->stage_count - 1];
    stack->shape.eos = last->space_at + last->shape.eos;
    return PULLARM_OK;
}

static pullarm_status validate(const pa_stage *stack, const double *numbers, bool finished) {
    const double active = numbers[0];
    const size_t last = stack->stage_count - 1;
    if (!(active >= 0 && active <= (double)last) || active != floor(active))
        return PA_INVALID("%s: the active stage is %g; it must be from 0 to %zu", stack->name,
                          active, last);
    if (finished && active != (double)last)
        return PA_INVALID("%s: it is finished, so its active stage must be the last, %zu, not %g",
                          stack->name, last, active);
    numbers++;
    for (size_t i = 0; i <= last; numbers += stack->stages[i++].shape.state_dim)
        PA_TRY(pa_stage_validate_as(&stack->stages[i], numbers, finished || (double)i < active));
    return PULLARM_OK;
}

static bool at_source(const pa_stage *stack, const double *state) {
    bool all = state[stack->state_at] == 0;
    for (size_t i = 0; all && i < stack->stage_count; i++)
        all = pa_stage_at_source(&stack->stages[i], state);
    return all;
}

static bool has_finished(const pa_stage *stage, const double *state) {
    return (double)stage->position < state[stage->parent->state_at];
}

static void descend(const double *state, pa_site *site) {
    site->leaf = site->leaf->stages + (ptrdiff_t)state[site->leaf->state_at];
    /* A stage at its source has nothing to undo, so the turn is its predecessor's EOS. */
    if (site->backward && !site->done && site->leaf->position > 0 &&
        pa_stage_at_source(site->leaf, state)) {
        site->leaf--;
        site->done = true;
    }
}

static bool follow(const pa_stage *stage, double *state, bool backward, bool ended) {
    const bool is_last = stage->position + 1 == stage->parent->stage_count;
    state[stage->parent->state_at] = (double)(stage->position + (ended && !backward && !is_last));
    return ended && is_last;
}

static size_t flag_of(const pa_stage *stage, const double *state) {
    (void)state;
    return stage->position;
}

static const pa_stage *flagged(const pa_stage *stack, size_t flag, const double *state) {
    (void)state;
    return &stack->stages[flag];
}

static pullarm_status write_text(const pa_stage *stack, const double *numbers,
                                 pullarm_flow_text *text) {
    pa_text_printf(&text->text, "Stage %d", (int)*numbers++);
    for (size_t i = 0; i < stack->stage_count; numbers += stack->stages[i++].shape.state_dim) {
        pullarm_flow_text_add(text, "; ");
        PA_TRY(pa_stage_write(&stack->stages[i], numbers, text));
    }
    return PULLARM_OK;
}

/* Mila's library writes "Active: 1", though its documents say "Stage 1". */
static pullarm_status read_text(const pa_stage *stack, pa_text_cursor *cursor, bool last,
                                double *numbers) {
    if (!pa_read_heading(cursor, "Stage", numbers) && !pa_read_heading(cursor, "Active:", numbers))
        return PA_INVALID("%s: its text starts like 'Stage 0; ', not '%.40s'", stack->name,
                          cursor->at + strspn(cursor->at, PA_FLOW_BLANKS));
    numbers++;
    for (size_t i = 0; i < stack->stage_count; numbers += stack->stages[i++].shape.state_dim)
        PA_TRY(pa_stage_read_next(&stack->stages[i], cursor, last && i + 1 == stack->stage_count,
                                  numbers));
    return PULLARM_OK;
}

static const pa_composite rules = {
    .plan = pa_plan_subenvs,
    .assemble = assemble,
    .describe = pa_describe_subenvs,
    .validate = validate,
    .at_source = at_source,
    .has_finished = has_finished,
    .descend = descend,
    .follow = follow,
    .flag_of = flag_of,
    .flagged = flagged,
    .write = write_text,
    .read = read_text,
};

static const pullarm_option options[] = {
    {"subenvs", PULLARM_LIST, NULL, NULL, "The stages, in order: each a map with a type."},
    {0},
};

const pa_env_type pa_stack_env = {
    .component = {"Stack", "Environments run one after another, as stages of one object.", options,
                  pa_constraint_options},
    .composite = &rules,
};
