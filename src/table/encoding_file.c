/* An encoding as a value: part of a policy's description, and so of its saved form. */
#include "table/encoding.h"

#include <float.h>
#include <math.h>

static void describe_measures(const pa_column *column, pullarm_value *map) {
    const pa_notation *notation = &column->notation;
    pa_put_real(map, "mean", column->mean);
    pa_put_string(map, "decimal", notation->comma ? "comma" : "point");
    pa_put_string(map, "unit", notation->unit);
    if (column->origin != 0)
        pa_put_real(map, "origin", column->origin);
    if (column->infinite) {
        pa_put_real(map, "minus_infinity", column->extremes[0]);
        pa_put_real(map, "infinity", column->extremes[1]);
    }
    if (column->type == PA_COLUMN_DURATION)
        pa_put_bool(map, "minutes", notation->minutes);
    if (column->type == PA_COLUMN_DATE) {
        pa_put_string(map, "dates", pa_date_orders[notation->order]);
        pa_put_bool(map, "timed", column->timed);
    }
}

static void describe_column(const pa_column *column, pullarm_value *map) {
    pa_put_string(map, "name", column->name);
    pa_put_string(map, "type", pa_column_types[column->type].name);
    pa_put_integer(map, "offset", (int64_t)column->offset);
    pa_put_integer(map, "width", (int64_t)column->width);
    pa_put_bool(map, "marks_missing", column->marks_missing);
    pa_put_bool(map, "lenient", column->notation.lenient);
    pa_put_bool(map, "guessed", column->guessed);
    if (pa_is_measure(pa_column_types[column->type].kind))
        describe_measures(column, map);
    if (column->categories.count) {
        pa_vocabulary_describe(&column->categories, pa_put_new(map, "categories", PULLARM_LIST));
        pa_put_bool(map, "exact", column->categories.exact);
    }
    if (column->buckets)
        pa_put_integer(map, "buckets", (int64_t)column->buckets);
    if (column->type == PA_COLUMN_EMBEDDING) {
        pa_put_integer(map, "length", (int64_t)column->length);
        pa_put_string(map, "encoder", column->model);
    }
}

void pa_encoding_describe(const pa_encoding *encoding, pullarm_value *map) {
    pa_put_integer(map, "format", 2);
    pullarm_value *columns = pa_put_new(map, "columns", PULLARM_LIST);
    for (size_t i = 0; i < encoding->column_count; i++)
        describe_column(&encoding->columns[i], pa_put_new(columns, NULL, PULLARM_MAP));
    pa_put_integer(map, "numbered", (int64_t)encoding->sparse.width);
    pa_put_integer(map, "first_number", (int64_t)encoding->sparse.first_number);
    pa_vocabulary_describe(&encoding->sparse.names, pa_put_new(map, "feature_names", PULLARM_LIST));
    pa_vocabulary_describe(&encoding->missing.also, pa_put_new(map, "missing", PULLARM_LIST));
    pa_vocabulary_describe(&encoding->missing.except, pa_put_new(map, "not_missing", PULLARM_LIST));
    pa_vocabulary_describe(&encoding->arms, pa_put_new(map, "arms", PULLARM_LIST));
    pa_put_bool(map, "exact", encoding->arms.exact);
    pa_put_bool(map, "blind", encoding->blind);
}

static pullarm_status damaged(void) { return PA_INVALID("the saved encoding is damaged"); }

static bool is_sound(const pa_column *column) {
    const pa_column_type type = column->type;
    const bool hashes = type == PA_COLUMN_TEXT || type == PA_COLUMN_HASHED;
    const bool lists = type >= PA_COLUMN_BOOLEAN && type <= PA_COLUMN_HASHED;
    return type < PA_COLUMN_IGNORED && fabs(column->mean) <= FLT_MAX &&
           fabs(column->mean - column->origin) <= FLT_MAX && fabs(column->extremes[0]) <= FLT_MAX &&
           fabs(column->extremes[1]) <= FLT_MAX && column->buckets >= hashes &&
           column->buckets <= (hashes ? PA_MAX_BUCKETS : type == PA_COLUMN_CATEGORY) &&
           column->length <= (type == PA_COLUMN_EMBEDDING ? PA_MAX_EMBEDDING : 0) &&
           (lists || column->categories.count == 0);
}

static pullarm_status copy_member(const pullarm_value *map, const char *key, char **copy) {
    const pa_cell text = pa_cell_of(pa_find_string(map, key));
    *copy = pa_copy_text(text.text, text.length);
    return *copy ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status restore_column(const pullarm_value *map, pa_column *column) {
    const pa_cell unit = pa_cell_of(pa_find_string(map, "unit"));
    *column = (pa_column){
        .type = pa_column_type_named(pa_find_string(map, "type")),
        .notation = {.comma = pa_is(map, "decimal", "comma"),
                     .order = pa_date_order_named(pa_find_string(map, "dates")),
                     .minutes = pa_find_bool(map, "minutes"),
                     .lenient = pa_find_bool(map, "lenient")},
        .guessed = pa_find_bool(map, "guessed"),
        .marks_missing = pa_find_bool(map, "marks_missing"),
        .mean = pa_find_real(map, "mean"),
        .origin = pa_find_real(map, "origin"),
        .infinite = pa_has(map, "infinity"),
        .extremes = {pa_find_real(map, "minus_infinity"), pa_find_real(map, "infinity")},
        .timed = pa_find_bool(map, "timed"),
        .categories = {.exact = pa_find_bool(map, "exact")},
        .buckets = pa_find_size(map, "buckets"),
        .length = pa_find_size(map, "length"),
    };
    PA_TRY(copy_member(map, "name", &column->name));
    if (pa_has(map, "encoder"))
        PA_TRY(copy_member(map, "encoder", &column->model));
    PA_TRY(pa_categories_restore(&column->categories, pa_member(map, "categories")));
    if (!is_sound(column) || unit.length >= PA_UNIT_SIZE)
        return damaged();
    memcpy(column->notation.unit, unit.text, unit.length);
    return PULLARM_OK;
}

static pullarm_status restore(const pullarm_value *map, pa_encoding *encoding) {
    const pullarm_value *columns = pa_member(map, "columns");
    const size_t count = pullarm_value_count(columns);
    pa_sparse *sparse = &encoding->sparse;
    *sparse = (pa_sparse){pa_find_size(map, "numbered"),
                          {.exact = true},
                          .first_number = pa_find_size(map, "first_number")};
    PA_TRY(pa_vocabulary_add_list(&sparse->names, pa_member(map, "feature_names")));
    if (sparse->width > (count ? 0 : PA_MAX_WIDTH) || sparse->first_number > 1 ||
        (sparse->names.count && sparse->names.count != sparse->width))
        return damaged();
    PA_TRY(pa_sparse_index(sparse));
    encoding->width = sparse->width;
    for (size_t i = 0; i < count; i++) {
        pa_column column;
        pullarm_status status = restore_column(columns->items[i], &column);
        if (!status)
            status = pa_encoding_add(encoding, &column);
        pa_column_free(&column);
        PA_TRY(status);
    }
    encoding->blind = pa_find_bool(map, "blind");
    encoding->arms.exact = pa_find_bool(map, "exact");
    PA_TRY(pa_categories_restore(&encoding->arms, pa_member(map, "arms")));
    return pa_missing_read(&encoding->missing, map);
}

/* In format 1 every table was a text file, one setting told whether spellings were kept apart, and
 * the categories that were not listed might share one feature, which is a single bucket. */
static void migrate(pullarm_value *map) {
    const pullarm_value *columns = pa_member(map, "columns");
    for (size_t i = 0; i < pullarm_value_count(columns); i++) {
        pullarm_value *column = columns->items[i];
        if (column->type != PULLARM_MAP)
            continue;
        pa_put_bool(column, "guessed", true);
        pa_put_bool(column, "exact", pa_find_bool(map, "exact"));
        if (pa_find_bool(column, "pools_others"))
            pa_put_integer(column, "buckets", 1);
    }
}

/* Takes `map` over. */
static pullarm_status build(pullarm_value *map, pa_encoding **encoding) {
    *encoding = NULL;
    pullarm_status status = pa_value_status(map);
    if (!status)
        status = pa_encoding_create(encoding);
    if (!status)
        status = restore(map, *encoding);
    pullarm_value_destroy(map);
    if (status) {
        pa_encoding_destroy(*encoding);
        *encoding = NULL;
    }
    return status;
}

pullarm_status pa_encoding_restore(const pullarm_value *map, pa_encoding **encoding) {
    pullarm_value *own;
    PA_TRY(pa_value_copy(map, &own));
    if (!pa_has(own, "format"))
        migrate(own);
    return build(own, encoding);
}

pullarm_status pa_encoding_copy(const pa_encoding *encoding, pa_encoding **copy) {
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_encoding_describe(encoding, map);
    return build(map, copy);
}
