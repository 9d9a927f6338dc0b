/* YAML 1.1's spellings, which Calvera's files may use. */
#include "base/options.h"
#include "io/yaml.h"
#include "support/testing.h"

static const pullarm_option options[] = {
    {"flag", PULLARM_BOOL, "true", NULL, ""},
    {"header", PULLARM_BOOL | PULLARM_STRING, "auto", "auto", ""},
    {"rounds", PULLARM_INTEGER | PULLARM_STRING, "1", "all|[1, 1e6]", ""},
    {"rate", PULLARM_REAL, "0.5", NULL, ""},
    {"widths", PULLARM_LIST, "[]", "[1, inf)", ""},
    {"label", PULLARM_STRING | PULLARM_INTEGER, "y", NULL, ""},
    {"names", PULLARM_LIST, "[]", NULL, ""},
    {0},
};

/* The one option that `yaml` sets must resolve to `json`. */
static pullarm_status resolve(const char *yaml, const char *json) {
    pullarm_value *given;
    pullarm_value *resolved;
    assert_ok(pa_yaml_parse(yaml, strlen(yaml), &given));
    const pullarm_status status =
        pa_options_resolve(&(pa_schema){"test", {options}}, given, &resolved);
    if (!status) {
        const pullarm_value *value = pa_member(resolved, given->items[0]->key);
        pa_text text = {0};
        pa_value_write(&text, value);
        assert_string_equal(text.data, json);
        if (value->type == PULLARM_BOOL)
            assert_int_equal(pa_option_is_true(given->items[0]), value->integer);
        pa_text_free(&text);
    }
    pullarm_value_destroy(resolved);
    pullarm_value_destroy(given);
    return status;
}

TEST(booleans_and_numbers_take_them) {
    static const char *const cases[][2] = {
        {"flag: no", "false"},         {"flag: Off", "false"},
        {"flag: YES", "true"},         {"flag: on", "true"},
        {"flag: !!bool yes", "true"},  {"flag: !!bool 'true'", "true"},
        {"header: no", "false"},       {"rounds: 1_000", "1000"},
        {"rounds: !!int '12'", "12"},  {"rate: -1_000.2_5", "-1000.25"},
        {"rate: 1_000", "1000.0"},     {"rate: !!float 1", "1.0"},
        {"widths: [1_024]", "[1024]"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        assert_ok(resolve(cases[i][0], cases[i][1]));
}

TEST(text_stays_text) {
    assert_ok(resolve("label: no", "\"no\""));
    assert_ok(resolve("label: 2024_01", "\"2024_01\""));
    assert_ok(resolve("label: !!str 3", "\"3\""));
    assert_ok(resolve("names: [NO]", "[\"NO\"]"));
    assert_ok(resolve("names: [1_2]", "[\"1_2\"]"));
}

TEST(other_words_are_still_refused) {
    static const char *const cases[] = {"flag: nope",       "flag: 1_0",         "rounds: no",
                                        "rounds: _1",       "rounds: 1_000x",    "rounds: '12'",
                                        "rounds: 1_0.5",    "rounds: 2_000_000", "rate: !!float x",
                                        "widths: [1_0, on]"};
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        assert_invalid(resolve(cases[i], ""), "it must be");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(booleans_and_numbers_take_them),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(other_words_are_still_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
