/* A policy's use of its encoding: raw rows in, arms' names out. */
#include "bandit/policy.h"
#include "pullarm/private.h"
#include "table/arrow.h"
#include "table/encoder.h"

struct pullarm_encoder {
    pa_encoder encoder;
    pullarm_contexts contexts;
    pa_array *arrays; /* of records */
    uint32_t *ids;    /* of actions */
    size_t array_capacity, id_capacity;
    pa_vocabulary unseen; /* the columns' names, whose uses are the counts */
};

static pullarm_status check_form(const pullarm_policy *policy, pa_shape wanted) {
    const pa_shape *shape = &policy->shape;
    if (policy->state && (shape->shared_width != wanted.shared_width ||
                          shape->per_arm_width != wanted.per_arm_width))
        return PA_INVALID("the encoding makes %zu features, but this policy was made for %zu",
                          wanted.shared_width + wanted.per_arm_width,
                          shape->shared_width + shape->per_arm_width);
    if (shape->arms && shape->arms != wanted.arms)
        return PA_INVALID("the encoding names %zu arms, but this policy has %zu", wanted.arms,
                          shape->arms);
    return PULLARM_OK;
}

pullarm_status pa_policy_set_encoding(pullarm_policy *policy, const pa_encoding *encoding,
                                      const pa_catalogue *catalogue) {
    const pa_shape shape = pa_shape_of_table(encoding, catalogue, encoding->arms.count);
    PA_TRY(check_form(policy, shape));
    pa_encoding *copy;
    pa_catalogue *items = NULL;
    PA_TRY(pa_encoding_copy(encoding, &copy));
    pullarm_status status =
        catalogue ? pa_catalogue_copy(catalogue, NULL, catalogue->rows.count, &items) : PULLARM_OK;
    if (!status && catalogue && !policy->state) /* a caller's contexts would not show its form */
        status = pa_policy_bind(policy, &shape);
    pa_encoding_destroy(status ? copy : policy->encoding);
    pa_catalogue_destroy(status ? items : policy->catalogue);
    PA_TRY(status);
    policy->encoding = copy;
    policy->catalogue = items;
    policy->shape.arms = shape.arms;
    return PULLARM_OK;
}

pullarm_status pullarm_encoder_create(pullarm_encoder **encoder) {
    PA_REQUIRE(encoder);
    PA_TRY(PA_ALLOC(*encoder, 1));
    (*encoder)->unseen.exact = true;
    return PULLARM_OK;
}

void pullarm_encoder_destroy(pullarm_encoder *encoder) {
    if (!encoder)
        return;
    pa_encoder_free(&encoder->encoder);
    pa_vocabulary_free(&encoder->unseen);
    PA_FREE_ALL(encoder->arrays, encoder->ids, encoder);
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
    return policy->encoding
               ? PULLARM_OK
               : PA_INVALID("this policy was not trained on a table, so it knows no names of "
                            "columns or arms");
}

static pullarm_status count_unseen(pullarm_encoder *self) {
    const pa_encoder *encoder = &self->encoder;
    for (size_t i = 0, id; i < encoder->count + encoder->strangers; i++)
        if (encoder->unseen[i]) {
            PA_TRY(pa_vocabulary_add(&self->unseen, pa_cell_of(encoder->columns[i].name), &id));
            self->unseen.words[id].uses += encoder->unseen[i] - 1;
        }
    return PULLARM_OK;
}

static pullarm_status encode(pullarm_encoder *self, const pullarm_policy *policy,
                             const char *const *names, size_t width, const pa_record_batch *batch,
                             const pullarm_contexts **contexts) {
    PA_TRY(require_encoding(policy));
    if (policy->encoding->blind && width)
        return PA_INVALID(
            "this policy was made without `like=ROWS`, so it cannot use the column '%.80s'",
            names[0]);
    PA_TRY(pa_encoder_match(&self->encoder, policy->encoding, names, width));
    PA_TRY(pa_encode(&self->encoder, batch));
    PA_TRY(count_unseen(self));
    self->contexts = (pullarm_contexts){
        .size = sizeof self->contexts, .count = batch->end, .arms = policy->shape.arms};
    if (policy->encoding->width)
        self->contexts.shared = pa_rows_matrix(&self->encoder.rows, policy->encoding->width);
    *contexts = &self->contexts;
    return PULLARM_OK;
}

static void view_records(const pullarm_records *records, pa_array *arrays) {
    for (size_t i = 0; i < records->columns; i++)
        arrays[i] = (pa_array){PA_STRING, PA_RECORDS, records->cells ? records->cells + i : NULL,
                               .stride = records->columns,
                               .numbers = records->numbers ? records->numbers + i : NULL};
}

pullarm_status pullarm_encode_records(pullarm_encoder *encoder, const pullarm_policy *policy,
                                      const pullarm_records *records,
                                      const pullarm_contexts **contexts) {
    pullarm_records given;
    PA_REQUIRE(encoder);
    PA_REQUIRE(contexts);
    *contexts = NULL;
    PA_TRY(PA_STRUCT_READ(given, records));
    PA_TRY(check_records(&given));
    PA_TRY(PA_RESERVE(encoder->arrays, encoder->array_capacity, given.columns));
    view_records(&given, encoder->arrays);
    const pa_record_batch batch = {encoder->arrays, .end = given.count};
    return encode(encoder, policy, given.names, given.columns, &batch, contexts);
}

pullarm_status pullarm_policy_measure(const pullarm_policy *policy, const pullarm_records *records,
                                      double *out) {
    PA_TRY(require_encoding(policy));
    const pa_encoding *encoding = policy->encoding;
    for (size_t i = 0; i < encoding->column_count && records->columns == 1; i++) {
        pa_column column = encoding->columns[i];
        pa_array array;
        if (strcmp(column.name, records->names[0]) != 0)
            continue;
        column.place = 0;
        view_records(records, &array);
        return pa_column_measures(&column, &encoding->missing,
                                  &(pa_record_batch){&array, .end = records->count}, out);
    }
    return PA_INVALID("the records must have one of the policy's columns");
}

size_t pullarm_find_column(const char *const *names, size_t count, const char *name) {
    const size_t found = pa_find_name(names, count, name, 0);
    return PA_MIN(found, count);
}

/* An action that is not listed gets an id that no item has. */
static pullarm_status identify_actions(pullarm_encoder *self, const pa_catalogue *catalogue) {
    const pa_rows *rows = &self->encoder.rows;
    PA_TRY(PA_RESERVE(self->ids, self->id_capacity, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        size_t id =
            pa_lists_items(catalogue) ? pa_catalogue_find(catalogue, pa_rows_at(rows, i)) : i;
        for (size_t j = 0; j < i && pa_lists_items(catalogue); j++)
            id = self->ids[j] == id ? PA_UNKNOWN : id;
        self->ids[i] = (uint32_t)(id == PA_UNKNOWN ? catalogue->rows.count + i : id);
    }
    return PULLARM_OK;
}

pullarm_status pullarm_encode_actions(pullarm_encoder *encoder, const pullarm_policy *policy,
                                      const pullarm_records *actions,
                                      const pullarm_contexts **contexts) {
    if (!pa_takes_actions(policy->catalogue))
        return PA_INVALID("only a policy whose actions had Vowpal Wabbit's features takes them as "
                          "mappings; restrict this one's arms with eligible");
    const pa_encoding *encoding = policy->catalogue->encoding;
    PA_TRY(PA_RESERVE(encoder->arrays, encoder->array_capacity, actions->columns));
    view_records(actions, encoder->arrays);
    PA_TRY(pa_encoder_match(&encoder->encoder, encoding, actions->names, actions->columns));
    PA_TRY(
        pa_encode(&encoder->encoder, &(pa_record_batch){encoder->arrays, .end = actions->count}));
    PA_TRY(count_unseen(encoder));
    PA_TRY(identify_actions(encoder, policy->catalogue));
    encoder->contexts =
        (pullarm_contexts){.size = sizeof encoder->contexts,
                           .count = 1,
                           .arms = actions->count,
                           .per_arm = pa_rows_matrix(&encoder->encoder.rows, encoding->width),
                           .arm_ids = encoder->ids};
    *contexts = &encoder->contexts;
    return PULLARM_OK;
}

pullarm_status pullarm_encode_batch(pullarm_encoder *encoder, const pullarm_policy *policy,
                                    const struct ArrowSchema *schema,
                                    const struct ArrowArray *batch,
                                    const pullarm_contexts **contexts) {
    PA_REQUIRE(encoder);
    PA_REQUIRE(schema);
    PA_REQUIRE(batch);
    PA_REQUIRE(contexts);
    *contexts = NULL;
    pa_arrow views = {0};
    pullarm_status status = pa_arrow_open(&views, schema);
    if (!status)
        status = pa_arrow_view(&views, schema, batch);
    if (!status)
        status = encode(encoder, policy, views.names, views.width,
                        &(pa_record_batch){views.arrays, .end = (size_t)batch->length}, contexts);
    pa_arrow_free(&views);
    return status;
}

pullarm_status pullarm_encoder_unseen(const pullarm_encoder *encoder, pullarm_value **counts) {
    PA_REQUIRE(encoder);
    PA_REQUIRE(counts);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    for (size_t id = 0; id < encoder->unseen.count; id++)
        pa_put_integer(map, encoder->unseen.words[id].name,
                       (int64_t)encoder->unseen.words[id].uses);
    return pa_value_finish(map, counts);
}

pullarm_status pullarm_policy_encode(pullarm_policy *policy, const pullarm_records *records,
                                     const pullarm_contexts **contexts) {
    PA_REQUIRE(policy);
    if (!policy->encoder)
        PA_TRY(pullarm_encoder_create(&policy->encoder));
    return pullarm_encode_records(policy->encoder, policy, records, contexts);
}

pullarm_status pullarm_policy_unseen(const pullarm_policy *policy, pullarm_value **counts) {
    PA_REQUIRE(policy);
    return pullarm_encoder_unseen(policy->encoder ? policy->encoder : &(pullarm_encoder){0},
                                  counts);
}

const char *pullarm_policy_arm_name(const pullarm_policy *policy, size_t arm) {
    const pa_encoding *encoding = policy ? policy->encoding : NULL;
    return encoding && arm < encoding->arms.count ? encoding->arms.words[arm].name : NULL;
}

pullarm_status pullarm_policy_find_arm(const pullarm_policy *policy, const char *name,
                                       uint32_t *arm) {
    PA_REQUIRE(name);
    PA_REQUIRE(arm);
    PA_TRY(require_encoding(policy));
    const pa_vocabulary *arms = &policy->encoding->arms;
    size_t id = pa_categories_find_text(arms, pa_cell_of(name));
    if (id == PA_UNKNOWN)
        id = pa_categories_find_text(arms, pa_cell_trim(pa_cell_of(name)));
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
    if (policy->catalogue)
        return PA_INVALID("this policy's arms are items, so add them with add_items");
    const pa_cell cell = pa_cell_trim(pa_cell_of(name));
    if (cell.length == 0 || !pa_is_utf8(cell))
        return PA_INVALID("an arm's name must be UTF-8, and cannot be blank");
    if (pa_vocabulary_find(&policy->encoding->arms, cell) != PA_UNKNOWN)
        return PA_INVALID("this policy has an arm '%.80s' already", name);
    pa_encoding *spare;
    PA_TRY(pa_encoding_copy(policy->encoding, &spare));
    pullarm_status status = pa_vocabulary_add(&spare->arms, cell, NULL);
    if (!status)
        status = pa_categories_index(&spare->arms);
    if (!status)
        status = pa_policy_add_arms(policy, 1);
    pa_encoding_destroy(status ? spare : policy->encoding);
    if (!status)
        policy->encoding = spare;
    return status;
}

/* Builds the names and the rows anew, for the same reason. */
static pullarm_status extend(pullarm_policy *policy, const char *const *columns, size_t width,
                             const pa_record_batch *batch, size_t *arms) {
    pa_encoding *spare;
    pa_rows rows = {0};
    PA_TRY(pa_encoding_copy(policy->encoding, &spare));
    pullarm_status status =
        pa_catalogue_extend(policy->catalogue, columns, width, batch, &spare->arms, arms, &rows);
    if (!status)
        status = pa_policy_add_arms(policy, spare->arms.count - policy->shape.arms);
    pa_encoding_destroy(status ? spare : policy->encoding);
    pa_rows_free(status ? &rows : &policy->catalogue->rows);
    PA_TRY(status);
    policy->encoding = spare;
    policy->catalogue->rows = rows;
    for (size_t i = 0; i < batch->end - batch->begin; i++)
        PA_TRY(pullarm_policy_restore_arm(policy, arms[i]));
    return PULLARM_OK;
}

pullarm_status pa_policy_add_items(pullarm_policy *policy, const char *const *columns, size_t width,
                                   const pa_record_batch *batch) {
    if (!pa_lists_items(policy->catalogue))
        return PA_INVALID("this policy was not made with a table of items");
    size_t *arms;
    PA_TRY(PA_ALLOC(arms, batch->end - batch->begin));
    const pullarm_status status = extend(policy, columns, width, batch, arms);
    free(arms);
    return status;
}

pullarm_status pullarm_policy_add_items(pullarm_policy *policy, const pullarm_records *items) {
    pullarm_records given;
    pa_array *arrays;
    PA_REQUIRE(policy);
    PA_TRY(PA_STRUCT_READ(given, items));
    PA_TRY(check_records(&given));
    PA_TRY(PA_ALLOC(arrays, given.columns));
    view_records(&given, arrays);
    const pullarm_status status = pa_policy_add_items(
        policy, given.names, given.columns, &(pa_record_batch){arrays, .end = given.count});
    free(arrays);
    return status;
}

pullarm_status pullarm_policy_add_item_batch(pullarm_policy *policy,
                                             const struct ArrowSchema *schema,
                                             const struct ArrowArray *batch) {
    PA_REQUIRE(policy);
    PA_REQUIRE(schema);
    PA_REQUIRE(batch);
    pa_arrow views = {0};
    pullarm_status status = pa_arrow_open(&views, schema);
    if (!status)
        status = pa_arrow_view(&views, schema, batch);
    if (!status)
        status =
            pa_policy_add_items(policy, views.names, views.width,
                                &(pa_record_batch){views.arrays, .end = (size_t)batch->length});
    pa_arrow_free(&views);
    return status;
}
