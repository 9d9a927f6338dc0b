#include "offline/log_writer.h"

#include "base/number.h"

#include <math.h>
#include <time.h>

/* Beyond this the features are hashed words or the like, and a column for each is of no use. */
enum { MAX_NUMBERS = 10000 };

static const char *const outcomes[] = {"action", "reward", "propensity"};

static void end_cell(pa_text *line) { pa_text_add(line, ","); }

static void add_number(pa_text *line, double number) {
    char text[PA_NUMBER_SIZE];
    if (fabs(number) < 1e15 && number == trunc(number))
        pa_text_printf(line, "%lld", (long long)number);
    else
        pa_text_add(line, pa_format_real(text, number));
}

static void add_date(pa_text *line, double days, bool timed) {
    const double milliseconds = round(days * 86400e3);
    const time_t seconds = (time_t)floor(milliseconds / 1000);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    pa_text_printf(line, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    if (timed)
        pa_text_printf(line, " %02d:%02d:%02d.%03d", date.tm_hour, date.tm_min, date.tm_sec,
                       (int)(milliseconds - 1000 * (double)seconds));
}

static pullarm_status flush_line(pa_log_writer *writer) {
    PA_TRY(pa_text_status(&writer->line));
    fwrite(writer->line.data, 1, writer->line.length, writer->file.stream);
    writer->line.length = 0;
    return PULLARM_OK;
}

/* Returns true if one of them could be taken for the action, the reward or the propensity. */
static bool name_columns(pa_log_writer *writer) {
    const pa_encoding *encoding = writer->dataset->encoding;
    bool clash = false;
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++) {
        if (c->width == 0)
            continue;
        pa_csv_cell(&writer->line, c->name);
        end_cell(&writer->line);
        clash |= pa_find_name(outcomes, PA_COUNT(outcomes), c->name, 0) != PA_UNKNOWN;
    }
    return clash;
}

static void name_numbers(pa_log_writer *writer) {
    const pa_shape *shape = &writer->dataset->shape;
    for (size_t i = 0; i < writer->width; i++)
        if (i < shape->shared_width)
            pa_text_printf(&writer->line, "x%zu,", i + 1);
        else
            pa_text_printf(&writer->line, "arm%zu_x%zu,",
                           (i - shape->shared_width) / shape->per_arm_width,
                           (i - shape->shared_width) % shape->per_arm_width + 1);
}

pullarm_status pa_log_writer_open(pa_log_writer *writer, const char *path,
                                  const pullarm_dataset *dataset,
                                  const pullarm_observer *observer) {
    const pa_shape *shape = &dataset->shape;
    *writer = (pa_log_writer){.dataset = dataset, .observer = observer};
    writer->named = dataset->encoding && !dataset->encoding->numbered && dataset->type->record;
    const size_t all = shape->shared_width + shape->arms * shape->per_arm_width;
    if (!writer->named)
        writer->width = all <= MAX_NUMBERS                   ? all
                        : shape->shared_width <= MAX_NUMBERS ? shape->shared_width
                                                             : 0;
    if (!writer->named && writer->width < all)
        pa_notice(observer, "%s has %zu features a round, too many for columns; the log holds %zu",
                  dataset->name, all, writer->width);
    PA_TRY(PA_ALLOC(writer->dense, writer->width));
    PA_TRY(PA_ALLOC(writer->taken, shape->arms));
    PA_TRY(pa_atomic_open(&writer->file, path));
    const bool clash = writer->named && name_columns(writer);
    name_numbers(writer);
    for (size_t i = 0; i < PA_COUNT(outcomes); i++)
        pa_text_printf(&writer->line, "%s%s%c", clash ? "logged_" : "", outcomes[i],
                       i + 1 < PA_COUNT(outcomes) ? ',' : '\n');
    return flush_line(writer);
}

/* Numbers and dates lose their file's notation, which a reader of the log would have to guess. */
static pullarm_status add_cell(pa_text *line, const pa_encoding *encoding, const pa_column *column,
                               const char *cell) {
    double value = NAN;
    if (cell && (column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DATE))
        PA_TRY(pa_encoding_value(encoding, column, pa_cell_of(cell), &value));
    else if (cell)
        pa_csv_cell(line, cell);
    if (!isnan(value) && column->type == PA_COLUMN_DATE)
        add_date(line, value, column->timed);
    else if (!isnan(value))
        add_number(line, value);
    end_cell(line);
    return PULLARM_OK;
}

static pullarm_status add_record(pa_log_writer *writer, size_t index) {
    const pa_encoding *encoding = writer->dataset->encoding;
    pullarm_value *record;
    PA_TRY(pullarm_dataset_record(writer->dataset, index, &record));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0, at = 0; i < encoding->column_count && !status; i++)
        if (encoding->columns[i].width)
            status = add_cell(&writer->line, encoding, &encoding->columns[i],
                              pullarm_value_string(pullarm_value_at(record, at++)));
    pullarm_value_destroy(record);
    return status;
}

static void add_features(pa_log_writer *writer, const pa_context *context) {
    const pa_shape *shape = &writer->dataset->shape;
    if (writer->width)
        pa_vector_to_dense(context->shared, shape->shared_width, writer->dense);
    for (size_t arm = 0; writer->width > shape->shared_width && arm < context->arms; arm++)
        pa_vector_to_dense(pa_matrix_row(&context->per_arm, arm), shape->per_arm_width,
                           writer->dense + shape->shared_width + arm * shape->per_arm_width);
    for (size_t i = 0; i < writer->width; i++)
        if (writer->dense[i] == 0)
            pa_text_add(&writer->line, "0,");
        else /* nine digits bring back any float */
            pa_text_printf(&writer->line, "%.9g,", writer->dense[i]);
}

pullarm_status pa_log_writer_see(void *writer, size_t index, const pa_row *row,
                                 const pullarm_choices *choice) {
    pa_log_writer *self = writer;
    const pa_encoding *encoding = self->dataset->encoding;
    for (const uint32_t *arm = choice->arms; arm < choice->arms + choice->k; arm++) {
        if (self->named)
            PA_TRY(add_record(self, index));
        else
            add_features(self, &row->context);
        if (encoding && *arm < encoding->arms.count)
            pa_csv_cell(&self->line, encoding->arms.words[*arm].name);
        else
            add_number(&self->line, *arm);
        end_cell(&self->line);
        add_number(&self->line, row->rewards[*arm]);
        end_cell(&self->line);
        add_number(&self->line, choice->probabilities[*arm] / (double)choice->k);
        pa_text_add(&self->line, "\n");
        PA_TRY(flush_line(self));
        self->taken[*arm] = true;
        self->explored |= choice->probabilities[*arm] < 1;
    }
    return PULLARM_OK;
}

pullarm_status pa_log_writer_commit(pa_log_writer *writer) {
    const size_t arms = writer->dataset->shape.arms;
    size_t taken = 0;
    for (size_t arm = 0; arm < arms; arm++)
        taken += writer->taken[arm];
    if (taken < arms)
        pa_notice(
            writer->observer,
            "the log has only %zu of the %zu arms in it; tell evaluate of the others with --arms",
            taken, arms);
    if (!writer->explored)
        pa_notice(writer->observer, "every propensity is 1, so this log can evaluate no other "
                                    "policy; add some exploration, as with --set epsilon=0.1");
    return pa_atomic_commit(&writer->file);
}

void pa_log_writer_free(pa_log_writer *writer) {
    pa_atomic_abandon(&writer->file);
    pa_text_free(&writer->line);
    PA_FREE_ALL(writer->dense, writer->taken);
}
