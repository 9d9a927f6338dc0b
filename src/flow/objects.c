/* Objects as people list them, in a table's cells or a file's lines. */
#include "flow/env.h"

#include <string.h>

static pullarm_status read_joined(const pa_stage *stage, const pullarm_value *cells,
                                  const char *opening, const char *between, const char *closing,
                                  double *numbers) {
    pa_text text = {0};
    pa_text_add(&text, opening);
    for (size_t i = 0; i < cells->count; i++) {
        pa_text_add(&text, i ? between : "");
        pa_text_add(&text, cells->items[i]->text ? cells->items[i]->text : "?");
    }
    pa_text_add(&text, closing);
    pullarm_status status = pa_text_status(&text);
    if (status == PULLARM_OK)
        status = pa_stage_read(stage, text.data ? text.data : "", numbers);
    pa_text_free(&text);
    return status;
}

static pullarm_status read_bracketed(const pa_stage *stage, const char *text, double *numbers) {
    pa_text whole = {0};
    pa_text_printf(&whole, "[%s]", text);
    pullarm_status status = pa_text_status(&whole);
    if (status == PULLARM_OK)
        status = pa_stage_read(stage, whole.data, numbers);
    pa_text_free(&whole);
    return status;
}

static pullarm_status read_cells(const pa_stage *stage, const pullarm_value *cells,
                                 double *numbers) {
    if (stage->type != &pa_stack_env) {
        const char *type = stage->type->component.name;
        const bool letters = strcmp(type, "Scrabble") == 0 || strcmp(type, "Sequence") == 0;
        return read_joined(stage, cells, letters ? "" : "[", " ", letters ? "" : "]", numbers);
    }
    if (cells->count != stage->stage_count)
        return PA_INVALID("%s has %zu stages, and this has %zu parts", stage->name,
                          stage->stage_count, cells->count);
    *numbers++ = (double)(stage->stage_count - 1);
    for (size_t i = 0; i < cells->count; numbers += stage->stages[i++].shape.state_dim)
        PA_TRY(pa_stage_read_object(&stage->stages[i], cells->items[i], numbers));
    return PULLARM_OK;
}

/* Cuts a text at its semicolons, or failing those into its characters. */
static pullarm_status read_parts(const pa_stage *stage, const char *text, double *numbers) {
    const bool parted = strchr(text, ';') || (stage->stages && stage->stage_count == 1);
    pullarm_value *cells = pa_value_new(PULLARM_LIST);
    for (const char *at = text; *at;) {
        uint32_t code_point;
        const size_t length =
            parted ? strcspn(at, ";") : PA_MAX(pa_utf8_decode(at, strnlen(at, 4), &code_point), 1);
        pa_put(cells, NULL, pa_value_new_string(at, length));
        at += length + (parted && at[length]);
    }
    pullarm_status status = pa_value_status(cells);
    if (status == PULLARM_OK)
        status = read_cells(stage, cells, numbers);
    pullarm_value_destroy(cells);
    return PA_WITHIN(status, "'%.80s'", text);
}

pullarm_status pa_stage_read_object(const pa_stage *stage, const pullarm_value *given,
                                    double *numbers) {
    const char *text = given->text;
    if (given->type != PULLARM_LIST && !text)
        return PA_INVALID("an object is given by its text, or by a list of its parts");
    const bool headless = text && stage->type == &pa_stack_env && !stage->read &&
                          !strstr(text, "Stage") && !strstr(text, "Active:");
    const bool unspaced = text && strcmp(stage->type->component.name, "Scrabble") == 0 &&
                          !stage->read && !strpbrk(text, PA_FLOW_BLANKS) &&
                          !pa_names_lookup(pa_scrabble_letters(stage->data), text, strlen(text));
    const bool bare = text && strcmp(stage->type->component.name, "Grid") == 0 && !stage->read &&
                      !strchr(text, '[');
    PA_TRY(!text                  ? read_cells(stage, given, numbers)
           : headless || unspaced ? read_parts(stage, text, numbers)
           : bare                 ? read_bracketed(stage, text, numbers)
                                  : pa_stage_read(stage, text, numbers));
    return pa_stage_validate_as(stage, numbers, true);
}
