#include "formats/vw/line.h"

#include "formats/vw/span.h"

#include <math.h>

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
