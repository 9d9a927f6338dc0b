/* The layout of an encoding's features, and their names. */
#include "table/encoding.h"

pullarm_status pa_encoding_create(pa_encoding **encoding) {
    PA_TRY(PA_ALLOC(*encoding, 1));
    return PA_RESERVE((*encoding)->columns, (*encoding)->column_capacity, 1);
}

void pa_encoding_destroy(pa_encoding *encoding) {
    if (!encoding)
        return;
    for (size_t i = 0; i < encoding->column_count; i++)
        pa_column_free(&encoding->columns[i]);
    pa_sparse_free(&encoding->sparse);
    pa_missing_free(&encoding->missing);
    pa_vocabulary_free(&encoding->arms);
    PA_FREE_ALL(encoding->columns, encoding);
}

static size_t width_of(const pa_column *column) {
    switch (column->type) {
    case PA_COLUMN_NUMBER:
    case PA_COLUMN_DURATION:
        return 1;
    case PA_COLUMN_DATE:
        return column->timed ? PA_DATE_END : PA_HOUR;
    case PA_COLUMN_EMBEDDING:
        return column->length;
    default:
        return column->categories.count + column->buckets;
    }
}

pullarm_status pa_encoding_add(pa_encoding *encoding, pa_column *column) {
    column->offset = encoding->width;
    column->width = width_of(column) + column->marks_missing;
    if (column->offset + column->width > PA_MAX_WIDTH)
        return PA_INVALID("the columns up to '%.80s' make %zu features; the limit is %d",
                          column->name, column->offset + column->width, PA_MAX_WIDTH);
    PA_TRY(PA_RESERVE(encoding->columns, encoding->column_capacity, encoding->column_count + 1));
    encoding->columns[encoding->column_count++] = *column;
    encoding->width += column->width;
    *column = (pa_column){0};
    return PULLARM_OK;
}

static void name_feature(const pa_column *column, size_t index, pa_text *name) {
    static const char *const dates[PA_DATE_END] = {"days",
                                                   "Monday",
                                                   "Tuesday",
                                                   "Wednesday",
                                                   "Thursday",
                                                   "Friday",
                                                   "Saturday",
                                                   "Sunday",
                                                   "sine of the year",
                                                   "cosine of the year",
                                                   "sine of the day",
                                                   "cosine of the day"};
    const size_t listed = column->categories.count;
    pa_text_add(name, column->name);
    if (column->marks_missing && index == column->width - 1)
        pa_text_add(name, " (missing)");
    else if (index < listed)
        pa_text_printf(name, "=%s", column->categories.words[index].name);
    else if (column->type == PA_COLUMN_CATEGORY)
        pa_text_add(name, " (other)");
    else if (column->type == PA_COLUMN_HASHED)
        pa_text_printf(name, " (others %zu)", index - listed);
    else if (column->type == PA_COLUMN_DATE)
        pa_text_printf(name, " (%s)", dates[index]);
    else if (column->type == PA_COLUMN_TEXT)
        pa_text_printf(name, " (words %zu)", index);
    else if (column->type == PA_COLUMN_EMBEDDING)
        pa_text_printf(name, "[%zu]", index);
}

const char *pa_sparse_name(const pa_sparse *sparse, size_t feature, char room[PA_NUMBER_SIZE]) {
    if (sparse->names.count)
        return sparse->names.words[feature].name;
    pa_format(room, PA_NUMBER_SIZE, "%zu", sparse->first_number + feature);
    return room;
}

pullarm_status pa_encoding_name_features(const pa_encoding *encoding, pullarm_value *list) {
    char room[PA_NUMBER_SIZE];
    for (size_t i = 0; i < encoding->sparse.width; i++) {
        const char *own = pa_sparse_name(&encoding->sparse, i, room);
        pa_put_feature(list, own, own);
    }
    pa_text name = {0};
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++)
        for (size_t i = 0; i < c->width && !pa_text_status(&name); i++) {
            name.length = 0;
            name_feature(c, i, &name);
            pa_put_feature(list, name.data, c->name);
        }
    const pullarm_status status = pa_text_status(&name);
    pa_text_free(&name);
    return status;
}
