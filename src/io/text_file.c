#include "io/text_file.h"

#include "base/file.h"
#include "io/charset.h"
#include "table/cell.h"

static const char workbook[] = "a spreadsheet workbook; save the sheet as CSV, or pass "
                               "pandas.read_excel's frame to TableDataset";

static bool is_incidental(const char *member) {
    const char *name = pa_path_base(member);
    const pa_cell stem = {name, strcspn(name, ".")};
    const char *dot = strrchr(name, '.');
    return name[0] == '.' || pa_cell_among(stem, "readme|license|licence") ||
           strcmp(name, "Index") == 0 ||
           (dot && pa_cell_among(pa_cell_of(dot + 1), "md|names|pdf|doc|docx|html"));
}

static bool is_workbook_part(const char *member) {
    const pa_cell name = pa_cell_of(member);
    return pa_cell_among(name, "[content_types].xml|mimetype") || pa_cell_starts(name, "xl/") ||
           pa_cell_starts(name, "_rels/") || pa_cell_starts(name, "docProps/") ||
           (pa_cell_starts(name, "Index/") && strstr(member, ".iwa"));
}

static bool is_binary(pa_cell start) {
    pa_charset charset;
    pa_charset_detect(&charset, start.text, start.length);
    size_t controls = 0;
    for (size_t i = 0; i < start.length; i++)
        controls += (uint8_t)start.text[i] < '\t' || (start.text[i] > '\r' && start.text[i] < 0x1A);
    return !charset.unit && 16 * controls > start.length + 64;
}

static pullarm_status check_text(pa_source *source) {
    static const struct {
        const char *start, *what;
    } kinds[] = {
        {"\xD0\xCF\x11\xE0", workbook},
        {"PK\x03\x04", "a workbook or an archive inside an archive; unpack it first"},
        {"PAR1\x15", "a Parquet file; pass pandas.read_parquet's frame to TableDataset"},
        {"ARROW1", "an Arrow file; pass pandas.read_feather's frame to TableDataset"},
        {"\x93NUMPY", "a NumPy array; save it as CSV, or pass a pandas frame to TableDataset"},
        {"SQLite format 3", "a database; export the table as CSV"},
        {"%PDF-", "a PDF document; save the table as CSV"},
        {"<?xml", "XML; save the table as CSV"},
        {"<!DOCTYPE", "a web page; save the table as CSV"},
        {"<!doctype", "a web page; save the table as CSV"},
        {"<html", "a web page; save the table as CSV"},
    };
    pa_cell start;
    PA_TRY(pa_source_peek(source, &start.text, &start.length));
    for (size_t i = 0; i < PA_COUNT(kinds); i++)
        if (pa_cell_starts(start, kinds[i].start))
            return PA_INVALID("%s is %s", pa_source_name(source), kinds[i].what);
    if (is_binary(start))
        return PA_INVALID("%s is not text; save the table as CSV", pa_source_name(source));
    return PULLARM_OK;
}

pullarm_status pa_text_file_find(pa_source *source, const char *member) {
    char path[PA_MESSAGE_SIZE];
    pa_format(path, sizeof path, "%s", pa_source_name(source));
    pa_listing others = {0};
    for (;;) {
        const char *name;
        PA_TRY(pa_source_next(source, &name));
        if (!name)
            break;
        if (is_workbook_part(name))
            return PA_INVALID("%s is %s", path, workbook);
        if (member ? strcmp(name, member) == 0 || strcmp(pa_path_base(name), member) == 0
                   : !is_incidental(name))
            return check_text(source);
        if (!name[0])
            return PA_INVALID("%s is no archive, so it has no member '%.80s'", path, member);
        pa_listing_add(&others, "%s", name);
    }
    if (others.count == 0)
        return PA_INVALID("%s is empty", path);
    return PA_INVALID("%s holds no %.80s, only %s", path, member ? member : "table", others.text);
}

pullarm_status pa_text_file_check_sole(pa_source *source) {
    char first[PA_MESSAGE_SIZE];
    pa_format(first, sizeof first, "%s", pa_source_name(source));
    pa_listing others = {0};
    for (const char *name = ""; name && others.count < (pa_source_is_indexed(source) ? 100 : 1);) {
        PA_TRY(pa_source_next(source, &name));
        if (name && !is_incidental(name))
            pa_listing_add(&others, "%s", name);
    }
    if (others.count)
        return PA_INVALID("%s is not alone in its archive; choose it or another with --set "
                          "member=NAME. There is also %s",
                          first, others.text);
    return PULLARM_OK;
}
