#include "table/profile.h"
#include "base/stats.h"

#include <math.h>

enum { MOST_FIRSTS = 1 << 14, MOST_VALUES = 1 << 16 };

/* True if one of the name's words, split at punctuation and at camelCase, is among `words`. */
static bool mentions(const char *name, const char *words) {
    for (size_t length; *name; name += PA_MAX(length, 1)) {
        length = 0;
        while (pa_is_letter(name[length]) &&
               !(length && name[length] <= 'Z' && name[length - 1] >= 'a'))
            length++;
        if (length && pa_cell_among((pa_cell){name, length}, words))
            return true;
    }
    return false;
}

bool pa_is_named_as_id(const char *name) {
    return mentions(name, "id|uuid|guid|userid|rowid|itemid|customerid|unnamed") ||
           pa_cell_among(pa_cell_of(name), "index|idx|key|row|no|no.|nr|#");
}

pullarm_status pa_profile_init(pa_profile *profile, const pa_table *table, size_t column) {
    const char *name = table->names[column];
    const pa_field *field = &table->fields[column];
    *profile = (pa_profile){
        .column = {.name = pa_copy_text(name, strlen(name)), .type = field->type, .place = column},
        .forced = field->forced,
        .low = INFINITY,
        .high = -INFINITY,
        .last = NAN,
        .named_as_date = !field->forced && mentions(name, "date|datetime|timestamp|datum"),
        .named_as_id = !field->forced && pa_is_named_as_id(name)};
    return profile->column.name ? PULLARM_OK : PULLARM_NO_MEMORY;
}

void pa_profile_free(pa_profile *profile) {
    pa_column_free(&profile->column);
    pa_vocabulary_free(&profile->values);
    free(profile->firsts);
}

/* For typed strings that the user calls measures, and for text in serving. A date whose order is
 * unknown is refused, even where other cells that cannot be read are missing. */
static pa_notation notation_of(const pullarm_value *options, const pa_profile *profile) {
    const pa_date_order order = pa_date_order_named(pa_get_string(options, "dates"));
    return (pa_notation){.comma = pa_is(options, "decimal", "comma"),
                         .order = order,
                         .lenient = profile->forced && (profile->column.type != PA_COLUMN_DATE ||
                                                        order != PA_ORDER_UNKNOWN)};
}

/* Takes the column's kind from its first value. */
static void adopt(pa_profile *profile, const pa_table *table, const pa_array *array,
                  const pa_datum *first) {
    static const pa_column_type types[PA_KINDS] = {
        [PA_NUMBER] = PA_COLUMN_NUMBER,   [PA_BOOLEAN] = PA_COLUMN_BOOLEAN,
        [PA_DATE] = PA_COLUMN_DATE,       [PA_DURATION] = PA_COLUMN_DURATION,
        [PA_STRING] = PA_COLUMN_CATEGORY, [PA_LIST] = PA_COLUMN_EMBEDDING};
    pa_column *column = &profile->column;
    profile->kind = array->kind;
    profile->declared = array->declared;
    profile->remark = array->remark;
    profile->values.exact = pa_table_is_exact(table, array);
    if (!profile->forced)
        column->type = profile->declared && array->kind != PA_BOOLEAN ? PA_COLUMN_CATEGORY
                                                                      : types[array->kind];
    column->guessed = array->notation != NULL;
    column->notation = array->notation ? *array->notation : notation_of(table->options, profile);
    if (column->type == PA_COLUMN_EMBEDDING)
        column->length = first->kind == PA_LIST ? first->length
                         : first->text.text     ? pa_cell_list(pa_cell_trim(first->text), NULL, 0)
                                                : 0;
}

static pullarm_status meet(pa_profile *profile, const pa_table *table,
                           const pa_record_batch *batch) {
    const pa_array *array = &batch->arrays[profile->column.place];
    for (size_t row = batch->begin; row < batch->end && array->kind != profile->kind; row++) {
        pa_datum value;
        pa_array_at(array, row, &value);
        if (value.kind == PA_NOTHING)
            continue;
        if (profile->kind == PA_NOTHING)
            adopt(profile, table, array, &value);
        else if (!profile->forced)
            return pa_batch_blame(
                batch, row,
                PA_INVALID("column '%.80s' holds %s here and %s earlier; say which it is with "
                           "`types={\"%.80s\": TYPE}`",
                           profile->column.name, pa_kind_plurals[array->kind],
                           pa_kind_plurals[profile->kind], profile->column.name));
    }
    return PULLARM_OK;
}

static double words_in(pa_cell text) {
    double words = 0;
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.text[i];
        if (byte >= 0xE3 && byte <= 0xE9) /* about two of these make a Chinese word */
            words += 0.5;
        else
            words += byte > ' ' && (i == 0 || (uint8_t)text.text[i - 1] <= ' ');
    }
    return words;
}

static inline pullarm_status count_value(pa_profile *profile, size_t most, pa_datum *value) {
    pa_vocabulary *values = &profile->values;
    size_t id;
    if (values->count < most) {
        profile->counted++;
        return pa_categories_add(values, value, &id);
    }
    const bool repeating = 10 * values->count < 9 * profile->counted;
    id = repeating ? pa_categories_find(values, value) : PA_UNKNOWN;
    if (id != PA_UNKNOWN)
        values->words[id].uses++;
    return PULLARM_OK;
}

/* Counts the values that are there and, if they are `categories`, each of them. */
static pullarm_status add_values(pa_profile *profile, const pa_table *table,
                                 const pa_record_batch *batch, bool categories, size_t *present) {
    const size_t most = PA_MAX(MOST_VALUES, 2 * pa_get_size(table->options, "max_categories"));
    PA_TRY(pa_column_check(&profile->column, batch));
    for (size_t row = batch->begin; row < batch->end; row++) {
        pa_datum value;
        pa_column_value(&profile->column, &table->missing, batch, row, &value);
        *present += value.kind != PA_NOTHING;
        if (value.kind != PA_NOTHING && categories)
            PA_TRY(count_value(profile, most, &value));
    }
    return PULLARM_OK;
}

static void add_as_dates(pa_profile *profile, const double *measures, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double days;
        if (pa_number_date(measures[i], &days)) {
            profile->dates++;
            profile->day_sum += days;
            profile->timed |= days != floor(days);
        }
    }
}

static pullarm_status add_whole(pa_profile *profile, const double *measures, size_t count) {
    PA_TRY(PA_RESERVE(profile->firsts, profile->first_capacity,
                      PA_MIN(profile->first_count + count, MOST_FIRSTS)));
    for (size_t i = 0; i < count && profile->first_count < MOST_FIRSTS; i++) {
        profile->firsts[profile->first_count] = measures[i];
        profile->first_count += isfinite(measures[i]) != 0;
    }
    double last = profile->last;
    size_t steps = 0;
    size_t fractions = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = measures[i];
        if (!(fabs(value) < 0x1p53))
            continue;
        fractions += value != (double)(int64_t)value;
        steps += fabs(value - last) == 1;
        last = value;
    }
    profile->last = last;
    profile->steps += steps;
    profile->fractional = fractions > 0;
    return PULLARM_OK;
}

static void add_range(pa_profile *profile, const double *measures, size_t count, size_t *present) {
    double sum = profile->sum;
    double low = profile->low;
    double high = profile->high;
    size_t finite = 0;
    size_t infinite = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = measures[i];
        if (!isfinite(value)) {
            infinite += !isnan(value);
            continue;
        }
        finite++;
        sum += value;
        low = PA_MIN(low, value);
        high = PA_MAX(high, value);
    }
    *present = finite + infinite;
    profile->finite += finite;
    profile->sum = sum;
    profile->low = low;
    profile->high = high;
}

static pullarm_status add_measures(pa_profile *profile, const pa_table *table,
                                   const pa_record_batch *batch, size_t *present) {
    double measures[PA_BATCH_ROWS];
    const size_t count = batch->end - batch->begin;
    const pa_column_type type = profile->column.type;
    PA_TRY(pa_column_measures(&profile->column, &table->missing, batch, measures));
    add_range(profile, measures, count, present);
    for (size_t i = 0, id; type == PA_COLUMN_BOOLEAN && i < count; i++)
        if (!isnan(measures[i]))
            PA_TRY(pa_categories_add(&profile->values,
                                     &(pa_datum){.kind = PA_BOOLEAN, .number = measures[i]}, &id));
    if (type == PA_COLUMN_BOOLEAN)
        return PULLARM_OK;
    if (!profile->fractional)
        PA_TRY(add_whole(profile, measures, count));
    if (type == PA_COLUMN_NUMBER && profile->named_as_date)
        add_as_dates(profile, measures, count);
    if (type == PA_COLUMN_NUMBER && profile->named_as_id && !profile->fractional)
        return add_values(profile, table, batch, true, &(size_t){0});
    return PULLARM_OK;
}

pullarm_status pa_profile_add(pa_profile *profile, const pa_table *table,
                              const pa_record_batch *batch) {
    PA_TRY(meet(profile, table, batch));
    const pa_column_type type = profile->column.type;
    size_t present = 0;
    if (profile->kind != PA_NOTHING)
        PA_TRY(pa_is_measure(pa_column_types[type].kind)
                   ? add_measures(profile, table, batch, &present)
                   : add_values(profile, table, batch, type == PA_COLUMN_CATEGORY, &present));
    profile->present += present;
    profile->missing += batch->end - batch->begin - present;
    return PULLARM_OK;
}

double pa_profile_words(const pa_profile *profile) {
    const pa_vocabulary *values = &profile->values;
    double words = 0;
    double uses = 0;
    for (size_t i = 0; i < values->count; i++) {
        const struct pa_word *each = &values->words[i];
        words += words_in(pa_cell_of(each->name)) * (double)each->uses;
        uses += (double)each->uses;
    }
    return words / uses;
}

bool pa_profile_repeats(pa_profile *profile) {
    qsort(profile->firsts, profile->first_count, sizeof *profile->firsts, pa_ascending);
    for (size_t i = 1; i < profile->first_count; i++)
        if (profile->firsts[i] == profile->firsts[i - 1])
            return true;
    return false;
}
