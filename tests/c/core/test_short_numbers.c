/* Short numbers are read a word at a time. The general parser is its oracle. */
#include "base/random.h"
#include "support/testing.h"
#include "table/notation.h"

TEST(every_short_cell_reads_as_the_general_parser_has_it) {
    static const char alphabet[] = "0123456789012345678901234567890123456789....--+/:e \xC3";
    pa_rng rng = pa_rng_from(0, "cells");
    size_t numbers = 0;
    for (size_t trial = 0; trial < 100000; trial++) {
        const bool comma = trial % 4 == 0;
        const size_t length = 1 + pa_rng_below(&rng, 9);
        char *text = malloc(length); /* exactly, so that a sanitizer sees any read past it */
        assert_non_null(text);
        for (size_t i = 0; i < length; i++)
            text[i] = alphabet[pa_rng_below(&rng, sizeof alphabet - 1)];
        const pa_cell cell = {text, length};
        char unit[PA_UNIT_SIZE];
        double expected;
        double got;
        const bool read = pa_read_short(cell, comma, &got);
        if (read && !(pa_cell_number(cell, comma, &expected, unit) && !unit[0] && got == expected))
            fail_at(__FILE__, __LINE__, "'%.*s' reads as %.17g", PA_SHOW(cell), got);
        numbers += read;
        free(text);
    }
    assert_in_range(numbers, 30000, 70000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_short_cell_reads_as_the_general_parser_has_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
