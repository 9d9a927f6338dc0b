/* The files of the public datasets. The first byte picks the one that the rest stands in for. */
#include "base/file.h"
#include "datasets.h"

#include <glob.h>

#define MOVIELENS "L: 3, k: 1, min_movies: 2, svd_rank: 2"
#define PUT(name, literal) fuzz_file(name, literal, sizeof(literal) - 1)

static pullarm_dataset *open_here(const char *name, const char *options) {
    return open_dataset(name, options, "dest_path", fuzz_path(""));
}

static pullarm_dataset *open_mnist(const char *name, const char *bytes, size_t length) {
    static const char image[16 + 28 * 28] = "\0\0\x08\x03\0\0\0\x01\0\0\0\x1c\0\0\0\x1c";
    PUT("train-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x07");
    PUT("t10k-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x03");
    fuzz_file("train-images-idx3-ubyte", image, sizeof image);
    fuzz_file("t10k-images-idx3-ubyte", image, sizeof image);
    fuzz_file(name, bytes, length);
    return open_here("mnist", "");
}

static pullarm_dataset *idx_labels(const char *bytes, size_t length) {
    return open_mnist("train-labels-idx1-ubyte", bytes, length);
}

static pullarm_dataset *idx_images(const char *bytes, size_t length) {
    return open_mnist("train-images-idx3-ubyte", bytes, length);
}

static pullarm_dataset *statlog(const char *bytes, size_t length) {
    fuzz_file("shuttle.trn", bytes, length);
    PUT("shuttle.tst", "1 2 3 4 5 6 7 8 9 1\n");
    return open_here("statlog", "");
}

static pullarm_dataset *covertype(const char *bytes, size_t length) {
    fuzz_file("covtype.data", bytes, length);
    return open_here("covertype", "");
}

static pullarm_dataset *ratings(const char *bytes, size_t length) {
    fuzz_file("ratings.csv", bytes, length);
    return open_here("movielens", MOVIELENS ", store_features: false");
}

/* A cache that is refused is made again, so the dataset opens whatever it holds. */
static pullarm_dataset *feature_cache(const char *bytes, size_t length) {
    PUT("ratings.csv", "7,30,4,1\n7,10,4,2\n7,20,4,3\n8,10,4,1\n8,30,4,1\n8,20,4,1\n");
    pullarm_dataset_destroy(open_here("movielens", MOVIELENS));
    char name[64];
    glob_t found;
    fuzz_assert(glob(fuzz_path("movielens/features-*"), 0, NULL, &found) == 0);
    pa_format(name, sizeof name, "movielens/%s", pa_path_base(found.gl_pathv[0]));
    globfree(&found);
    fuzz_file(name, fuzz_sealed(bytes, length), length);
    pullarm_dataset *dataset = open_here("movielens", MOVIELENS);
    fuzz_assert(dataset);
    return dataset;
}

/* The bytes are both the vocabulary and a review. */
static pullarm_dataset *wordpiece(const char *bytes, size_t length) {
    enum { LENGTH = 40 };
    fuzz_file("vocab.txt", bytes, length);
    fuzz_file("aclImdb/train/pos/0_9.txt", bytes, length);
    pullarm_dataset *dataset = open_here("imdb", "max_len: 40, hash_bits: 6");
    int64_t tokens[3][LENGTH];
    const pullarm_rows rows = {sizeof rows, .tokens = *tokens};
    if (dataset && accepted(pullarm_dataset_read(dataset, (size_t[]){0}, 1, &rows)))
        for (size_t i = 0; i < LENGTH; i++)
            fuzz_assert(tokens[0][i] >= 0 && (size_t)tokens[0][i] < length &&
                        tokens[1][i] <= (i ? tokens[1][i - 1] : 1));
    return dataset;
}

/* The picture is no JPEG, which shows only after its class has been looked up. */
static pullarm_dataset *annotations(const char *bytes, size_t length) {
    fuzz_file("tiny-imagenet-200/val/val_annotations.txt", bytes, length);
    PUT("tiny-imagenet-200/val/images/a.JPEG", "x");
    return open_here("tiny_imagenet", "split: val, max_classes: 2");
}

void fuzz(const char *bytes, size_t length) {
    static pullarm_dataset *(*const readers[])(const char *, size_t) = {
        idx_labels, idx_images, statlog, covertype, ratings, feature_cache, wordpiece, annotations};
    if (length == 0)
        return;
    pullarm_dataset *dataset = readers[(uint8_t)*bytes % PA_COUNT(readers)](bytes + 1, length - 1);
    if (dataset)
        check_rows(dataset);
    pullarm_dataset_destroy(dataset);
}
