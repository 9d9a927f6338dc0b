#include "io/text_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "table/cell.h"

#include <utf8proc.h>

/* Such a file is read by others than this reader, who need it on disk as it is. */
#define GIVE_IT "give the file itself, unpacked and not through a pipe"

bool pa_is_incidental(const char *path) {
    const char *name = pa_path_base(path);
    const pa_cell stem = {name, strcspn(name, ".")};
    const char *dot = strrchr(name, '.');
    return name[0] == '.' || pa_cell_among(stem, "readme|license|licence") ||
           strcmp(name, "Index") == 0 ||
           (dot && pa_cell_among(pa_cell_of(dot + 1), "md|names|pdf|doc|docx|html"));
}

/* What a zip with such a member is, if it is a workbook. */
static const char *workbook_of(const char *member) {
    const pa_cell name = pa_cell_of(member);
    if (pa_cell_among(name, "[content_types].xml") || pa_cell_starts(name, "xl/") ||
        pa_cell_starts(name, "_rels/") || pa_cell_starts(name, "docProps/"))
        return "an Excel workbook; " GIVE_IT ", or save the sheet as CSV";
    if (pa_cell_among(name, "mimetype") ||
        (pa_cell_starts(name, "Index/") && strstr(member, ".iwa")))
        return "a spreadsheet workbook; save the sheet as CSV or xlsx";
    return NULL;
}

/* macOS stores an accent apart from its letter, and keyboards type the two as one. */
static bool is_called(const char *path, const char *member) {
    char *composed[] = {(char *)utf8proc_NFC((const uint8_t *)path),
                        (char *)utf8proc_NFC((const uint8_t *)member)};
    if (composed[0] && composed[1])
        path = composed[0], member = composed[1];
    const bool same = strcmp(path, member) == 0 || strcmp(pa_path_base(path), member) == 0;
    PA_FREE_ALL(composed[0], composed[1]);
    return same;
}

static pullarm_status check_text(pa_source *source) {
    static const struct {
        const char *start, *what;
    } kinds[] = {
        {"\xD0\xCF\x11\xE0", "an old Excel workbook; save the sheet as CSV or xlsx"},
        {"PK\x03\x04", "a workbook or an archive inside an archive; " GIVE_IT},
        {"PAR1\x15", "a Parquet file; " GIVE_IT},
        {"ARROW1", "a Feather or Arrow file; " GIVE_IT},
        {"\x93NUMPY", "a NumPy array; save it as CSV, or pass a data frame to TableDataset"},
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
        if (workbook_of(name))
            return PA_INVALID("%s is %s", path, workbook_of(name));
        if (member ? is_called(name, member) : !pa_is_incidental(name))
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
        if (name && !pa_is_incidental(name))
            pa_listing_add(&others, "%s", name);
    }
    if (others.count)
        return PA_INVALID("%s is not alone in its archive; choose it or another with "
                          "`member=NAME`. There is also %s",
                          first, others.text);
    return PULLARM_OK;
}
