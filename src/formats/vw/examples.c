/* Vowpal Wabbit's labelled examples: one label, as for --oaa; several, as in 1,3 for
 * --multilabel_oaa; or a cost for each, as in 1:0.5 2:0 for --csoaa. Features go by name, and are
 * not hashed. */
#include "formats/labelled.h"
#include "formats/vw/line.h"
#include "formats/vw/span.h"

enum { MOST_FEATURES = 1 << 22 };

/* The words that start a line in logs of decisions. */
static bool is_keyword(span word) {
    return pa_cell_among((pa_cell){word.begin, size_of(word)}, "shared|ccb|slates|ca");
}

static bool has_value(span features) {
    for (span word = token(&features); size_of(word); word = token(&features)) {
        cut(&word, ':');
        if (read_finite(word, &(double){0}))
            return true;
    }
    return false;
}

/* A table may have bars too, with or without spaces around them. It has them alike on both sides,
 * and its cells are not lists of features. */
static bool is_example(span line) {
    span head = cut(&line, '|');
    if (head.end == line.end || size_of(line) == 0)
        return false;
    const bool apart = size_of(head) == 0 || is_space(head.end[-1]);
    const bool named = !is_space(*line.begin);
    const span label = token(&head);
    const bool numeric = size_of(label) == 0 || strchr("0123456789+-", *label.begin);
    if (is_keyword(label) && (apart || size_of(head)))
        return true;
    if (!named && has(line, '|'))
        return has(label, ':') && has_value(line);
    span words = cut(&(span){line.begin, line.end}, '|');
    token(&words);
    const bool several = size_of(token(&words)) > 0;
    if (!apart)
        return numeric && size_of(token(&head)) && several && has_value(line);
    return has_value(line) || (numeric && (named || several || has(label, ':') || has(label, ',')));
}

static bool recognise(pa_lines preview) {
    int balance = 0;
    pa_cell line;
    for (int i = 0; i < 50 && !pa_lines_next(&preview, &line.text, &line.length) && line.text;
         i++) {
        line = pa_cell_trim(line);
        const bool fits = is_example((span){line.text, line.text + line.length});
        if (!fits && balance == 0 && memchr(line.text, '|', line.length) &&
            pa_is_letter(*line.text))
            return false; /* a header */
        balance += fits ? 1 : -(line.length > 0);
    }
    return balance > 0;
}

static pullarm_status check_word(span word, bool first, bool *costed) {
    span rest = word;
    const span name = cut(&rest, ':');
    double value = 0;
    *costed = has(word, ':');
    if (has(rest, ':') || (first && is_keyword(word)))
        return PA_INVALID("this is a log of decisions in Vowpal Wabbit's format, with no label to "
                          "learn from; `pullarm evaluate` reads such logs");
    if (*costed && (size_of(name) == 0 || has(name, ',') || !read_finite(rest, &value)))
        return PA_INVALID("'%.*s' is not LABEL:COST", shown(word), word.begin);
    if (!*costed && !first && !(read_finite(word, &value) && value == 1))
        return PA_INVALID("'%.*s' follows the label, and every row of a table counts the same; a "
                          "tag starts with ' or touches the bar",
                          shown(word), word.begin);
    return PULLARM_OK;
}

static pullarm_status read_label(span head, pa_cell *label) {
    *label = (pa_cell){head.begin, 0};
    for (span word = token(&head); size_of(word); word = token(&head)) {
        const bool first = label->length == 0;
        bool costed;
        if (*word.begin == '\'' || (word.end == head.end && !first))
            break; /* a tag */
        if (word.end == head.end)
            return PA_INVALID(
                "'%.*s' touches the bar, which makes it a tag; put a space after a label",
                shown(word), word.begin);
        PA_TRY(check_word(word, first, &costed));
        if (first)
            label->text = word.begin;
        if (first || costed)
            label->length = (size_t)(word.end - label->text);
    }
    return PULLARM_OK;
}

static pullarm_status add_feature(void *user, const char *name, size_t length, double value) {
    pa_line_features *features = user;
    size_t column;
    PA_TRY(pa_vocabulary_add(features->names, (pa_cell){name, length}, &column));
    if (column >= MOST_FEATURES)
        return PA_INVALID("there are over %d different features, which is the limit",
                          MOST_FEATURES);
    return pa_line_features_add(features, column, value);
}

static pullarm_status read_line(pa_cell line, pa_cell *label, pa_line_features *features) {
    const char *bar = memchr(line.text, '|', line.length);
    if (!bar)
        return pa_cell_trim(line).length
                   ? PA_INVALID("Vowpal Wabbit's format needs a bar before the features")
                   : PULLARM_OK;
    PA_TRY(read_label((span){line.text, bar}, label));
    return pa_vw_read_features(line.text, line.length, &features->room, add_feature, features);
}

const pa_line_format pa_vw_format = {"Vowpal Wabbit's", recognise, read_line};
