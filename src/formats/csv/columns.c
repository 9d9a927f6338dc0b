#include "formats/csv/columns.h"

#include "base/number.h"
#include "formats/csv/inference.h"

enum { SAMPLED_CELLS = 1 << 20, RUN = 64 };

/* Calls `use` on each item of an option that is a list, or a string such as "a,b". */
static pullarm_status for_each_item(const pullarm_value *option, void *user,
                                    pullarm_status (*use)(void *user, const pullarm_value *item)) {
    for (size_t i = 0; i < option->count; i++)
        PA_TRY(use(user, option->items[i]));
    for (const char *rest = pullarm_value_string(option); rest && *rest; rest += *rest == ',') {
        const size_t length = strcspn(rest, ",");
        const pa_cell word = pa_cell_trim((pa_cell){rest, length});
        pullarm_value *item = pa_value_new_string(word.text, word.length);
        const pullarm_status status = item ? use(user, item) : PULLARM_NO_MEMORY;
        pullarm_value_destroy(item);
        PA_TRY(status);
        rest += length;
    }
    return PULLARM_OK;
}

static pullarm_status add_spelling(void *vocabulary, const pullarm_value *item) {
    return pa_vocabulary_add(vocabulary, pa_cell_of(item->text), NULL);
}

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
    PA_TRY(for_each_item(pa_member(table->options, "missing"), &made->missing, add_spelling));
    return for_each_item(pa_member(table->options, "not_missing"), &made->not_missing,
                         add_spelling);
}

static size_t sample_size(const pa_table *table) {
    return pa_round_up(PA_MAX(SAMPLED_CELLS / table->width, 256), RUN);
}

/* Takes runs of neighbouring rows, so that a counter still shows, evenly spread. */
static pullarm_status take_sample(pa_inference *in, const pa_sheet *rows) {
    const size_t width = in->table->width;
    const size_t count = in->sampled;
    pa_cell *row;
    PA_TRY(PA_ALLOC(in->cells, width * count));
    PA_TRY(PA_ALLOC(in->lines, count));
    PA_TRY(PA_ALLOC(row, width));
    for (size_t c = 0; c < width; c++)
        in->findings[c] = (pa_finding){.column = &in->encoding->columns[c],
                                       .sample = {in->cells + c * count, count},
                                       .forced = in->encoding->columns[c].held_out};
    for (size_t i = 0; i < count; i++) {
        const size_t skipped =
            count < in->rows ? i / RUN * (in->rows - count) / (count / RUN - 1) : 0;
        const pa_csv_record record = pa_sheet_at(rows, i + skipped);
        pa_csv_record_split(record, row, width);
        in->lines[i] = record.line;
        for (size_t c = 0; c < width; c++) {
            const bool missing = pa_encoding_is_missing(in->encoding, row[c]);
            in->cells[c * count + i] = missing ? pa_cell_of(NULL) : row[c];
            in->findings[c].says_na |= missing && pa_cells_equal(row[c], pa_cell_of("NA"));
        }
    }
    free(row);
    return PULLARM_OK;
}

static pullarm_status force(pa_inference *in, size_t index, const char *word) {
    pa_finding *f = &in->findings[index];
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

static pullarm_status ignore(void *user, const pullarm_value *name) {
    pa_inference *in = user;
    size_t index;
    PA_TRY(pa_table_find_value(in->table, name, &index));
    return force(in, index, "ignore");
}

static pullarm_status apply_corrections(pa_inference *in) {
    const pullarm_value *types = pa_member(in->table->options, "types");
    for (size_t i = 0; i < types->count; i++) {
        size_t index;
        PA_TRY(pa_table_find(in->table, types->items[i]->key, &index));
        PA_TRY(force(in, index, pa_cell_of(types->items[i]->text).text));
    }
    return for_each_item(pa_member(in->table->options, "ignore"), in, ignore);
}

void pa_report_variant(const pullarm_observer *observer, const char *column,
                       const pa_vocabulary *values) {
    if (values->variant)
        pa_notice(observer,
                  "in column '%.80s', '%.60s' counts as '%.60s'; --set exact=true keeps them apart",
                  column, values->variant,
                  values->words[pa_vocabulary_find(values, pa_cell_of(values->variant))].name);
}

static pa_listing notes_on(const pa_finding *f) {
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
    return notes;
}

static bool is_listed(const pa_finding *f, size_t type) {
    return f->column->type == type && !f->column->held_out;
}

/* A long run of neighbours about which there is nothing to say is named by its ends. */
static void list_findings(const pa_inference *in, size_t type, pa_listing *listing) {
    const pa_finding *const end = in->findings + in->table->width;
    for (const pa_finding *f = in->findings; f < end; f++) {
        size_t run = 0;
        while (f + run < end && is_listed(f + run, type) && notes_on(f + run).count == 0)
            run++;
        if (run > 12) {
            pa_listing_add(listing, "%.60s to %.60s (%zu columns)", f->column->name,
                           f[run - 1].column->name, run);
            f += run - 1;
        } else if (is_listed(f, type)) {
            const pa_listing notes = notes_on(f);
            pa_listing_add(listing, notes.count ? "%.60s (%s)" : "%.60s%s", f->column->name,
                           notes.text);
        }
    }
}

static void report_na(const pa_inference *in) {
    pa_listing columns = {0};
    for (const pa_finding *f = in->findings; f < in->findings + in->table->width; f++)
        if (f->says_na && is_listed(f, PA_COLUMN_CATEGORY))
            pa_listing_add(&columns, "%.60s", f->column->name);
    if (columns.count)
        pa_notice(in->table->observer,
                  "NA counts as missing in %s; if it is a value, pass --set not_missing=NA",
                  columns.text);
}

static void report(const pa_inference *in) {
    static const char *const headings[] = {"left out", "numbers", "categories", "dates",
                                           "free text"};
    const pullarm_observer *observer = in->table->observer;
    for (size_t turn = 1; turn <= PA_COLUMN_TYPES; turn++) {
        const size_t type = turn % PA_COLUMN_TYPES;
        pa_listing listing = {0};
        list_findings(in, type, &listing);
        if (listing.count)
            pa_notice(observer, "%s: %s", headings[type], listing.text);
    }
    report_na(in);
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

static pullarm_status infer(pa_inference *in, const pa_sheet *rows) {
    PA_TRY(PA_ALLOC(in->findings, in->table->width));
    PA_TRY(take_sample(in, rows));
    PA_TRY(apply_corrections(in));
    PA_TRY(pa_inference_settle(in));
    report(in);
    return pa_encoding_lay_out(in->encoding);
}

pullarm_status pa_columns_infer(const pa_table *table, const pa_sheet *rows, bool whole,
                                pa_encoding *encoding) {
    if (rows->count == 0)
        return PA_INVALID("%s has no rows below its header", table->file);
    pa_inference in = {.table = table, .encoding = encoding, .rows = rows->count};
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
