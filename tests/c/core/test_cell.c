/* Numbers, dates and words as people write them. */
#include "base/number.h"
#include "base/random.h"
#include "support/testing.h"
#include "table/vocabulary.h"

#include <time.h>

static double number_in(const char *text, bool comma, const char *unit) {
    double value;
    char found[PA_UNIT_SIZE];
    if (!pa_cell_number(pa_cell_of(text), comma, &value, found))
        return NAN;
    assert_string_equal(found, unit);
    return value;
}

TEST(numbers_in_every_dress) {
    static const struct {
        const char *text;
        double point, comma; /* read with that decimal mark */
        const char *unit;
    } cases[] = {
        {"12", 12, 12, ""},
        {"-1.5e3", -1500, NAN, ""},
        {"-1,5e3", NAN, -1500, ""},
        {"1,234", 1234, 1.234, ""},
        {"1.234", 1.234, 1234, ""},
        {"0,234", NAN, 0.234, ""},
        {",5", NAN, 0.5, ""},
        {"1,234,567.5", 1234567.5, NAN, ""},
        {"1.234.567,5", NAN, 1234567.5, ""},
        {"12,34,567", 1234567, NAN, ""},
        {"1\u00A0234,5", NAN, 1234.5, ""},
        {"1'234.5", 1234.5, NAN, ""},
        {"(12.5)", -12.5, NAN, ""},
        {"12.5-", -12.5, NAN, ""},
        {"−3", -3, -3, ""},
        {"１２", 12, 12, ""},
        {"25 %", 0.25, 0.25, "%"},
        {"-$1,200.50", -1200.5, NAN, "$"},
        {"($7)", -7, -7, "$"},
        {"12,50 €", NAN, 12.5, "€"},
        {"70kg", 70, 70, "kg"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++)
        for (int comma = 0; comma < 2; comma++) {
            const double wanted = comma ? cases[i].comma : cases[i].point;
            const double read = number_in(cases[i].text, comma, cases[i].unit);
            if (isnan(wanted) ? !isnan(read) : read != wanted)
                fail_at(__FILE__, __LINE__, "%s read as %g, not %g", cases[i].text, read, wanted);
        }
}

TEST(other_things_are_no_numbers) {
    static const char *const texts[] = {"",       "-",       ".",     "1,2,3", "1.2.3",     "12 34",
                                        "1-2",    "--1",     "-1-",   "(1",    "1e999",     "inf",
                                        "<=50K",  "0x1F",    "$ -+1", "10:15", "3/4",       "5+",
                                        "1,23,4", "about 5", "$",     "$5 kg", "31.01.2024"};
    for (size_t i = 0; i < 2 * PA_COUNT(texts); i++) {
        double value;
        char unit[PA_UNIT_SIZE];
        if (pa_cell_number(pa_cell_of(texts[i / 2]), i % 2, &value, unit))
            fail_at(__FILE__, __LINE__, "%s read as %g", texts[i / 2], value);
    }
}

TEST(long_decimals_round_as_strtod_does) {
    pa_rng rng = pa_rng_from(1, "decimals");
    for (int trial = 0; trial < 100000; trial++) {
        char text[64];
        const unsigned long long digits = pa_rng_bits(&rng) % 10000000000000000000U >> trial % 12;
        const int places = (int)pa_rng_below(&rng, 31);
        /* An odd number just above 2^53 lies halfway between two doubles. */
        if (trial % 3 == 0)
            pa_format(text, sizeof text, "%llu.0", (1ULL << 53) + digits % (1ULL << 53));
        else
            pa_format(text, sizeof text, trial % 3 == 1 ? "%llue-%d" : "0.000%llue-%d", digits,
                      places);
        double value = NAN;
        assert_true(pa_parse_real(text, strlen(text), &value));
        if (value != strtod(text, NULL))
            fail_at(__FILE__, __LINE__, "%s read as %.17g", text, value);
    }
}

static double date_in(const char *text, pa_date_order order) {
    double days;
    return pa_cell_date(pa_cell_of(text), order, &days) ? days : NAN;
}

TEST(dates_agree_with_the_c_library) {
    static const struct {
        const char *format;
        pa_date_order order;
        bool timed;
    } forms[] = {{"%Y-%m-%d", PA_DAY_FIRST, false},
                 {"%d/%m/%Y", PA_DAY_FIRST, false},
                 {"%d.%m.%Y %H:%M:%S", PA_DAY_FIRST, true},
                 {"%m/%d/%Y %I:%M:%S %p", PA_MONTH_FIRST, true},
                 {"%B %d, %Y", PA_DAY_FIRST, false},
                 {"%d-%b-%Y", PA_MONTH_FIRST, false},
                 {"%Y-%m-%dT%H:%M:%SZ", PA_MONTH_FIRST, true},
                 {"%a, %d %b %Y %H:%M:%S GMT", PA_MONTH_FIRST, true}};
    pa_rng rng = pa_rng_from(2, "dates");
    for (size_t trial = 0; trial < 8000; trial++) {
        const time_t seconds = (time_t)pa_rng_below(&rng, 9000000000) - 3000000000;
        const size_t f = trial % PA_COUNT(forms);
        struct tm parts;
        char text[64];
        assert_true(strftime(text, sizeof text, forms[f].format, gmtime_r(&seconds, &parts)));
        const double days = (double)seconds / 86400;
        assert_close(date_in(text, forms[f].order), forms[f].timed ? days : floor(days), 1e-12);
    }
}

TEST(zones_short_years_and_impossible_dates) {
    assert_close(date_in("1970-01-02 05:30+05:30", PA_DAY_FIRST), 1, 1e-15);
    assert_close(date_in("1970-01-01T18:00:00.5-0600", PA_DAY_FIRST), 1 + 0.5 / 86400, 1e-15);
    assert_close(date_in("06:00", PA_DAY_FIRST), 0.25, 0);
    assert_close(date_in("02/01/70", PA_DAY_FIRST), 1, 0);
    assert_close(date_in("02/01/70", PA_MONTH_FIRST), 31, 0);
    assert_true(isnan(date_in("02/01/70", PA_ORDER_UNKNOWN)));
    assert_close(date_in("13/01/70", PA_ORDER_UNKNOWN), date_in("1/13/70", PA_ORDER_UNKNOWN), 0);
    assert_close(date_in("70-01-03", PA_YEAR_FIRST), 2, 0);
    static const char *const wrong[] = {"2023-02-29", "2024-13-01",  "1.2.10",           "1 2 2024",
                                        "2024-01",    "2024-01-31x", "2024-01-31 25:00", "May"};
    for (size_t i = 0; i < PA_COUNT(wrong); i++)
        assert_true(isnan(date_in(wrong[i], PA_DAY_FIRST)));
    static const double spellings[] = {45322, 20240131, 1706659200, 1706659200000};
    for (size_t i = 0; i < PA_COUNT(spellings); i++) {
        double days = NAN;
        assert_true(pa_number_date(spellings[i], &days));
        assert_close(days, date_in("2024-01-31", PA_DAY_FIRST), 0);
    }
}

static bool merge(const char *a, const char *b, bool exact) {
    pa_vocabulary words = {.exact = exact};
    assert_ok(pa_vocabulary_add(&words, pa_cell_of(a), NULL));
    const bool found = pa_vocabulary_find(&words, pa_cell_of(b)) == 0;
    assert_ok(pa_vocabulary_add(&words, pa_cell_of(b), NULL));
    assert_int_equal(words.count, found ? 1 : 2);
    pa_vocabulary_free(&words);
    return found;
}

TEST(spellings_of_one_value_merge) {
    static const char *const same[][2] = {{"Paris", "PARIS"},     {">50K", ">50K."},
                                          {"Köln", "KO\u0308LN"}, {"New York", "new\u00A0 york"},
                                          {"yes", "ｙｅｓ"},      {"No", "no"},
                                          {"1", "+1.0"},          {"Москва", "МОСКВА"}};
    static const char *const apart[][2] = {
        {"a", "A"},      {"Aa", "aa"},
        {"007", "7"},    {"1.1", "1.10"},
        {"1e3", "1000"}, {"Koln", "Köln"},
        {"1", "-1"},     {"12345678901234567", "12345678901234568"}};
    for (size_t i = 0; i < PA_COUNT(same); i++) {
        assert_true(merge(same[i][0], same[i][1], false));
        assert_false(merge(same[i][0], same[i][1], true));
        assert_false(merge(apart[i][0], apart[i][1], false));
    }
}

TEST(a_large_vocabulary_sorts_by_size) {
    enum { COUNT = 5003 };
    pa_vocabulary words = {0};
    char text[16];
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(pa_vocabulary_add(
            &words, (pa_cell){text, pa_format(text, sizeof text, "%zu", i * 37 % COUNT)}, NULL));
    size_t *renumbered = scratch(COUNT, sizeof *renumbered);
    assert_ok(pa_vocabulary_sort(&words, renumbered));
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(renumbered[i], i * 37 % COUNT);
        assert_int_equal(
            pa_vocabulary_find(&words, (pa_cell){text, pa_format(text, sizeof text, "%zu.0", i)}),
            i);
    }
    pa_vocabulary_free(&words);
}

TEST(a_loose_name_must_be_the_only_one) {
    const char *names[] = {"Body Mass (g)", "user_id", "UserId", "x+"};
    assert_int_equal(pa_find_name(names, 4, "body_mass_g", 2), 0);
    assert_int_equal(pa_find_name(names, 4, "UserId", 3), 2);
    assert_int_equal(pa_find_name(names, 4, "user id", 0), PA_UNKNOWN);
    assert_int_equal(pa_find_name(names, 4, "x", 0), PA_UNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_in_every_dress),
        cmocka_unit_test(other_things_are_no_numbers),
        cmocka_unit_test(long_decimals_round_as_strtod_does),
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(zones_short_years_and_impossible_dates),
        cmocka_unit_test(spellings_of_one_value_merge),
        cmocka_unit_test(a_large_vocabulary_sorts_by_size),
        cmocka_unit_test(a_loose_name_must_be_the_only_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
