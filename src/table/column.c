#include "table/column.h"

#include <float.h>
#include <math.h>

const struct pa_column_facts pa_column_types[] = {
    {"number", "numbers", PA_NUMBER},
    {"boolean", "booleans", PA_BOOLEAN},
    {"category", "categories", PA_STRING},
    {"hashed", "hashed categories", PA_STRING},
    {"date", "dates", PA_DATE},
    {"duration", "durations", PA_DURATION},
    {"text", "free text", PA_STRING},
    {"embedding", "embeddings", PA_LIST},
    {"ignore", "left out", PA_STRING},
};

pa_column_type pa_column_type_named(const char *name) {
    pa_column_type type = 0;
    while (type < PA_COLUMN_TYPES && strcmp(pa_cell_of(name).text, pa_column_types[type].name) != 0)
        type++;
    return type;
}

void pa_column_free(pa_column *column) {
    PA_FREE_ALL(column->name, column->model);
    pa_vocabulary_free(&column->categories);
    *column = (pa_column){0};
}

static pullarm_status check_array(const pa_column *column, const pa_array *array) {
    const char *unit = array->notation ? array->notation->unit : "";
    if (array->kind == PA_UNUSABLE)
        return PA_INVALID("column '%.80s' holds %s, which cannot be used. Convert it, or if it is "
                          "not needed, leave it out with `ignore=[\"%.80s\"]`",
                          column->name, array->remark, column->name);
    if (array->kind == PA_LIST && column->type != PA_COLUMN_EMBEDDING)
        return PA_INVALID("column '%.80s' holds lists, where single values are needed",
                          column->name);
    if (unit[0] && column->notation.unit[0] && strcmp(unit, column->notation.unit) != 0)
        return PA_INVALID("column '%.80s' is in %s, where %s is needed", column->name, unit,
                          column->notation.unit);
    return PULLARM_OK;
}

pullarm_status pa_column_check(const pa_column *column, const pa_record_batch *batch) {
    const pullarm_status status = check_array(column, &batch->arrays[column->place]);
    return batch->source ? PA_WITHIN(status, "%s", batch->source) : status;
}

void pa_column_value(const pa_column *column, const pa_missing *missing,
                     const pa_record_batch *batch, size_t row, pa_datum *value) {
    const pa_array *array = &batch->arrays[column->place];
    pa_array_at(array, row, value);
    if (value->kind == PA_STRING && column->guessed && !array->notation) {
        value->text = pa_cell_trim(value->text);
        if (pa_missing_cell(missing, value->text) && isnan(value->number))
            value->kind = PA_NOTHING;
    }
    if (missing->also.count && pa_missing_value(missing, value))
        value->kind = PA_NOTHING;
}

/* Among percentages, a bare number is a share only up to 1. */
static bool is_ambiguous(const pa_column *column, const pa_array *array) {
    return pa_in_percent(&column->notation) && !(array->notation && pa_in_percent(array->notation));
}

static bool convert(const pa_column *column, const pa_array *array, const pa_datum *value,
                    double *out) {
    const pa_kind wanted = pa_column_types[column->type].kind;
    const bool spelt = value->kind == PA_STRING;
    if (spelt && isnan(value->number)) {
        const pa_cell text = pa_cell_trim(value->text);
        return pa_read_measure(wanted, &column->notation, text, out) ||
               (column->notation.truths && pa_cell_truth(text, out));
    }
    const bool numeric = spelt || value->kind == PA_NUMBER || value->kind == PA_BOOLEAN;
    *out = value->number;
    if (wanted == PA_NUMBER)
        return (numeric || column->notation.lenient) &&
               !(is_ambiguous(column, array) && fabs(*out) > 1);
    if (numeric)
        return wanted == PA_DATE ? pa_number_date(*out, out)
                                 : wanted == PA_BOOLEAN && (*out == 0 || *out == 1);
    return value->kind == wanted;
}

pullarm_status pa_column_measures(const pa_column *column, const pa_missing *missing,
                                  const pa_record_batch *batch, double *out) {
    const pa_array *array = &batch->arrays[column->place];
    const pa_kind wanted = pa_column_types[column->type].kind;
    PA_TRY(pa_column_check(column, batch));
    if (array->kind == wanted && !missing->also.count && !is_ambiguous(column, array)) {
        pa_array_measures(array, batch->begin, batch->end - batch->begin, out);
        return PULLARM_OK;
    }
    for (size_t row = batch->begin; row < batch->end; row++, out++) {
        pa_datum value;
        pa_column_value(column, missing, batch, row, &value);
        if (value.kind != PA_NOTHING && convert(column, array, &value, out))
            continue;
        *out = NAN;
        const bool excused = value.kind == PA_STRING &&
                             pa_is_excused(wanted, &column->notation, pa_cell_trim(value.text));
        if (value.kind != PA_NOTHING && !excused)
            return pa_batch_blame(batch, row,
                                  pa_refuse_value(column->name, pa_datum_spelling(&value), wanted,
                                                  &column->notation));
    }
    return PULLARM_OK;
}

pullarm_status pa_column_items(const pa_column *column, const pa_record_batch *batch,
                               pa_datum *value, double *items) {
    if (value->kind != PA_LIST)
        return pa_read_list(column->name, pa_cell_trim(pa_datum_spelling(value)), column->length,
                            items);
    if (value->length == column->length)
        pa_array_measures(batch->arrays[column->place].items, value->first, value->length, items);
    return pa_check_list(column->name, items, value->length, column->length);
}
