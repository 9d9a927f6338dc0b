#include "offline/facets.h"

#include "base/random.h"

size_t pa_facets_list(const pa_encoding *encoding, size_t width, pa_facet *facets) {
    const bool columns = encoding && !encoding->sparse.width;
    const size_t count = PA_MIN(columns ? encoding->column_count : width, PA_MAX_FACETS);
    for (size_t i = 0; i < count; i++) {
        const pa_column *column = columns ? &encoding->columns[i] : NULL;
        char room[PA_NUMBER_SIZE];
        facets[i] = column ? (pa_facet){"", column->offset, column->width, column}
                           : (pa_facet){"", i, 1, NULL};
        pa_format(room, sizeof room, "x%zu", i);
        pa_format(facets[i].name, sizeof facets[i].name, "%.80s",
                  column     ? column->name
                  : encoding ? pa_sparse_name(&encoding->sparse, i, room)
                             : room);
    }
    return count;
}

/* The part of x that lies in the facet. */
static pa_vector part_of(const pa_facet *facet, pa_vector x, size_t *shift) {
    *shift = x.columns ? facet->offset : 0;
    if (!x.count)
        return x;
    if (!x.columns)
        return (pa_vector){facet->width, x.values + facet->offset, NULL};
    size_t first = 0;
    while (first < x.count && x.columns[first] < facet->offset)
        first++;
    size_t end = first;
    while (end < x.count && x.columns[end] < facet->offset + facet->width)
        end++;
    return (pa_vector){end - first, x.values + first, x.columns + first};
}

double pa_facet_value(const pa_facet *facet, pa_vector x) {
    if (!facet->column ||
        (pa_is_measure(pa_column_types[facet->column->type].kind) && !pa_facet_is_category(facet)))
        return pa_vector_at(x, facet->offset);
    size_t shift;
    const pa_vector part = part_of(facet, x, &shift);
    double digest = 0;
    for (size_t i = 0; i < part.count; i++) {
        const size_t feature = pa_vector_column(part, i) - shift;
        if (part.values[i] != 0 && pa_facet_is_category(facet))
            return (double)feature;
        digest += part.values[i] * (double)(pa_mix(feature) >> 40);
    }
    return pa_facet_is_category(facet) ? -1 : digest;
}

uint64_t pa_facet_sum(const pa_facet *facet, pa_vector x) {
    size_t shift;
    const pa_vector part = part_of(facet, x, &shift);
    uint64_t sum = 0;
    for (size_t i = 0; i < part.count; i++) {
        const uint64_t feature = pa_vector_column(part, i) - shift + facet->offset;
        uint32_t bits;
        memcpy(&bits, &part.values[i], sizeof bits);
        sum += part.values[i] != 0 ? pa_mix(feature << 32 | bits) : 0;
    }
    return sum;
}
