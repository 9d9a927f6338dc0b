#include "datasets/dataset.h"

#include "bandit/policy.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/random.h"
#include "datasets/public/clean_text.h"
#include "datasets/public/files.h"
#include "datasets/public/image_features.h"

#include <math.h>
#include <string.h>

static pullarm_status init(pullarm_dataset *dataset, const pullarm_value *options,
                           const pullarm_observer *observer) {
    const pa_dataset_type *type = dataset->type;
    const pa_schema schema = pa_registry_schema(&pa_datasets, &type->component);
    PA_TRY(pa_options_resolve(&schema, options, &dataset->options));
    if (type->length_option && !pa_has(dataset->options, "seed"))
        pa_put_integer(dataset->options, "seed", (int64_t)pa_fresh_seed());
    PA_TRY(pa_value_status(dataset->options));
    dataset->state = pa_allocate(1, type->state_size);
    if (!dataset->state)
        return PULLARM_NO_MEMORY;
    if (type->origin)
        PA_TRY(pa_data_check(dataset, observer));
    PA_TRY(type->open(dataset, observer));
    if (!dataset->name)
        dataset->name = pa_copy_text(type->component.name, strlen(type->component.name));
    if (!dataset->name)
        return PULLARM_NO_MEMORY;
    if (dataset->rows == 0)
        return PA_INVALID("%s has no rows", dataset->name);
    return pa_shape_check(&dataset->shape);
}

pullarm_status pa_dataset_open(const pa_dataset_type *type, const pullarm_value *options,
                               const pullarm_observer *observer, pullarm_dataset **dataset) {
    return pa_dataset_open_from(type, (pa_sources){0}, options, observer, dataset);
}

pullarm_status pa_dataset_open_from(const pa_dataset_type *type, pa_sources sources,
                                    const pullarm_value *options, const pullarm_observer *observer,
                                    pullarm_dataset **dataset) {
    PA_TRY(PA_ALLOC(*dataset, 1));
    (*dataset)->type = type;
    (*dataset)->sources = sources;
    pullarm_value *said = (*dataset)->notes = pa_value_new(PULLARM_LIST);
    pa_notes notes;
    pullarm_status status = init(*dataset, options, pa_notes_keep(&notes, observer, said));
    if (!status)
        status = pa_value_status(said);
    if (status) {
        pullarm_dataset_destroy(*dataset);
        *dataset = NULL;
    }
    return status;
}

pullarm_status pullarm_dataset_open(const char *name, const pullarm_value *options,
                                    const pullarm_observer *observer, pullarm_dataset **dataset) {
    PA_REQUIRE(name);
    PA_REQUIRE(dataset);
    *dataset = NULL;
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    const pa_component *component;
    PA_TRY(pa_registry_find(&pa_datasets, name, &component));
    return pa_dataset_open((const pa_dataset_type *)component, options, &watcher, dataset);
}

void pullarm_dataset_destroy(pullarm_dataset *dataset) {
    if (!dataset)
        return;
    if (dataset->state && dataset->type->release)
        dataset->type->release(dataset->state);
    free(dataset->state);
    free(dataset->name);
    pa_encoding_destroy(dataset->encoding);
    pa_catalogue_destroy(dataset->catalogue);
    pullarm_value_destroy(dataset->feature_names);
    pullarm_value_destroy(dataset->arm_names);
    pullarm_value_destroy(dataset->notes);
    pullarm_value_destroy(dataset->options);
    pullarm_value_destroy(dataset->policy_defaults);
    free(dataset);
}

const char *pa_dataset_arm_name(const pullarm_dataset *dataset, size_t arm) {
    if (dataset->encoding)
        return dataset->encoding->arms.words[arm].name;
    if (dataset->type->arm_names)
        return dataset->type->arm_names[arm];
    return pullarm_value_string(pullarm_value_at(dataset->arm_names, arm));
}

void pa_dataset_put_arm_names(const pullarm_dataset *dataset, pullarm_value *map) {
    const bool named = dataset->encoding || pa_dataset_arm_name(dataset, 0);
    pullarm_value *names = pa_put_new(map, "arm_names", named ? PULLARM_LIST : PULLARM_NULL);
    if (dataset->encoding)
        pa_vocabulary_describe(&dataset->encoding->arms, names);
    for (size_t arm = 0; named && !dataset->encoding && arm < dataset->shape.arms; arm++)
        pa_put_string(names, NULL, pa_dataset_arm_name(dataset, arm));
}

pullarm_status pullarm_dataset_describe(const pullarm_dataset *dataset,
                                        pullarm_value **description) {
    PA_REQUIRE(dataset);
    PA_REQUIRE(description);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_string(map, "name", dataset->name);
    pa_put_copy(map, "options", dataset->options);
    pa_put_integer(map, "rows", (int64_t)dataset->rows);
    pa_shape_describe(&dataset->shape, map);
    pa_dataset_put_arm_names(dataset, map);
    if (dataset->encoding)
        pa_encoding_describe(dataset->encoding, pa_put_new(map, "encoding", PULLARM_MAP));
    return pa_value_finish(map, description);
}

pullarm_status pullarm_dataset_standardize(pullarm_dataset *dataset) {
    PA_REQUIRE(dataset);
    if (!dataset->policy_defaults)
        PA_TRY(pullarm_value_parse("{}", &dataset->policy_defaults));
    return pullarm_value_set(dataset->policy_defaults, "scale", "standard");
}

pullarm_status pullarm_dataset_name_features(pullarm_dataset *dataset, const pullarm_value *names) {
    PA_REQUIRE(dataset);
    PA_REQUIRE(names && !dataset->feature_names);
    return pa_value_copy(names, &dataset->feature_names);
}

pullarm_status pullarm_dataset_name_arms(pullarm_dataset *dataset, const pullarm_value *names) {
    PA_REQUIRE(dataset);
    PA_REQUIRE(pullarm_value_count(names) == dataset->shape.arms && !dataset->arm_names);
    return pa_value_copy(names, &dataset->arm_names);
}

pullarm_status pa_dataset_equip(const pullarm_dataset *dataset, pullarm_policy *policy) {
    if (dataset->feature_names)
        return pullarm_policy_name_features(policy, dataset->feature_names);
    return dataset->encoding ? pa_policy_set_encoding(policy, dataset->encoding, dataset->catalogue)
                             : PULLARM_OK;
}

pullarm_status pa_dataset_check_playable(const pullarm_dataset *dataset) {
    if (dataset->unlabelled)
        return PA_INVALID("this split of %s has no labels, so no choice can be rewarded; take a "
                          "labelled one",
                          dataset->name);
    return PULLARM_OK;
}

pullarm_status pa_rewards_check(const double *rewards, size_t rows, size_t arms) {
    for (size_t at = 0; at < rows * arms; at++)
        if (!(fabs(rewards[at]) <= 1e30))
            return PA_INVALID("rewards: row %zu, arm %zu is %g; rewards must be finite, and at "
                              "most 1e30 in size",
                              at / arms, at % arms, rewards[at]);
    return PULLARM_OK;
}

pullarm_status pa_row_init(pa_row *row, const pa_shape *shape) {
    *row = (pa_row){0};
    PA_TRY(PA_ALLOC(row->shared_room, shape->shared_width));
    PA_TRY(PA_ALLOC(row->column_room, shape->shared_width));
    PA_TRY(PA_ALLOC(row->per_arm_room, shape->arms * shape->per_arm_width));
    PA_TRY(PA_ALLOC(row->reward_room, shape->arms));
    PA_TRY(PA_ALLOC(row->mean_room, shape->arms));
    PA_TRY(PA_ALLOC(row->eligible_room, shape->arms));
    row->context = (pa_context){.arms = shape->arms,
                                .shared = {shape->shared_width, row->shared_room, NULL},
                                .per_arm = {shape->per_arm_width, row->per_arm_room, NULL, NULL}};
    row->rewards = row->reward_room;
    return PULLARM_OK;
}

void pa_row_free(pa_row *row) {
    free(row->shared_room);
    free(row->column_room);
    free(row->per_arm_room);
    free(row->reward_room);
    free(row->mean_room);
    free(row->eligible_room);
}

static void write_row(const pa_shape *shape, const pa_row *row, size_t at,
                      const pullarm_rows *out) {
    if (out->shared)
        pa_vector_to_dense(row->context.shared, shape->shared_width,
                           out->shared + at * shape->shared_width);
    for (size_t arm = 0; out->per_arm && arm < shape->arms; arm++)
        pa_vector_to_dense(pa_matrix_row(&row->context.per_arm, arm), shape->per_arm_width,
                           out->per_arm + (at * shape->arms + arm) * shape->per_arm_width);
    if (out->rewards)
        memcpy(out->rewards + at * shape->arms, row->rewards, shape->arms * sizeof *row->rewards);
}

/* What the row's features were made from. */
static pullarm_status write_original(const pullarm_dataset *dataset, size_t index, size_t at,
                                     const pullarm_rows *out) {
    const pa_dataset_type *type = dataset->type;
    if (out->tokens && !type->tokens)
        return PA_INVALID("%s has no tokens", dataset->name);
    if (out->images && !type->image)
        return PA_INVALID("%s has no images", dataset->name);
    if (out->tokens)
        PA_TRY(type->tokens(dataset, index,
                            out->tokens + at * 3 * pa_get_size(dataset->options, "max_len")));
    if (out->images)
        PA_TRY(type->image(dataset, index, out->images + at * 3 * PA_IMAGE_SIDE * PA_IMAGE_SIDE));
    return PULLARM_OK;
}

static pullarm_status check_index(const pullarm_dataset *dataset, size_t index) {
    if (index >= dataset->rows)
        return PA_INVALID("there is no row %zu: %s has %zu", index, dataset->name, dataset->rows);
    return PULLARM_OK;
}

pullarm_status pullarm_dataset_text(const pullarm_dataset *dataset, size_t index, bool cleaned,
                                    char **text) {
    PA_REQUIRE(dataset);
    PA_REQUIRE(text);
    PA_TRY(check_index(dataset, index));
    if (!dataset->type->text)
        return PA_INVALID("%s has no text", dataset->name);
    const char *written = dataset->type->text(dataset, index);
    if (cleaned)
        return pa_clean_text(written, text);
    *text = pa_copy_text(written, strlen(written));
    return *text ? PULLARM_OK : PULLARM_NO_MEMORY;
}

pullarm_status pullarm_dataset_record(const pullarm_dataset *dataset, size_t index,
                                      pullarm_value **record) {
    PA_REQUIRE(dataset);
    PA_REQUIRE(record);
    *record = NULL;
    PA_TRY(check_index(dataset, index));
    if (!dataset->type->record)
        return PA_INVALID("%s is not a table with named columns", dataset->name);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    const pullarm_status status = dataset->type->record(dataset, index, map);
    if (!status)
        return pa_value_finish(map, record);
    pullarm_value_destroy(map);
    return status;
}

pullarm_status pullarm_dataset_read(const pullarm_dataset *dataset, const size_t *indices,
                                    size_t count, const pullarm_rows *rows) {
    pullarm_rows out;
    PA_REQUIRE(dataset);
    PA_REQUIRE(indices);
    PA_TRY(PA_STRUCT_READ(out, rows));
    for (size_t i = 0; i < count; i++)
        PA_TRY(check_index(dataset, indices[i]));
    pa_row row;
    pullarm_status status = pa_row_init(&row, &dataset->shape);
    for (size_t i = 0; i < count && !status; i++) {
        dataset->type->read(dataset, indices[i], &row);
        write_row(&dataset->shape, &row, i, &out);
        status = row.status ? row.status : write_original(dataset, indices[i], i, &out);
    }
    pa_row_free(&row);
    return status;
}
