#include "table/categories.h"

#include "base/random.h"

#include <math.h>

static uint64_t key_of_measure(pa_kind kind, double value) {
    uint64_t bits;
    value = kind == PA_DATE       ? round(value * 86400e3)
            : kind == PA_DURATION ? round(value * 1e6)
                                  : value;
    value += 0.0; /* -0 is 0 */
    memcpy(&bits, &value, sizeof bits);
    return pa_mix(pa_mix(bits) + (kind == PA_BOOLEAN ? PA_NUMBER : kind)) | 1;
}

/* pandas writes one interval as (18, 65] or as (18.0, 65.0]. */
static uint64_t key_of_interval(pa_cell text) {
    const char *comma = text.length > 4 ? memchr(text.text, ',', text.length - 1) : NULL;
    const char *last = text.text + text.length - 1;
    if (!comma || comma == text.text || (*last != ']' && *last != ')'))
        return 0;
    const pa_cell ends[] = {{text.text + 1, (size_t)(comma - text.text) - 1},
                            pa_cell_trim((pa_cell){comma + 1, (size_t)(last - comma) - 1})};
    uint64_t key = (uint64_t)text.text[0] << 8 | (uint64_t)*last;
    for (size_t i = 0; i < PA_COUNT(ends); i++) {
        double end;
        if (!pa_parse_real(ends[i].text, ends[i].length, &end) && !pa_cell_infinity(ends[i], &end))
            return 0;
        key = pa_mix(key + key_of_measure(PA_NUMBER, end));
    }
    return key | 1;
}

/* 0 if the text means nothing but itself. */
static uint64_t meaning_of(pa_cell text) {
    double value;
    if (text.length == 0 || (pa_is_letter(text.text[0]) && text.length != strlen("inf")))
        return 0;
    if (text.text[0] == '(' || text.text[0] == '[')
        return key_of_interval(text);
    if (pa_parse_real(text.text, text.length, &value))
        return fabs(value) < 0x1p53 ? key_of_measure(PA_NUMBER, value) : 0;
    if (pa_cell_infinity(text, &value))
        return key_of_measure(PA_NUMBER, value);
    if (text.length >= strlen("2024-01-31") && text.text[4] == '-' &&
        pa_cell_date(text, PA_ORDER_UNKNOWN, &value))
        return key_of_measure(PA_DATE, value);
    return (memchr(text.text, ':', text.length) || text.text[text.length - 1] == 's') &&
                   pa_cell_duration(text, false, &value)
               ? key_of_measure(PA_DURATION, value)
               : 0;
}

uint64_t pa_category_key(const pa_datum *value) {
    return value->text.text ? meaning_of(value->text) : key_of_measure(value->kind, value->number);
}

pullarm_status pa_categories_add(pa_vocabulary *categories, pa_datum *value, size_t *id) {
    if (value->text.text)
        return pa_vocabulary_add(categories, value->text, id);
    const uint64_t key = pa_category_key(value);
    *id = pa_vocabulary_find_key(categories, key);
    if (*id != PA_UNKNOWN) {
        categories->words[*id].uses++;
        return PULLARM_OK;
    }
    PA_TRY(pa_vocabulary_add(categories, pa_datum_spelling(value), id));
    return pa_vocabulary_add_key(categories, key, *id);
}

pullarm_status pa_categories_index(pa_vocabulary *categories) {
    for (size_t id = 0; id < categories->count; id++) {
        const uint64_t key = meaning_of(pa_cell_of(categories->words[id].name));
        if (key)
            PA_TRY(pa_vocabulary_add_key(categories, key, id));
    }
    return PULLARM_OK;
}

pullarm_status pa_categories_restore(pa_vocabulary *categories, const pullarm_value *names) {
    for (size_t i = 0; i < pullarm_value_count(names); i++)
        PA_TRY(pa_vocabulary_append(categories, pa_cell_of(names->items[i]->text)));
    return pa_categories_index(categories);
}

static bool read_truth(pa_cell text, double *truth) {
    return pa_read_measure(PA_BOOLEAN, &(pa_notation){0}, text, truth);
}

static size_t find_truth(const pa_vocabulary *categories, const pa_datum *value) {
    double wanted = value->number;
    double truths[2];
    if (categories->count > 2 || (value->text.text && !read_truth(value->text, &wanted)))
        return PA_UNKNOWN;
    size_t found = PA_UNKNOWN;
    for (size_t id = 0; id < categories->count; id++) {
        if (!read_truth(pa_cell_of(categories->words[id].name), &truths[id]))
            return PA_UNKNOWN;
        found = truths[id] == wanted ? id : found;
    }
    return categories->count == 2 && truths[0] == truths[1] ? PA_UNKNOWN : found;
}

static inline size_t find_value(const pa_vocabulary *categories, const pa_datum *value) {
    const size_t id = value->text.text ? pa_vocabulary_find(categories, value->text) : PA_UNKNOWN;
    const uint64_t key = id == PA_UNKNOWN ? pa_category_key(value) : 0;
    return key ? pa_vocabulary_find_key(categories, key) : id;
}

size_t pa_categories_find(const pa_vocabulary *categories, const pa_datum *value) {
    const size_t id = find_value(categories, value);
    return id != PA_UNKNOWN ? id : find_truth(categories, value);
}

uint64_t pa_category_hash(const pa_datum *value) {
    const uint64_t key = pa_category_key(value);
    return (key ? key : pa_spelling_key(value->text)) >> 1;
}

bool pa_is_utf8(pa_cell text) {
    uint32_t code;
    size_t at = 0;
    for (size_t size = 1; size && at < text.length; at += size)
        size = pa_utf8_decode(text.text + at, text.length - at, &code);
    return at == text.length;
}

pullarm_status pa_categories_check(const pa_vocabulary *categories, const char *column) {
    for (size_t id = 0; id < categories->count; id++) {
        const pa_cell name = pa_cell_of(categories->words[id].name);
        if (name.length != categories->words[id].length || !pa_is_utf8(name))
            return PA_INVALID("column '%.80s' has a value that starts '%.*s' and holds a NUL or "
                              "is not UTF-8",
                              column, PA_SHOW(name));
    }
    return PULLARM_OK;
}

void pa_categories_report(const pa_vocabulary *categories, const char *column,
                          const pullarm_observer *observer) {
    const char *variant = categories->variant;
    if (variant)
        pa_notice(observer,
                  "in column '%.80s', '%.60s' counts as '%.60s'; `exact=true` keeps them apart",
                  column, variant,
                  categories->words[pa_vocabulary_find(categories, pa_cell_of(variant))].name);
}

static pullarm_status read_marks(const pullarm_value *option, pa_vocabulary *marks) {
    for (pa_items items = {.option = option}; pa_items_next(&items);)
        PA_TRY(pa_vocabulary_add(marks, items.text, NULL));
    return pa_categories_index(marks);
}

pullarm_status pa_missing_read(pa_missing *missing, const pullarm_value *map) {
    PA_TRY(read_marks(pa_member(map, "missing"), &missing->also));
    return read_marks(pa_member(map, "not_missing"), &missing->except);
}

bool pa_missing_value(const pa_missing *missing, const pa_datum *value) {
    return value->kind == PA_NOTHING || (missing->also.count && value->kind != PA_BOOLEAN &&
                                         find_value(&missing->also, value) != PA_UNKNOWN);
}

void pa_missing_free(pa_missing *missing) {
    pa_vocabulary_free(&missing->also);
    pa_vocabulary_free(&missing->except);
}
