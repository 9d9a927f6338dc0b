/* Reading tables: records, streams, and whatever a damaged file may hold. */
#include "base/file.h"
#include "base/random.h"
#include "datasets/dataset.h"
#include "formats/csv/csv.h"
#include "formats/open.h"
#include "support/testing.h"

static const char *written(const pa_text *text) {
    static const char *path;
    path = path ? path : scratch_path("table");
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(text->data, 1, text->length, file), text->length);
    assert_int_equal(fclose(file), 0);
    return path;
}

TEST(records_split_as_a_plain_loop_would) {
    pa_rng rng = pa_rng_from(3, "records");
    for (size_t length = 0; length < 2000; length++) {
        char text[200];
        pa_cell cells[sizeof text + 1];
        for (size_t i = 0; i < length % sizeof text; i++)
            text[i] = ",,-+a\xAC "[pa_rng_below(&rng, length % 2 ? 7 : 5)];
        const char *end = text + length % sizeof text;
        const size_t count = pa_csv_record_split(
            (pa_csv_record){text, (size_t)(end - text), 1, ','}, cells, PA_COUNT(cells));
        size_t index = 0;
        for (const char *at = text, *begin = text; at <= end; at++)
            if (at == end || *at == ',') {
                assert_true(pa_cells_equal(cells[index++],
                                           pa_cell_trim((pa_cell){begin, (size_t)(at - begin)})));
                begin = at + 1;
            }
        assert_int_equal(count, index);
    }
}

TEST(a_stream_gives_every_row_in_each_pass) {
    enum { ROWS = 4000, WIDTH = 400 }; /* many batches */
    pa_text bytes = {0};
    for (size_t row = 0; row <= ROWS; row++) {
        pa_text_printf(&bytes, row ? "%zu,5" : "reward", row);
        for (size_t column = 1; column < WIDTH; column++)
            pa_text_add(&bytes, row ? ";1" : ";x");
        pa_text_add(&bytes, "\n");
    }
    pa_text_add(&bytes, "Total");
    for (size_t column = 1; column < WIDTH; column++)
        pa_text_add(&bytes, ";4000");
    pullarm_value *options;
    pa_table table;
    const char *path = written(&bytes);
    assert_ok(pa_options_resolve(&(pa_schema){"log", {pa_table_options}}, NULL, &options));
    assert_ok(
        pa_table_open(&table, &(pa_table_request){&path, 1, .options = options, .streamed = 100}));
    assert_ok(pa_table_claim(&table, 0, PA_USE_AMOUNTS, true));
    const pa_column column = pa_table_column(&table, 0);
    for (size_t pass = 0; pass < 2; pass++) {
        size_t row = 0;
        for (const pa_record_batch *batch;;) {
            double rewards[PA_BATCH_ROWS];
            assert_ok(pa_table_next(&table, &batch));
            if (!batch)
                break;
            assert_ok(pa_column_measures(&column, &table.missing, batch, rewards));
            for (size_t i = batch->begin; i < batch->end; i++) {
                assert_int_equal(batch->lines[i], ++row + 1);
                assert_close(rewards[i - batch->begin], (double)row + 0.5, 0);
            }
        }
        assert_int_equal(row, ROWS);
        assert_ok(pa_table_rewind(&table));
    }
    pa_table_close(&table);
    pullarm_value_destroy(options);
    pa_text_free(&bytes);
}

static void damage(pa_rng *rng, const char *sample, pa_text *out) {
    static const char *const pieces[] = {"\"",   ",",    ";",    "\t",       " ", "\n",      "\r",
                                         "#",    "\\",   ":",    ".",        "-", "Total",   "NA",
                                         "1e40", "\xFF", "\xE2", "\xCC\x81", "(", "99999999"};
    const size_t odds = 10 + pa_rng_below(rng, 200);
    const size_t length =
        pa_rng_below(rng, 4) ? strlen(sample) : 1 + pa_rng_below(rng, strlen(sample));
    out->length = 0;
    for (size_t i = 0; i < length; i++) {
        if (pa_rng_below(rng, odds) == 0)
            pa_text_add(out, pieces[pa_rng_below(rng, PA_COUNT(pieces))]);
        pa_text_append(out, sample + i, pa_rng_below(rng, odds) != 0);
    }
}

static void check_rows(const pullarm_dataset *dataset) {
    pa_row row;
    assert_ok(pa_row_init(&row, &dataset->shape));
    for (size_t index = 0; index < dataset->rows; index++) {
        dataset->type->read(dataset, index, &row);
        const pa_vector x = row.context.shared;
        for (size_t i = 0; i < x.count; i++)
            assert_true(isfinite(x.values[i]) && x.columns[i] < dataset->shape.shared_width &&
                        (i == 0 || x.columns[i] > x.columns[i - 1]));
        pullarm_value *record;
        assert_ok(pullarm_dataset_record(dataset, index, &record));
        pullarm_value_destroy(record);
    }
    pa_row_free(&row);
}

TEST(damaged_files_load_soundly_or_are_refused) {
    static const char *const samples[] = {
        "y,n,at,c\na,1.5,2024-01-31 10:00,\"x, y\"\nb,$2,1/2/24,z\na,,1 May 2024,\"p\nq\"\n",
        "Report\n\ny;n;m\n;kg;m\na;1,5;1.000\nb;2;(3)\na;4;5\nb;7;8\nTotal;14,5;1\n",
        "# y n m\n1 2 3\n2  4 5\n1 6 7\n",
        "1,2 |n a:0.5 b |m c\n2 'tag |n a:2\n1 |m c:-1\n",
        "@relation r\n@attribute y {a,b}\n@attribute n real\n@data\na,1\nb,?\n{0 b,1 2}\n",
        "1 1:0.5 3:2 # x\n-1 qid:3 2:1 1:4\n1 7:1e-3\n",
    };
    pa_rng rng = pa_rng_from(4, "damage");
    pa_text bytes = {0};
    size_t loaded = 0;
    for (size_t trial = 0; trial < 1000; trial++) {
        damage(&rng, samples[trial % PA_COUNT(samples)], &bytes);
        const pullarm_value *options = parsed("{path: \"%s\", label: 1}", written(&bytes));
        pullarm_dataset *dataset;
        const pullarm_status status = pullarm_dataset_open("table", options, NULL, &dataset);
        assert_true(status == PULLARM_OK || status == PULLARM_INVALID);
        if (!status)
            check_rows(dataset);
        loaded += !status;
        pullarm_dataset_destroy(dataset);
    }
    assert_true(loaded > 200 && loaded < 800);
    pa_text_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_split_as_a_plain_loop_would),
        cmocka_unit_test(a_stream_gives_every_row_in_each_pass),
        cmocka_unit_test(damaged_files_load_soundly_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
