/* States as text. A composite's is a heading and then its stages', parted by semicolons. */
#include "flow/composites/composite.h"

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
    if (stage->stages)
        return stage->type->composite->write(stage, numbers, text);
    pa_leaf_write_list(&text->text, numbers, stage->shape.state_dim);
    return PULLARM_OK;
}

static void pass(pa_text_cursor *c, char *semicolon) {
    c->at = semicolon ? semicolon + 1 + (semicolon[1] == ' ') : NULL;
}

static pullarm_status read_whole(const void *context, char *text, double *numbers) {
    const pa_stage *stage = context;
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
pullarm_status pa_read_pieces(pa_piece_reader read, const void *context, pa_text_cursor *c,
                              bool last, double *numbers) {
    char first_failure[PA_MESSAGE_SIZE] = "";
    char *end = last ? NULL : strchr(c->at, ';');
    for (int pieces = 1;; pieces++) {
        if (end)
            *end = '\0';
        const pullarm_status status = read(context, c->at, numbers);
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

bool pa_read_heading(pa_text_cursor *cursor, const char *word, double *number) {
    char *at = cursor->at ? cursor->at + strspn(cursor->at, PA_FLOW_BLANKS) : NULL;
    if (!at || strncmp(at, word, strlen(word)) != 0)
        return false;
    at += strlen(word);
    const char *after = pa_scan_real(at + strspn(at, PA_FLOW_BLANKS), at + strlen(at), number);
    if (!after || !strchr(";", after[strspn(after, PA_FLOW_BLANKS)])) /* or the end */
        return false;
    pass(cursor, strchr(at, ';'));
    return true;
}

pullarm_status pa_stage_read_next(const pa_stage *stage, pa_text_cursor *cursor, bool last,
                                  double *numbers) {
    if (!cursor->at)
        return PA_INVALID("%s: the text ends before it", stage->name);
    if (!stage->stages || stage->read)
        return pa_read_pieces(read_whole, stage, cursor, last, numbers);
    return stage->type->composite->read(stage, cursor, last, numbers);
}

pullarm_status pa_stage_read(const pa_stage *stage, const char *text, double *numbers) {
    char *copy = pa_copy_text(text, strlen(text));
    if (!copy)
        return PULLARM_NO_MEMORY;
    const pullarm_status status = pa_stage_read_next(stage, &(pa_text_cursor){copy}, true, numbers);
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
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = ' ';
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
