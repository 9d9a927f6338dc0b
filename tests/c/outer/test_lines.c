/* Lines of text: encodings, and where bytes that do not fit one are. */
#include "base/file.h"
#include "io/lines.h"
#include "support/starving.h"

typedef struct bytes {
    const char *data;
    size_t length;
} bytes;

#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

static const char *file_of(bytes head, bytes line, size_t count, bytes tail) {
    pa_text text = {0};
    pa_text_append(&text, head.data, head.length);
    for (size_t i = 0; i < count; i++)
        pa_text_append(&text, line.data, line.length);
    pa_text_append(&text, tail.data, tail.length);
    const char *path = scratch_path("text");
    assert_ok(pa_text_save(&text, path));
    return path;
}

/* Counts the lines, each of which must be `expected` unless that is NULL. */
static pullarm_status read_all(const char *path, const char *encoding, const char *expected,
                               uint64_t *count) {
    pa_lines lines;
    pullarm_status status = pa_lines_open(&lines, path, NULL, encoding);
    const char *line;
    size_t length;
    while (!status && !(status = pa_lines_next(&lines, &line, &length)) && line)
        if (expected && (length != strlen(expected) || memcmp(line, expected, length) != 0))
            fail_at(__FILE__, __LINE__, "line %zu in %s is '%.*s'", lines.number,
                    encoding ? encoding : "UTF-8", (int)length, line);
    *count = lines.number;
    pa_lines_free(&lines);
    pa_lines_free(&lines);
    return status;
}

/* A line has an odd number of units, so the ends of blocks fall all over its characters. */
TEST(characters_survive_the_ends_of_blocks) {
    const struct {
        const char *encoding;
        bytes mark, line;
        const char *text;
    } files[] = {
        {NULL, BYTES(""), BYTES("🐧€\r\n"), "🐧€"},
        {NULL, BYTES("\xEF\xBB\xBF"), BYTES("🐧\n"), "🐧"},
        {"cp1252", BYTES(""), BYTES("K\xF6ln\x80\r\n"), "Köln€"},
        {"shift_jis", BYTES(""), BYTES("\x93\x8C\x95\x5C\\~\n"), "東表\\~"},
        {"gbk", BYTES(""), BYTES("\xB1\xB1\n"), "北"},
        {"iso2022_jp", BYTES(""), BYTES("\x1B$BEl\x1B(B\n"), "東"},
        {"utf-16", BYTES("\xFF\xFE"), BYTES("\x3D\xD8\x27\xDC\n\0"), "🐧"},
        {"utf-16", BYTES("\xFE\xFF"), BYTES("\xD8\x3D\xDC\x27\0\n"), "🐧"},
        {"utf-16-le", BYTES("\xFF\xFE"), BYTES("\x3D\xD8\x27\xDC\n\0"), "🐧"},
        {"utf-16-be", BYTES(""), BYTES("\0a\0b\xD8\x3D\xDC\x27\0\r"), "ab🐧"},
        {"utf-32", BYTES("\xFF\xFE\0\0"), BYTES("\x27\xF4\x01\0\n\0\0\0"), "🐧"},
    };
    enum { LINES = 270000 };
    for (size_t f = 0; f < PA_COUNT(files); f++) {
        uint64_t count;
        const char *path = file_of(files[f].mark, files[f].line, LINES, BYTES(""));
        assert_ok(read_all(path, files[f].encoding, files[f].text, &count));
        assert_int_equal(count, LINES);
    }
}

TEST(the_last_letter_is_not_held_back_for_an_accent) {
    uint64_t count;
    assert_ok(read_all(file_of(BYTES("ca"), BYTES(""), 0, BYTES("")), "cp1258", "ca", &count));
    assert_int_equal(count, 1);
}

TEST(bytes_that_do_not_fit_are_refused_with_their_line) {
    const struct {
        const char *encoding;
        bytes line, tail;
        const char *words;
    } files[] = {
        {NULL, BYTES("é\r\n"), BYTES("K\xF6ln\nmore\n"), "the byte 0xF6 is not UTF-8"},
        {NULL, BYTES("ab\r"), BYTES("\xE2\x82"), "the byte 0xE2 is not UTF-8"},
        {"utf-8", BYTES("ab\n"), BYTES("\xED\xA0\x80\n"), "the byte 0xED is not UTF-8"},
        {NULL, BYTES("ab\n"), BYTES("a\0b\n"), "with its NUL bytes"},
        {"latin-1", BYTES("ab\n"), BYTES("a\0b\n"), "this is not text in latin-1"},
        {"cp1252", BYTES("\xE9\r\n"), BYTES("a\x81\nmore\n"), "this is not text in cp1252"},
        {"gbk", BYTES("\xB1\xB1\n"), BYTES("\xB1"), "this is not text in gbk"},
        {"utf-16-le", BYTES("a\0\r\0\n\0"), BYTES("\x3D\xD8\n\0"), "this is not text in utf-16-le"},
    };
    /* 87,381 lines of three bytes stop one byte short of a block. */
    static const size_t counts[] = {0, 1, 65535, 65536, 87380, 87381, 87382, 200000};
    for (size_t f = 0; f < PA_COUNT(files); f++)
        for (size_t c = 0; c < PA_COUNT(counts); c++) {
            char words[100];
            uint64_t count;
            pa_format(words, sizeof words, "text, line %zu: %s", counts[c] + 1, files[f].words);
            const char *path = file_of(BYTES(""), files[f].line, counts[c], files[f].tail);
            assert_invalid(read_all(path, files[f].encoding, NULL, &count), words);
            assert_non_null(strstr(pullarm_last_error(), "`encoding="));
        }
}

TEST(utf_16_is_suggested_but_never_assumed) {
    uint64_t count;
    const bytes starts[] = {BYTES("\xFF\xFE\x30\x04"), BYTES("\xFE\xFF\x04\x30"), BYTES("a\0")};
    for (size_t i = 0; i < PA_COUNT(starts); i++)
        assert_invalid(
            read_all(file_of(starts[i], BYTES("\n\0"), 1, BYTES("")), NULL, NULL, &count),
            "`encoding=utf-16`");
}

TEST(encodings_go_by_the_names_that_people_write) {
    const struct {
        const char *names[8];
        bytes line;
        const char *text;
    } files[] = {
        {{"utf-8", "UTF8", "utf_8", "utf-8-sig", "UTF-8 BOM"}, BYTES("\xEF\xBB\xBFé"), "é"},
        {{"latin-1", "latin1", "Latin_1", "ISO-8859-1", "iso8859_1"}, BYTES("\xE9"), "é"},
        {{"cp1252", "Windows-1252", "windows 1252"}, BYTES("\x80"), "€"},
        {{"iso8859_15", "latin9"}, BYTES("\xA4"), "€"},
        {{"windows-1250", "cp1250", "latin-2", "latin2"}, BYTES("\xB3"), "ł"},
        {{"shift_jis", "Shift-JIS", "sjis", "cp932"}, BYTES("\x93\x8C"), "東"},
        {{"gbk", "gb2312", "gb18030", "cp936"}, BYTES("\xB1\xB1"), "北"},
        {{"euc_kr", "cp949"}, BYTES("\xC7\xD1"), "한"},
        {{"big5", "cp950"}, BYTES("\xA5\x5F"), "北"},
        {{"koi8_r"}, BYTES("\xD1"), "я"},
        {{"mac_roman", "macintosh"}, BYTES("\x8E"), "é"},
        {{"cp437", "cp850"}, BYTES("\x82"), "é"},
        {{"utf-16", "utf16", "utf_16_le", "UTF-16LE"}, BYTES("\xFF\xFE\xE9\0"), "é"},
        {{"ascii", "us-ascii"}, BYTES("e"), "e"},
    };
    uint64_t count;
    for (size_t f = 0; f < PA_COUNT(files); f++)
        for (const char *const *name = files[f].names; *name; name++) {
            const char *path = file_of(files[f].line, BYTES(""), 0, BYTES(""));
            assert_ok(read_all(path, *name, files[f].text, &count));
            assert_int_equal(count, 1);
        }
    static const char *const unknown[] = {"klingon", "ansi", "", " ", "utf-8//IGNORE"};
    for (size_t i = 0; i < PA_COUNT(unknown); i++)
        assert_invalid(read_all(scratch_path("text"), unknown[i], NULL, &count),
                       "there is no encoding");
}

static pullarm_status read_latin(const void *path, uint64_t *answer) {
    return read_all(path, "latin-1", "é", answer);
}

TEST(any_allocation_may_fail) {
    fail_each_allocation(read_latin, file_of(BYTES(""), BYTES("\xE9\n"), 3, BYTES("")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_survive_the_ends_of_blocks),
        cmocka_unit_test(the_last_letter_is_not_held_back_for_an_accent),
        cmocka_unit_test(bytes_that_do_not_fit_are_refused_with_their_line),
        cmocka_unit_test(utf_16_is_suggested_but_never_assumed),
        cmocka_unit_test(encodings_go_by_the_names_that_people_write),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
