#include "formats/csv/guess.h"

#include "formats/csv/survey.h"
#include "table/profile.h"

/* Up to so many different cells may as well be categories, whatever they look like. */
enum { FEW_VALUES = 20 };

typedef struct column_sample {
    const char *name;
    const pa_field *field;
    pa_sample sample;
    bool says_na; /* a missing cell of it has NA, which may also be a region or a name */
    pa_guess *guess;
    pa_readings readings; /* as the kind that is guessed */
} column_sample;

typedef struct guessing {
    const pa_table *table;
    const pa_sheet *rows;
    char separator;
    column_sample *columns;  /* [width] */
    pa_cell *cells;          /* [width][rows], and then one row */
    bool shown[PA_KINDS][2]; /* some column can be read only in the first, or second, way */
    bool whole_rewards;      /* some column of rewards has no mark at all */
} guessing;

static pullarm_status take_samples(guessing *in, pa_guess *guesses) {
    const pa_table *table = in->table;
    const size_t count = in->rows->count;
    PA_TRY(PA_ALLOC(in->columns, table->width));
    PA_TRY(PA_ALLOC(in->cells, table->width * (count + 1)));
    pa_cell *row = in->cells + table->width * count;
    for (size_t c = 0; c < table->width; c++)
        in->columns[c] = (column_sample){table->names[c],
                                         &table->fields[c],
                                         {in->cells + c * count, count},
                                         .guess = &guesses[c]};
    for (size_t i = 0; i < count; i++) {
        pa_csv_record_split(pa_sheet_at(in->rows, i), row, table->width);
        for (size_t c = 0; c < table->width; c++) {
            const bool missing = pa_missing_cell(&table->missing, row[c]);
            in->cells[c * count + i] = missing ? pa_cell_of(NULL) : row[c];
            in->columns[c].says_na |= missing && pa_cells_equal(row[c], pa_cell_of("NA"));
        }
    }
    return PULLARM_OK;
}

static pa_readings survey(const guessing *in, const column_sample *f, pa_kind kind) {
    const bool year_first = pa_is(in->table->options, "dates", "year_first");
    switch (kind) {
    case PA_NUMBER:
        return pa_survey_numbers(f->sample);
    case PA_BOOLEAN:
        return pa_survey_truths(f->sample, f->field->forced || f->field->use == PA_USE_AMOUNTS);
    case PA_DATE:
        return pa_survey_dates(f->sample, year_first ? PA_YEAR_FIRST : PA_DAY_FIRST);
    case PA_DURATION:
        return pa_survey_durations(f->sample, &f->guess->notation.minutes);
    case PA_LIST:
        return pa_survey_lists(f->sample);
    default:
        return (pa_readings){0};
    }
}

/* Counts up to just beyond `most`. */
static size_t count_distinct(pa_sample sample, size_t most) {
    uint64_t keys[FEW_VALUES + PA_FEW_SPELLINGS + 1];
    size_t count = 0;
    for (size_t i = 0; i < sample.count && count <= most; i++) {
        keys[count] = pa_spelling_key(sample.cells[i]);
        size_t first = 0;
        while (keys[first] != keys[count])
            first++;
        count += first == count && sample.cells[i].length;
    }
    return count;
}

/* True if a column is of the kind that it was read as, and its odd cells are strays in it: they are
 * few, or they are a few marks among many values. In 1, 2, 3 and "4 or more" they are not. */
static bool is_mostly(const pa_readings *readings, pa_sample sample) {
    const size_t odd = readings->unreadable.count;
    const bool few = readings->present > 2 * odd && odd <= PA_MAX(readings->present / 10, 1);
    if (few) {
        const size_t distinct = count_distinct(sample, FEW_VALUES);
        return distinct > FEW_VALUES || 2 * distinct > readings->present ||
               (odd == 1 && distinct > 2);
    }
    const size_t most = FEW_VALUES + readings->spelling_count;
    return readings->spelling_count <= PA_FEW_SPELLINGS && readings->present > odd + FEW_VALUES &&
           count_distinct(sample, most) > most;
}

static bool is_code(const column_sample *f) {
    return pa_survey_is_padded(f->sample) ||
           (pa_is_named_as_id(f->name) && pa_survey_is_long(f->sample));
}

/* Takes the first kind as which every cell reads, or else the one as which most do. */
static void guess_kind(const guessing *in, column_sample *f) {
    static const pa_kind kinds[] = {PA_NUMBER, PA_BOOLEAN, PA_DATE, PA_DURATION, PA_LIST};
    const bool feature = f->field->use == PA_USE_FEATURES;
    f->guess->kind = feature ? PA_STRING : PA_NUMBER;
    size_t best = 0;
    for (const pa_kind *kind = kinds; kind < kinds + PA_COUNT(kinds); kind++) {
        if (!feature && *kind != PA_NUMBER &&
            *kind != (f->field->use == PA_USE_ORDER ? PA_DATE : PA_BOOLEAN))
            continue;
        const pa_readings readings = survey(in, f, *kind);
        const size_t read = readings.present - readings.unreadable.count;
        const bool days = feature && pa_cell_among(pa_cell_of(readings.unit), "day|days");
        const bool all = read && read == readings.present;
        if (feature && all && *kind == PA_NUMBER && is_code(f))
            return;
        if (feature ? days || read <= best ||
                          !(all || (*kind != PA_BOOLEAN && is_mostly(&readings, f->sample)))
                    : read <= best && *kind != PA_NUMBER)
            continue;
        f->guess->kind = *kind;
        f->readings = readings;
        best = read;
        if (all)
            return;
    }
}

static bool is_reward(const column_sample *f) {
    return f->field->use == PA_USE_AMOUNTS && f->field->needed;
}

static void classify(guessing *in, column_sample *f) {
    pa_guess *guess = f->guess;
    *guess = (pa_guess){.kind = PA_STRING,
                        .notation = {.order = PA_ORDER_UNKNOWN, .lenient = f->field->forced}};
    if (f->field->forced) {
        guess->kind = pa_column_types[f->field->type].kind;
        f->readings = survey(in, f, guess->kind);
    } else if (f->field->use != PA_USE_NAMES) {
        guess_kind(in, f);
    }
    for (size_t i = 0; guess->kind == PA_LIST && i < f->sample.count && !guess->length; i++)
        guess->length = pa_cell_list(f->sample.cells[i], NULL, 0);
    const pa_readings *own = &f->readings;
    for (size_t way = 0; way < 2; way++)
        in->shown[guess->kind][way] |= own->only[way].count > own->only[!way].count;
    in->whole_rewards |= is_reward(f) && own->present && !own->differing.count &&
                         !own->only[0].count && !own->only[1].count;
}

static pullarm_status blame(const guessing *in, const column_sample *f, size_t index,
                            pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu: column '%.80s' has '%.*s'", in->table->name,
                     pa_sheet_at(in->rows, index).line, f->name, PA_SHOW(f->sample.cells[index]));
}

static pullarm_status refuse_mark(void) {
    return PA_INVALID("the mark may be decimal or between thousands; name the decimal one with "
                      "`decimal=point` or `decimal=comma`");
}

pullarm_status pa_guess_check_mark(const char *column, pa_cell cell) {
    if (!memchr(cell.text, '.', cell.length) ||
        !pa_survey_grouping((pa_sample){&cell, 1}, '.').round)
        return PULLARM_OK;
    const pullarm_status status = refuse_mark();
    return PA_WITHIN(status, "column '%.80s' has '%.*s'", column, PA_SHOW(cell));
}

/* For a column in which every point could stand between thousands. A program gives all its numbers
 * three places, as in 12.000, or drops their last zeros, as in 1.25; a spreadsheet writes 980
 * beside 1.250. Where points group thousands, commas seldom part cells, so there it takes such a
 * last zero. */
static bool may_be_grouped(const guessing *in, const column_sample *f) {
    const pa_grouping signs = pa_survey_grouping(f->sample, '.');
    if (in->separator == ',' && !signs.round)
        return false;
    return signs.wholes || (signs.zero && signs.round) || pa_is_currency(f->readings.unit) ||
           (is_reward(f) && in->whole_rewards);
}

/* The same against the decimal mark of other columns. A lone whole number may be a stand-in such as
 * -1. */
static bool looks_grouped(const column_sample *f, char mark) {
    const pa_grouping signs = pa_survey_grouping(f->sample, mark);
    return signs.round && signs.wholes > 1;
}

/* Where nothing in the table tells the two ways apart, custom may. */
static pullarm_status follow_custom(const guessing *in, column_sample *f) {
    const size_t index = f->readings.differing.first;
    const pa_cell cell = f->sample.cells[index];
    if (f->guess->kind == PA_DATE) {
        if (memchr(cell.text, '.', PA_MIN(cell.length, 3)))
            return PULLARM_OK;
        return blame(in, f, index,
                     PA_INVALID("the day or the month may come first; say which with "
                                "`dates=day_first` or `dates=month_first`"));
    }
    const bool has_comma = memchr(cell.text, ',', cell.length);
    f->guess->remark = has_comma ? "commas between thousands" : "decimal points";
    const bool customary =
        has_comma ? in->separator == ',' : in->separator != ';' && !may_be_grouped(in, f);
    return customary ? PULLARM_OK : blame(in, f, index, refuse_mark());
}

/* Decides between the two ways to read a column: by the user's word, its own cells, the other
 * columns, and last by custom. */
static pullarm_status choose_way(const guessing *in, column_sample *f, bool *second) {
    const pullarm_value *options = in->table->options;
    const bool numbers = f->guess->kind == PA_NUMBER;
    const char *option = numbers ? "decimal" : "dates";
    const pa_readings *own = &f->readings;
    const bool *shown = in->shown[f->guess->kind];
    *second = false;
    if (!pa_is(options, option, "auto"))
        *second = pa_is(options, option, "comma") || pa_is(options, option, "month_first");
    else if (own->only[0].count || own->only[1].count)
        *second = own->only[1].count > own->only[0].count;
    else if (numbers && shown[0] != shown[1] && own->differing.count &&
             looks_grouped(f, shown[0] ? '.' : ','))
        return blame(in, f, own->differing.first, refuse_mark());
    else if (shown[0] != shown[1])
        *second = shown[1];
    else if (own->differing.count)
        return follow_custom(in, f);
    else
        f->guess->mark_unknown = numbers;
    return PULLARM_OK;
}

static pullarm_status check_years(const guessing *in, const column_sample *f, bool second) {
    if (!pa_is(in->table->options, "dates", "auto") ||
        !pa_survey_suits_year_first(f->sample, f->guess->notation.order))
        return PULLARM_OK;
    const pa_cell_count only = f->readings.only[second];
    return blame(in, f, only.count ? only.first : f->readings.differing.first,
                 PA_INVALID("the year may come first or last; say which with `dates=year_first` or "
                            "`dates=%s`",
                            pa_date_orders[f->guess->notation.order]));
}

static pullarm_status refuse_stray(const guessing *in, const column_sample *f, size_t index) {
    static const char *const types[PA_KINDS] = {[PA_NUMBER] = "number",
                                                [PA_BOOLEAN] = "boolean",
                                                [PA_DATE] = "date",
                                                [PA_DURATION] = "duration",
                                                [PA_LIST] = "embedding"};
    const pa_kind kind = f->guess->kind;
    if (f->field->use != PA_USE_FEATURES)
        return blame(in, f, index, PA_INVALID("the others are %s", pa_kind_plurals[kind]));
    return blame(
        in, f, index,
        PA_INVALID("the others are %s. Correct it, or read such cells as missing with "
                   "`types={\"%.80s\": %s}`, or make the column a category in the same way",
                   pa_kind_plurals[kind], f->name, types[kind]));
}

static pullarm_status settle_notation(const guessing *in, column_sample *f) {
    pa_guess *guess = f->guess;
    pa_notation *notation = &guess->notation;
    const pa_readings *readings = &f->readings;
    bool second = false;
    if (guess->kind == PA_NUMBER || guess->kind == PA_DATE)
        PA_TRY(choose_way(in, f, &second));
    const bool matters = readings->differing.count || readings->only[second].count;
    if (guess->kind == PA_NUMBER) {
        notation->comma = second;
        memcpy(notation->unit, readings->unit, sizeof notation->unit);
        guess->remark = second && matters ? "decimal commas" : guess->remark;
    } else if (guess->kind == PA_DATE) {
        notation->order = pa_date_order_named(pa_get_string(in->table->options, "dates"));
        if (matters && notation->order != PA_YEAR_FIRST) {
            notation->order = second ? PA_MONTH_FIRST : PA_DAY_FIRST;
            guess->remark = second ? "month first" : "day first";
            PA_TRY(check_years(in, f, second));
        }
    }
    const pa_cell_count strays = pa_readings_strays(readings, second);
    return strays.count && !notation->lenient ? refuse_stray(in, f, strays.first) : PULLARM_OK;
}

static void report_na(const guessing *in) {
    pa_listing columns = {0};
    for (const column_sample *f = in->columns; f < in->columns + in->table->width; f++)
        if (f->says_na && f->guess->kind == PA_STRING && f->field->use == PA_USE_FEATURES &&
            f->field->type != PA_COLUMN_IGNORED &&
            !pa_is_listed(&in->table->missing.also, pa_cell_of("NA")))
            pa_listing_add(&columns, "%.60s", f->name);
    if (columns.count)
        pa_notice(in->table->observer,
                  "NA counts as missing in %s; if it is a value, pass `not_missing=NA`",
                  columns.text);
}

static pullarm_status guess_all(guessing *in, pa_guess *guesses) {
    PA_TRY(take_samples(in, guesses));
    for (size_t c = 0; c < in->table->width; c++)
        classify(in, &in->columns[c]);
    for (size_t c = 0; c < in->table->width; c++)
        PA_TRY(settle_notation(in, &in->columns[c]));
    report_na(in);
    return PULLARM_OK;
}

pullarm_status pa_guess_columns(const pa_table *table, const pa_sheet *sample, char separator,
                                pa_guess *guesses) {
    guessing in = {.table = table, .rows = sample, .separator = separator};
    const pullarm_status status = guess_all(&in, guesses);
    PA_FREE_ALL(in.columns, in.cells);
    return status;
}
