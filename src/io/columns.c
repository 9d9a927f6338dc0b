#include "io/columns.h"

#include "base/number.h"
#include "io/survey.h"

#include <math.h>

enum { SAMPLED_CELLS = 1 << 20, RUN = 64 };

/* What is known of one column while the table's are being settled. */
typedef struct finding {
    pa_column *column;
    pa_sample sample;
    bool forced;          /* its type is the user's or the caller's */
    pa_readings readings; /* if it holds numbers or dates */
    size_t missing, distinct;
    const char *remark; /* how it is read, or why it is left out */
} finding;

typedef struct inference {
    const pa_table *table;
    pa_encoding *encoding;
    finding *findings; /* [width] */
    size_t rows, sampled;
    bool complete;  /* every row of the table is in the sample */
    pa_cell *cells; /* [width][sampled] */
    size_t *lines;  /* [sampled] */
    /* For numbers and for dates: whether some column can be read only in the first, or second, way.
     */
    bool shown[PA_COLUMN_TYPES][2];
} inference;

pullarm_status pa_columns_create(const pa_table *table, pa_encoding **encoding) {
    PA_TRY(PA_ALLOC(*encoding, 1));
    pa_encoding *made = *encoding;
    made->arms.exact = pa_get_bool(table->options, "exact");
    PA_TRY(PA_ALLOC(made->columns, table->width));
    made->column_count = table->width;
    for (size_t i = 0; i < table->width; i++) {
        made->columns[i] =
            (pa_column){.name = pa_copy_text(table->names[i], strlen(table->names[i])),
                        .place = i,
                        .categories = {.exact = made->arms.exact}};
        if (!made->columns[i].name)
            return PULLARM_NO_MEMORY;
    }
    PA_TRY(pa_vocabulary_add_list(&made->missing, pa_member(table->options, "missing")));
    return pa_vocabulary_add_list(&made->not_missing, pa_member(table->options, "not_missing"));
}

static size_t sample_size(const pa_table *table) {
    return pa_round_up(PA_MAX(SAMPLED_CELLS / table->width, 256), RUN);
}

/* Takes runs of neighbouring rows, so that a counter still shows, evenly spread. */
static pullarm_status take_sample(inference *in, const pa_sheet *rows) {
    const size_t width = in->table->width;
    const size_t count = in->sampled;
    pa_cell *row;
    PA_TRY(PA_ALLOC(in->cells, width * count));
    PA_TRY(PA_ALLOC(in->lines, count));
    PA_TRY(PA_ALLOC(row, width));
    for (size_t i = 0; i < count; i++) {
        const size_t skipped =
            count < in->rows ? i / RUN * (in->rows - count) / (count / RUN - 1) : 0;
        const pa_record record = pa_sheet_at(rows, i + skipped);
        pa_record_split(record, row, width);
        in->lines[i] = record.line;
        for (size_t c = 0; c < width; c++)
            in->cells[c * count + i] =
                pa_encoding_is_missing(in->encoding, row[c]) ? pa_cell_of(NULL) : row[c];
    }
    free(row);
    for (size_t c = 0; c < width; c++)
        in->findings[c] = (finding){.column = &in->encoding->columns[c],
                                    .sample = {in->cells + c * count, count},
                                    .forced = in->encoding->columns[c].held_out};
    return PULLARM_OK;
}

static pullarm_status force(inference *in, size_t index, const char *word) {
    finding *f = &in->findings[index];
    size_t type = 0;
    while (type < PA_COLUMN_TYPES && strcmp(word, pa_column_type_names[type]) != 0)
        type++;
    if (type == PA_COLUMN_TYPES)
        return PA_INVALID("the type of '%.80s' is '%.40s'; it must be number, category, date, text "
                          "or ignore",
                          f->column->name, word);
    if (f->column->held_out && type != f->column->type)
        return type == PA_COLUMN_CATEGORY ? PULLARM_OK
                                          : PA_INVALID("'%.80s' is no feature, so it cannot be set "
                                                       "to %s",
                                                       f->column->name, word);
    f->column->type = (pa_column_type)type;
    f->column->notation.lenient = true;
    f->forced = true;
    f->remark = type == PA_COLUMN_IGNORED ? "as asked" : NULL;
    return PULLARM_OK;
}

static pullarm_status apply_corrections(inference *in) {
    const pullarm_value *types = pa_member(in->table->options, "types");
    const pullarm_value *ignored = pa_member(in->table->options, "ignore");
    size_t index;
    for (size_t i = 0; i < types->count; i++) {
        PA_TRY(pa_table_find(in->table, types->items[i]->key, &index));
        PA_TRY(force(in, index, pa_cell_of(types->items[i]->text).text));
    }
    for (size_t i = 0; i < ignored->count; i++) {
        PA_TRY(pa_table_find_value(in->table, ignored->items[i], &index));
        PA_TRY(force(in, index, "ignore"));
    }
    return PULLARM_OK;
}

static bool is_measured(const pa_column *column) {
    return column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DATE;
}

static bool is_mostly_readable(const pa_readings *readings) {
    const size_t odd = readings->unreadable.count;
    return readings->present > 2 * odd && odd <= PA_MAX(readings->present / 10, 1);
}

static pullarm_status count_values(const finding *f, pa_vocabulary *values) {
    for (size_t i = 0; i < f->sample.count; i++)
        if (f->sample.cells[i].length)
            PA_TRY(pa_vocabulary_add(values, f->sample.cells[i], NULL));
    return PULLARM_OK;
}

static pullarm_status count_distinct(finding *f) {
    pa_vocabulary values = {0};
    const pullarm_status status = count_values(f, &values);
    f->distinct = values.count;
    pa_vocabulary_free(&values);
    return status;
}

/* Tells numbers and dates from words, whose kind is left for later. */
static pullarm_status classify(inference *in, finding *f) {
    pa_column *column = f->column;
    const bool year_first = pa_is(in->table->options, "dates", "year_first");
    if (!f->forced || column->type == PA_COLUMN_NUMBER)
        f->readings = pa_survey_numbers(f->sample);
    if (!f->forced)
        column->type = is_mostly_readable(&f->readings) ? PA_COLUMN_NUMBER : PA_COLUMN_DATE;
    if (column->type == PA_COLUMN_DATE)
        f->readings = pa_survey_dates(f->sample, year_first ? PA_YEAR_FIRST : PA_DAY_FIRST);
    const pa_readings *readings = &f->readings;
    if (!f->forced && (!is_mostly_readable(readings) || pa_survey_is_padded(f->sample))) {
        column->type = PA_COLUMN_CATEGORY;
    } else if (!f->forced && readings->unreadable.count) { /* such as 1, 2, 3 and "4 or more" */
        PA_TRY(count_distinct(f));
        if (f->distinct <= 20 && 2 * f->distinct <= readings->present &&
            (readings->unreadable.count > 1 || f->distinct <= 2))
            column->type = PA_COLUMN_CATEGORY;
    }
    for (size_t way = 0; way < 2; way++)
        in->shown[column->type][way] |= readings->only[way].count > readings->only[!way].count;
    return PULLARM_OK;
}

static pullarm_status blame(const inference *in, const finding *f, size_t index,
                            pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu: column '%.80s' has '%.*s'", in->table->file,
                     in->lines[index], f->column->name, PA_SHOW(f->sample.cells[index]));
}

/* Decides between the two ways to read a column: by the user's word, its own cells, the other
 * columns, and last by custom where there is one. */
static pullarm_status choose_way(const inference *in, finding *f, bool *second) {
    const bool numbers = f->column->type == PA_COLUMN_NUMBER;
    const char *told = pa_get_string(in->table->options, numbers ? "decimal" : "dates");
    const pa_readings *own = &f->readings;
    const bool *shown = in->shown[f->column->type];
    const bool evident = own->only[0].count || own->only[1].count;
    *second = strcmp(told, "auto") != 0 ? strcmp(told, numbers ? "comma" : "month_first") == 0
              : evident                 ? own->only[1].count > own->only[0].count
                                        : shown[1] && !shown[0];
    if (strcmp(told, "auto") != 0 || evident || !own->differing.count || shown[0] != shown[1])
        return PULLARM_OK;
    const pa_cell cell = f->sample.cells[own->differing.first];
    const char separator = in->table->csv.separator;
    const bool has_comma = memchr(cell.text, ',', cell.length);
    if (numbers && (separator == ',' || (separator != ';' && !has_comma))) {
        f->remark = has_comma ? "commas between thousands" : NULL;
        return PULLARM_OK;
    }
    if (!numbers && memchr(cell.text, '.', PA_MIN(cell.length, 3)))
        return PULLARM_OK;
    return blame(in, f, own->differing.first,
                 numbers ? PA_INVALID("the mark may be decimal or between thousands; name the "
                                      "decimal one with --set decimal=point or decimal=comma")
                         : PA_INVALID("the day or the month may come first; say which with --set "
                                      "dates=day_first or dates=month_first"));
}

static pullarm_status settle_notation(const inference *in, finding *f) {
    pa_column *column = f->column;
    pa_notation *notation = &column->notation;
    const pa_readings *readings = &f->readings;
    bool second;
    PA_TRY(choose_way(in, f, &second));
    const bool matters = readings->differing.count || readings->only[second].count;
    if (column->type == PA_COLUMN_NUMBER) {
        notation->comma = second;
        memcpy(notation->unit, readings->unit, sizeof notation->unit);
        f->remark = second && matters ? "decimal commas" : f->remark;
    } else if (pa_is(in->table->options, "dates", "year_first")) {
        notation->order = PA_YEAR_FIRST;
    } else {
        notation->order = second ? PA_MONTH_FIRST : PA_DAY_FIRST;
        f->remark = !matters ? NULL : second ? "month first" : "day first";
    }
    const pa_tally strays = pa_readings_strays(readings, second);
    if (strays.count == 0 || notation->lenient)
        return PULLARM_OK;
    const char *type = pa_column_type_names[column->type];
    if (column->held_out)
        return blame(in, f, strays.first, PA_INVALID("a number like the others is needed"));
    return blame(in, f, strays.first,
                 PA_INVALID("it is not a %s like the others. Correct it, or read such cells as "
                            "missing with --set 'types={\"%.80s\": %s}', or make the column a "
                            "category in the same way",
                            type, column->name, type));
}

static bool is_named_as_id(const char *name) {
    return pa_name_mentions(name, "id|uuid|guid|userid|rowid|itemid|customerid|unnamed") ||
           pa_cell_among(pa_cell_of(name), "index|idx|key|row|no|no.|nr|#");
}

static const char identifies[] = "identifies rows";

/* Whole numbers may count the rows, name things, or be dates in a spreadsheet's own form. */
static pullarm_status reconsider_numbers(const inference *in, finding *f, const pa_values *values) {
    pa_column *column = f->column;
    const size_t count = values->count;
    double low;
    double high;
    if (pa_name_mentions(column->name, "date|datetime|timestamp|datum") &&
        pa_number_date(values->low, &low) && pa_number_date(values->high, &high) &&
        values->high < 2 * values->low) {
        pa_column dated = *column;
        dated.type = PA_COLUMN_DATE;
        if (pa_survey_values(f->sample, in->encoding, &dated).count == count)
            *column = dated;
        return PULLARM_OK;
    }
    if (!values->whole)
        return PULLARM_OK;
    const double span = values->high - values->low + 1;
    const bool counts = count >= 10 && 10 * values->steps >= 9 * (count - 1);
    const bool fills = count >= 20 && span >= (double)count && span <= 1.25 * (double)in->rows;
    if (counts || fills)
        PA_TRY(count_distinct(f));
    if ((counts && 3 * f->distinct > count) || (fills && f->distinct == count)) {
        column->type = PA_COLUMN_IGNORED;
        f->remark = identifies;
    } else if (is_named_as_id(column->name)) {
        column->type = PA_COLUMN_CATEGORY;
    }
    return PULLARM_OK;
}

static pullarm_status settle_measures(const inference *in, finding *f) {
    pa_column *column = f->column;
    PA_TRY(settle_notation(in, f));
    pa_values values = pa_survey_values(f->sample, in->encoding, column);
    if (values.count == 0 && f->readings.present)
        return PA_INVALID("%s: no cell of column '%.80s' is a %s", in->table->file, column->name,
                          pa_column_type_names[column->type]);
    if (!f->forced && column->type == PA_COLUMN_NUMBER) {
        PA_TRY(reconsider_numbers(in, f, &values));
        if (column->type == PA_COLUMN_DATE)
            values = pa_survey_values(f->sample, in->encoding, column);
    }
    column->mean = values.mean;
    column->timed = !values.whole;
    f->missing = values.missing;
    return PULLARM_OK;
}

static int by_size_descending(const void *left, const void *right) {
    return (*(const size_t *)left < *(const size_t *)right) -
           (*(const size_t *)left > *(const size_t *)right);
}

/* Keeps the most common values, in the order in which they came. Of those that tie at the limit,
 * none is kept. */
static pullarm_status choose_categories(const inference *in, const pa_vocabulary *values,
                                        pa_column *column) {
    const size_t most = pa_get_size(in->table->options, "max_categories");
    size_t too_few = 0;
    if (values->count > most) {
        size_t *uses;
        PA_TRY(PA_ALLOC(uses, values->count));
        for (size_t id = 0; id < values->count; id++)
            uses[id] = values->words[id].uses;
        qsort(uses, values->count, sizeof *uses, by_size_descending);
        too_few = uses[most] - (uses[most] == uses[0]);
        free(uses);
    }
    for (size_t id = 0; id < values->count && column->categories.count < most; id++)
        if (values->words[id].uses > too_few)
            PA_TRY(
                pa_vocabulary_add(&column->categories, pa_cell_of(values->words[id].name), NULL));
    column->pools_others = values->count > most || !in->complete;
    return PULLARM_OK;
}

static void classify_words(const inference *in, finding *f) {
    const size_t present = f->sample.count - f->missing;
    const size_t distinct = f->distinct;
    const bool varied = present >= 10 && 2 * distinct > present;
    const bool many = distinct > pa_get_size(in->table->options, "max_categories");
    if (distinct == 0)
        f->remark = in->complete ? "empty" : "empty in the rows examined";
    else if (distinct == 1 && f->missing == 0 && in->complete)
        f->remark = "one value";
    else if (is_named_as_id(f->column->name) && (varied || distinct == f->sample.count))
        f->remark = identifies;
    else if ((varied || (many && 10 * distinct > present)) && pa_survey_words(f->sample) >= 3)
        f->column->type = PA_COLUMN_TEXT;
    else if (varied && 10 * distinct >= 9 * f->sample.count)
        f->remark = identifies;
    if (f->remark)
        f->column->type = PA_COLUMN_IGNORED;
}

static pullarm_status settle_words(const inference *in, finding *f) {
    pa_column *column = f->column;
    pa_vocabulary values = {.exact = column->categories.exact};
    pullarm_status status = count_values(f, &values);
    f->distinct = values.count;
    f->missing = 0;
    f->remark = NULL;
    for (size_t i = 0; i < f->sample.count; i++)
        f->missing += f->sample.cells[i].length == 0;
    if (!f->forced)
        classify_words(in, f);
    column->buckets = pa_get_size(in->table->options, "text_features");
    if (!status && column->type == PA_COLUMN_CATEGORY) {
        pa_report_variant(in->table->observer, column->name, &values);
        status = choose_categories(in, &values, column);
    }
    pa_vocabulary_free(&values);
    return status;
}

void pa_report_variant(const pullarm_observer *observer, const char *column,
                       const pa_vocabulary *values) {
    if (values->variant)
        pa_notice(observer,
                  "in column '%.80s', '%.60s' counts as '%.60s'; --set exact=true keeps them apart",
                  column, values->variant,
                  values->words[pa_vocabulary_find(values, pa_cell_of(values->variant))].name);
}

static void list_finding(const finding *f, pa_listing *listing) {
    const pa_column *column = f->column;
    char number[PA_NUMBER_SIZE];
    pa_listing notes = {0};
    if (column->type == PA_COLUMN_CATEGORY)
        pa_listing_add(&notes, "%s", pa_format_grouped(number, (double)f->distinct, 0));
    if (column->type == PA_COLUMN_CATEGORY && column->categories.count < f->distinct)
        pa_listing_add(&notes, "all but %zu pooled", column->categories.count);
    if (column->type == PA_COLUMN_NUMBER && column->notation.unit[0])
        pa_listing_add(&notes, "in %s", column->notation.unit);
    if (f->remark)
        pa_listing_add(&notes, "%s", f->remark);
    if (column->type != PA_COLUMN_IGNORED && f->missing)
        pa_listing_add(&notes, "%s missing", pa_format_grouped(number, (double)f->missing, 0));
    pa_listing_add(listing, notes.count ? "%.60s (%s)" : "%.60s%s", column->name, notes.text);
}

static void report(const inference *in) {
    static const char *const headings[] = {"left out", "numbers", "categories", "dates",
                                           "free text"};
    const pullarm_observer *observer = in->table->observer;
    for (size_t turn = 1; turn <= PA_COLUMN_TYPES; turn++) {
        const size_t type = turn % PA_COLUMN_TYPES;
        pa_listing listing = {0};
        for (const finding *f = in->findings; f < in->findings + in->table->width; f++)
            if (f->column->type == type && !f->column->held_out)
                list_finding(f, &listing);
        if (listing.count)
            pa_notice(observer, "%s: %s", headings[type], listing.text);
    }
    char number[PA_NUMBER_SIZE];
    char basis[64] = "";
    if (!in->complete)
        pa_format(basis, sizeof basis, " from %s rows",
                  pa_format_grouped(number, (double)in->sampled, 0));
    pa_notice(observer,
              "these types are inferred%s; change one with --set "
              "'types={NAME: number|category|date|text|ignore}'",
              basis);
}

static pullarm_status infer(inference *in, const pa_sheet *rows) {
    PA_TRY(PA_ALLOC(in->findings, in->table->width));
    PA_TRY(take_sample(in, rows));
    PA_TRY(apply_corrections(in));
    finding *const end = in->findings + in->table->width;
    for (finding *f = in->findings; f < end; f++)
        PA_TRY(classify(in, f));
    for (finding *f = in->findings; f < end; f++) {
        if (is_measured(f->column))
            PA_TRY(settle_measures(in, f));
        if (f->column->type == PA_COLUMN_CATEGORY || f->column->type == PA_COLUMN_TEXT)
            PA_TRY(settle_words(in, f));
        f->column->marks_missing = f->missing > 0;
    }
    report(in);
    return pa_encoding_lay_out(in->encoding);
}

pullarm_status pa_columns_infer(const pa_table *table, const pa_sheet *rows, bool whole,
                                pa_encoding *encoding) {
    if (rows->count == 0)
        return PA_INVALID("%s has no rows below its header", table->file);
    inference in = {.table = table, .encoding = encoding, .rows = rows->count};
    in.sampled = PA_MIN(rows->count, sample_size(table));
    in.complete = whole && in.sampled == rows->count;
    const pullarm_status status = infer(&in, rows);
    free(in.findings);
    free(in.cells);
    free(in.lines);
    return status;
}

pullarm_status pa_columns_infer_ahead(pa_table *table, pa_encoding *encoding) {
    bool whole;
    PA_TRY(pa_table_look_ahead(table, sample_size(table), &whole));
    return pa_columns_infer(table, &table->checked.sheet, whole, encoding);
}

pullarm_status pa_columns_adopt(const pa_table *table, const pa_encoding *inferred,
                                const pa_encoding *saved, pa_encoding **adopted) {
    PA_TRY(pa_encoding_copy(saved, adopted));
    if (saved->numbered)
        return PA_INVALID("the policy was trained on a LIBSVM file, whose columns have no names");
    const pullarm_status status = pa_encoding_match(*adopted, table->names, table->width);
    for (size_t i = 0; i < (*adopted)->column_count && !status; i++) {
        pa_column *column = &(*adopted)->columns[i];
        const pa_column *here = &inferred->columns[column->place];
        if (here->held_out)
            return PA_INVALID("%s: the policy takes '%.80s' as a feature, which here it is not",
                              table->file, column->name);
        if (here->type == column->type) {
            column->notation.comma = here->notation.comma;
            column->notation.order = here->notation.order;
        }
    }
    return PA_WITHIN(status, "%s", table->file);
}
