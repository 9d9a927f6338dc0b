#include "offline/logs/writer.h"

#include "base/number.h"
#include "offline/logs/table_roles.h"

#include <math.h>

/* Beyond this the features are hashed words or the like, and a column for each is of no use. */
enum { MAX_NUMBERS = 10000 };

static void end_cell(pa_text *line) { pa_text_add(line, ","); }

static void add_number(pa_text *line, double number) {
    char room[PA_NUMBER_SIZE];
    pa_text_add(line, pa_write_measure(PA_NUMBER, number, room).text);
}

static pullarm_status flush_line(pa_log_writer *writer) {
    PA_TRY(pa_text_status(&writer->line));
    fwrite(writer->line.data, 1, writer->line.length, writer->file.stream);
    writer->line.length = 0;
    return PULLARM_OK;
}

/* Returns true if one of them could be taken for one of the log's own. */
static bool name_columns(pa_log_writer *writer) {
    const pa_encoding *encoding = writer->dataset->encoding;
    bool clash = false;
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++) {
        pa_csv_cell(&writer->line, c->name);
        end_cell(&writer->line);
        clash |= pa_is_role_name(c->name);
    }
    return clash;
}

static void name_numbers(pa_log_writer *writer) {
    const pa_shape *shape = &writer->dataset->shape;
    const pa_encoding *encoding = writer->dataset->encoding;
    for (size_t i = 0; i < writer->width; i++)
        if (encoding && i < encoding->sparse.names.count) {
            pa_csv_cell(&writer->line, encoding->sparse.names.words[i].name);
            end_cell(&writer->line);
        } else if (i < shape->shared_width)
            pa_text_printf(&writer->line, "x%zu,", i + 1);
        else
            pa_text_printf(&writer->line, "arm%zu_x%zu,",
                           (i - shape->shared_width) / shape->per_arm_width,
                           (i - shape->shared_width) % shape->per_arm_width + 1);
}

pullarm_status pa_log_writer_open(pa_log_writer *writer, const char *path,
                                  const pullarm_dataset *dataset, size_t slots,
                                  const pullarm_observer *observer) {
    const pa_shape *shape = &dataset->shape;
    *writer = (pa_log_writer){.dataset = dataset, .observer = observer};
    writer->named = dataset->encoding && !dataset->encoding->sparse.width && dataset->type->record;
    const size_t all =
        shape->shared_width + (dataset->catalogue ? 0 : shape->arms * shape->per_arm_width);
    if (!writer->named)
        writer->width = all <= MAX_NUMBERS                   ? all
                        : shape->shared_width <= MAX_NUMBERS ? shape->shared_width
                                                             : 0;
    if (!writer->named && writer->width < all)
        pa_notice(observer, "%s has %zu features a round, too many for columns; the log holds %zu",
                  dataset->name, all, writer->width);
    PA_TRY(PA_ALLOC(writer->dense, writer->width));
    PA_TRY(PA_ALLOC(writer->taken, shape->arms));
    PA_TRY(pa_atomic_open_for(&writer->file, path, PA_PRIVATE)); /* it holds the table's rows */
    const char *prefix = writer->named && name_columns(writer) ? PA_LOGGED : "";
    name_numbers(writer);
    if (slots > 1)
        pa_text_printf(&writer->line, "%spage_id,%sposition,", prefix, prefix);
    if (dataset->masked)
        pa_text_printf(&writer->line, "%seligible_arms,", prefix);
    pa_text_printf(&writer->line, "%saction,%sreward,%spropensity\n", prefix, prefix, prefix);
    return flush_line(writer);
}

/* Measures lose their file's notation, which a reader of the log would have to guess. */
static void add_cell(pa_text *line, const pa_column *column, const char *cell) {
    const pa_kind kind = pa_column_types[column->type].kind;
    const bool percent = pa_in_percent(&column->notation);
    char room[PA_NUMBER_SIZE];
    double value;
    if (cell && !pa_is_measure(kind))
        pa_csv_cell(line, cell);
    else if (cell && pa_read_measure(kind, &column->notation, pa_cell_of(cell), &value))
        pa_text_printf(line, "%s%s",
                       pa_write_measure(kind, percent ? 100 * value : value, room).text,
                       percent ? "%" : "");
    end_cell(line);
}

static void add_eligible(pa_text *line, const pa_vocabulary *arms, const uint8_t *eligible) {
    pa_text list = {0};
    for (size_t arm = 0; arm < arms->count; arm++)
        if (eligible[arm])
            pa_text_printf(&list, "%s%s", list.length ? "|" : "", arms->words[arm].name);
    line->failed |= list.failed;
    pa_csv_cell(line, list.length ? list.data : "");
    end_cell(line);
    pa_text_free(&list);
}

static pullarm_status add_record(pa_log_writer *writer, size_t index) {
    const pa_encoding *encoding = writer->dataset->encoding;
    pullarm_value *record;
    PA_TRY(pullarm_dataset_record(writer->dataset, index, &record));
    for (size_t i = 0; i < encoding->column_count; i++)
        add_cell(&writer->line, &encoding->columns[i],
                 pullarm_value_string(pullarm_value_at(record, i)));
    pullarm_value_destroy(record);
    return PULLARM_OK;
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
    self->pages++;
    for (size_t slot = 0; slot < choice->k; slot++) {
        const uint32_t arm = choice->arms[slot];
        if (self->named)
            PA_TRY(add_record(self, index));
        else
            add_features(self, &row->context);
        if (choice->k > 1)
            pa_text_printf(&self->line, "%zu,%zu,", self->pages, slot + 1);
        if (encoding && self->dataset->masked)
            add_eligible(&self->line, &encoding->arms, row->context.eligible);
        if (encoding && arm < encoding->arms.count)
            pa_csv_cell(&self->line, encoding->arms.words[arm].name);
        else
            add_number(&self->line, arm);
        end_cell(&self->line);
        add_number(&self->line, row->rewards[arm]);
        end_cell(&self->line);
        add_number(&self->line, choice->propensities[slot]);
        pa_text_add(&self->line, "\n");
        PA_TRY(flush_line(self));
        self->taken[arm] = true;
        self->explored |= choice->propensities[slot] < 1;
    }
    return PULLARM_OK;
}

pullarm_status pa_log_writer_commit(pa_log_writer *writer) {
    const size_t arms = writer->dataset->shape.arms;
    size_t taken = 0;
    for (size_t arm = 0; arm < arms; arm++)
        taken += writer->taken[arm];
    if (taken < arms)
        pa_notice(writer->observer,
                  "the log has only %zu of the %zu arms in it; list them all as the arms when you "
                  "evaluate it",
                  taken, arms);
    if (!writer->explored)
        pa_notice(writer->observer, "every propensity is 1, so this log can evaluate no other "
                                    "policy; add some exploration, as with `epsilon=0.1`");
    return pa_atomic_commit(&writer->file);
}

void pa_log_writer_free(pa_log_writer *writer) {
    pa_atomic_abandon(&writer->file);
    pa_text_free(&writer->line);
    PA_FREE_ALL(writer->dense, writer->taken);
}
