#include "formats/csv/inference.h"

static bool is_measured(const pa_column *column) {
    return column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DATE;
}

static bool is_mostly_readable(const pa_readings *readings) {
    const size_t odd = readings->unreadable.count;
    return readings->present > 2 * odd && odd <= PA_MAX(readings->present / 10, 1);
}

static pullarm_status count_values(const pa_finding *f, pa_vocabulary *values) {
    for (size_t i = 0; i < f->sample.count; i++)
        if (f->sample.cells[i].length)
            PA_TRY(pa_vocabulary_add(values, f->sample.cells[i], NULL));
    return PULLARM_OK;
}

static pullarm_status count_distinct(pa_finding *f) {
    pa_vocabulary values = {0};
    const pullarm_status status = count_values(f, &values);
    f->distinct = values.count;
    pa_vocabulary_free(&values);
    return status;
}

/* Tells numbers and dates from words, whose kind is left for later. */
static pullarm_status classify(pa_inference *in, pa_finding *f) {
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

static pullarm_status blame(const pa_inference *in, const pa_finding *f, size_t index,
                            pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu: column '%.80s' has '%.*s'", in->table->file,
                     in->lines[index], f->column->name, PA_SHOW(f->sample.cells[index]));
}

/* Where nothing in the table tells the two ways apart, custom may. */
static pullarm_status follow_custom(const pa_inference *in, pa_finding *f) {
    const size_t index = f->readings.differing.first;
    const pa_cell cell = f->sample.cells[index];
    if (f->column->type == PA_COLUMN_DATE) {
        if (memchr(cell.text, '.', PA_MIN(cell.length, 3)))
            return PULLARM_OK;
        return blame(in, f, index,
                     PA_INVALID("the day or the month may come first; say which with --set "
                                "dates=day_first or dates=month_first"));
    }
    const char separator = in->table->csv.separator;
    const bool has_comma = memchr(cell.text, ',', cell.length);
    f->remark = has_comma ? "commas between thousands" : NULL;
    if (separator == ',' || (separator != ';' && !has_comma))
        return PULLARM_OK;
    return blame(in, f, index,
                 PA_INVALID("the mark may be decimal or between thousands; name the decimal one "
                            "with --set decimal=point or decimal=comma"));
}

/* Decides between the two ways to read a column: by the user's word, its own cells, the other
 * columns, and last by custom. */
static pullarm_status choose_way(const pa_inference *in, pa_finding *f, bool *second) {
    const pullarm_value *options = in->table->options;
    const char *option = f->column->type == PA_COLUMN_NUMBER ? "decimal" : "dates";
    const pa_readings *own = &f->readings;
    const bool *shown = in->shown[f->column->type];
    *second = false;
    if (!pa_is(options, option, "auto"))
        *second = pa_is(options, option, "comma") || pa_is(options, option, "month_first");
    else if (own->only[0].count || own->only[1].count)
        *second = own->only[1].count > own->only[0].count;
    else if (shown[0] != shown[1])
        *second = shown[1];
    else if (own->differing.count)
        return follow_custom(in, f);
    return PULLARM_OK;
}

static pullarm_status settle_notation(const pa_inference *in, pa_finding *f) {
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
        const bool known = matters || !pa_is(in->table->options, "dates", "auto");
        notation->order = !known ? PA_ORDER_UNKNOWN : second ? PA_MONTH_FIRST : PA_DAY_FIRST;
        f->remark = !matters ? NULL : second ? "month first" : "day first";
    }
    const pa_cell_count strays = pa_readings_strays(readings, second);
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
static pullarm_status reconsider_numbers(const pa_inference *in, pa_finding *f,
                                         const pa_values *values) {
    pa_column *column = f->column;
    const size_t count = values->count;
    double low;
    double high;
    if (pa_name_mentions(column->name, "date|datetime|timestamp|datum") &&
        pa_number_date(values->low, &low) && pa_number_date(values->high, &high) &&
        values->high < 2 * values->low) {
        pa_column dated = *column;
        dated.type = PA_COLUMN_DATE;
        dated.notation.order = PA_ORDER_UNKNOWN;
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

static pullarm_status settle_measures(const pa_inference *in, pa_finding *f) {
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
static pullarm_status choose_categories(const pa_inference *in, const pa_vocabulary *values,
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

static void classify_words(const pa_inference *in, pa_finding *f) {
    const size_t present = f->sample.count - f->missing;
    const size_t distinct = f->distinct;
    const bool varied = present >= 10 && 2 * distinct > present;
    const bool many = distinct > pa_get_size(in->table->options, "max_categories");
    const bool named = is_named_as_id(f->column->name) && (varied || distinct == f->sample.count);
    const bool unique = varied && 10 * distinct >= 9 * f->sample.count;
    const bool wordy =
        (varied || (many && 10 * distinct > present)) && pa_survey_words(f->sample) >= 3;
    if (distinct == 0)
        f->remark = in->complete ? "empty" : "empty in the rows examined";
    else if (distinct == 1 && f->missing == 0 && in->complete)
        f->remark = "one value";
    else if (named || (unique && !wordy))
        f->remark = identifies;
    else if (wordy)
        f->column->type = PA_COLUMN_TEXT;
    if (f->remark)
        f->column->type = PA_COLUMN_IGNORED;
}

static pullarm_status settle_words(const pa_inference *in, pa_finding *f) {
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

pullarm_status pa_inference_settle(pa_inference *in) {
    pa_finding *const end = in->findings + in->table->width;
    for (pa_finding *f = in->findings; f < end; f++)
        PA_TRY(classify(in, f));
    for (pa_finding *f = in->findings; f < end; f++) {
        if (is_measured(f->column))
            PA_TRY(settle_measures(in, f));
        if (f->column->type == PA_COLUMN_CATEGORY || f->column->type == PA_COLUMN_TEXT)
            PA_TRY(settle_words(in, f));
        f->column->marks_missing = f->missing > 0;
    }
    return PULLARM_OK;
}
