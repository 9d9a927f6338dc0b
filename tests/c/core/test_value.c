#include "base/number.h"
#include "base/random.h"
#include "support/testing.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_reads_as(const char *text, const char *json) {
    char *written = NULL;
    assert_ok(pullarm_value_format(parsed("%s", text), &written));
    assert_string_equal(written, json);
    pullarm_free(written);
}

TEST(words_and_json_read_alike) {
    assert_reads_as("{a: [1, 2.5, -3e2], b: two words , 'c': null, d: True,}",
                    "{\"a\": [1, 2.5, -300.0], \"b\": \"two words\", \"c\": null, \"d\": true}");
    assert_reads_as("1e-5", "1e-05");
    assert_reads_as("a,b: c", "\"a,b: c\"");
    assert_reads_as("\"7\"", "\"7\"");
}

TEST(strings_survive_whatever_they_hold) {
    assert_reads_as("\"\\u00e9\\ud83d\\ude00\\n\\u001b\\u0000\"", "\"é😀\\n\\u001b\\u0000\"");
    assert_reads_as("\"\\ud800!\"", "\"\xEF\xBF\xBD!\"");
    assert_reads_as("\"a\xFFz\"", "\"a\\ufffdz\"");
}

TEST(bad_text_is_named) {
    pullarm_value *value = NULL;
    assert_invalid(pullarm_value_parse("[1, 2", &value), "expected ',' or ']', but the text ends");
    assert_invalid(pullarm_value_parse("{a 1}", &value), "expected ':' at character 5");
    assert_invalid(pullarm_value_parse("\"a\\q\"", &value), "an escape");
    assert_invalid(pullarm_value_parse("[1] 2", &value), "expected the end");
    assert_invalid(pullarm_value_parse(" ", &value), "expected a value");
    char deep[1000] = {0};
    memset(deep, '[', sizeof deep - 1);
    assert_invalid(pullarm_value_parse(deep, &value), "at most 64 deep");
    assert_null(value);
}

TEST(doubles_read_back_exactly_and_as_strtod_reads_them) {
    pa_rng rng = pa_rng_from(1, "numbers");
    for (int i = 0; i < 20000; i++) {
        const uint64_t bits = pa_rng_bits(&rng);
        double x = (double)(bits % 100000000) / 1e4;
        if (i % 2)
            memcpy(&x, &bits, sizeof x);
        if (!isfinite(x))
            continue;
        char text[PA_NUMBER_SIZE];
        double back = 0;
        pa_format_real(text, x);
        assert_true(pa_parse_real(text, strlen(text), &back));
        assert_close(back, x, 0);
        assert_close(strtod(text, NULL), x, 0);
    }
}

TEST(numbers_are_written_for_people) {
    char text[PA_NUMBER_SIZE];
    assert_string_equal(pa_format_real(text, 0.1), "0.1");
    assert_string_equal(pa_format_real(text, 5e-324), "5e-324");
    assert_string_equal(pa_format_real(text, 1e16), "1e+16");
    assert_string_equal(pa_format_grouped(text, -123456.78, 1), "-123,456.8");
    assert_string_equal(pa_format_grouped(text, 999.6, 0), "1,000");
}

TEST(integers_stop_at_their_range) {
    int64_t n = 0;
    assert_true(pa_parse_integer("-9223372036854775808", 20, &n) && n == INT64_MIN);
    assert_false(pa_parse_integer("9223372036854775808", 19, &n));
    assert_false(pa_parse_integer("-", 1, &n));
}

TEST(messages_hold_no_control_codes) {
    pullarm_fail(PULLARM_FAILED, "a\x1b[2J\xc2\x9b é");
    assert_string_equal(pullarm_last_error(), "a\\x1b[2J\\xc2\\x9b é");
}

static pullarm_value *make_letter(const void *letters, size_t index) {
    return pa_value_new_string((const char *)letters + index, 1);
}

TEST(a_lazy_list_is_written_and_copied_whole) {
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pullarm_value *copy = NULL;
    char *json = NULL;
    pa_put_lazy(map, "some", (pa_lazy_items){make_letter, "abcd", 1, 3});
    assert_ok(pullarm_value_format(map, &json));
    assert_string_equal(json, "{\"some\": [\"b\", \"c\"]}");
    assert_ok(pa_value_copy(map, &copy));
    assert_true(pa_value_hash(copy, 0) == pa_value_hash(parsed("%s", json), 0));
    pullarm_free(json);
    pullarm_value_destroy(copy);
    pullarm_value_destroy(map);
}

TEST(the_head_of_a_map_is_read_without_the_rest) {
    static const char text[] = "{\n \"a\": [1], \"b\": \"x\", \"c\": [2, ";
    pullarm_value *head = NULL;
    assert_ok(pa_value_parse_head(text, strlen(text), 2, &head));
    assert_true(pa_value_hash(head, 0) == pa_value_hash(parsed("{a: [1], b: x}"), 0));
    pullarm_value_destroy(head);
    assert_invalid(pa_value_parse_head(text, strlen(text), 3, &head), "the text ends");
    assert_invalid(pa_value_parse_head("[1]", 3, 1, &head), "expected a member");
}

TEST(getting_a_key_that_is_not_there_aborts) {
    const pullarm_value *map = parsed("{seeds: 3}");
    assert_int_equal(pa_find_size(map, "seed"), 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit((int)pa_get_size(map, "seed"));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lazy_list_is_written_and_copied_whole),
        cmocka_unit_test(the_head_of_a_map_is_read_without_the_rest),
        cmocka_unit_test(words_and_json_read_alike),
        cmocka_unit_test(strings_survive_whatever_they_hold),
        cmocka_unit_test(bad_text_is_named),
        cmocka_unit_test(doubles_read_back_exactly_and_as_strtod_reads_them),
        cmocka_unit_test(numbers_are_written_for_people),
        cmocka_unit_test(integers_stop_at_their_range),
        cmocka_unit_test(messages_hold_no_control_codes),
        cmocka_unit_test(getting_a_key_that_is_not_there_aborts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
