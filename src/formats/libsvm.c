/* LIBSVM's sparse format: a line is a label, then INDEX:VALUE pairs. Comments after # and a
 * ranking's qid are skipped. */
#include "formats/labelled.h"

#include <float.h>
#include <math.h>

/* Takes the next word off a line. It is empty at the end, and at a comment. */
static pa_cell take_word(pa_cell *line) {
    const char *at = line->text;
    const char *end = at + line->length;
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    const char *begin = at;
    while (at < end && (uint8_t)*at > ' ' && *at != '#')
        at++;
    *line = (pa_cell){at, (size_t)(end - at)};
    return (pa_cell){begin, (size_t)(at - begin)};
}

static bool read_pair(pa_cell word, size_t *index, double *value) {
    size_t at = 0;
    for (*index = 0; at < word.length && at < 18 && pa_is_digit(word.text[at]); at++)
        *index = *index * 10 + (size_t)(word.text[at] - '0');
    return at > 0 && at < word.length && word.text[at] == ':' &&
           pa_parse_real(word.text + at + 1, word.length - at - 1, value);
}

static bool recognise(pa_lines preview) {
    int balance = 0;
    pa_cell line;
    for (int i = 0; i < 50 && !pa_lines_next(&preview, &line.text, &line.length) && line.text;
         i++) {
        const pa_cell label = take_word(&line);
        size_t pairs = 0;
        size_t others = 0;
        size_t index;
        double value;
        for (pa_cell word; (word = take_word(&line)).length;)
            ++*(read_pair(word, &index, &value) || pa_cell_starts(word, "qid:") ? &pairs : &others);
        /* One pair after a word may be the time in "a,2024-01-31 10:15". */
        const bool numeric = pa_parse_real(label.text, label.length, &value);
        if (label.length && (pairs || others || !numeric))
            balance += others == 0 && pairs >= (numeric ? 1 : 2) ? 1 : -1;
    }
    return balance > 0;
}

static pullarm_status read_line(pa_cell line, pa_cell *label, pa_line_features *features) {
    const pa_cell first = take_word(&line);
    if (first.length == 0 || pa_cell_starts(first, "```"))
        return PULLARM_OK;
    if (memchr(first.text, ':', first.length) || memchr(first.text, ',', first.length))
        return PA_INVALID("it starts with '%.*s', where one label is needed", PA_SHOW(first));
    *label = first;
    for (pa_cell word; (word = take_word(&line)).length;) {
        size_t index;
        double value;
        if (pa_cell_starts(word, "qid:"))
            continue;
        if (!read_pair(word, &index, &value) || fabs(value) > FLT_MAX)
            return PA_INVALID("'%.*s' is not INDEX:VALUE with a finite value", PA_SHOW(word));
        if (index >= PA_MAX_WIDTH)
            return PA_INVALID("index %zu is beyond the limit of %d", index, PA_MAX_WIDTH - 1);
        PA_TRY(pa_line_features_add(features, index, value));
    }
    return PULLARM_OK;
}

const pa_line_format pa_libsvm_format = {"LIBSVM's", recognise, read_line};
