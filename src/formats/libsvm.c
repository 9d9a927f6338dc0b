#include "formats/libsvm.h"

#include "base/number.h"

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

pullarm_status pa_libsvm_recognise(pa_lines *lines, bool *recognised) {
    pa_lines preview;
    PA_TRY(pa_lines_preview(lines, &preview));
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
    *recognised = balance > 0;
    return PULLARM_OK;
}

typedef struct feature {
    uint32_t column;
    float value;
} feature;

static int by_column(const void *left, const void *right) {
    const feature *a = left;
    const feature *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

/* The format asks for ascending indices, but not every writer knows. */
static pullarm_status sort_row(float *values, uint32_t *columns, size_t count) {
    feature *features;
    PA_TRY(PA_ALLOC(features, count));
    for (size_t i = 0; i < count; i++)
        features[i] = (feature){columns[i], values[i]};
    qsort(features, count, sizeof *features, by_column);
    for (size_t i = 0; i < count; i++) {
        columns[i] = features[i].column;
        values[i] = features[i].value;
    }
    free(features);
    for (size_t i = 1; i < count; i++)
        if (columns[i] == columns[i - 1])
            return PA_INVALID("index %u occurs twice", columns[i]);
    return PULLARM_OK;
}

static pullarm_status read_features(pa_cell line, pa_rows *rows) {
    PA_TRY(pa_rows_reserve(rows, line.length / 4 + 1));
    float *values = rows->values + pa_rows_end(rows);
    uint32_t *columns = rows->columns + pa_rows_end(rows);
    size_t count = 0;
    bool ascending = true;
    for (pa_cell word; (word = take_word(&line)).length;) {
        size_t index;
        double value;
        if (pa_cell_starts(word, "qid:"))
            continue;
        if (!read_pair(word, &index, &value) || fabs(value) > FLT_MAX)
            return PA_INVALID("'%.*s' is not INDEX:VALUE with a finite value", PA_SHOW(word));
        if (index >= PA_MAX_WIDTH)
            return PA_INVALID("index %zu is beyond the limit of %d", index, PA_MAX_WIDTH - 1);
        ascending &= count == 0 || index > columns[count - 1];
        columns[count] = (uint32_t)index;
        values[count++] = (float)value;
    }
    if (!ascending)
        PA_TRY(sort_row(values, columns, count));
    pa_rows_close(rows, count);
    return PULLARM_OK;
}

pullarm_status pa_libsvm_next(pa_lines *lines, pa_rows *rows, pa_cell *label) {
    pa_cell line;
    do {
        *label = (pa_cell){0};
        PA_TRY(pa_lines_next(lines, &line.text, &line.length));
        if (!line.text)
            return PULLARM_OK;
        *label = take_word(&line);
    } while (label->length == 0 || pa_cell_starts(*label, "```"));
    const bool single =
        !memchr(label->text, ':', label->length) && !memchr(label->text, ',', label->length);
    return pa_lines_blame(
        lines,
        single ? read_features(line, rows)
               : PA_INVALID("it starts with '%.*s', where one label is needed", PA_SHOW(*label)));
}
