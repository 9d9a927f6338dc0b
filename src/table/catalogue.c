#include "table/catalogue.h"

#include "table/fit.h"

static pullarm_status create(const char *key, pa_catalogue **catalogue) {
    PA_TRY(PA_ALLOC(*catalogue, 1));
    (*catalogue)->key = pa_copy_text(key, strlen(key));
    return (*catalogue)->key ? pa_rows_reserve(&(*catalogue)->rows, 0) : PULLARM_NO_MEMORY;
}

void pa_catalogue_destroy(pa_catalogue *catalogue) {
    if (!catalogue)
        return;
    pa_encoding_destroy(catalogue->encoding);
    pa_rows_free(&catalogue->rows);
    PA_FREE_ALL(catalogue->key, catalogue);
}

size_t pa_catalogue_key(const pa_table *table) {
    return table->width > 1 && !table->headless &&
           pa_cell_among(pa_cell_of(table->names[0]), "column 1|unnamed: 0");
}

static pullarm_status add_names(const pa_table *table, const pa_record_batch *batch,
                                pa_vocabulary *names) {
    const pa_column key = pa_table_column(table, pa_catalogue_key(table));
    PA_TRY(pa_column_check(&key, batch));
    for (size_t row = batch->begin, item; row < batch->end; row++) {
        const size_t before = names->count;
        pa_datum name;
        pa_column_value(&key, &table->missing, batch, row, &name);
        if (!name.kind)
            return pa_batch_blame(batch, row,
                                  PA_INVALID("the item has no name in column '%.80s'", key.name));
        PA_TRY(pa_table_add_name(table, &batch->arrays[key.place], row, names, &item));
        if (item < before)
            return pa_batch_blame(batch, row,
                                  PA_INVALID("the item '%.80s' is listed twice; the first column, "
                                             "'%.80s', must name each item once",
                                             names->words[item].name, key.name));
        if (item == PA_MAX_ITEMS)
            return PA_INVALID("%s has more than the limit of %d items", table->name, PA_MAX_ITEMS);
    }
    return PULLARM_OK;
}

static pullarm_status examine(pa_table *table, pa_fit *fit, pa_vocabulary *names,
                              pa_encoding **encoding) {
    PA_TRY(pa_table_claim(table, pa_catalogue_key(table), PA_USE_NAMES, false));
    PA_TRY(pa_fit_begin(fit, table));
    for (const pa_record_batch *batch;;) {
        PA_TRY(pa_table_next(table, &batch));
        if (!batch)
            break;
        PA_TRY(add_names(table, batch, names));
        PA_TRY(pa_fit_add(fit, batch));
    }
    if (names->count == 0)
        return PA_INVALID("%s has no items", table->name);
    PA_TRY(pa_categories_check(names, table->names[pa_catalogue_key(table)]));
    PA_TRY(pa_categories_index(names));
    pa_table_report(table);
    pa_notice(table->observer, "%zu items, named by '%.80s'", names->count,
              table->names[pa_catalogue_key(table)]);
    return pa_fit_finish(fit, false, encoding); /* more may be added */
}

static pullarm_status encode(pa_table *table, pa_encoder *encoder, pa_catalogue *catalogue) {
    PA_TRY(pa_table_rewind(table));
    PA_TRY(pa_table_encoder(table, catalogue->encoding, encoder));
    for (const pa_record_batch *batch;;) {
        PA_TRY(pa_table_next(table, &batch));
        if (!batch)
            return PULLARM_OK;
        PA_TRY(pa_encode(encoder, batch));
        for (size_t i = 0; i < encoder->rows.count; i++)
            PA_TRY(pa_rows_add(&catalogue->rows, pa_rows_at(&encoder->rows, i)));
    }
}

pullarm_status pa_catalogue_read(pa_table *table, pa_vocabulary *names, pa_catalogue **catalogue) {
    if (table->width == 0)
        return PA_INVALID("%s has no column to name the items", table->name);
    PA_TRY(create(table->names[pa_catalogue_key(table)], catalogue));
    table->lists_items = true;
    pa_fit fit = {0};
    pa_encoder encoder = {0};
    pullarm_status status = examine(table, &fit, names, &(*catalogue)->encoding);
    if (!status)
        status = encode(table, &encoder, *catalogue);
    pa_fit_free(&fit);
    pa_encoder_free(&encoder);
    if (!status && (*catalogue)->rows.count != names->count)
        return PA_INVALID("%s has changed while it was being read", table->name);
    return status;
}

size_t pa_catalogue_find(const pa_catalogue *catalogue, pa_vector row) {
    for (size_t item = 0; item < catalogue->rows.count; item++) {
        const pa_vector own = pa_rows_at(&catalogue->rows, item);
        size_t same = 0;
        while (own.count == row.count && same < row.count &&
               own.columns[same] == row.columns[same] && own.values[same] == row.values[same])
            same++;
        if (own.count == row.count && same == row.count)
            return item;
    }
    return PA_UNKNOWN;
}

pullarm_status pa_catalogue_copy(const pa_catalogue *catalogue, const size_t *items, size_t count,
                                 pa_catalogue **copy) {
    PA_TRY(create(catalogue->key, copy));
    PA_TRY(pa_encoding_copy(catalogue->encoding, &(*copy)->encoding));
    for (size_t i = 0; i < count; i++)
        PA_TRY(pa_rows_add(&(*copy)->rows, pa_rows_at(&catalogue->rows, items ? items[i] : i)));
    return PULLARM_OK;
}

static pullarm_status find_or_add(pa_vocabulary *names, const pa_array *keys, size_t row,
                                  size_t *arm) {
    pa_datum name;
    pa_array_at(keys, row, &name);
    if (!name.kind || name.kind >= PA_LIST || pa_datum_spelling(&name).length == 0)
        return PA_INVALID("the item has no name");
    *arm = pa_categories_find(names, &name);
    if (*arm != PA_UNKNOWN)
        return PULLARM_OK;
    return names->count < PA_MAX_ITEMS
               ? pa_categories_add(names, &name, arm)
               : PA_INVALID("a catalogue has at most %d items", PA_MAX_ITEMS);
}

/* `sources` has room for all items, and is zero. It gets 1 + the row that describes each. */
static pullarm_status merge(const pa_catalogue *catalogue, const pa_rows *added,
                            const pa_vocabulary *names, const size_t *arms, size_t *sources,
                            pa_rows *rows) {
    for (size_t i = 0; i < added->count; i++) {
        if (sources[arms[i]])
            return PA_INVALID("the item '%.80s' is listed twice", names->words[arms[i]].name);
        sources[arms[i]] = 1 + i;
    }
    for (size_t arm = 0; arm < names->count; arm++)
        PA_TRY(pa_rows_add(rows, sources[arm] ? pa_rows_at(added, sources[arm] - 1)
                                              : pa_rows_at(&catalogue->rows, arm)));
    return PULLARM_OK;
}

pullarm_status pa_catalogue_extend(const pa_catalogue *catalogue, const char *const *columns,
                                   size_t width, const pa_record_batch *batch, pa_vocabulary *names,
                                   size_t *arms, pa_rows *rows) {
    const size_t key = pa_find_name(columns, width, catalogue->key, 0);
    if (key == PA_UNKNOWN)
        return PA_INVALID("the items need a column '%.80s' that names them", catalogue->key);
    for (size_t row = batch->begin; row < batch->end; row++)
        PA_TRY(pa_batch_blame(
            batch, row, find_or_add(names, &batch->arrays[key], row, &arms[row - batch->begin])));
    PA_TRY(pa_categories_check(names, catalogue->key));
    PA_TRY(pa_categories_index(names));
    size_t *sources;
    PA_TRY(PA_ALLOC(sources, names->count));
    pa_encoder encoder = {.lenient = true};
    pullarm_status status = pa_encoder_match(&encoder, catalogue->encoding, columns, width);
    if (!status)
        status = pa_encode(&encoder, batch);
    if (!status)
        status = merge(catalogue, &encoder.rows, names, arms, sources, rows);
    pa_encoder_free(&encoder);
    free(sources);
    return status;
}

void pa_catalogue_describe(const pa_catalogue *catalogue, pullarm_value *map) {
    pa_put_string(map, "key", catalogue->key);
    pa_encoding_describe(catalogue->encoding, pa_put_new(map, "encoding", PULLARM_MAP));
}

pullarm_status pa_catalogue_restore(const pullarm_value *map, pa_catalogue **catalogue) {
    PA_TRY(create(pa_cell_of(pa_find_string(map, "key")).text, catalogue));
    if (pullarm_value_type(pa_member(map, "encoding")) != PULLARM_MAP)
        return PA_INVALID("the saved items are damaged");
    return pa_encoding_restore(pa_member(map, "encoding"), &(*catalogue)->encoding);
}
