#include "table/sparse.h"

static pullarm_status add_prefix(pa_vocabulary *prefixes, const char *name, char mark) {
    const char *end = strchr(name, mark);
    prefixes->exact = true;
    return end ? pa_vocabulary_add(prefixes, (pa_cell){name, (size_t)(end + 1 - name)}, NULL)
               : PULLARM_OK;
}

pullarm_status pa_sparse_index(pa_sparse *sparse) {
    for (size_t i = 0; i < sparse->names.count; i++) {
        PA_TRY(add_prefix(&sparse->namespaces, sparse->names.words[i].name, '^'));
        PA_TRY(add_prefix(&sparse->keys, sparse->names.words[i].name, '='));
    }
    return PULLARM_OK;
}

void pa_sparse_free(pa_sparse *sparse) {
    pa_vocabulary_free(&sparse->names);
    pa_vocabulary_free(&sparse->namespaces);
    pa_vocabulary_free(&sparse->keys);
}

void pa_sparse_spell(pa_text *name, pa_cell value) {
    const size_t first = name->length;
    pa_text_append(name, value.text, value.length);
    for (size_t i = first; i < name->length; i++)
        if ((unsigned char)name->data[i] <= ' ' || name->data[i] == ':' || name->data[i] == '|')
            name->data[i] = '_';
}

/* Leaves `room` holding the two, and then "=". */
static pullarm_status look_in(const pa_sparse *sparse, const char *space, const char *name,
                              pa_text *room, pa_sparse_column *column) {
    room->length = 0;
    pa_text_add(room, space);
    pa_text_add(room, name);
    pa_text_add(room, "=");
    PA_TRY(pa_text_status(room));
    *column = (pa_sparse_column){
        .feature = pa_vocabulary_find(&sparse->names, (pa_cell){room->data, room->length - 1}),
        .is_key = pa_is_listed(&sparse->keys, (pa_cell){room->data, room->length})};
    column->space = column->feature != PA_UNKNOWN || column->is_key ? space : NULL;
    return PULLARM_OK;
}

pullarm_status pa_sparse_find_column(const pa_sparse *sparse, const char *name, pa_text *room,
                                     pa_sparse_column *column) {
    PA_TRY(look_in(sparse, "", name, room, column));
    if (column->space)
        return PULLARM_OK;
    room->data[room->length - 1] = '^';
    const bool is_namespace =
        pa_is_listed(&sparse->namespaces, (pa_cell){room->data, room->length});
    for (size_t i = 0; i < sparse->namespaces.count; i++) {
        pa_sparse_column found;
        PA_TRY(look_in(sparse, sparse->namespaces.words[i].name, name, room, &found));
        if (found.space && column->space)
            return PA_INVALID("'%.60s' may be '%.40s%.60s' or '%.40s%.60s'; give its namespace",
                              name, column->space, name, found.space, name);
        *column = found.space ? found : *column;
    }
    if (is_namespace && !column->space)
        *column = (pa_sparse_column){"", PA_UNKNOWN, .is_namespace = true};
    return PULLARM_OK;
}

pullarm_status pa_sparse_find_value(const pa_sparse *sparse, const char *name, pa_cell value,
                                    pa_text *room, size_t *feature) {
    pa_sparse_column column;
    PA_TRY(pa_sparse_find_column(sparse, name, room, &column));
    room->length = 0;
    pa_text_add(room, column.space ? column.space : "");
    pa_text_add(room, name);
    pa_text_add(room, column.is_namespace ? "^" : "=");
    pa_sparse_spell(room, value);
    PA_TRY(pa_text_status(room));
    *feature = pa_vocabulary_find(&sparse->names, (pa_cell){room->data, room->length});
    return PULLARM_OK;
}

pullarm_status pa_row_builder_add(pa_row_builder *row, size_t column, double value) {
    if (column == PA_UNKNOWN)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(row->entries, row->capacity, row->count + 1));
    row->entries[row->count++] = (struct pa_row_entry){column, value};
    return PULLARM_OK;
}

static int by_column(const void *left, const void *right) {
    const struct pa_row_entry *a = left;
    const struct pa_row_entry *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

pullarm_status pa_row_builder_close(pa_row_builder *row, pa_rows *rows) {
    const size_t count = row->count;
    row->count = 0;
    PA_TRY(pa_rows_reserve(rows, count));
    if (count > 1)
        qsort(row->entries, count, sizeof *row->entries, by_column);
    size_t end = pa_rows_end(rows);
    for (size_t i = 0; i < count;) {
        const size_t column = row->entries[i].column;
        double sum = 0;
        for (; i < count && row->entries[i].column == column; i++)
            sum += row->entries[i].value;
        rows->columns[end] = (uint32_t)column;
        rows->values[end] = (float)PA_MAX(-1e30, PA_MIN(sum, 1e30));
        end += rows->values[end] != 0;
    }
    pa_rows_close(rows, end - pa_rows_end(rows));
    return PULLARM_OK;
}
