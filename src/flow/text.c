/* States as text. A Stack's is "Stage 1; " and then its stages', parted by "; ". */
#include "flow/env.h"

#include "base/number.h"

#include <string.h>

pullarm_status pa_stage_write(const pa_stage *stage, const double *numbers,
                              pullarm_flow_text *text) {
    if (stage->write) {
        const pullarm_flow_writer write = (pullarm_flow_writer)stage->write->function;
        return pa_stage_blame(stage, write(stage->write->user, numbers, text));
    }
    if (stage->type->rules.write)
        return pa_stage_blame(stage, stage->type->rules.write(stage->data, numbers, text));
    if (!stage->stages) {
        pa_leaf_write_list(&text->text, numbers, stage->shape.state_dim);
        return PULLARM_OK;
    }
    pa_text_printf(&text->text, "Stage %d", (int)*numbers++);
    for (size_t i = 0; i < stage->stage_count; numbers += stage->stages[i++].shape.state_dim) {
        pullarm_flow_text_add(text, "; ");
        PA_TRY(pa_stage_write(&stage->stages[i], numbers, text));
    }
    return PULLARM_OK;
}

/* What is left to read, in a copy that may be cut up. `at` is NULL after the last piece. */
typedef struct text_cursor {
    char *at;
} text_cursor;

static void pass(text_cursor *c, char *semicolon) {
    c->at = semicolon ? semicolon + 1 + (semicolon[1] == ' ') : NULL;
}

static pullarm_status read_whole(const pa_stage *stage, const char *text, double *numbers) {
    pullarm_status status;
    if (stage->read)
        status = ((pullarm_flow_reader)stage->read->function)(stage->read->user, text, numbers);
    else if (stage->type->rules.read)
        status = stage->type->rules.read(stage->data, text, numbers);
    else
        status = pa_leaf_read_lists(text, 1, stage->shape.state_dim, numbers);
    PA_TRY(pa_stage_blame(stage, status));
    return pa_stage_validate(stage, numbers);
}

/* A stage's own text may hold semicolons, so it takes the fewest pieces that it can read. */
static pullarm_status read_pieces(const pa_stage *stage, text_cursor *c, bool last,
                                  double *numbers) {
    char first_failure[PA_MESSAGE_SIZE] = "";
    char *end = last ? NULL : strchr(c->at, ';');
    for (int pieces = 1;; pieces++) {
        if (end)
            *end = '\0';
        const pullarm_status status = read_whole(stage, c->at, numbers);
        if (end)
            *end = ';';
        if (!pa_flow_is_fault(status)) {
            pass(c, end);
            return status;
        }
        if (pieces == 1)
            pa_format(first_failure, sizeof first_failure, "%s", pullarm_last_error());
        if (!end || pieces > PA_FLOW_MAX_SEMICOLONS)
            return pullarm_fail(status, first_failure);
        end = strchr(end + 1, ';');
    }
}

/* Mila's library writes "Active: 1", though its documents say "Stage 1". */
static pullarm_status read_heading(const pa_stage *stack, text_cursor *c, double *active) {
    char *at = c->at + strspn(c->at, PA_FLOW_BLANKS);
    const size_t word = strncmp(at, "Stage", 5) == 0 ? 5 : strncmp(at, "Active:", 7) == 0 ? 7 : 0;
    const char *digits = at + word + strspn(at + word, PA_FLOW_BLANKS);
    const char *after = word ? pa_scan_real(digits, digits + strlen(digits), active) : NULL;
    if (!after || after[strspn(after, PA_FLOW_BLANKS)] != ';')
        return PA_INVALID("%s: its text starts like 'Stage 0; ', not '%.40s'", stack->name, at);
    pass(c, strchr(at, ';'));
    return PULLARM_OK;
}

static pullarm_status read_stage(const pa_stage *stage, text_cursor *c, bool last,
                                 double *numbers) {
    if (!c->at)
        return PA_INVALID("%s: the text ends before it", stage->name);
    if (!stage->stages || stage->read)
        return read_pieces(stage, c, last, numbers);
    PA_TRY(read_heading(stage, c, numbers++));
    for (size_t i = 0; i < stage->stage_count; numbers += stage->stages[i++].shape.state_dim)
        PA_TRY(read_stage(&stage->stages[i], c, last && i + 1 == stage->stage_count, numbers));
    return PULLARM_OK;
}

pullarm_status pa_stage_read(const pa_stage *stage, const char *text, double *numbers) {
    char *copy = pa_copy_text(text, strlen(text));
    if (!copy)
        return PULLARM_NO_MEMORY;
    const pullarm_status status = read_stage(stage, &(text_cursor){copy}, true, numbers);
    free(copy);
    return status ? status : pa_stage_validate(stage, numbers);
}

pullarm_status pullarm_flow_write(pullarm_flow_env *env, const double *state, char **text) {
    PA_TRY(pullarm_flow_validate(env, 1, state));
    PA_REQUIRE(text);
    pullarm_flow_text written = {0};
    pullarm_flow_text_add(&written, "");
    const pullarm_status status = pa_stage_write(&env->root, state + 1, &written);
    if (status)
        pa_text_free(&written.text);
    return status ? status : pa_text_finish(&written.text, text);
}

pullarm_status pullarm_flow_read(pullarm_flow_env *env, const char *text, double *state) {
    PA_REQUIRE(env && text && state);
    state[0] = 0;
    return pa_stage_read(&env->root, text, state + 1);
}

pullarm_status pa_flow_blame(pullarm_flow_env *env, const double *state, pullarm_status status) {
    if (!pa_flow_is_fault(status))
        return status;
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    char *text = NULL;
    if (pullarm_flow_write(env, state, &text))
        return pullarm_fail(status, reason);
    pa_error_set("at '%.400s': %s", text, reason);
    free(text);
    return status;
}

const char *pa_action_text(char out[PA_ACTION_TEXT_SIZE], const double *action, size_t length) {
    size_t used = 0;
    size_t i = 0;
    for (; i < length && used + 32 < PA_ACTION_TEXT_SIZE; i++)
        used +=
            pa_format(out + used, PA_ACTION_TEXT_SIZE - used, "%s%.9g", i ? ", " : "(", action[i]);
    pa_format(out + used, PA_ACTION_TEXT_SIZE - used, "%s)", i < length ? ", ..." : "");
    return out;
}
