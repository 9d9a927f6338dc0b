/* Folding characters. Saved policies hash words by it, so these results must stay. */
#include "support/testing.h"
#include "table/unicode.h"

static void assert_folds(const char *text, const char *expected) {
    pa_text folded = {0};
    for (size_t at = 0; at < strlen(text);)
        pa_text_add_utf8(&folded, pa_unicode_next_folded(text, strlen(text), &at));
    assert_string_equal(folded.data, expected);
    pa_text_free(&folded);
}

TEST(capitals_become_small_letters_one_for_one) {
    assert_folds("@AZ[`az{09", "@az[`az{09");
    assert_folds("ÀÖ×ØÞßĀĮĹŁŇŊŶŹŽ", "àö×øþßāįĺłňŋŷźž");
    assert_folds("ΑΣΩΫς ЀЏАЯ", "ασωϋς ѐџая");
    assert_folds("ȘȚΆỆҐԱ", "șțάệґա");
}

TEST(accents_join_their_letters) {
    assert_folds("O\u0308e\u0301C\u030Cs\u0327a\u0328U\u030AИ\u0306Ω\u0301", "öéčşąůйώ");
    assert_folds("E\u0323\u0302 か\u3099 \u1112\u1161\u11AB", "ệ が 한");
    assert_folds("q\u0301 \u0301", "q\u0301 \u0301");
}

TEST(typographic_forms_become_ascii) {
    assert_folds("Ａ\u0301！～‐—−‘’“”", "á!~---''\"\"");
    assert_folds("\t\u00A0\u2000\u200B\u202F\u205F\u3000\uFEFF", "        ");
    assert_folds("²ﬁ€〜", "²ﬁ€〜");
}

TEST(a_byte_that_is_not_utf8_stands_for_itself) { assert_folds("K\xF6ln e\xCC", "köln eì"); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capitals_become_small_letters_one_for_one),
        cmocka_unit_test(accents_join_their_letters),
        cmocka_unit_test(typographic_forms_become_ascii),
        cmocka_unit_test(a_byte_that_is_not_utf8_stands_for_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
