/* Loading tables and datasets, with each allocation failing in turn. */
#include "support/starving.h"

#include "base/file.h"
#include "base/random.h"
#include "datasets/dataset.h"

typedef struct request {
    const char *name;
    const pullarm_value *options;
} request;

static pullarm_status read_all(const pullarm_dataset *dataset, uint64_t *answer) {
    int64_t tokens[3 * 8] = {0};
    pullarm_value *description;
    pullarm_value *record = NULL;
    PA_TRY(pa_dataset_checksum(dataset, answer));
    if (dataset->type->tokens)
        PA_TRY(pullarm_dataset_read(dataset, (size_t[]){0}, 1,
                                    &(pullarm_rows){sizeof(pullarm_rows), .tokens = tokens}));
    if (dataset->type->record)
        PA_TRY(pullarm_dataset_record(dataset, 1, &record));
    *answer = pa_value_hash(record, pa_hash(tokens, sizeof tokens, *answer));
    pullarm_value_destroy(record);
    PA_TRY(pullarm_dataset_describe(dataset, &description));
    *answer = pa_value_hash(description, *answer);
    pullarm_value_destroy(description);
    return PULLARM_OK;
}

static pullarm_status load(const void *input, uint64_t *answer) {
    const request *asked = input;
    pullarm_dataset *dataset;
    PA_TRY(pullarm_dataset_open(asked->name, asked->options, NULL, &dataset));
    const pullarm_status status = read_all(dataset, answer);
    pullarm_dataset_destroy(dataset);
    return status;
}

static const char *put(const char *name, const char *text) {
    const char *path = scratch_path(name);
    assert_ok(pa_file_write(path, text, strlen(text)));
    return path;
}

static void starve_table(const char *text, const char *options) {
    const request asked = {"table", parsed("{path: \"%s\", %s}", put("table", text), options)};
    fail_each_allocation(load, &asked);
}

static void starve_public(const char *name, const char *options) {
    const request asked = {name, parsed("{dest_path: \"%s\", %s}", scratch_path(""), options)};
    fail_each_allocation(load, &asked);
}

TEST(tables) {
    starve_table("Sales, by city\n\ny;n;n;at;city\n"
                 "a;1,5;1;2024-01-31;\"Köln;\"\nb;2;2;;Bonn\na;x;3;2024-02-01;bonn\n"
                 "Total;3,5;6;;\n",
                 "label: y, missing: x, ignore: n.1, max_categories: 1");
    starve_table("a b t\n1 0 \"x y\"\n0 1 z\n", "rewards: [a, b], types: {t: text}");
    starve_table("a,b,c,d,v,for\n1,,3,4,[1 2],26:00:00\n0,1,2,3,,1:00:00\n",
                 "rewards: [a, b], costs: [c, d]");
    starve_table("1,2 |n a b:2\n2 |n b a a\n", "label: 1");
    starve_table("@relation r\n@attribute t string\n@attribute at date\n@attribute y {a, 'b c'}\n"
                 "@data\n'x y', 2024-01-31, a\n{0 z, 1 ?, 2 'b c'}\n",
                 "label: y, types: {t: text}");
    starve_table("1 1:1 3:2\n2 2:1 1:4\n", "label: 1");
}

TEST(public_datasets) {
    put("shuttle.trn", "1 2 3 4 5 6 7 8 9 1\n");
    put("shuttle.tst", "1 2 3 4 5 6 7 8 9 7\n");
    starve_public("statlog", "");
    put("ratings.csv", "7,30,4,1\n7,10,4,2\n7,20,4,3\n8,10,4,1\n8,30,4,1\n8,20,4,1\n");
    starve_public("movielens", "L: 3, k: 1, min_movies: 2, svd_rank: 2, store_features: false");
    starve_public("movielens", "L: 3, k: 1, min_movies: 2, svd_rank: 2");
    assert_ok(pa_make_folders(scratch_path("aclImdb/train/pos")));
    put("aclImdb/train/pos/0_9.txt", "Good films");
    put("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\nfilm\n##s\n");
    starve_public("imdb", "max_len: 8, hash_bits: 4");
}

TEST(drawn_datasets) {
    static const char *const names[] = {"synthetic_cubic", "gaussian_arms", "bernoulli_arms"};
    for (size_t i = 0; i < PA_COUNT(names); i++) {
        const request asked = {names[i], parsed("{seed: 1, num_samples: 3}")};
        fail_each_allocation(load, &asked);
    }
}

int main(void) {
    setenv("PULLARM_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables),
        cmocka_unit_test(public_datasets),
        cmocka_unit_test(drawn_datasets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
