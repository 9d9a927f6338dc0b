#include "formats/vw/line.h"

#include "formats/vw/span.h"

#include <math.h>

bool pa_vw_recognise(const char *line, size_t length) {
    span rest = {line, line + length};
    if (!has(rest, '|'))
        return false;
    span head = cut(&rest, '|');
    if (has(head, ',') || has(head, ';'))
        return false;
    span first = token(&head);
    if (size_of(first) == 0 || is_word(first, "shared") || *first.begin == '\'')
        return true;
    const bool stands_apart = has(first, ':') || size_of(head) > 0;
    const span action = cut(&first, ':');
    return stands_apart && pa_parse_integer(action.begin, size_of(action), &(int64_t){0});
}

/* Reads action[:cost:probability]. Sets *costed if there is a cost. */
static pullarm_status read_entry(span entry, pa_vw_label *out, bool *costed) {
    span rest = entry;
    const span action = cut(&rest, ':');
    const span cost = cut(&rest, ':');
    if (!pa_parse_integer(action.begin, size_of(action), &out->action))
        out->action = -1;
    *costed = has(entry, ':');
    if (!*costed && out->action >= 0)
        return PULLARM_OK;
    if (!read_finite(cost, &out->cost) || !read_finite(rest, &out->probability))
        return PA_INVALID("the label '%.*s' is not action:cost:probability", shown(entry),
                          entry.begin);
    if (out->probability < 0 || out->probability > 1)
        return PA_INVALID("the propensity is %.*s; it must be above 0 and at most 1", shown(rest),
                          rest.begin);
    return PULLARM_OK;
}

pullarm_status pa_vw_read_label(const char *line, size_t length, pa_vw_label *label) {
    span rest = {line, line + length};
    span head = cut(&rest, '|');
    const bool barred = head.end < rest.end;
    bool any_cost = false;
    *label = (pa_vw_label){.blank = !barred};
    for (span word = token(&head); size_of(word); word = token(&head)) {
        label->blank = false;
        if (*word.begin == '\'')
            continue;
        pa_vw_label entry = {.observed = true};
        bool costed = false;
        if (barred && word.end == head.end) {
            label->taken_for_tag =
                !label->observed && !label->shared &&
                (is_word(word, "shared") || (has(word, ':') && !read_entry(word, &entry, &costed)));
        } else if (is_word(word, "shared")) {
            label->shared = true;
        } else {
            PA_TRY(read_entry(word, &entry, &costed));
            any_cost |= costed;
            if (entry.probability > 0 && label->observed)
                return PA_INVALID("it has two labels with a probability, where a decision has one");
            entry.shared = label->shared;
            *label = entry.probability > 0 ? entry : *label;
        }
    }
    if (any_cost && !label->observed)
        return PA_INVALID("the propensity is 0; it must be above 0 and at most 1");
    if (label->shared && label->observed)
        return PA_INVALID("a shared line cannot have a cost");
    return PULLARM_OK;
}

typedef struct feature_reader {
    pa_text *name;
    size_t prefix, nameless;
    double scale;
    pa_vw_visitor *visit;
    void *user;
} feature_reader;

static pullarm_status read_feature(feature_reader *r, span word) {
    span rest = word;
    const span name = cut(&rest, ':');
    double value = 1;
    r->name->length = r->prefix;
    pa_text_append(r->name, name.begin, size_of(name));
    if (size_of(name) == 0)
        pa_text_printf(r->name, "#%zu", ++r->nameless);
    const bool numeric = pa_parse_real(rest.begin, size_of(rest), &value);
    if (!(fabs(value * r->scale) <= 1e30) || is_word(rest, "nan") || is_word(rest, "inf") ||
        is_word(rest, "-inf"))
        return PA_INVALID("the feature '%.*s' must be finite, and at most 1e30 in size",
                          shown(word), word.begin);
    if (!numeric && size_of(rest)) {
        pa_text_add(r->name, "=");
        pa_text_append(r->name, rest.begin, size_of(rest));
    }
    PA_TRY(pa_text_status(r->name));
    return r->visit(r->user, r->name->data, r->name->length, (numeric ? value : 1) * r->scale);
}

static pullarm_status read_namespace(feature_reader *r, span rest) {
    r->name->length = r->nameless = 0;
    r->scale = 1;
    if (size_of(rest) && !is_space(*rest.begin)) {
        const span heading = token(&rest);
        span scale = heading;
        const span name = cut(&scale, ':');
        if (size_of(scale) && !read_finite(scale, &r->scale))
            return PA_INVALID("the namespace '%.*s' has a scale that is no number", shown(heading),
                              heading.begin);
        pa_text_append(r->name, name.begin, size_of(name));
        pa_text_add(r->name, "^");
    }
    r->prefix = r->name->length;
    for (span word = token(&rest); size_of(word); word = token(&rest))
        PA_TRY(read_feature(r, word));
    return PULLARM_OK;
}

pullarm_status pa_vw_read_features(const char *line, size_t length, pa_text *room,
                                   pa_vw_visitor *visit, void *user) {
    feature_reader r = {.name = room, .visit = visit, .user = user};
    span rest = {line, line + length};
    for (cut(&rest, '|'); size_of(rest);)
        PA_TRY(read_namespace(&r, cut(&rest, '|')));
    return PULLARM_OK;
}
