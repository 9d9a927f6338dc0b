/* Weka's ARFF, dense or sparse:
 * https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/ Its header declares each
 * column's type, so nothing is guessed, and only a bare ? is missing. */
#include "formats/held.h"

typedef struct attribute {
    pa_vocabulary values; /* of a nominal one */
    pa_date_order order;
} attribute;

typedef struct arff_reader {
    pa_table *table;
    pa_held *held;
    attribute *attributes;
    size_t attribute_capacity;

    pa_cell rest;  /* of the line */
    pa_cell token; /* empty at the end of the line, unless it was */
    bool quoted;
    pa_text unescaped;
} arff_reader;

static void advance(pa_cell *rest, size_t count) {
    *rest = (pa_cell){rest->text + count, rest->length - count};
}

static pullarm_status take_quoted(arff_reader *r) {
    const char quote = r->rest.text[0];
    r->unescaped.length = 0;
    for (size_t at = 1; at < r->rest.length; at++) {
        char byte = r->rest.text[at];
        if (byte == quote) {
            advance(&r->rest, at + 1);
            r->token = (pa_cell){r->unescaped.length ? r->unescaped.data : "", r->unescaped.length};
            return pa_text_status(&r->unescaped);
        }
        if (byte == '\\' && at + 1 < r->rest.length) {
            byte = r->rest.text[++at];
            byte = (char)(byte == 'n' ? '\n' : byte == 't' ? '\t' : byte == 'r' ? '\r' : byte);
        }
        pa_text_append(&r->unescaped, &byte, 1);
    }
    return PA_INVALID("a quote is never closed");
}

/* Commas and blanks separate tokens, a brace is one of its own, and % starts a comment. */
static pullarm_status take_token(arff_reader *r) {
    pa_cell *rest = &r->rest;
    while (rest->length && ((uint8_t)rest->text[0] <= ' ' || rest->text[0] == ','))
        advance(rest, 1);
    r->quoted = pa_cell_starts(*rest, "'") || pa_cell_starts(*rest, "\"");
    if (r->quoted)
        return take_quoted(r);
    size_t length = 0;
    while (length < rest->length && (uint8_t)rest->text[length] > ' ' &&
           !strchr(",{}%", rest->text[length]))
        length++;
    r->token =
        (pa_cell){rest->text, length + (length == 0 && rest->length && rest->text[0] != '%')};
    advance(rest, r->token.length);
    return PULLARM_OK;
}

static bool is_token(const arff_reader *r, const char *words) {
    return !r->quoted && pa_cell_among(r->token, words);
}

static bool at_end(const arff_reader *r) { return !r->quoted && r->token.length == 0; }

bool pa_arff_recognise(pa_lines preview) {
    pa_cell line;
    while (!pa_lines_next(&preview, &line.text, &line.length) && line.text) {
        line = pa_cell_trim(line);
        if (line.length && line.text[0] != '%')
            return line.length > 9 && pa_cell_among((pa_cell){line.text, 9}, "@relation");
    }
    return false;
}

static pullarm_status read_nominal(arff_reader *r, attribute *own) {
    own->values.exact = true;
    for (;;) {
        PA_TRY(take_token(r));
        if (at_end(r) || is_token(r, "}"))
            return own->values.count && !at_end(r)
                       ? PULLARM_OK
                       : PA_INVALID("a list of values such as {a, b} is needed");
        PA_TRY(pa_vocabulary_add(&own->values, r->token, NULL));
    }
}

/* From a pattern of Java's, such as dd/MM/yyyy. */
static pa_date_order order_of(pa_cell pattern) {
    for (size_t i = 0; i < pattern.length; i++)
        if (strchr("dMy", pattern.text[i]))
            return pattern.text[i] == 'd'   ? PA_DAY_FIRST
                   : pattern.text[i] == 'M' ? PA_MONTH_FIRST
                                            : PA_YEAR_FIRST;
    return PA_YEAR_FIRST;
}

static pullarm_status read_attribute(arff_reader *r) {
    const size_t column = r->held->width;
    PA_TRY(PA_RESERVE(r->attributes, r->attribute_capacity, column + 1));
    PA_TRY(take_token(r));
    PA_TRY(pa_held_add_column(r->table, r->token, PA_STRING));
    PA_TRY(take_token(r));
    if (is_token(r, "{"))
        return read_nominal(r, &r->attributes[column]);
    if (!is_token(r, "numeric|real|integer|string|date"))
        return PA_INVALID(
            "the type '%.*s' cannot be read; it must be numeric, string, date or a list of values",
            PA_SHOW(r->token));
    r->held->builders[column].kind = is_token(r, "string") ? PA_STRING
                                     : is_token(r, "date") ? PA_DATE
                                                           : PA_NUMBER;
    PA_TRY(take_token(r));
    r->attributes[column].order = order_of(r->token);
    return PULLARM_OK;
}

static pullarm_status add_value(arff_reader *r, size_t column) {
    const attribute *own = &r->attributes[column];
    const char *name = r->table->columns.words[column].name;
    const pa_notation notation = {.order = own->order};
    pa_builder *builder = &r->held->builders[column];
    double value;
    if (is_token(r, "?"))
        return pa_builder_add_missing(builder);
    if (builder->kind != PA_STRING)
        return pa_read_measure(builder->kind, &notation, r->token, &value)
                   ? pa_builder_add_measure(builder, value)
               : is_token(r, "nan") ? pa_builder_add_missing(builder)
                                    : pa_refuse_value(name, r->token, builder->kind, &notation);
    if (own->values.count && pa_vocabulary_find(&own->values, r->token) == PA_UNKNOWN)
        return PA_INVALID("column '%.80s' has '%.*s', which its @attribute does not list", name,
                          PA_SHOW(r->token));
    return pa_builder_add_string(builder, r->token);
}

/* What a sparse row leaves out is 0, which is a nominal attribute's first value. */
static pullarm_status add_zeros(arff_reader *r, size_t column, size_t end) {
    for (; column < end; column++) {
        pa_builder *builder = &r->held->builders[column];
        const pa_vocabulary *values = &r->attributes[column].values;
        PA_TRY(builder->kind == PA_STRING
                   ? pa_builder_add_string(builder,
                                           pa_cell_of(values->count ? values->words[0].name : NULL))
                   : pa_builder_add_measure(builder, 0));
    }
    return PULLARM_OK;
}

static pullarm_status read_sparse_row(arff_reader *r) {
    const size_t width = r->held->width;
    for (size_t column = 0;; column++) {
        int64_t index = (int64_t)width;
        PA_TRY(take_token(r));
        const bool last = is_token(r, "}");
        if (!last && (!pa_parse_integer(r->token.text, r->token.length, &index) ||
                      index < (int64_t)column || index >= (int64_t)width))
            return PA_INVALID("'%.*s' stands where a rising index below %zu is needed",
                              PA_SHOW(r->token), width);
        PA_TRY(add_zeros(r, column, (size_t)index));
        PA_TRY(take_token(r));
        if (last)
            return PULLARM_OK;
        column = (size_t)index;
        PA_TRY(add_value(r, column));
    }
}

static pullarm_status read_dense_row(arff_reader *r) {
    for (size_t column = 0; column < r->held->width; column++) {
        if (at_end(r))
            return PA_INVALID("%zu values, where there are %zu attributes", column, r->held->width);
        PA_TRY(add_value(r, column));
        PA_TRY(take_token(r));
    }
    return PULLARM_OK;
}

static pullarm_status read_row(arff_reader *r, size_t line) {
    PA_TRY(is_token(r, "{") ? read_sparse_row(r) : read_dense_row(r));
    if (is_token(r, "{"))
        return PA_INVALID("the row has a weight, and every row of a table counts the same");
    if (!at_end(r))
        return PA_INVALID(
            "more values than the %zu attributes; one that holds a space or a comma needs quotes",
            r->held->width);
    return pa_held_end_row(r->held, line);
}

static pullarm_status read_line(arff_reader *r, size_t line, bool *in_data) {
    PA_TRY(take_token(r));
    if (at_end(r))
        return PULLARM_OK;
    if (*in_data)
        return read_row(r, line);
    if (is_token(r, "@attribute"))
        return read_attribute(r);
    *in_data = is_token(r, "@data") && r->held->width;
    return *in_data || is_token(r, "@relation")
               ? PULLARM_OK
               : PA_INVALID("'%.*s' stands where ARFF has @attribute, and then @data",
                            PA_SHOW(r->token));
}

static pullarm_status read_all(arff_reader *r, pa_lines *lines) {
    for (bool in_data = false;;) {
        PA_TRY(pa_lines_next(lines, &r->rest.text, &r->rest.length));
        if (!r->rest.text)
            break;
        PA_TRY(pa_lines_blame(lines, read_line(r, lines->number, &in_data)));
        if (lines->number % 65536 == 0)
            PA_TRY(pa_progress(r->table->observer, "reading rows", r->held->rows, 0));
    }
    PA_TRY(pa_held_finish(r->table));
    for (size_t column = 0; column < r->held->width; column++)
        r->held->arrays[column].declared = r->attributes[column].values.count > 0;
    return PULLARM_OK;
}

pullarm_status pa_arff_open(pa_table *table, const pa_table_request *request, pa_lines *lines) {
    arff_reader r = {.table = table};
    PA_TRY(pa_held_begin(table, request, &r.held));
    pa_format(table->form, sizeof table->form, ", in ARFF");
    const pullarm_status status = read_all(&r, lines);
    for (size_t i = 0; i < r.attribute_capacity; i++)
        pa_vocabulary_free(&r.attributes[i].values);
    free(r.attributes);
    pa_text_free(&r.unescaped);
    return status;
}
