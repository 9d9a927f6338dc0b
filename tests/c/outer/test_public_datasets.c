/* The loaders from C, on made-up files, whole and damaged. tests/python holds them to references.
 */
#include "support/testing.h"

#include "base/file.h"
#include "base/random.h"
#include "pullarm/private.h"

#include <jpeglib.h>
#include <pthread.h>

static void put(const char *name, const void *bytes, size_t length) {
    char folder[PA_PATH_SIZE];
    const char *path = scratch_path(name);
    pa_format(folder, sizeof folder, "%.*s", (int)(pa_path_base(path) - path), path);
    assert_ok(pa_make_folders(folder));
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
        fail_at(__FILE__, __LINE__, "cannot write %s", path);
}

static void put_text(const char *name, const char *text) { put(name, text, strlen(text)); }

static pullarm_status open_made_up(const char *name, const char *options,
                                   pullarm_dataset **dataset) {
    return pullarm_dataset_open(name, parsed("{dest_path: \"%s\", %s}", scratch_path(""), options),
                                NULL, dataset);
}

/* Cut short or with bytes changed, the file must load or be refused, and both must happen. */
static void damage(const char *name, const char *options, const char *file, const void *bytes,
                   size_t length) {
    enum { TRIALS = 100 };
    size_t refused = 0;
    for (size_t seed = 0; seed < TRIALS; seed++) {
        pa_rng rng = pa_rng_from(seed, "damage");
        char *copy = memcpy(scratch(length, 1), bytes, length);
        copy[pa_rng_below(&rng, length)] = "\0\n\",;19 \xFF"[seed % 9];
        put(file, copy, seed % 2 ? length : pa_rng_below(&rng, length));
        pullarm_dataset *dataset;
        const pullarm_status status = open_made_up(name, options, &dataset);
        assert_true(status == PULLARM_OK || status == PULLARM_INVALID);
        refused += status != PULLARM_OK;
        pullarm_dataset_destroy(dataset);
    }
    assert_in_range(refused, 1, TRIALS - 1);
}

TEST(movielens_holds_out_the_latest_and_factors_the_rest) {
    static const char ratings[] = "userId,movieId,rating,timestamp\n"
                                  "7,30,4,1\n7,10,4,2\n7,20,4,3\n"
                                  "8,10,4,1\n8,30,4,1\n8,20,4,1\n9,40,4,1\n";
    static const char options[] = "L: 3, k: 1, min_movies: 2, svd_rank: 2";
    static const double history[2][3] = {{1, 1, 0}, {1, 1, 1}};
    put_text("ml-latest-small/ratings.csv", ratings);
    for (int cached = 0; cached < 2; cached++) {
        pullarm_dataset *dataset;
        float users[2][2];
        float movies[2][3][2];
        double rewards[6];
        assert_ok(open_made_up("movielens", options, &dataset));
        assert_ok(pullarm_dataset_read(dataset, (size_t[]){0, 1}, 2,
                                       &(pullarm_rows){sizeof(pullarm_rows), .shared = *users,
                                                       .per_arm = **movies, .rewards = rewards}));
        for (size_t i = 0; i < 6; i++) {
            const float *p = users[i / 3];
            const float *q = movies[i / 3][i % 3];
            assert_close(p[0] * q[0] + p[1] * q[1], history[i / 3][i % 3], 1e-6);
            assert_close(rewards[i], i == 2, 0);
        }
        pullarm_dataset_destroy(dataset);
    }
}

TEST(imdb_gives_text_and_tokens) {
    static const char review[] = "Films @me, www.x.y isn't a fil#m \xE2\x80";
    static const int64_t expected[3][9] = {{2, 4, 5, 1, 1, 1, 4, 3, 0},
                                           {1, 1, 1, 1, 1, 1, 1, 1, 0}};
    put_text("aclImdb/train/neg/0_1.txt", review);
    put_text("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\nfilm\n##s\n");
    pullarm_dataset *dataset;
    int64_t tokens[3][9];
    char *text;
    assert_ok(open_made_up("imdb", "max_len: 9", &dataset));
    assert_ok(pullarm_dataset_read(dataset, (size_t[]){0}, 1,
                                   &(pullarm_rows){sizeof(pullarm_rows), .tokens = *tokens}));
    assert_memory_equal(tokens, expected, sizeof tokens);
    assert_ok(pullarm_dataset_text(dataset, 0, false, &text));
    assert_string_equal(text, review);
    pullarm_free(text);
    assert_invalid(pullarm_dataset_text(dataset, 1, false, &text), "no row 1");
    assert_invalid(
        pullarm_dataset_read(dataset, (size_t[]){0}, 1,
                             &(pullarm_rows){sizeof(pullarm_rows), .images = &(float){0}}),
        "imdb has no images");
    pullarm_dataset_destroy(dataset);
}

static void *read_tokens(void *dataset) {
    int64_t tokens[3][3];
    const pullarm_rows rows = {sizeof rows, .tokens = *tokens};
    return !pullarm_dataset_read(dataset, (size_t[]){0}, 1, &rows) && tokens[0][1] == 3 ? dataset
                                                                                        : NULL;
}

TEST(threads_share_the_vocabulary_that_loads_late) {
    put_text("aclImdb/test/pos/0_9.txt", "Film");
    put_text("vocab.txt", "[UNK]\n[CLS]\n[SEP]\nfilm\n");
    pullarm_dataset *dataset;
    pthread_t threads[3];
    assert_ok(open_made_up("imdb", "partition: test, max_len: 3", &dataset));
    for (size_t i = 0; i < PA_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_tokens, dataset), 0);
    for (size_t i = 0; i < PA_COUNT(threads); i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    pullarm_dataset_destroy(dataset);
}

/* Black above and white below. */
static size_t make_jpeg(unsigned char **bytes) {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    unsigned long length = 0;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, bytes, &length);
    jpeg.image_width = jpeg.image_height = 64;
    jpeg.input_components = 1;
    jpeg.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < 64; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){memset(scratch(64, 1), y < 32 ? 0 : 255, 64)}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return length;
}

TEST(tiny_imagenet_gives_full_images) {
    static const char options[] = "split: val, max_classes: 2";
    static const char notes[] = "val_9.JPEG\tn1\t0\nval_0.JPEG\tn2\t0\n";
    static const char image_file[] = "tiny-imagenet-200/val/images/val_0.JPEG";
    static const char notes_file[] = "tiny-imagenet-200/val/val_annotations.txt";
    unsigned char *jpeg = NULL;
    const size_t length = make_jpeg(&jpeg);
    put(image_file, jpeg, length);
    put_text(notes_file, notes);
    pullarm_dataset *dataset;
    static float image[3][64][64];
    double rewards[2];
    assert_ok(open_made_up("tiny_imagenet", options, &dataset));
    assert_ok(pullarm_dataset_read(
        dataset, (size_t[]){0}, 1,
        &(pullarm_rows){sizeof(pullarm_rows), .rewards = rewards, .images = **image}));
    assert_true(rewards[0] == 0 && rewards[1] == 1);
    assert_close(image[0][0][63], -0.485 / 0.229, 0.02); /* one level */
    assert_close(image[2][63][0], (1 - 0.406) / 0.225, 0.02);
    pullarm_dataset_destroy(dataset);
    damage("tiny_imagenet", options, notes_file, notes, strlen(notes));
    put_text(notes_file, notes);
    damage("tiny_imagenet", options, image_file, jpeg, length);
    free(jpeg);
}

int main(void) {
    uses_threads();
    setenv("PULLARM_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(movielens_holds_out_the_latest_and_factors_the_rest),
        cmocka_unit_test(imdb_gives_text_and_tokens),
        cmocka_unit_test(threads_share_the_vocabulary_that_loads_late),
        cmocka_unit_test(tiny_imagenet_gives_full_images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
