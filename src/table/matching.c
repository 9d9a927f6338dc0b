/* Finding an encoding's columns among a table's, by name. */
#include "table/encoder.h"

static pullarm_status refuse_absent(const char *name, const char *const *names, size_t count) {
    pa_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < count; i++)
        pa_suggestion_offer(&suggestion, names[i]);
    if (suggestion.best)
        return PA_INVALID("the policy needs a column '%.80s'; the nearest given is '%.80s'", name,
                          suggestion.best);
    return PA_INVALID("the policy needs a column '%.80s', if only as a missing value", name);
}

/* True if another column has the very name that this one would borrow. */
static bool is_taken(const pa_encoding *encoding, const pa_column *column, const char *name) {
    for (size_t i = 0; i < encoding->column_count && strcmp(column->name, name) != 0; i++)
        if (strcmp(encoding->columns[i].name, name) == 0)
            return true;
    return false;
}

static pullarm_status match_columns(pa_encoder *encoder, const char *const *names, size_t count) {
    const pa_encoding *encoding = encoder->encoding;
    for (size_t next = 0; encoder->count < encoding->column_count; encoder->count++) {
        pa_column *column = &encoder->columns[encoder->count];
        *column = encoding->columns[encoder->count];
        column->place = pa_find_name(names, count, column->name, next);
        if (column->place == PA_UNKNOWN || is_taken(encoding, column, names[column->place]))
            return refuse_absent(column->name, names, count);
        next = column->place + 1;
    }
    return PULLARM_OK;
}

static pullarm_status find_numbered(const pa_sparse *sparse, const char *name, size_t *feature) {
    int64_t number = 0;
    if (!pa_parse_integer(name, strlen(name), &number) || number < (int64_t)sparse->first_number)
        return PA_INVALID("this policy's columns are numbered from %zu, so there is no '%.80s'",
                          sparse->first_number, name);
    *feature = (size_t)number - sparse->first_number;
    return PULLARM_OK;
}

static int by_offset(const void *left, const void *right) {
    const pa_column *a = left;
    const pa_column *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Each name that is a feature's number becomes a column of numbers. The rest are ignored, since a
 * file lists only the features that happen to occur in it. */
static pullarm_status match_numbered(pa_encoder *encoder, const char *const *names, size_t count) {
    const pa_sparse *sparse = &encoder->encoding->sparse;
    for (size_t place = 0, feature; place < count; place++) {
        PA_TRY(find_numbered(sparse, names[place], &feature));
        if (feature < sparse->width)
            encoder->columns[encoder->count++] = (pa_column){
                .name = (char *)names[place], .place = place, .offset = feature, .width = 1};
    }
    qsort(encoder->columns, encoder->count, sizeof *encoder->columns, by_offset);
    for (size_t i = 1; i < encoder->count; i++)
        if (encoder->columns[i].offset == encoder->columns[i - 1].offset)
            return PA_INVALID("column '%.80s' is given twice", encoder->columns[i].name);
    return PULLARM_OK;
}

/* Likewise for features that have names. The columns that are none of theirs go last. */
static pullarm_status match_named(pa_encoder *encoder, const char *const *names, size_t count) {
    const pa_sparse *sparse = &encoder->encoding->sparse;
    for (size_t place = 0; place < count; place++) {
        pa_sparse_column found;
        PA_TRY(pa_sparse_find_column(sparse, names[place], &encoder->name, &found));
        encoder->columns[found.space ? encoder->count++ : count - ++encoder->strangers] =
            (pa_column){(char *)names[place],
                        found.is_key || found.is_namespace ? PA_COLUMN_CATEGORY : PA_COLUMN_NUMBER,
                        place, .offset = found.feature, .width = 1};
    }
    if (count && !encoder->count && !encoder->lenient)
        return PA_INVALID("the policy knows none of these columns; its own are named as '%.80s' is",
                          sparse->names.words[0].name);
    return PULLARM_OK;
}

pullarm_status pa_encoder_match(pa_encoder *encoder, const pa_encoding *encoding,
                                const char *const *names, size_t count) {
    const size_t most = encoding->sparse.width ? count : encoding->column_count;
    encoder->encoding = encoding;
    encoder->count = encoder->strangers = 0;
    PA_TRY(PA_RESERVE(encoder->columns, encoder->column_capacity, most));
    PA_TRY(PA_RESERVE(encoder->unseen, encoder->unseen_capacity, most));
    memset(encoder->unseen, 0, most * sizeof *encoder->unseen);
    if (encoding->sparse.names.count)
        return match_named(encoder, names, count);
    return (encoding->sparse.width ? match_numbered : match_columns)(encoder, names, count);
}
