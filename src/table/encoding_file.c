/* An encoding as a value: part of a policy's description, and so of its saved form. */
#include "table/encoding.h"

#include <float.h>
#include <math.h>

static const char *const orders[] = {"day_first", "month_first", "year_first", "unknown"};

static void describe_column(const pa_column *column, pullarm_value *map) {
    pa_put_string(map, "name", column->name);
    pa_put_string(map, "type", pa_column_type_names[column->type]);
    pa_put_integer(map, "offset", (int64_t)column->offset);
    pa_put_integer(map, "width", (int64_t)column->width);
    pa_put_bool(map, "marks_missing", column->marks_missing);
    if (column->type == PA_COLUMN_CATEGORY) {
        pa_vocabulary_describe(&column->categories, pa_put_new(map, "categories", PULLARM_LIST));
        pa_put_bool(map, "pools_others", column->pools_others);
    } else if (column->type == PA_COLUMN_TEXT) {
        pa_put_integer(map, "buckets", (int64_t)column->buckets);
    } else {
        pa_put_real(map, "mean", column->mean);
        pa_put_string(map, "decimal", column->notation.comma ? "comma" : "point");
        pa_put_string(map, "unit", column->notation.unit);
        pa_put_bool(map, "lenient", column->notation.lenient);
    }
    if (column->type == PA_COLUMN_DATE) {
        pa_put_string(map, "dates", orders[column->notation.order]);
        pa_put_bool(map, "timed", column->timed);
    }
}

void pa_encoding_describe(const pa_encoding *encoding, pullarm_value *map) {
    pullarm_value *columns = pa_put_new(map, "columns", PULLARM_LIST);
    for (size_t i = 0; i < encoding->column_count; i++)
        if (encoding->columns[i].width)
            describe_column(&encoding->columns[i], pa_put_new(columns, NULL, PULLARM_MAP));
    pa_put_integer(map, "numbered", (int64_t)encoding->numbered);
    pa_put_integer(map, "first_number", (int64_t)encoding->first_number);
    pa_put_bool(map, "exact", encoding->arms.exact);
    pa_vocabulary_describe(&encoding->missing, pa_put_new(map, "missing", PULLARM_LIST));
    pa_vocabulary_describe(&encoding->not_missing, pa_put_new(map, "not_missing", PULLARM_LIST));
    pa_vocabulary_describe(&encoding->arms, pa_put_new(map, "arms", PULLARM_LIST));
}

static pullarm_status damaged(void) { return PA_INVALID("the saved encoding is damaged"); }

/* The position of a member among `words`, or 0. */
static int word_of(const pullarm_value *map, const char *key, const char *const *words, int count) {
    while (--count > 0 && !pa_is(map, key, words[count]))
        ;
    return count;
}

static pullarm_status restore_column(const pullarm_value *map, bool exact, pa_column *column) {
    const pa_cell name = pa_cell_of(pa_get_string(map, "name"));
    const pa_cell unit = pa_cell_of(pa_get_string(map, "unit"));
    *column = (pa_column){
        .name = pa_copy_text(name.text, name.length),
        .type = (pa_column_type)word_of(map, "type", pa_column_type_names, PA_COLUMN_TYPES),
        .notation = {.comma = pa_is(map, "decimal", "comma"),
                     .order = (pa_date_order)word_of(map, "dates", orders, PA_COUNT(orders)),
                     .lenient = pa_get_bool(map, "lenient")},
        .marks_missing = pa_get_bool(map, "marks_missing"),
        .mean = pa_get_real(map, "mean"),
        .timed = pa_get_bool(map, "timed"),
        .categories = {.exact = exact},
        .pools_others = pa_get_bool(map, "pools_others"),
        .buckets = pa_get_size(map, "buckets"),
    };
    if (!column->name)
        return PULLARM_NO_MEMORY;
    if (column->type == PA_COLUMN_IGNORED || unit.length >= PA_UNIT_SIZE ||
        !(fabs(column->mean) <= FLT_MAX) || column->buckets > PA_MAX_BUCKETS ||
        (column->type == PA_COLUMN_TEXT && column->buckets == 0))
        return damaged();
    memcpy(column->notation.unit, unit.text, unit.length);
    return pa_vocabulary_add_list(&column->categories, pa_member(map, "categories"));
}

static pullarm_status restore(const pullarm_value *map, pa_encoding *encoding) {
    const pullarm_value *columns = pa_member(map, "columns");
    const size_t count = pullarm_value_count(columns);
    const bool exact = pa_get_bool(map, "exact");
    PA_TRY(PA_ALLOC(encoding->columns, count));
    encoding->column_count = count;
    for (size_t i = 0; i < count; i++)
        PA_TRY(restore_column(columns->items[i], exact, &encoding->columns[i]));
    encoding->numbered = pa_get_size(map, "numbered");
    encoding->first_number = pa_get_size(map, "first_number");
    if (encoding->numbered > (count ? 0 : PA_MAX_WIDTH) || encoding->first_number > 1)
        return damaged();
    encoding->arms.exact = exact;
    PA_TRY(pa_vocabulary_add_list(&encoding->missing, pa_member(map, "missing")));
    PA_TRY(pa_vocabulary_add_list(&encoding->not_missing, pa_member(map, "not_missing")));
    PA_TRY(pa_vocabulary_add_list(&encoding->arms, pa_member(map, "arms")));
    return pa_encoding_lay_out(encoding);
}

pullarm_status pa_encoding_restore(const pullarm_value *map, pa_encoding **encoding) {
    PA_TRY(PA_ALLOC(*encoding, 1));
    const pullarm_status status = restore(map, *encoding);
    if (status) {
        pa_encoding_destroy(*encoding);
        *encoding = NULL;
    }
    return status;
}

pullarm_status pa_encoding_copy(const pa_encoding *encoding, pa_encoding **copy) {
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_encoding_describe(encoding, map);
    *copy = NULL;
    pullarm_status status = pa_value_status(map);
    if (!status)
        status = pa_encoding_restore(map, copy);
    pullarm_value_destroy(map);
    for (size_t i = 0, kept = 0; i < encoding->column_count && !status; i++)
        if (encoding->columns[i].width)
            (*copy)->columns[kept++].place = encoding->columns[i].place;
    return status;
}
