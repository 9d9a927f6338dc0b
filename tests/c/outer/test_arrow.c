/* Arrow's C Data Interface, with batches that are laid out by hand as its specification says. */
#include "datasets/dataset.h"
#include "pullarm/pullarm.h"
#include "support/starving.h"
#include "support/testing.h"

enum { COLUMNS = 5, ROWS = 4 };

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_array(struct ArrowArray *array) { array->release = NULL; }

/* The batch skips one row, and `x` another. Its second value that counts is null. */
static const double xs[] = {99, 99, 1, 99, 3, 8};
static const uint8_t x_validity[] = {0x37};
static const int8_t codes[] = {0, 1, 0, 1, 1};
static const int32_t city_bounds[] = {0, 2, 6};
static const float items[] = {9, 9, 1, 2, 3, 4, 5, 6, 7, 8};
static const uint8_t truths[] = {0x0A};
static const int64_t arms[] = {9, 7, 5, 7, 5};

static struct ArrowSchema city_type = {"u", .release = release_schema};
static struct ArrowSchema item_type = {"f", .release = release_schema};
static struct ArrowSchema *item_types[] = {&item_type};
static struct ArrowSchema types[COLUMNS] = {
    {"g", "x", .release = release_schema},
    {"c", "city", .dictionary = &city_type, .release = release_schema},
    {"+w:2", "v", .n_children = 1, .children = item_types, .release = release_schema},
    {"b", "reward", .release = release_schema},
    {"l", "action", .release = release_schema}};
static struct ArrowSchema *type_list[] = {types, types + 1, types + 2, types + 3, types + 4};
static const struct ArrowSchema schema = {"+s", .n_children = COLUMNS, .children = type_list,
                                          .release = release_schema};

static const void *buffers[][3] = {{x_validity, xs}, {NULL, codes}, {NULL},
                                   {NULL, truths},   {NULL, arms},  {NULL, city_bounds, "NAOslo"},
                                   {NULL, items}};
static struct ArrowArray cities = {2, .n_buffers = 3, .buffers = buffers[5]};
static struct ArrowArray item_array = {10, .n_buffers = 2, .buffers = buffers[6]};
static struct ArrowArray *item_arrays[] = {&item_array};
static struct ArrowArray columns[COLUMNS] = {
    {5, .null_count = -1, .offset = 1, .n_buffers = 2, .buffers = buffers[0]},
    {5, .n_buffers = 2, .buffers = buffers[1], .dictionary = &cities},
    {5, .n_buffers = 1, .n_children = 1, .buffers = buffers[2], .children = item_arrays},
    {5, .n_buffers = 2, .buffers = buffers[3]},
    {5, .n_buffers = 2, .buffers = buffers[4]}};
static struct ArrowArray *column_list[] = {columns, columns + 1, columns + 2, columns + 3,
                                           columns + 4};
static const struct ArrowArray batch = {ROWS,
                                        .offset = 1,
                                        .n_buffers = 1,
                                        .n_children = COLUMNS,
                                        .buffers = buffers[2],
                                        .children = column_list,
                                        .release = release_array};

/* x and its mark, Oslo and NA, and v. */
static const float expected[ROWS][6] = {
    {1, 0, 1, 0, 1, 2}, {4, 1, 0, 1, 3, 4}, {3, 0, 1, 0, 5, 6}, {8, 0, 1, 0, 7, 8}};

typedef struct source {
    size_t batches, growth, left, open_streams;
} source;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    (void)stream;
    *out = schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    source *self = stream->private_data;
    *out = self->left ? batch : (struct ArrowArray){0};
    self->left -= self->left > 0;
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((source *)stream->private_data)->open_streams--;
    stream->release = NULL;
}

static pullarm_status open_stream(void *user, struct ArrowArrayStream *stream) {
    source *self = user;
    self->left = self->batches;
    self->batches += self->growth;
    self->open_streams++;
    *stream = (struct ArrowArrayStream){get_schema, get_next, NULL, release_stream, self};
    return PULLARM_OK;
}

static pullarm_status open_dataset(source *from, pullarm_dataset **dataset) {
    static const pullarm_value *options;
    options = options ? options : parsed("{label: action, ignore: [reward]}");
    const pullarm_table table = {sizeof table, "made", open_stream, from};
    const pullarm_status status = pullarm_dataset_from_table(&table, NULL, options, NULL, dataset);
    assert_int_equal(from->open_streams, 0);
    return status;
}

TEST(offsets_bitmaps_and_dictionaries_are_honoured) {
    pullarm_dataset *dataset;
    float features[ROWS][6];
    double rewards[ROWS][2];
    assert_ok(open_dataset(&(source){.batches = 2}, &dataset));
    assert_ok(pullarm_dataset_read(
        dataset, (const size_t[]){4, 5, 6, 7}, ROWS,
        &(pullarm_rows){sizeof(pullarm_rows), *features, .rewards = *rewards}));
    assert_memory_equal(features, expected, sizeof expected);
    for (size_t row = 0; row < ROWS; row++)
        assert_close(rewards[row][1], arms[1 + row] == 7, 0);
    pullarm_dataset_destroy(dataset);
}

TEST(a_batch_is_served_as_it_was_trained_on_and_changes_no_policy) {
    pullarm_dataset *dataset;
    pullarm_results *results;
    pullarm_policy *policy;
    pullarm_encoder *encoder;
    const pullarm_contexts *contexts;
    char *bytes[2];
    size_t lengths[2];
    assert_ok(open_dataset(&(source){.batches = 2}, &dataset));
    assert_ok(
        pullarm_run(parsed("{policies: [lin_ucb], seeds: 1, save: \"%s\"}", scratch_path("p")),
                    dataset, NULL, &results));
    assert_ok(pullarm_policy_load(scratch_path("p"), &policy));
    assert_ok(pullarm_policy_resume(policy));
    assert_ok(pullarm_encoder_create(&encoder));
    assert_ok(pullarm_policy_serialize(policy, &bytes[0], &lengths[0]));
    assert_ok(pullarm_encode_batch(encoder, policy, &schema, &batch, &contexts));
    assert_ok(pullarm_policy_serialize(policy, &bytes[1], &lengths[1]));
    assert_int_equal(lengths[0], lengths[1]);
    assert_memory_equal(bytes[0], bytes[1], lengths[0]);
    float features[ROWS][6] = {{0}};
    const pullarm_matrix *rows = &contexts->shared;
    for (size_t row = 0; row < ROWS; row++)
        for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
            features[row][rows->columns[at]] = rows->values[at];
    assert_memory_equal(features, expected, sizeof expected);

    struct ArrowArray longer = batch;
    longer.length++;
    assert_invalid(pullarm_encode_batch(encoder, policy, &schema, &longer, &contexts),
                   "'x' does not fit");
    PA_FREE_ALL(bytes[0], bytes[1]);
    pullarm_encoder_destroy(encoder);
    pullarm_policy_destroy(policy);
    pullarm_results_destroy(results);
    pullarm_dataset_destroy(dataset);
}

TEST(a_log_is_evaluated) {
    source from = {.batches = 50};
    pullarm_value *evaluation;
    assert_ok(
        pullarm_evaluate_table(parsed("{policies: ['always:7'], propensity: estimate}"),
                               &(pullarm_table){sizeof(pullarm_table), "made", open_stream, &from},
                               NULL, NULL, &evaluation));
    assert_int_equal(pa_get_integer(evaluation, "rows"), 200);
    assert_close(pa_get_real(pa_member(evaluation, "logger"), "value"), 0.5, 1e-12);
    assert_int_equal(from.open_streams, 0);
    pullarm_value_destroy(evaluation);
}

TEST(streams_that_differ_are_refused) {
    pullarm_dataset *dataset;
    assert_invalid(open_dataset(&(source){.batches = 2, .growth = 1}, &dataset), "has changed");
    assert_invalid(open_dataset(&(source){.batches = 2, .growth = SIZE_MAX}, &dataset),
                   "has changed");
}

static pullarm_status load(const void *user, uint64_t *answer) {
    (void)user;
    pullarm_dataset *dataset;
    pullarm_status status = open_dataset(&(source){.batches = 2}, &dataset);
    if (!status)
        status = pa_dataset_checksum(dataset, answer);
    pullarm_dataset_destroy(dataset);
    return status;
}

TEST(any_allocation_may_fail) { fail_each_allocation(load, NULL); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_bitmaps_and_dictionaries_are_honoured),
        cmocka_unit_test(a_batch_is_served_as_it_was_trained_on_and_changes_no_policy),
        cmocka_unit_test(a_log_is_evaluated),
        cmocka_unit_test(streams_that_differ_are_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
