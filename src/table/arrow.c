#include "table/arrow.h"

#include <math.h>

#define DAY 86400.0

/* A format that ends in a colon is followed by details. */
static const struct arrow_format {
    const char *format;
    pa_kind kind;
    pa_storage storage;
    double divisor;
} formats[] = {
    {"n", PA_NOTHING, PA_NO_STORAGE, 0},    {"b", PA_BOOLEAN, PA_BITS, 0},
    {"c", PA_NUMBER, PA_INT8, 0},           {"C", PA_NUMBER, PA_UINT8, 0},
    {"s", PA_NUMBER, PA_INT16, 0},          {"S", PA_NUMBER, PA_UINT16, 0},
    {"i", PA_NUMBER, PA_INT32, 0},          {"I", PA_NUMBER, PA_UINT32, 0},
    {"l", PA_NUMBER, PA_INT64, 0},          {"L", PA_NUMBER, PA_UINT64, 0},
    {"e", PA_NUMBER, PA_FLOAT16, 0},        {"f", PA_NUMBER, PA_FLOAT32, 0},
    {"g", PA_NUMBER, PA_FLOAT64, 0},        {"d:", PA_NUMBER, PA_INT128, 0},
    {"u", PA_STRING, PA_INT32, 0},          {"U", PA_STRING, PA_INT64, 0},
    {"vu", PA_STRING, PA_VIEWS, 0},         {"tdD", PA_DATE, PA_INT32, 0},
    {"tdm", PA_DATE, PA_INT64, DAY * 1e3},  {"tts", PA_DATE, PA_INT32, DAY},
    {"ttm", PA_DATE, PA_INT32, DAY * 1e3},  {"ttu", PA_DATE, PA_INT64, DAY * 1e6},
    {"ttn", PA_DATE, PA_INT64, DAY * 1e9},  {"tss:", PA_DATE, PA_INT64, DAY},
    {"tsm:", PA_DATE, PA_INT64, DAY * 1e3}, {"tsu:", PA_DATE, PA_INT64, DAY * 1e6},
    {"tsn:", PA_DATE, PA_INT64, DAY * 1e9}, {"tDs", PA_DURATION, PA_INT64, 0},
    {"tDm", PA_DURATION, PA_INT64, 1e3},    {"tDu", PA_DURATION, PA_INT64, 1e6},
    {"tDn", PA_DURATION, PA_INT64, 1e9},    {"+l", PA_LIST, PA_INT32, 0},
    {"+L", PA_LIST, PA_INT64, 0},           {"+w:", PA_LIST, PA_NO_STORAGE, 0},
};

static const struct arrow_format *find_format(const char *format) {
    for (const struct arrow_format *each = formats; each < formats + PA_COUNT(formats); each++) {
        const size_t length = strlen(each->format);
        if (strncmp(format, each->format, length + (each->format[length - 1] != ':')) == 0)
            return each;
    }
    return NULL;
}

static pa_array unusable(const char *format) {
    static const char *const kinds[][2] = {
        {"z", "bytes"},
        {"Z", "bytes"},
        {"vz", "bytes"},
        {"w:", "bytes"},
        {"+s", "structs"},
        {"+m", "maps"},
        {"ti", "calendar intervals"},
        {"+u", "values of several types, or of one that Arrow lacks"},
        {"+l", "lists of other things than numbers"},
        {"+L", "lists of other things than numbers"},
        {"+w", "lists of other things than numbers"}};
    const char *remark = "an Arrow type that pullarm does not read";
    for (size_t i = 0; i < PA_COUNT(kinds); i++)
        remark = pa_cell_starts(pa_cell_of(format), kinds[i][0]) ? kinds[i][1] : remark;
    return (pa_array){.kind = PA_UNUSABLE, .remark = remark};
}

/* Reads "d:PRECISION,SCALE", and the width in bits that may follow. */
static bool take_decimal(const char *format, pa_array *array) {
    char *rest = strchr(format, ',');
    const long scale = rest ? strtol(rest + 1, &rest, 10) : 0;
    const long bits = rest && *rest == ',' ? strtol(rest + 1, NULL, 10) : 128;
    array->divisor = pow(10, (double)scale);
    array->storage = bits == 32 ? PA_INT32 : bits == 64 ? PA_INT64 : PA_INT128;
    return rest && bits <= 128 && labs(scale) <= 76;
}

static bool is_integer(const pa_array *array) {
    return array->kind == PA_NUMBER && array->storage <= PA_UINT64;
}

/* `inner` has room for a dictionary or a list's items, or is NULL where those may not be. False if
 * the array does not fit the schema. */
static bool view(const struct ArrowSchema *schema, const struct ArrowArray *data, pa_array *array,
                 pa_array *inner) {
    if (!array || !schema || !schema->format || !data || data->offset < 0 || data->length < 0)
        return false;
    const struct arrow_format *format = find_format(schema->format);
    const bool nested = schema->dictionary || (format && format->kind == PA_LIST);
    *array =
        format && (inner || !nested) ? (pa_array){.kind = format->kind} : unusable(schema->format);
    if (!format || array->kind == PA_UNUSABLE || array->kind == PA_NOTHING)
        return true;
    const int64_t buffers = 1 + (format->storage != PA_NO_STORAGE) + (format->kind == PA_STRING);
    if (data->n_buffers < buffers || !data->buffers ||
        (buffers > 1 && data->length && !data->buffers[1]))
        return false;
    array->storage = format->storage;
    array->divisor = format->divisor;
    array->validity = data->null_count ? data->buffers[0] : NULL;
    array->values = buffers > 1 ? data->buffers[1] : NULL;
    array->bytes = buffers > 2 ? data->buffers + 2 : NULL;
    array->offset = (size_t)data->offset;
    if (format->storage == PA_INT128 && !take_decimal(schema->format, array))
        *array = unusable(schema->format);
    if (!nested)
        return true;
    if (schema->dictionary) {
        if (!is_integer(array) || !view(schema->dictionary, data->dictionary, inner, NULL))
            return false;
        array->kind = inner->kind;
        array->remark = inner->remark;
        array->dictionary = inner;
        array->declared = true;
        return true;
    }
    if (schema->n_children != 1 || data->n_children != 1 ||
        !view(schema->children[0], data->children[0], inner, NULL))
        return false;
    array->items = inner;
    array->stride = array->storage ? 0 : strtoul(schema->format + strlen("+w:"), NULL, 10);
    if (inner->kind > PA_BOOLEAN) { /* no feature, though it may still list names */
        array->kind = PA_UNUSABLE;
        array->remark = unusable(schema->format).remark;
        array->items = inner->kind == PA_STRING ? inner : NULL;
    }
    return true;
}

pullarm_status pa_arrow_open(pa_arrow *arrow, const struct ArrowSchema *schema) {
    if (!schema->release || !schema->format || strcmp(schema->format, "+s") != 0 ||
        schema->n_children < 0)
        return PA_INVALID("an Arrow table's schema must be a struct of its columns");
    arrow->width = (size_t)schema->n_children;
    PA_TRY(PA_ALLOC(arrow->names, arrow->width));
    for (size_t i = 0; i < arrow->width; i++)
        arrow->names[i] = pa_cell_of(schema->children[i]->name).text;
    return PA_ALLOC(arrow->arrays, 2 * arrow->width);
}

pullarm_status pa_arrow_view(pa_arrow *arrow, const struct ArrowSchema *schema,
                             const struct ArrowArray *batch) {
    if (!batch->release || batch->n_children != schema->n_children || batch->length < 0 ||
        batch->offset < 0)
        return PA_INVALID("an Arrow batch does not fit its schema");
    if (batch->null_count > 0)
        return PA_INVALID("an Arrow batch has rows that are null as a whole");
    for (size_t i = 0; i < arrow->width; i++) {
        pa_array *array = &arrow->arrays[i];
        if (!view(schema->children[i], batch->children[i], array, array + arrow->width) ||
            batch->children[i]->length < batch->offset + batch->length)
            return PA_INVALID("the Arrow column '%.80s' does not fit its schema", arrow->names[i]);
        array->offset += (size_t)batch->offset;
    }
    return PULLARM_OK;
}

void pa_arrow_free(pa_arrow *arrow) {
    PA_FREE_ALL(arrow->names, arrow->arrays);
    *arrow = (pa_arrow){0};
}
