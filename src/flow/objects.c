/* Objects as people list them, in a table's cells or a file's lines. */
#include "flow/composites/sets.h"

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

static bool is_empty(const pullarm_value *cell) {
    return cell->text && !cell->text[strspn(cell->text, PA_FLOW_BLANKS)];
}

/* Reads a cell by the one kind that can. */
static pullarm_status find_kind(const pa_set_rules *rules, const pullarm_value *cell,
                                double *scratch, size_t *kind) {
    const pa_stage *set = rules->set;
    size_t readers = 0;
    *kind = 0;
    for (size_t k = 0; k < set->kind_count; k++) {
        const pullarm_status status =
            pa_stage_read_object(&set->stages[k * rules->slots], cell, scratch);
        PA_TRY(pa_flow_is_fault(status) ? PULLARM_OK : status);
        *kind = status ? *kind : k;
        readers += status == PULLARM_OK;
    }
    if (readers > 1)
        return PA_INVALID("%s: '%.80s' could be of several kinds; give the object's whole text",
                          set->name, cell->text ? cell->text : "a list");
    return pa_stage_read_object(&set->stages[*kind * rules->slots], cell, scratch);
}

/* A sampler chooses elements kind by kind, so that is their order. Empty cells are none. */
static pullarm_status read_chosen(const pa_set_rules *rules, const pullarm_value *cells,
                                  double *scratch, double *numbers) {
    for (size_t turn = 0, slot = 0; turn < rules->set->kind_count; turn++)
        for (size_t i = 0, kind = 0; i < cells->count; i++) {
            if (is_empty(cells->items[i]))
                continue;
            PA_TRY(find_kind(rules, cells->items[i], scratch, &kind));
            if (kind != turn)
                continue;
            if (slot == rules->slots)
                return PA_INVALID("%s has at most %zu elements", rules->set->name, rules->slots);
            numbers[pa_set_kinds_at(rules) + slot] = (double)kind;
            const pa_stage *element = pa_set_element(rules, numbers, slot++);
            memcpy((double *)pa_set_numbers_of(element, numbers), scratch,
                   element->shape.state_dim * sizeof *scratch);
        }
    return PULLARM_OK;
}

static pullarm_status read_elements(const pa_stage *set, const pullarm_value *cells,
                                    double *numbers) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    memcpy(numbers, set->shape.source, set->shape.state_dim * sizeof *numbers);
    if (rules->composes) {
        double *scratch;
        PA_TRY(PA_ALLOC(scratch, set->shape.state_dim));
        const pullarm_status status = read_chosen(rules, cells, scratch, numbers);
        free(scratch);
        return status;
    }
    const size_t count = pa_set_count_elements(rules, numbers);
    if (cells->count != count)
        return PA_INVALID("%s has %zu elements, and this has %zu parts", set->name, count,
                          cells->count);
    for (size_t slot = 0; slot < count; slot++) {
        const pa_stage *element = pa_set_element(rules, numbers, slot);
        numbers[PA_SET_DONES + slot] = 1;
        PA_TRY(pa_stage_read_object(element, cells->items[slot],
                                    (double *)pa_set_numbers_of(element, numbers)));
    }
    return PULLARM_OK;
}

static pullarm_status read_cells(const pa_stage *stage, const pullarm_value *cells,
                                 double *numbers) {
    if (stage->toggles)
        return read_elements(stage, cells, numbers);
    if (!stage->stages) {
        const char *type = stage->type->component.name;
        const bool letters = strcmp(type, "Scrabble") == 0 || strcmp(type, "Sequence") == 0;
        return read_joined(stage, cells, letters ? "" : "[", " ", letters ? "" : "]", numbers);
    }
    const bool spread = cells->count != stage->stage_count; /* a cell to each of a leaf's numbers */
    if (spread &&
        (cells->count + 1 != stage->shape.state_dim || stage->leaf_count != stage->stage_count))
        return PA_INVALID("%s has %zu stages, and this has %zu parts", stage->name,
                          stage->stage_count, cells->count);
    *numbers++ = (double)(stage->stage_count - 1);
    pullarm_value own = *cells;
    for (const pa_stage *part = stage->stages; part < stage->stages + stage->stage_count; part++) {
        own.count = spread ? part->shape.state_dim : 1;
        PA_TRY(pa_stage_read_object(part, own.count == 1 ? own.items[0] : &own, numbers));
        own.items += own.count;
        numbers += part->shape.state_dim;
    }
    return PULLARM_OK;
}

/* Such as a sequence that is too short. A leaf with text of its own may depend on a hook. */
static pullarm_status check_ending(const pa_stage *leaf, const double *numbers) {
    if (leaf->stages || leaf->shape.continuous || leaf->read)
        return PULLARM_OK;
    return pa_stage_check_ending(leaf, numbers,
                                 "cannot end there, so it is no object; is a part missing?");
}

/* Cuts a text at its semicolons, or failing those into its characters. */
static pullarm_status read_parts(const pa_stage *stage, const char *text, double *numbers) {
    const bool parted = strchr(text, ';') || stage->toggles || stage->stage_count == 1;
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
    const bool headless = text && stage->stages && !stage->read &&
                          !(stage->toggles ? strstr(text, "Active subenv") != NULL
                                           : strstr(text, "Stage") || strstr(text, "Active:"));
    const bool unspaced = text && strcmp(stage->type->component.name, "Scrabble") == 0 &&
                          !stage->read && !strpbrk(text, PA_FLOW_BLANKS) &&
                          !pa_names_lookup(pa_scrabble_letters(stage->data), text, strlen(text));
    const bool bare = text && strcmp(stage->type->component.name, "Grid") == 0 && !stage->read &&
                      !strchr(text, '[');
    const pullarm_value one_cell = {.items = &(pullarm_value *){(pullarm_value *)given},
                                    .count = 1};
    PA_TRY(!text                  ? read_cells(stage, given, numbers)
           : headless || unspaced ? read_parts(stage, text, numbers)
           : bare                 ? read_cells(stage, &one_cell, numbers)
                                  : pa_stage_read(stage, text, numbers));
    PA_TRY(pa_stage_validate_as(stage, numbers, true));
    return check_ending(stage, numbers);
}
