#include "table/table.h"

#include <math.h>

pullarm_status pa_table_add_column(pa_table *table, pa_cell name) {
    pa_vocabulary *columns = &table->columns;
    char room[PA_NUMBER_SIZE];
    if (name.length == 0)
        name = (pa_cell){room, pa_format(room, sizeof room, "column %zu", columns->count + 1)};
    columns->exact = true;
    if (columns->count == PA_MAX_COLUMNS)
        return PA_INVALID("%s has more than the limit of %d columns", table->name, PA_MAX_COLUMNS);
    if (pa_vocabulary_find(columns, name) != PA_UNKNOWN || !pa_is_utf8(name))
        return PA_INVALID("%s: the name '%.*s' is not UTF-8, or two columns have it", table->name,
                          PA_SHOW(name));
    return pa_vocabulary_append(columns, name);
}

static pullarm_status force(pa_table *table, size_t column, const char *word) {
    const pa_column_type type = pa_column_type_named(word);
    if (type == PA_COLUMN_TYPES)
        return PA_INVALID("the type of '%.80s' is '%.40s'; it must be " PA_COLUMN_TYPE_LIST,
                          table->names[column], pa_cell_of(word).text);
    table->fields[column] = (pa_field){.forced = true, .type = type};
    return PULLARM_OK;
}

static pullarm_status find_item(const pa_table *table, const pa_items *items, size_t *column) {
    if (items->item)
        return pa_table_find_value(table, items->item, column);
    char *name = pa_copy_text(items->text.text, items->text.length);
    const pullarm_status status = name ? pa_table_find(table, name, column) : PULLARM_NO_MEMORY;
    free(name);
    return status;
}

pullarm_status pa_table_ready(pa_table *table) {
    table->width = table->columns.count;
    PA_TRY(PA_ALLOC(table->names, table->width));
    PA_TRY(PA_ALLOC(table->fields, table->width));
    for (size_t i = 0; i < table->width; i++)
        table->names[i] = table->columns.words[i].name;
    const pullarm_value *types = pa_member(table->options, "types");
    size_t column;
    for (size_t i = 0; i < types->count; i++) {
        PA_TRY(pa_table_find(table, types->items[i]->key, &column));
        PA_TRY(force(table, column, types->items[i]->text));
    }
    for (pa_items items = {.option = pa_member(table->options, "ignore")}; pa_items_next(&items);) {
        PA_TRY(find_item(table, &items, &column));
        PA_TRY(force(table, column, "ignore"));
    }
    return pa_missing_read(&table->missing, table->options);
}

void pa_table_close(pa_table *table) {
    if (table->state)
        table->type->destroy(table->state);
    pa_vocabulary_free(&table->columns);
    pa_vocabulary_free(&table->sparse.names);
    pa_missing_free(&table->missing);
    PA_FREE_ALL(table->owned, table->names, table->fields);
    *table = (pa_table){0};
}

pa_listing pa_table_columns(const pa_table *table) {
    pa_listing names = {0};
    for (size_t i = 0; i < table->width && !table->headless; i++)
        pa_listing_add(&names, "%.60s", table->names[i]);
    if (table->headless)
        pa_listing_add(&names, "1 to %zu", table->width);
    return names;
}

static pullarm_status find_number(const pa_table *table, int64_t number, size_t *column) {
    *column = (size_t)number - 1;
    if (*column < table->width)
        return PULLARM_OK;
    return PA_INVALID("%s has no column %lld; they are numbered 1 to %zu", table->name,
                      (long long)number, table->width);
}

pullarm_status pa_table_find(const pa_table *table, const char *name, size_t *column) {
    int64_t number;
    const bool numeric = pa_parse_integer(name, strlen(name), &number);
    *column = pa_find_name(table->names, table->width, name, 0);
    if (numeric && (*column == PA_UNKNOWN || strcmp(table->names[*column], name) != 0))
        return find_number(table, number, column);
    if (numeric && *column + 1 != (size_t)number)
        pa_notice(table->observer, "'%s' is taken as the name of column %zu, not as a number", name,
                  *column + 1);
    if (*column != PA_UNKNOWN)
        return PULLARM_OK;
    if (table->headless)
        return PA_INVALID("%s has no header, so no column '%.80s'; give a number from 1 to %zu, or "
                          "if the first row does name the columns, pass `header=true`",
                          table->name, name, table->width);
    pa_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < table->width; i++)
        pa_suggestion_offer(&suggestion, table->names[i]);
    if (suggestion.best)
        return PA_INVALID("%s has no column '%.80s'; did you mean '%s'?", table->name, name,
                          suggestion.best);
    return PA_INVALID("%s has no column '%.80s'; it has %s", table->name, name,
                      pa_table_columns(table).text);
}

pullarm_status pa_table_find_value(const pa_table *table, const pullarm_value *name,
                                   size_t *column) {
    if (name->type == PULLARM_INTEGER)
        return find_number(table, name->integer, column);
    return name->text ? pa_table_find(table, name->text, column)
                      : PA_INVALID("a column is given by its name or its number");
}

pullarm_status pa_table_claim(pa_table *table, size_t column, pa_use use, bool needed) {
    pa_field *field = &table->fields[column];
    if (field->use != PA_USE_FEATURES)
        return PA_INVALID("%s: the column '%.80s' is named for two things", table->name,
                          table->names[column]);
    field->forced &= use != PA_USE_NAMES && pa_is_measure(pa_column_types[field->type].kind);
    field->use = use;
    field->needed = needed;
    return PULLARM_OK;
}

pa_column pa_table_column(const pa_table *table, size_t column) {
    const bool names = table->fields[column].use == PA_USE_NAMES;
    return (pa_column){.name = (char *)table->names[column],
                       .type = names ? PA_COLUMN_CATEGORY : PA_COLUMN_NUMBER,
                       .place = column,
                       .notation = {.order = PA_ORDER_UNKNOWN, .truths = true}};
}

bool pa_table_is_exact(const pa_table *table, const pa_array *array) {
    return pa_has(table->options, "exact") ? pa_get_bool(table->options, "exact")
                                           : table->exact || !array->notation;
}

pullarm_status pa_table_add_name(const pa_table *table, const pa_array *array, size_t row,
                                 pa_vocabulary *arms, size_t *arm) {
    pa_datum value;
    pa_array_at(array, row, &value);
    if (arms->count == 0)
        arms->exact = pa_table_is_exact(table, array);
    const pa_storage storage = (array->dictionary ? array->dictionary : array)->storage;
    if (value.kind != PA_NUMBER || storage < PA_FLOAT16 ||
        pa_categories_find(arms, &value) != PA_UNKNOWN)
        return pa_categories_add(arms, &value, arm);
    PA_TRY(pa_vocabulary_add(arms, pa_cell_of(pa_format_real(value.room, value.number)), arm));
    return pa_vocabulary_add_key(arms, pa_category_key(&value), *arm);
}

pullarm_status pa_table_finish_names(const pa_table *table, size_t column, pa_vocabulary *arms,
                                     size_t *renumbered) {
    const char *name = table->names[column];
    PA_TRY(pa_categories_check(arms, name));
    if (arms->doubtful && !pa_has(table->options, "exact"))
        return PA_INVALID("%s: column '%.80s' has '%.60s' and '%.60s'. If they are two arms, pass "
                          "`exact=true`; if one, `exact=false`",
                          table->name, name,
                          arms->words[pa_vocabulary_find(arms, pa_cell_of(arms->variant))].name,
                          arms->variant);
    pa_categories_report(arms, name, table->observer);
    PA_TRY(pa_vocabulary_sort(arms, renumbered));
    return pa_categories_index(arms);
}

pullarm_status pa_table_encoder(const pa_table *table, const pa_encoding *encoding,
                                pa_encoder *encoder) {
    const pullarm_status status =
        pa_encoder_match(encoder, encoding, table->names, table->labelled_by ? 0 : table->width);
    PA_TRY(PA_WITHIN(status, "%s", table->name));
    encoder->device = pa_get_string(table->options, "device");
    for (const pa_column *c = encoder->columns; c < encoder->columns + encoder->count; c++)
        if (table->fields[c->place].use != PA_USE_FEATURES && !table->fields[c->place].lent)
            return PA_INVALID("%s: the policy takes '%.80s' as a feature, which here it is not",
                              table->name, c->name);
    return PULLARM_OK;
}

void pa_table_skip(pa_table *table, const pa_record_batch *batch, size_t row) {
    if (table->skipped++ == 0)
        table->first_skipped = pa_batch_place(batch, row);
}

static void mark_present(const pa_table *table, const pa_array *array, size_t first, size_t count,
                         bool *kept) {
    double measures[PA_BATCH_ROWS];
    const bool measured = pa_is_measure(array->kind) && !table->missing.also.count;
    if (measured)
        pa_array_measures(array, first, count, measures);
    for (size_t i = 0; i < count; i++) {
        pa_datum value;
        if (!measured)
            pa_array_at(array, first + i, &value);
        kept[i] |= measured ? !isnan(measures[i]) : !pa_missing_value(&table->missing, &value);
    }
}

/* Marks the rows of the batch that have a value in one of the needed columns, or all if none is. */
static void find_kept(const pa_table *table, const pa_record_batch *batch, bool *kept) {
    const size_t count = batch->end - batch->begin;
    bool any = false;
    memset(kept, false, count);
    for (size_t column = 0; column < table->width && count; column++)
        if (table->fields[column].needed) {
            mark_present(table, &batch->arrays[column], batch->begin, count, kept);
            any = true;
        }
    if (!any)
        memset(kept, true, count);
}

/* Moves on to the next rows of the source's batch, few enough that their values fit the cache. */
static pullarm_status take_window(pa_table *table) {
    pa_record_batch *window = &table->window;
    if (table->whole.begin == table->whole.end) {
        table->whole = (pa_record_batch){.source = table->name};
        PA_TRY(table->type->next(table, &table->whole));
    }
    *window = table->whole;
    window->end = table->whole.begin = PA_MIN(window->begin + PA_BATCH_ROWS, window->end);
    table->part = *window;
    table->part.end = window->begin;
    find_kept(table, window, table->kept);
    return PULLARM_OK;
}

pullarm_status pa_table_next(pa_table *table, const pa_record_batch **batch) {
    const pa_record_batch *window = &table->window;
    pa_record_batch *part = &table->part;
    *batch = NULL;
    do {
        if (part->end == window->end)
            PA_TRY(take_window(table));
        if (window->begin == window->end)
            return PULLARM_OK;
        for (; part->end < window->end && !table->kept[part->end - window->begin]; part->end++)
            pa_table_skip(table, part, part->end);
        part->begin = part->end;
        while (part->end < window->end && table->kept[part->end - window->begin])
            part->end++;
    } while (part->begin == part->end);
    table->rows += part->end - part->begin;
    *batch = part;
    return PULLARM_OK;
}

pullarm_status pa_table_rewind(pa_table *table) {
    table->rows = table->skipped = 0;
    table->whole = table->window = table->part = (pa_record_batch){0};
    return table->type->rewind(table);
}

void pa_table_report(const pa_table *table) {
    const size_t rows = table->rows + table->skipped;
    char number[PA_NUMBER_SIZE];
    char columns[PA_NUMBER_SIZE] = "";
    if (!table->labelled_by)
        pa_format(columns, sizeof columns, " of %zu column%s", table->width,
                  table->width == 1 ? "" : "s");
    pa_notice(table->observer, "%s: %s row%s%s%s", table->name,
              pa_format_grouped(number, (double)rows, 0), rows == 1 ? "" : "s", columns,
              table->form);
}
