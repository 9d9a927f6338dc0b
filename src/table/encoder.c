/* A block of rows is encoded in two steps: each column is read into numbers, and then each row is
 * written from those. */
#include "table/encoder.h"

#include "base/random.h"
#include "base/stats.h"
#include "pullarm/private.h"
#include "table/unicode.h"

#include <float.h>
#include <math.h>

/* Not a power of two, or a row's values would all compete for one line of the cache. */
enum { BLOCK = 200 };

static pullarm_embedder embed;

void pullarm_embedder_install(pullarm_embedder embedder) { embed = embedder; }

pullarm_status pa_refuse_embedding(const char *model) {
    return PA_INVALID(
        "the pretrained encoder '%.80s' needs the Python package, or the command that "
        "comes with it: pip install 'pullarm[encoders]'",
        model);
}

pullarm_status pa_embedding_length(const char *model, const char *device, size_t *length) {
    *length = 0;
    return embed ? embed(model, device, NULL, NULL, 0, length, NULL) : pa_refuse_embedding(model);
}

static pullarm_status read_categories(const pa_encoder *encoder, size_t index,
                                      const pa_record_batch *block, double *out) {
    const pa_column *column = &encoder->columns[index];
    const size_t listed = column->categories.count;
    const bool truths = column->type == PA_COLUMN_BOOLEAN;
    PA_TRY(truths ? pa_column_measures(column, &encoder->encoding->missing, block, out)
                  : pa_column_check(column, block));
    for (size_t row = block->begin; row < block->end; row++, out++) {
        pa_datum value;
        if (truths)
            value = (pa_datum){.kind = isnan(*out) ? PA_NOTHING : PA_BOOLEAN, .number = *out};
        else
            pa_column_value(column, &encoder->encoding->missing, block, row, &value);
        const size_t id = value.kind ? pa_categories_find(&column->categories, &value) : PA_UNKNOWN;
        if (id != PA_UNKNOWN) {
            *out = (double)id;
        } else if (!value.kind || (value.kind == PA_STRING && value.text.length == 0)) {
            *out = NAN;
        } else {
            encoder->unseen[index] += column->type != PA_COLUMN_HASHED;
            *out = column->buckets ? (double)(listed + pa_category_hash(&value) % column->buckets)
                                   : -1;
        }
    }
    return PULLARM_OK;
}

/* The block's texts are embedded together. One that is missing goes as an empty one. */
static pullarm_status embed_texts(const pa_encoder *encoder, const pa_column *column,
                                  const pa_record_batch *block, double *out, double *items) {
    pa_datum values[BLOCK];
    const char *texts[BLOCK];
    size_t lengths[BLOCK];
    const size_t count = block->end - block->begin;
    if (!embed)
        return pa_refuse_embedding(column->model);
    for (size_t i = 0; i < count; i++) {
        pa_column_value(column, &encoder->encoding->missing, block, block->begin + i, &values[i]);
        const pa_cell text = values[i].kind ? pa_datum_spelling(&values[i]) : pa_cell_of(NULL);
        texts[i] = text.text;
        lengths[i] = text.length;
        out[i] = values[i].kind ? 0 : NAN;
    }
    return embed(column->model, encoder->device, texts, lengths, count, &(size_t){column->length},
                 items);
}

static pullarm_status read_embeddings(const pa_encoder *encoder, const pa_column *column,
                                      const pa_record_batch *block, double *out, double *items) {
    PA_TRY(pa_column_check(column, block));
    if (column->model && block->arrays[column->place].kind != PA_LIST)
        return embed_texts(encoder, column, block, out, items);
    for (size_t row = block->begin; row < block->end; row++, items += column->length) {
        pa_datum value;
        pa_column_value(column, &encoder->encoding->missing, block, row, &value);
        const bool absent =
            !value.kind || (value.kind == PA_STRING &&
                            pa_is_excused(PA_LIST, &column->notation, pa_cell_trim(value.text)));
        const pullarm_status status =
            absent ? PULLARM_OK : pa_column_items(column, block, &value, items);
        PA_TRY(pa_batch_blame(block, row, status));
        *out++ = absent ? NAN : 0;
    }
    return PULLARM_OK;
}

static pullarm_status read_columns(pa_encoder *encoder, const pa_record_batch *block) {
    const size_t rows = block->end - block->begin;
    double *items = encoder->items;
    for (size_t i = 0; i < encoder->count; i++) {
        const pa_column *column = &encoder->columns[i];
        double *out = encoder->values + i * rows;
        switch (column->type) {
        case PA_COLUMN_BOOLEAN:
        case PA_COLUMN_CATEGORY:
        case PA_COLUMN_HASHED:
            PA_TRY(read_categories(encoder, i, block, out));
            break;
        case PA_COLUMN_TEXT:
            PA_TRY(pa_column_check(column, block));
            break;
        case PA_COLUMN_EMBEDDING:
            PA_TRY(read_embeddings(encoder, column, block, out, items));
            items += rows * column->length;
            break;
        default:
            PA_TRY(pa_column_measures(column, &encoder->encoding->missing, block, out));
        }
    }
    return PULLARM_OK;
}

typedef struct feature_writer {
    float *values;
    uint32_t *columns;
    size_t count;
} feature_writer;

/* Writes without a branch, and keeps what is not zero. There is room, as features come in order. */
static inline void put(feature_writer *out, size_t column, double value) {
    out->values[out->count] = (float)value;
    out->columns[out->count] = (uint32_t)column;
    out->count += (float)value != 0;
}

static void put_cycle(feature_writer *out, size_t column, double turns) {
    const float angle = (float)(2 * PA_PI * (turns - floor(turns)));
    put(out, column, sinf(angle));
    put(out, column + 1, cosf(angle));
}

static void put_date(feature_writer *out, const pa_column *column, double days) {
    const int64_t weekday = ((int64_t)floor(days) % 7 + 7 + 3) % 7; /* 1970 began on a Thursday */
    put(out, column->offset + PA_TREND, days - column->mean);
    put(out, column->offset + PA_WEEKDAY + (size_t)weekday, 1);
    put_cycle(out, column->offset + PA_SEASON, days / 365.2425);
    if (column->timed)
        put_cycle(out, column->offset + PA_HOUR, days);
}

/* A word is a run of letters and digits. Scripts that have no spaces make one of each character. */
static void put_words(feature_writer *out, const pa_column *column, pa_cell cell) {
    uint64_t present[PA_MAX_BUCKETS / 64];
    const size_t blocks = (column->buckets + 63) / 64;
    memset(present, 0, blocks * sizeof *present);
    uint64_t word = 0;
    for (size_t at = 0; at < cell.length || word;) {
        const uint32_t code =
            at < cell.length ? pa_unicode_next_folded(cell.text, cell.length, &at) : ' ';
        const bool alone = code >= 0x2000;
        const bool inside = code >= 0x80 || pa_is_letter((char)code) || pa_is_digit((char)code);
        if (word && (alone || !inside)) {
            present[word % column->buckets / 64] |= (uint64_t)1 << word % column->buckets % 64;
            word = 0;
        }
        word = inside ? pa_mix(word + code) : 0;
    }
    const size_t first = out->count;
    for (size_t block = 0; block < blocks; block++)
        for (uint64_t bits = present[block]; bits; bits &= bits - 1)
            put(out, column->offset + 64 * block + __builtin_ctzll(bits), 1);
    for (size_t i = first; i < out->count; i++)
        out->values[i] = 1 / sqrtf((float)(out->count - first));
}

static void put_missing(feature_writer *out, const pa_column *column) {
    if (column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DURATION)
        put(out, column->offset, column->mean - column->origin);
    if (column->marks_missing)
        put(out, column->offset + column->width - 1, 1);
}

static void put_text(feature_writer *out, const pa_encoder *encoder, const pa_column *column,
                     const pa_record_batch *block, size_t row) {
    pa_datum value;
    pa_column_value(column, &encoder->encoding->missing, block, row, &value);
    if (value.kind)
        put_words(out, column, pa_datum_spelling(&value));
    else
        put_missing(out, column);
}

static pullarm_status refuse_size(const pa_column *column, double value) {
    char room[PA_NUMBER_SIZE];
    return PA_INVALID("column '%.80s' has '%s', where a number of at most 3e38 is needed",
                      column->name, pa_format_real(room, value));
}

static pullarm_status put_number(feature_writer *out, const pa_column *column, double value) {
    if (isinf(value) && column->infinite)
        value = column->extremes[value > 0];
    if (fabs(value - column->origin) > FLT_MAX)
        return refuse_size(column, value);
    put(out, column->offset, value - column->origin);
    return PULLARM_OK;
}

static pullarm_status put_value(feature_writer *out, const pa_column *column, double value,
                                const double *items) {
    if (isnan(value))
        put_missing(out, column);
    else if (column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DURATION)
        return put_number(out, column, value);
    else if (column->type == PA_COLUMN_DATE)
        put_date(out, column, value);
    else if (column->type == PA_COLUMN_EMBEDDING)
        for (size_t i = 0; i < column->length; i++)
            put(out, column->offset + i, items[i]);
    else if (value >= 0)
        put(out, column->offset + (size_t)value, 1);
    return PULLARM_OK;
}

static pullarm_status write_row(pa_encoder *encoder, const pa_record_batch *block, size_t row) {
    pa_rows *rows = &encoder->rows;
    const size_t count = block->end - block->begin;
    const pa_vector given = pa_matrix_row(&block->sparse, row);
    const size_t most = encoder->encoding->sparse.width ? encoder->count : encoder->encoding->width;
    PA_TRY(pa_rows_reserve(rows, given.count + most));
    feature_writer out = {rows->values + pa_rows_end(rows), rows->columns + pa_rows_end(rows), 0};
    for (size_t i = 0; i < given.count; i++)
        put(&out, given.columns[i], given.values[i]);
    const double *value = encoder->values + (row - block->begin);
    const double *items = encoder->items;
    for (const pa_column *c = encoder->columns; c < encoder->columns + encoder->count;
         c++, value += count) {
        if (c->type == PA_COLUMN_NUMBER && fabs(*value - c->origin) <= FLT_MAX) {
            put(&out, c->offset, *value - c->origin);
            continue;
        }
        feature_writer copy = out; /* whose address is taken, so that `out` stays in registers */
        if (c->type == PA_COLUMN_TEXT)
            put_text(&copy, encoder, c, block, row);
        else
            PA_TRY(put_value(&copy, c, *value, items + (row - block->begin) * c->length));
        out.count = copy.count;
        items += count * c->length;
    }
    pa_rows_close(rows, out.count);
    return PULLARM_OK;
}

/* A value is that of the feature which its column names, or else a category under that name. */
static pullarm_status add_named(pa_encoder *encoder, size_t index, const pa_record_batch *batch,
                                size_t row) {
    const pa_column *column = &encoder->columns[index];
    size_t feature = PA_UNKNOWN;
    pa_datum value;
    pa_array_at(&batch->arrays[column->place], row, &value);
    const bool text = value.kind == PA_STRING && isnan(value.number);
    if (!value.kind || (index >= encoder->count && !text))
        return PULLARM_OK;
    if (column->type == PA_COLUMN_CATEGORY && (text || column->offset == PA_UNKNOWN))
        PA_TRY(pa_sparse_find_value(&encoder->encoding->sparse, column->name,
                                    pa_datum_spelling(&value), &encoder->name, &feature));
    if (feature != PA_UNKNOWN)
        return pa_row_builder_add(&encoder->row, feature, 1);
    double number;
    const bool word = text && !pa_parse_real(value.text.text, value.text.length, &number);
    if (column->offset == PA_UNKNOWN || (word && column->type == PA_COLUMN_CATEGORY)) {
        encoder->unseen[index]++;
        return PULLARM_OK;
    }
    pa_record_batch cell = *batch;
    pa_column numeric = *column;
    cell.begin = row;
    cell.end = row + 1;
    numeric.type = PA_COLUMN_NUMBER;
    PA_TRY(pa_column_measures(&numeric, &encoder->encoding->missing, &cell, &number));
    if (fabs(number) > FLT_MAX)
        return pa_batch_blame(batch, row, refuse_size(column, number));
    return isnan(number) ? PULLARM_OK : pa_row_builder_add(&encoder->row, column->offset, number);
}

static pullarm_status encode_named(pa_encoder *encoder, const pa_record_batch *batch) {
    encoder->rows.count = encoder->row.count = 0;
    PA_TRY(pa_rows_reserve(&encoder->rows, 0));
    for (size_t i = 0; i < encoder->count; i++)
        PA_TRY(pa_column_check(&encoder->columns[i], batch));
    for (size_t row = batch->begin; row < batch->end; row++) {
        for (size_t i = 0; i < encoder->count + encoder->strangers; i++)
            PA_TRY(add_named(encoder, i, batch, row));
        PA_TRY(pa_row_builder_close(&encoder->row, &encoder->rows));
    }
    return PULLARM_OK;
}

pullarm_status pa_encode(pa_encoder *encoder, const pa_record_batch *batch) {
    if (encoder->encoding->sparse.names.count && encoder->count + encoder->strangers)
        return encode_named(encoder, batch);
    const size_t most = PA_MIN(batch->end - batch->begin, BLOCK);
    size_t items = 0;
    for (size_t i = 0; i < encoder->count; i++)
        items += encoder->columns[i].length;
    PA_TRY(PA_RESERVE(encoder->values, encoder->value_capacity, most * encoder->count));
    PA_TRY(PA_RESERVE(encoder->items, encoder->item_capacity, most * items));
    encoder->rows.count = 0;
    PA_TRY(pa_rows_reserve(&encoder->rows, 0));
    for (pa_record_batch block = *batch; block.begin < batch->end; block.begin = block.end) {
        block.end = PA_MIN(block.begin + BLOCK, batch->end);
        PA_TRY(read_columns(encoder, &block));
        for (size_t row = block.begin; row < block.end; row++) {
            const pullarm_status status = write_row(encoder, &block, row);
            if (status)
                return pa_batch_blame(batch, row, status);
        }
    }
    return PULLARM_OK;
}

void pa_encoder_free(pa_encoder *encoder) {
    pa_rows_free(&encoder->rows);
    pa_row_builder_free(&encoder->row);
    pa_text_free(&encoder->name);
    PA_FREE_ALL(encoder->columns, encoder->unseen, encoder->values, encoder->items);
    *encoder = (pa_encoder){0};
}
