#include "table/array.h"

#include <inttypes.h>
#include <math.h>

static inline bool bit_at(const uint8_t *bits, size_t at) { return bits[at / 8] >> at % 8 & 1; }

static double from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31
                            ? (fraction ? NAN : INFINITY)
                            : ldexp(fraction + (exponent ? 1024 : 0), PA_MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

/* Arrow does not promise that buffers are aligned, so values are copied out. */
#define CONVERT(type, convert)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        __extension__ type value;                                                                  \
        memcpy(&value, bytes + (at + i) * sizeof value, sizeof value);                             \
        out[i] = convert(value);                                                                   \
    }                                                                                              \
    return

static inline void load(const pa_array *array, size_t at, size_t count, double *out) {
    const char *bytes = array->values;
    switch (array->storage) {
    case PA_INT8:
        CONVERT(int8_t, (double));
    case PA_UINT8:
        CONVERT(uint8_t, (double));
    case PA_INT16:
        CONVERT(int16_t, (double));
    case PA_UINT16:
        CONVERT(uint16_t, (double));
    case PA_INT32:
        CONVERT(int32_t, (double));
    case PA_UINT32:
        CONVERT(uint32_t, (double));
    case PA_INT64:
        CONVERT(int64_t, (double));
    case PA_UINT64:
        CONVERT(uint64_t, (double));
    case PA_INT128:
        CONVERT(__int128, (double));
    case PA_FLOAT16:
        CONVERT(uint16_t, from_half);
    case PA_FLOAT32:
        CONVERT(float, (double));
    case PA_FLOAT64:
        CONVERT(double, (double));
    default:
        for (size_t i = 0; i < count; i++)
            out[i] = array->storage == PA_BITS ? (double)bit_at(array->values, at + i) : NAN;
    }
}

/* A bound or an index. */
static inline size_t integer_at(const pa_array *array, size_t at) {
    if (array->storage == PA_INT64) { /* the common case, without the way through a double */
        int64_t value;
        memcpy(&value, (const char *)array->values + at * sizeof value, sizeof value);
        return (size_t)value;
    }
    double value;
    load(array, at, 1, &value);
    return (size_t)(int64_t)value;
}

/* A timestamp's whole days are split off first, so that its seconds round as those of text do. */
static double divided(const pa_array *array, size_t at, double stored) {
    if (array->kind != PA_DATE || array->storage != PA_INT64)
        return stored / array->divisor;
    const int64_t day = (int64_t)array->divisor;
    int64_t ticks;
    memcpy(&ticks, (const char *)array->values + at * sizeof ticks, sizeof ticks);
    const int64_t days = ticks / day - (ticks % day < 0);
    return (double)days + (double)(ticks % day + (ticks % day < 0 ? day : 0)) / array->divisor;
}

void pa_array_measures(const pa_array *array, size_t first, size_t count, double *out) {
    const size_t at = array->offset + first;
    load(array, at, count, out);
    for (size_t i = 0; array->divisor != 0 && i < count; i++)
        out[i] = divided(array, at + i, out[i]);
    for (size_t i = 0; array->validity && i < count; i++)
        out[i] = bit_at(array->validity, at + i) ? out[i] : NAN;
    for (size_t i = 0; array->dictionary && i < count; i++)
        if (!isnan(out[i]))
            pa_array_measures(array->dictionary, (size_t)out[i], 1, &out[i]);
}

static inline pa_cell string_at(const pa_array *array, size_t at) {
    if (array->storage != PA_VIEWS) {
        const size_t begin = integer_at(array, at);
        const size_t length = integer_at(array, at + 1) - begin;
        return (pa_cell){length ? (const char *)array->bytes[0] + begin : "", length};
    }
    struct {
        int32_t length, prefix, buffer, begin;
    } view;
    const char *stored = (const char *)array->values + at * sizeof view;
    memcpy(&view, stored, sizeof view);
    const bool within = (size_t)view.length <= sizeof view - sizeof view.length;
    return (pa_cell){within ? stored + sizeof view.length
                            : (const char *)array->bytes[view.buffer] + view.begin,
                     (size_t)view.length};
}

static void record_at(const pa_array *array, size_t at, pa_datum *datum) {
    const char *const *cells = array->values;
    const char *cell = cells ? cells[at * array->stride] : NULL;
    datum->number = array->numbers ? array->numbers[at * array->stride] : NAN;
    datum->kind = cell ? PA_STRING : isnan(datum->number) ? PA_NOTHING : PA_NUMBER;
    if (cell)
        datum->text = pa_cell_of(cell);
}

static void measure_at(const pa_array *array, size_t row, pa_datum *datum) {
    pa_array_measures(array, row, 1, &datum->number);
    if (isnan(datum->number))
        datum->kind = PA_NOTHING;
    const bool wide = array->storage == PA_INT64 || array->storage == PA_UINT64;
    if (!wide || array->kind != PA_NUMBER || array->divisor != 0 ||
        !(fabs(datum->number) >= 0x1p53))
        return;
    uint64_t bits;
    memcpy(&bits, (const char *)array->values + (array->offset + row) * sizeof bits, sizeof bits);
    const bool negative = datum->number < 0;
    pa_format(datum->room, sizeof datum->room, "%s%" PRIu64, negative ? "-" : "",
              negative ? 0 - bits : bits);
    datum->text = pa_cell_of(datum->room);
}

void pa_array_at(const pa_array *array, size_t row, pa_datum *datum) {
    const size_t at = array->offset + row;
    datum->kind = array->validity && !bit_at(array->validity, at) ? PA_NOTHING : array->kind;
    datum->number = NAN;
    datum->text = (pa_cell){0};
    if (datum->kind == PA_NOTHING)
        return;
    if (array->dictionary) {
        pa_array_at(array->dictionary, integer_at(array, at), datum);
    } else if (array->storage == PA_RECORDS) {
        record_at(array, at, datum);
    } else if (array->kind == PA_STRING) {
        datum->text = string_at(array, at);
    } else if (array->kind == PA_LIST) {
        datum->first = array->values ? integer_at(array, at) : at * array->stride;
        datum->length = array->values ? integer_at(array, at + 1) - datum->first : array->stride;
    } else if (array->kind != PA_UNUSABLE) {
        measure_at(array, row, datum);
    }
}

pa_row_place pa_batch_place(const pa_record_batch *batch, size_t row) {
    pa_row_place place;
    pa_format(place.text, sizeof place.text, "%.512s%s%s %zu", batch->source ? batch->source : "",
              batch->source ? ", " : "", batch->lines ? "line" : "row",
              batch->lines ? batch->lines[row] : batch->origin + row);
    return place;
}
