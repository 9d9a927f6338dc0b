/* A table's rows as text again, for logs and prompts. A text file has them as they were written. Of
 * a typed table they are read back from the features, so that it need not be held twice; only the
 * values that features hide are kept. */
#include "datasets/table.h"

static bool has_written_rows(const pullarm_dataset *dataset) {
    return ((const pa_table_data *)dataset->state)->table.written_rows == dataset->rows;
}

static pa_kind kind_to_keep(const pa_column *column) {
    if (column->type == PA_COLUMN_DATE)
        return PA_DATE;
    return column->buckets || column->model ? PA_STRING : PA_NOTHING;
}

pullarm_status pa_records_begin(pullarm_dataset *dataset) {
    pa_table_data *self = dataset->state;
    const pa_encoding *encoding = dataset->encoding;
    PA_TRY(PA_ALLOC(self->kept, encoding->column_count));
    PA_TRY(PA_ALLOC(self->kept_arrays, encoding->column_count));
    for (size_t i = 0; i < encoding->column_count && !has_written_rows(dataset); i++)
        self->kept[self->kept_count++].kind = kind_to_keep(&encoding->columns[i]);
    return PULLARM_OK;
}

static pullarm_status keep_values(const pa_column *column, const pa_missing *missing,
                                  const pa_record_batch *batch, pa_builder *kept) {
    double days[PA_BATCH_ROWS];
    if (kept->kind == PA_DATE)
        PA_TRY(pa_column_measures(column, missing, batch, days));
    for (size_t row = batch->begin; row < batch->end; row++) {
        pa_datum value;
        if (kept->kind == PA_DATE) {
            PA_TRY(pa_builder_add_measure(kept, days[row - batch->begin]));
            continue;
        }
        pa_column_value(column, missing, batch, row, &value);
        PA_TRY(value.kind ? pa_builder_add_string(kept, pa_datum_spelling(&value))
                          : pa_builder_add_missing(kept));
    }
    return PULLARM_OK;
}

pullarm_status pa_records_add(pullarm_dataset *dataset, const pa_record_batch *batch) {
    pa_table_data *self = dataset->state;
    for (size_t i = 0; i < self->kept_count; i++)
        if (self->kept[i].kind)
            PA_TRY(keep_values(&dataset->encoding->columns[i], &dataset->encoding->missing, batch,
                               &self->kept[i]));
    return PULLARM_OK;
}

void pa_records_finish(pullarm_dataset *dataset) {
    pa_table_data *self = dataset->state;
    for (size_t i = 0; i < self->kept_count; i++)
        self->kept_arrays[i] = pa_builder_array(&self->kept[i]);
    self->table.observer = NULL;
    if (!has_written_rows(dataset))
        pa_table_close(&self->table);
}

/* With as few digits as bring the feature back, once it is divided by `scale` and less `origin`. */
static void add_float(pa_text *text, float value, double scale, double origin) {
    char spelt[PA_NUMBER_SIZE];
    double back;
    int digits = 6;
    do
        pa_parse_real(
            spelt, pa_format(spelt, sizeof spelt, "%.*g", digits, scale * (origin + value)), &back);
    while ((float)(back / scale - origin) != value && ++digits <= 17);
    pa_text_add(text, pa_write_measure(PA_NUMBER, back, spelt).text);
}

static void add_number(pa_text *text, const pa_column *column, float value) {
    const pa_notation *notation = &column->notation;
    add_float(text, value, pa_in_percent(notation) ? 100 : 1, column->origin);
    char *point = notation->comma && text->length ? strchr(text->data, '.') : NULL;
    if (point)
        *point = ',';
    if (notation->unit[0])
        pa_text_printf(text, " %s", notation->unit);
}

static void read_back(const pa_column *column, pa_vector x, pa_text *text) {
    char room[PA_NUMBER_SIZE];
    if (column->type == PA_COLUMN_NUMBER)
        add_number(text, column, pa_vector_at(x, column->offset));
    if (column->type == PA_COLUMN_DURATION)
        pa_text_add(text,
                    pa_write_measure(PA_DURATION, pa_vector_at(x, column->offset), room).text);
    for (size_t id = 0; id < column->categories.count; id++)
        if (pa_vector_at(x, column->offset + id) != 0)
            pa_text_add(text, column->categories.words[id].name);
    for (size_t i = 0; i < column->length; i++) {
        pa_text_add(text, i ? ", " : "[");
        add_float(text, pa_vector_at(x, column->offset + i), 1, 0);
        pa_text_add(text, i + 1 < column->length ? "" : "]");
    }
}

static void put_text(pullarm_value *map, const char *key, pa_text *text) {
    map->failed |= text->failed;
    pa_put_distinct(map, key, pa_value_new_string(text->data, text->length));
    text->length = 0;
}

static void put_typed(const pullarm_dataset *dataset, size_t index, pa_vector x,
                      pullarm_value *map) {
    const pa_table_data *self = dataset->state;
    const pa_encoding *encoding = dataset->encoding;
    char room[PA_NUMBER_SIZE];
    pa_text text = {0};
    for (size_t i = 0; encoding->sparse.width && i < x.count; i++) {
        add_float(&text, x.values[i], 1, 0);
        put_text(map, pa_sparse_name(&encoding->sparse, x.columns[i], room), &text);
    }
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pa_column *column = &encoding->columns[i];
        if (column->marks_missing && pa_vector_at(x, column->offset + column->width - 1) != 0) {
            pa_put_distinct(map, column->name, pa_value_new(PULLARM_NULL));
            continue;
        }
        if (self->kept[i].kind) {
            pa_datum value;
            pa_array_at(&self->kept_arrays[i], index, &value);
            const pa_cell cell = pa_datum_spelling(&value);
            pa_text_append(&text, cell.text, cell.length);
        } else {
            read_back(column, x, &text);
        }
        put_text(map, column->name, &text);
    }
    pa_text_free(&text);
}

static pullarm_status put_written(const pullarm_dataset *dataset, size_t index,
                                  pullarm_value *map) {
    const pa_table *table = &((const pa_table_data *)dataset->state)->table;
    const pa_encoding *encoding = dataset->encoding;
    pa_cell *cells;
    PA_TRY(PA_ALLOC(cells, table->width));
    table->type->cells(table, index, cells);
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++)
        pa_put_distinct(map, c->name,
                        pa_missing_cell(&encoding->missing, cells[c->place])
                            ? pa_value_new(PULLARM_NULL)
                            : pa_value_new_string(cells[c->place].text, cells[c->place].length));
    free(cells);
    return PULLARM_OK;
}

pullarm_status pa_records_get(const pullarm_dataset *dataset, size_t index, pullarm_value *map) {
    if (has_written_rows(dataset))
        return put_written(dataset, index, map);
    pa_row room;
    const pullarm_status status = pa_row_init(&room, &dataset->shape);
    if (!status && map)
        put_typed(dataset, index, pa_table_features(dataset, index, &room), map);
    pa_row_free(&room);
    return status;
}
