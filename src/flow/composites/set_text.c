/* A Set's text: "Active subenv -1; Toggle flag 0", then on a line each its elements, such as
 * "[0 1] | done". A SetFlex puts each one's kind before it, as in "0: [0 1]". Within another
 * Set it counts them first, as in "Elements 2", or they could be taken for that one's. */
#include "flow/composites/sets.h"

#include <string.h>

static const char done_mark[] = " | done";

pullarm_status pa_set_write(const pa_stage *set, const double *numbers, pullarm_flow_text *text) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    pa_text_printf(&text->text, "Active subenv %d; Toggle flag %d", (int)numbers[PA_SET_ACTIVE],
                   (int)numbers[PA_SET_TOGGLE]);
    const size_t count = pa_set_count_elements(rules, numbers);
    if (rules->flexible && set->in_set)
        pa_text_printf(&text->text, "; Elements %zu", count);
    for (size_t slot = 0; slot < count; slot++) {
        const pa_stage *element = pa_set_element(rules, numbers, slot);
        pullarm_flow_text_add(text, ";\n");
        if (rules->flexible)
            pa_text_printf(&text->text, "%td: ", element->kind);
        PA_TRY(pa_stage_write(element, pa_set_numbers_of(element, numbers), text));
        pullarm_flow_text_add(text, numbers[PA_SET_DONES + slot] != 0 ? done_mark : "");
    }
    return PULLARM_OK;
}

typedef struct element_reading {
    const pa_stage *element;
    double *done;
} element_reading;

/* A mark at the end may also be that of the last element of a Set within. It is this element's only
 * if what comes before it is finished. */
static pullarm_status read_element(const void *context, char *piece, double *numbers) {
    const element_reading *r = context;
    size_t length = strlen(piece);
    while (length && strchr(PA_FLOW_BLANKS, piece[length - 1]))
        length--;
    const size_t mark = sizeof done_mark - 1;
    *r->done = length >= mark && memcmp(piece + length - mark, done_mark, mark) == 0;
    if (*r->done == 0)
        return pa_stage_read(r->element, piece, numbers);
    piece[length - mark] = '\0';
    pullarm_status status = pa_stage_read(r->element, piece, numbers);
    piece[length - mark] = done_mark[0];
    if (status == PULLARM_OK)
        status = pa_stage_validate_as(r->element, numbers, true);
    if (!r->element->stages || !pa_flow_is_fault(status))
        return status;
    *r->done = 0;
    return pa_stage_read(r->element, piece, numbers);
}

/* Reads such as "2: ", if that comes next. */
static bool read_kind(const pa_stage *set, pa_text_cursor *cursor, double *kind) {
    char *end;
    const unsigned long number = strtoul(cursor->at, &end, 10);
    if (end == cursor->at || *end != ':' || number >= set->kind_count)
        return false;
    cursor->at = end + 1 + (end[1] == ' ');
    *kind = (double)number;
    return true;
}

pullarm_status pa_set_read(const pa_stage *set, pa_text_cursor *cursor, bool last,
                           double *numbers) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    memcpy(numbers, set->shape.source, set->shape.state_dim * sizeof *numbers);
    for (size_t slot = 0; rules->flexible && slot < rules->slots; slot++) {
        numbers[PA_SET_DONES + slot] = 1;
        numbers[pa_set_kinds_at(rules) + slot] = -1;
    }
    if (!pa_read_heading(cursor, "Active subenv", &numbers[PA_SET_ACTIVE]) ||
        !pa_read_heading(cursor, "Toggle flag", &numbers[PA_SET_TOGGLE]))
        return PA_INVALID("%s: its text starts like 'Active subenv -1; Toggle flag 0;'", set->name);
    double count = (double)rules->slots;
    const bool counted = rules->flexible && set->in_set;
    if (counted && !pa_read_heading(cursor, "Elements", &count))
        return PA_INVALID("%s: its text goes on like 'Elements 2;'", set->name);
    for (size_t slot = 0; slot < rules->slots && (double)slot < count; slot++) {
        if (rules->flexible &&
            !(cursor->at && read_kind(set, cursor, &numbers[pa_set_kinds_at(rules) + slot])))
            break;
        const element_reading reading = {pa_set_element(rules, numbers, slot),
                                         &numbers[PA_SET_DONES + slot]};
        if (!cursor->at)
            return PA_INVALID("%s: the text ends before it", reading.element->name);
        cursor->at += *cursor->at == '\n';
        PA_TRY(pa_read_pieces(read_element, &reading, cursor, last && (double)slot + 1 == count,
                              (double *)pa_set_numbers_of(reading.element, numbers)));
    }
    if (counted && (double)pa_set_count_elements(rules, numbers) != count)
        return PA_INVALID("%s: the text does not have its %g elements", set->name, count);
    if (last && cursor->at)
        return PA_INVALID("%s: '%.40s' is no element of its own, such as '0: '", set->name,
                          cursor->at + strspn(cursor->at, PA_FLOW_BLANKS));
    return PULLARM_OK;
}
