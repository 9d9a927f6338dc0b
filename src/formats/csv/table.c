/* Separated text as a table. A first reading samples its rows, from which the columns' kinds are
 * guessed. Each pass then parses the cells into arrays. */
#include "formats/csv/guess.h"
#include "formats/csv/rows.h"
#include "formats/open.h"
#include "table/builder.h"

/* The first SAMPLED_CELLS are all sampled, and ever fewer after those. So are the first FEW_CELLS
 * values of any column, however late they come. */
enum { SAMPLED_CELLS = 1 << 19, FEW_CELLS = 32, BATCH_CELLS = 1 << 16 };

typedef struct csv_table {
    pa_table_request request;
    pa_lines lines;
    pa_csv_rows rows;
    size_t *needed; /* the columns that are */
    size_t needed_count;

    pa_guess *guesses; /* NULL until the first reading is done */
    pa_sheet held;     /* all rows that are not skipped, unless it is streamed */
    size_t given;      /* of those */
    size_t skipped;
    pa_row_place first_skipped;

    pa_builder *builders;
    size_t width;
    /* Most cells are short numbers, which go straight into their builder's memory. */
    struct shortcut {
        double *numbers; /* NULL for a column of anything else */
        bool no_point;   /* so a cell with one takes the long way */
    } * shortcuts;
    size_t batch_rows;
    pa_array *arrays;
    pa_cell *cells;
    size_t line_numbers[PA_BATCH_ROWS];
} csv_table;

/* True for a mark of no value that may as well be a name, as NA is North America's. */
static bool may_be_a_name(const pa_table *table, pa_cell cell) {
    return pa_cell_among(cell, "na|n/a|null") && !pa_is_listed(&table->missing.also, cell);
}

static bool lacks_needed(const pa_table *table, const pa_cell *cells) {
    const csv_table *self = table->state;
    for (const size_t *c = self->needed; c < self->needed + self->needed_count; c++) {
        const pa_cell cell = cells[*c];
        const bool amount = table->fields[*c].use == PA_USE_AMOUNTS;
        if (!pa_missing_cell(&table->missing, cell) &&
            !(amount && !pa_is_digit(cell.text[cell.length - 1]) && pa_cell_is_placeholder(cell)))
            return false;
    }
    return self->needed_count > 0;
}

static void skip_row(pa_table *table) {
    const csv_table *self = table->state;
    pa_table_skip(table,
                  &(pa_record_batch){.source = table->name, .lines = &self->rows.record.line}, 0);
}

typedef struct first_reading {
    pa_sheet sample;
    size_t due;     /* the row that is to be sampled next */
    size_t *scarce; /* the columns that have shown fewer than FEW_CELLS values, */
    size_t *shown;  /* and by column, how many */
    size_t scarce_count;
    bool worded;     /* a label is no number */
    size_t doubtful; /* the line of the first label that may_be_a_name, */
    char mark[8];    /* and that label */
} first_reading;

static bool is_sampled(const pa_table *table, first_reading *reading, size_t row,
                       const pa_cell *cells) {
    bool sampled = row == reading->due;
    if (sampled)
        reading->due += 1 + 4 * (row / PA_MAX(SAMPLED_CELLS / PA_MAX(table->width, 1), 256));
    for (size_t i = reading->scarce_count; i-- > 0;) {
        const size_t column = reading->scarce[i];
        if (pa_missing_cell(&table->missing, cells[column]))
            continue;
        sampled = true;
        if (++reading->shown[column] == FEW_CELLS)
            reading->scarce[i] = reading->scarce[--reading->scarce_count];
    }
    return sampled;
}

static void watch_label(const pa_table *table, first_reading *reading, bool skipped) {
    const csv_table *self = table->state;
    if (self->needed_count != 1 || table->fields[self->needed[0]].use != PA_USE_NAMES)
        return;
    const pa_cell label = self->rows.cells[self->needed[0]];
    if (!skipped) {
        reading->worded = reading->worded || !pa_parse_real(label.text, label.length, &(double){0});
    } else if (!reading->doubtful && may_be_a_name(table, label)) {
        reading->doubtful = self->rows.record.line;
        memcpy(reading->mark, label.text, label.length);
    }
}

static pullarm_status read_first(pa_table *table, first_reading *reading) {
    csv_table *self = table->state;
    const size_t most = self->request.streamed ? self->request.streamed : SIZE_MAX;
    PA_TRY(PA_ALLOC(reading->scarce, table->width));
    PA_TRY(PA_ALLOC(reading->shown, table->width));
    for (; reading->scarce_count < table->width; reading->scarce_count++)
        reading->scarce[reading->scarce_count] = reading->scarce_count;
    for (size_t row = 0; row < most;) {
        PA_TRY(pa_csv_rows_next(&self->rows));
        if (!self->rows.cells)
            break;
        if (self->rows.count % 65536 == 0)
            PA_TRY(pa_progress(table->observer, "reading rows", self->rows.count, 0));
        const bool skipped = lacks_needed(table, self->rows.cells);
        watch_label(table, reading, skipped);
        if (skipped) {
            skip_row(table);
            continue;
        }
        if (is_sampled(table, reading, row++, self->rows.cells))
            PA_TRY(pa_sheet_add(&reading->sample, self->rows.record));
        if (!self->request.streamed)
            PA_TRY(pa_sheet_add(&self->held, self->rows.record));
    }
    if (reading->doubtful && reading->worded)
        return PA_INVALID(
            "%s, line %zu: the label '%s' may be an arm's name, or mean that there is "
            "none; say which with `not_missing=%s` or `missing=%s`",
            table->name, reading->doubtful, reading->mark, reading->mark, reading->mark);
    return pa_guess_columns(table, &reading->sample, self->rows.csv.separator, self->guesses);
}

static pullarm_status rewind_rows(pa_table *table) {
    csv_table *self = table->state;
    const unsigned told = self->rows.told;
    self->given = 0;
    table->skipped = self->request.streamed ? 0 : self->skipped;
    table->first_skipped = self->first_skipped;
    if (!self->request.streamed)
        return PULLARM_OK;
    pa_csv_rows_close(&self->rows);
    PA_TRY(pa_request_lines(&self->request, 0, &self->lines));
    PA_TRY(
        pa_csv_rows_open(&self->rows, &self->lines, table->options, self->request.expected, NULL));
    self->rows.observer = table->observer;
    self->rows.told |= told;
    return self->rows.width == table->width
               ? PULLARM_OK
               : PA_INVALID("%s has changed while it was being read", table->name);
}

static pullarm_status make_builders(const pa_table *table) {
    csv_table *self = table->state;
    self->batch_rows = PA_MIN(16 + BATCH_CELLS / PA_MAX(table->width, 1), PA_BATCH_ROWS);
    PA_TRY(PA_ALLOC(self->shortcuts, table->width));
    for (size_t i = 0; i < table->width; i++) {
        const pa_guess *guess = &self->guesses[i];
        pa_builder *builder = &self->builders[i];
        *builder = (pa_builder){.kind = guess->kind, .stride = guess->length};
        if (guess->kind != PA_NUMBER || table->missing.also.count ||
            pa_in_percent(&guess->notation))
            continue;
        PA_TRY(PA_RESERVE(builder->numbers, builder->number_capacity, self->batch_rows));
        self->shortcuts[i] =
            (struct shortcut){builder->numbers, guess->notation.comma || guess->mark_unknown};
    }
    return PULLARM_OK;
}

static pullarm_status prepare(pa_table *table) {
    csv_table *self = table->state;
    PA_TRY(PA_ALLOC(self->guesses, table->width));
    PA_TRY(PA_ALLOC(self->arrays, table->width));
    PA_TRY(PA_ALLOC(self->cells, table->width));
    PA_TRY(PA_ALLOC(self->needed, table->width));
    for (size_t column = 0; column < table->width; column++)
        if (table->fields[column].needed)
            self->needed[self->needed_count++] = column;
    first_reading reading = {0};
    const pullarm_status status = read_first(table, &reading);
    pa_sheet_free(&reading.sample);
    PA_FREE_ALL(reading.scarce, reading.shown);
    PA_TRY(status);
    PA_TRY(make_builders(table));
    self->skipped = table->skipped;
    self->first_skipped = table->first_skipped;
    table->written_rows = self->held.count;
    if (!self->request.streamed) {
        pa_csv_rows_close(&self->rows);
        pa_lines_free(&self->lines);
    }
    return rewind_rows(table);
}

static pullarm_status add_cell(const pa_table *table, size_t column, pa_cell cell) {
    const csv_table *self = table->state;
    const pa_guess *guess = &self->guesses[column];
    pa_builder *builder = &self->builders[column];
    double value;
    double *items;
    if (pa_missing_cell(&table->missing, cell))
        return pa_builder_add_missing(builder);
    if (guess->kind == PA_STRING)
        return pa_builder_add_string(builder, pa_cell_unguarded(cell));
    if (guess->kind != PA_LIST && pa_read_measure(guess->kind, &guess->notation, cell, &value))
        return pa_builder_add_measure(builder, value);
    if (pa_is_excused(guess->kind, &guess->notation, cell))
        return pa_builder_add_missing(builder);
    if (guess->kind != PA_LIST)
        return pa_refuse_value(table->names[column], cell, guess->kind, &guess->notation);
    PA_TRY(pa_builder_add_list(builder, &items));
    return pa_read_list(table->names[column], cell, guess->length, items);
}

static pullarm_status add_row(const pa_table *table, const pa_cell *cells, size_t row) {
    const csv_table *self = table->state;
    const size_t width = table->width;
    const struct shortcut *shortcuts = self->shortcuts;
    for (size_t column = 0; column < width; column++) {
        const struct shortcut own = shortcuts[column];
        if (own.numbers && pa_read_short(cells[column], own.no_point, own.numbers + row))
            continue;
        self->builders[column].count = row;
        if (self->guesses[column].mark_unknown)
            PA_TRY(pa_guess_check_mark(table->names[column], cells[column]));
        const pullarm_status status = add_cell(table, column, cells[column]);
        if (status == PULLARM_INVALID)
            pa_error_set("%s; correct it, or give the column's type with `types={NAME: TYPE}`",
                         pullarm_last_error());
        PA_TRY(status);
    }
    return PULLARM_OK;
}

/* Gives NULL past the last row. */
static pullarm_status next_row(pa_table *table, const pa_cell **cells, size_t *line) {
    csv_table *self = table->state;
    *cells = NULL;
    if (self->given < self->held.count) {
        const pa_csv_record record = pa_sheet_at(&self->held, self->given++);
        pa_csv_record_split(record, self->cells, table->width);
        *cells = self->cells;
        *line = record.line;
    }
    while (self->request.streamed) {
        PA_TRY(pa_csv_rows_next(&self->rows));
        *cells = self->rows.cells;
        *line = self->rows.record.line;
        if (!*cells || !lacks_needed(table, *cells))
            break;
        skip_row(table);
    }
    return PULLARM_OK;
}

static pullarm_status next(pa_table *table, pa_record_batch *batch) {
    csv_table *self = table->state;
    if (!self->guesses)
        PA_TRY(prepare(table));
    for (size_t i = 0; i < table->width; i++)
        pa_builder_clear(&self->builders[i]);
    batch->arrays = self->arrays;
    batch->lines = self->line_numbers;
    for (; batch->end < self->batch_rows; batch->end++) {
        const pa_cell *cells;
        PA_TRY(next_row(table, &cells, &self->line_numbers[batch->end]));
        if (!cells)
            break;
        const pullarm_status status = add_row(table, cells, batch->end);
        if (status)
            return pa_batch_blame(batch, batch->end, status);
    }
    for (size_t i = 0; i < table->width; i++) {
        self->arrays[i] = pa_builder_array(&self->builders[i]);
        self->arrays[i].notation = &self->guesses[i].notation;
        self->arrays[i].remark = self->guesses[i].remark;
    }
    return PULLARM_OK;
}

static void written_cells(const pa_table *table, size_t row, pa_cell *cells) {
    pa_csv_record_split(pa_sheet_at(&((const csv_table *)table->state)->held, row), cells,
                        table->width);
}

static void destroy(void *state) {
    csv_table *self = state;
    pa_builders_destroy(self->builders, self->width);
    pa_csv_rows_close(&self->rows);
    pa_lines_free(&self->lines);
    pa_sheet_free(&self->held);
    PA_FREE_ALL(self->shortcuts, self->needed, self->guesses, self->arrays, self->cells, self);
}

static void state_doubt(pa_table *table, const pa_csv_rows *rows) {
    const size_t line = rows->record.line;
    if (rows->has_header)
        pa_format(table->doubt, sizeof table->doubt,
                  "If it names the columns, pass `skip_lines=%zu`; if it is data, `skip_lines=%zu`",
                  line - 1, pa_sheet_at(&rows->header, 0).line - 1);
    else
        pa_format(
            table->doubt, sizeof table->doubt,
            "If it names the columns, pass `header=true`; if it is data, `header=false`; if a "
            "title, `skip_lines=%zu`",
            line);
}

pullarm_status pa_csv_open(pa_table *table, const pa_table_request *request, pa_lines *lines) {
    static const pa_table_type type = {next, rewind_rows, destroy, written_cells};
    PA_TRY(pa_table_begin(table, &type, sizeof(csv_table), request));
    csv_table *self = table->state;
    pa_csv_rows *rows = &self->rows;
    self->request = *request;
    self->lines = *lines;
    *lines = (pa_lines){0};
    PA_TRY(
        pa_csv_rows_open(rows, &self->lines, table->options, request->expected, table->observer));
    pa_format(table->name, sizeof table->name, "%s", rows->file);
    pa_csv_rows_describe(rows, table->form, sizeof table->form);
    table->headless = !rows->has_header;
    if (rows->cells && rows->first_row_in_doubt)
        state_doubt(table, rows);
    for (size_t i = 0; i < rows->width; i++)
        PA_TRY(pa_table_add_column(table, pa_cell_of(rows->names[i])));
    PA_TRY(PA_ALLOC(self->builders, rows->width));
    self->width = rows->width;
    return pa_table_ready(table);
}
