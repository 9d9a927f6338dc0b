/* A policy's use of its encoding: raw rows in, arms' names out. */
#include "bandit/policy.h"
#include "base/number.h"

#include <float.h>
#include <math.h>

bool pa_is_utf8(pa_cell text) {
    uint32_t code;
    size_t at = 0;
    for (size_t size = 1; size && at < text.length; at += size)
        size = pa_utf8_decode(text.text + at, text.length - at, &code);
    return at == text.length;
}

pullarm_status pa_policy_set_encoding(pullarm_policy *policy, const pa_encoding *encoding) {
    const pa_shape *shape = &policy->shape;
    if (policy->state && (shape->shared_width != encoding->width || shape->per_arm_width))
        return PA_INVALID("the encoding makes %zu features, but this policy was made for %zu",
                          encoding->width, shape->shared_width + shape->per_arm_width);
    if (shape->arms && shape->arms != encoding->arms.count)
        return PA_INVALID("the encoding names %zu arms, but this policy has %zu",
                          encoding->arms.count, shape->arms);
    pa_encoding *copy;
    PA_TRY(pa_encoding_copy(encoding, &copy));
    pa_encoding_destroy(policy->encoder.encoding);
    policy->encoder.encoding = copy;
    policy->shape.arms = copy->arms.count;
    return PULLARM_OK;
}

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

pullarm_status pa_encoding_match(pa_encoding *encoding, const char *const *names, size_t count) {
    size_t next = 0;
    for (size_t i = 0; i < encoding->column_count; i++) {
        pa_column *column = &encoding->columns[i];
        if (column->width == 0)
            continue;
        const size_t place = pa_find_name(names, count, column->name, next);
        if (place == PA_UNKNOWN || is_taken(encoding, column, names[place]))
            return refuse_absent(column->name, names, count);
        column->place = place;
        next = place + 1;
    }
    return PULLARM_OK;
}

/* Puts a numbered feature into a dense row. One that the file never reached is ignored. */
static pullarm_status put_numbered(const pa_encoding *encoding, const char *name, pa_cell cell,
                                   double number, float *row) {
    int64_t index;
    if (!pa_parse_integer(name, strlen(name), &index) || index < (int64_t)encoding->first_number)
        return PA_INVALID("this policy's columns are numbered from %zu, so there is no '%.80s'",
                          encoding->first_number, name);
    if (isnan(number) && pa_cell_is_missing(cell))
        return PULLARM_OK;
    if ((isnan(number) && !pa_parse_real(cell.text, cell.length, &number)) ||
        fabs(number) > FLT_MAX)
        return PA_INVALID("column %.80s needs a finite number", name);
    if ((size_t)index - encoding->first_number < encoding->numbered)
        row[(size_t)index - encoding->first_number] = (float)number;
    return PULLARM_OK;
}

static pullarm_status encode_numbered(pa_encoder *encoder, const pullarm_records *records,
                                      const pa_cell *cells, const double *numbers) {
    const pa_encoding *encoding = encoder->encoding;
    float *row;
    pullarm_status status = PA_ALLOC(row, encoding->width);
    for (size_t i = 0; i < records->columns && !status; i++)
        status =
            put_numbered(encoding, records->names[i], cells[i], numbers ? numbers[i] : NAN, row);
    if (!status)
        status = pa_rows_add(&encoder->rows, (pa_vector){encoding->width, row, NULL});
    free(row);
    return status;
}

static pullarm_status encode_all(pa_encoder *encoder, const pullarm_records *records,
                                 pa_cell *cells) {
    encoder->rows.count = 0;
    for (size_t row = 0; row < records->count; row++) {
        const size_t first = row * records->columns;
        const double *numbers = records->numbers ? records->numbers + first : NULL;
        for (size_t i = 0; i < records->columns; i++)
            cells[i] = pa_cell_trim(pa_cell_of(records->cells ? records->cells[first + i] : NULL));
        const pullarm_status status =
            encoder->encoding->numbered
                ? encode_numbered(encoder, records, cells, numbers)
                : pa_encode_onto(encoder->encoding, cells, numbers, &encoder->rows);
        if (status)
            return records->count > 1 ? PA_WITHIN(status, "row %zu", row) : status;
    }
    return PULLARM_OK;
}

static pullarm_status check_records(const pullarm_records *records) {
    if (records->columns && (!records->names || (!records->cells && !records->numbers)))
        return PA_INVALID("records need names, and cells or numbers");
    for (size_t i = 0; i < records->columns; i++)
        if (!records->names[i])
            return PA_INVALID("the name of column %zu is NULL", i);
    return PULLARM_OK;
}

static pullarm_status require_encoding(const pullarm_policy *policy) {
    PA_REQUIRE(policy);
    return policy->encoder.encoding
               ? PULLARM_OK
               : PA_INVALID("this policy was not trained on a table, so it knows no names of "
                            "columns or arms");
}

pullarm_status pullarm_policy_encode(pullarm_policy *policy, const pullarm_records *records,
                                     const pullarm_contexts **contexts) {
    pullarm_records given;
    PA_REQUIRE(contexts);
    *contexts = NULL;
    PA_TRY(require_encoding(policy));
    PA_TRY(PA_STRUCT_READ(given, records));
    PA_TRY(check_records(&given));
    pa_encoder *encoder = &policy->encoder;
    PA_TRY(pa_encoding_match(encoder->encoding, given.names, given.columns));
    PA_TRY(pa_rows_reserve(&encoder->rows, 0));
    pa_cell *cells;
    PA_TRY(PA_ALLOC(cells, given.columns));
    const pullarm_status status = encode_all(encoder, &given, cells);
    free(cells);
    PA_TRY(status);
    const size_t width = encoder->encoding->width;
    encoder->contexts = (pullarm_contexts){.size = sizeof(pullarm_contexts),
                                           .count = given.count,
                                           .arms = policy->shape.arms,
                                           .shared = width ? pa_rows_matrix(&encoder->rows, width)
                                                           : (pullarm_matrix){0}};
    *contexts = &encoder->contexts;
    return PULLARM_OK;
}

const char *pullarm_policy_arm_name(const pullarm_policy *policy, size_t arm) {
    const pa_encoding *encoding = policy ? policy->encoder.encoding : NULL;
    return encoding && arm < encoding->arms.count ? encoding->arms.words[arm].name : NULL;
}

pullarm_status pullarm_policy_find_arm(const pullarm_policy *policy, const char *name,
                                       uint32_t *arm) {
    PA_REQUIRE(name);
    PA_REQUIRE(arm);
    PA_TRY(require_encoding(policy));
    const pa_vocabulary *arms = &policy->encoder.encoding->arms;
    const size_t id = pa_vocabulary_find(arms, pa_cell_trim(pa_cell_of(name)));
    if (id != PA_UNKNOWN) {
        *arm = (uint32_t)id;
        return PULLARM_OK;
    }
    pa_listing known = {0};
    for (size_t i = 0; i < arms->count; i++)
        pa_listing_add(&known, "%.60s", arms->words[i].name);
    return PA_INVALID("this policy has no arm '%.80s'; it has %s", name, known.text);
}

/* Names the arm in a copy, so that a failure leaves the policy as it was. */
pullarm_status pullarm_policy_add_named_arm(pullarm_policy *policy, const char *name) {
    PA_REQUIRE(name);
    PA_TRY(require_encoding(policy));
    const pa_cell cell = pa_cell_trim(pa_cell_of(name));
    if (cell.length == 0 || !pa_is_utf8(cell))
        return PA_INVALID("an arm's name must be UTF-8, and cannot be blank");
    if (pa_vocabulary_find(&policy->encoder.encoding->arms, cell) != PA_UNKNOWN)
        return PA_INVALID("this policy has an arm '%.80s' already", name);
    pa_encoding *spare;
    PA_TRY(pa_encoding_copy(policy->encoder.encoding, &spare));
    pullarm_status status = pa_vocabulary_add(&spare->arms, cell, NULL);
    if (!status)
        status = pa_policy_add_arms(policy, 1);
    pa_encoding_destroy(status ? spare : policy->encoder.encoding);
    if (!status)
        policy->encoder.encoding = spare;
    return status;
}
