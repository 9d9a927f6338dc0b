#include "datasets/public/labelled.h"

#include "base/number.h"
#include "io/lines.h"
#include "table/cell.h"

#include <float.h>
#include <math.h>

/* Rows are kept in blocks, so that a large file is not copied each time that it outgrows its room.
 */
enum { BLOCK_ROWS = 1 << 16 };

static float *features_of(const pullarm_dataset *dataset, size_t row) {
    const pa_labelled *self = dataset->state;
    return self->blocks[row / BLOCK_ROWS] + row % BLOCK_ROWS * dataset->shape.shared_width;
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && is_blank(*at))
        at++;
    return at;
}

static pullarm_status not_a_number(size_t column, const char *at, const char *end) {
    int length = 0;
    while (at + length < end && length < 30 && at[length] != ',' && !is_blank(at[length]))
        length++;
    return PA_INVALID("value %zu is '%.*s', where a finite number is needed", column + 1, length,
                      at);
}

/* Four cells of one digit each, as in "0,1,0,0,": flags make up most of some tables. */
static bool take_digits(const char *at, float *features) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x2C302C302C302C30U;
    if ((word | (word + 0x0006000600060006U)) & 0xFFF0FFF0FFF0FFF0U)
        return false;
    for (size_t i = 0; i < 4; i++)
        features[i] = (float)(at[2 * i] - '0');
    return true;
}

/* pa_scan_real, with a short cut for a small whole number that a comma or a space ends. */
static const char *scan_number(const char *at, const char *end, double *value) {
    const char *digit = at;
    int whole = 0;
    for (; digit < end && digit < at + 9 && pa_is_digit(*digit); digit++)
        whole = whole * 10 + (*digit - '0');
    *value = whole;
    return digit > at && digit < end && (*digit == ',' || *digit == ' ')
               ? digit
               : pa_scan_real(at, end, value);
}

static pullarm_status parse_row(const pa_shape *shape, const char *at, const char *end,
                                float *features, uint32_t *label) {
    const size_t width = shape->shared_width;
    size_t column = 0;
    double value = 0;
    for (; at < end; column++) {
        for (; end - at > 8 && column + 4 <= width && !is_blank(at[8]) &&
               take_digits(at, features + column);
             at += 8)
            column += 4;
        const char *stop = scan_number(at, end, &value);
        if (!stop || fabs(value) > FLT_MAX || (stop < end && *stop != ',' && !is_blank(*stop)))
            return not_a_number(column, at, end);
        if (column < width)
            features[column] = (float)value;
        at = skip_blanks(stop, end);
        if (at < end && *at == ',')
            at = skip_blanks(at + 1, end);
    }
    if (column != width + 1)
        return PA_INVALID("%zu values, where a row has %zu", column, width + 1);
    if (value < 1 || value > (double)shape->arms || value != trunc(value))
        return PA_INVALID("the class is %g; it must be 1 to %zu", value, shape->arms);
    *label = (uint32_t)value - 1;
    return PULLARM_OK;
}

static pullarm_status parse_rows(pullarm_dataset *dataset, pa_lines *lines,
                                 const pullarm_observer *observer) {
    pa_labelled *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    for (;;) {
        const char *line;
        size_t length;
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            return PULLARM_OK;
        const char *first = skip_blanks(line, line + length);
        if (first == line + length)
            continue;
        const size_t row = dataset->rows++;
        if (row % BLOCK_ROWS == 0) {
            PA_TRY(PA_RESERVE(self->blocks, self->block_capacity, row / BLOCK_ROWS + 1));
            PA_TRY(PA_ALLOC(self->blocks[row / BLOCK_ROWS], BLOCK_ROWS * width));
        }
        PA_TRY(PA_RESERVE(self->labels, self->label_capacity, dataset->rows));
        PA_TRY(pa_lines_blame(lines, parse_row(&dataset->shape, first, line + length,
                                               features_of(dataset, row), self->labels + row)));
        if (dataset->rows % 65536 == 0)
            PA_TRY(pa_progress(observer, "reading rows", dataset->rows, 0));
    }
}

pullarm_status pa_labelled_load(pullarm_dataset *dataset, const pa_data_file *file,
                                const pullarm_observer *observer) {
    pa_source *source;
    PA_TRY(pa_data_open(dataset, file, observer, &source));
    pa_lines lines = {.source = source};
    const pullarm_status status = parse_rows(dataset, &lines, observer);
    pa_lines_free(&lines);
    pa_source_close(source);
    return status;
}

void pa_labelled_release(void *state) {
    pa_labelled *self = state;
    pa_free_all((void **)self->blocks, self->block_capacity);
    free(self->blocks);
    free(self->labels);
}

void pa_labelled_read(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const pa_labelled *self = dataset->state;
    row->context.shared.values = features_of(dataset, index);
    pa_row_reward_label(row, self->labels[index]);
}

void pa_labelled_prefetch(const pullarm_dataset *dataset, size_t index) {
    const pa_labelled *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    __builtin_prefetch(self->labels + index);
    for (size_t i = 0; i < width + 15; i += 16)
        __builtin_prefetch(features_of(dataset, index) + PA_MIN(i, width - 1));
}
