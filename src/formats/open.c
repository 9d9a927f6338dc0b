#include "formats/open.h"

#include "base/file.h"
#include "formats/labelled.h"
#include "formats/vw/json_log.h"
#include "pullarm/private.h"

const pullarm_option pa_table_options[] = {
    {"member", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "the file to read, in an archive of several"},
    {"encoding", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "the characters of a text file, such as windows-1252; null is UTF-8"},
    {"sheet", PULLARM_STRING | PULLARM_INTEGER | PULLARM_NULL, "null", NULL,
     "the sheet to read in a workbook of several, by name or by number from 1"},
    {"separator", PULLARM_STRING, "auto", NULL,
     "auto, comma, semicolon, tab, space, or any one character"},
    {"quote", PULLARM_STRING, "double", "double|single|none", "what encloses a cell"},
    {"header", PULLARM_BOOL | PULLARM_STRING, "auto", "auto",
     "whether the first row names the columns"},
    {"skip_lines", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, inf)",
     "lines above the table; null finds where titles end"},
    {"decimal", PULLARM_STRING, "auto", "auto|point|comma", "the decimal mark"},
    {"dates", PULLARM_STRING, "auto", "auto|day_first|month_first|year_first",
     "how to read 01/02/03"},
    {"types", PULLARM_MAP, "{}", NULL,
     "{COLUMN: TYPE} where the inferred type is wrong: " PA_COLUMN_TYPE_LIST},
    {"ignore", PULLARM_LIST | PULLARM_STRING, "[]", NULL, "columns to leave out"},
    {"missing", PULLARM_LIST | PULLARM_STRING, "[]", NULL,
     "further cells that mean no value, such as -999"},
    {"not_missing", PULLARM_LIST | PULLARM_STRING, "[]", NULL,
     "cells such as NA that are real values here"},
    {"exact", PULLARM_BOOL | PULLARM_NULL, "null", NULL,
     "keep apart values that differ only in letter case or the like; null does so unless they are "
     "in a text file"},
    {"max_categories", PULLARM_INTEGER, "100", "[1, 1000000]",
     "a column's most common values get a feature each, and the rest are hashed"},
    {"hash_features", PULLARM_INTEGER, "512", "[2, 65536]",
     "the most features for the hashed values of a column"},
    {"text_features", PULLARM_INTEGER, "512", "[1, 65536]",
     "features for each column of free text"},
    {"encoder", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "a pretrained model that embeds free text, in place of hashing its words"},
    {"device", PULLARM_STRING | PULLARM_NULL, "null", NULL, "where torch runs it; null is the CPU"},
    {"items", PULLARM_STRING | PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "a table of the arms: their names in its first column, and their features in the others"},
    {"item_options", PULLARM_MAP, "{}", NULL, "these same options, for that table"},
    {0},
};

static pullarm_reader read_foreign;

void pullarm_reader_install(pullarm_reader reader) { read_foreign = reader; }

const char *pa_foreign_format(const char *path) {
    static const struct {
        const char *start, *ending,
            *format; /* where the start says too little, the name must help */
    } formats[] = {{"PAR1\x15", "", "Parquet"},
                   {"ARROW1", "", "Feather"},
                   {"\xFF\xFF\xFF\xFF", "", "Feather"},
                   {"{\"", "", "JSON Lines"},
                   {"{ \"", "", "JSON Lines"},
                   {"", ".jsonl", "JSON Lines"},
                   {"", ".ndjson", "JSON Lines"},
                   {"PK\x03\x04", ".xls", "a workbook"},
                   {"PK\x03\x04", ".XLS", "a workbook"},
                   {"PK\x03\x04", ".ods", "a workbook"},
                   {"\xD0\xCF\x11\xE0", "", "a workbook"}};
    char bytes[16];
    const pa_cell start = {bytes, pa_file_head(path, bytes, sizeof bytes)};
    if (start.length == 0) /* as of a pipe, which stays unread */
        return NULL;
    const char *base = pa_path_base(path);
    for (size_t i = 0; i < PA_COUNT(formats); i++) {
        const char *ending = strstr(base, formats[i].ending);
        if (pa_cell_starts(pa_cell_without_mark(start), formats[i].start) && ending &&
            (formats[i].start[0] || !strstr(ending, ".csv")))
            return formats[i].format;
    }
    return NULL;
}

static const char *name_of(const pa_table_request *request) {
    return request->name                         ? request->name
           : strcmp(request->paths[0], "-") == 0 ? "standard input"
                                                 : request->paths[0];
}

typedef struct foreign_file {
    pa_table_request request;
    const char *format;
} foreign_file;

static pullarm_status open_foreign_stream(void *user, struct ArrowArrayStream *stream) {
    foreign_file *file = user;
    const pullarm_observer *observer = file->request.observer;
    file->request.observer = NULL; /* what there is to say is said once */
    return read_foreign(file->request.paths[0], file->format, file->request.options, observer,
                        stream);
}

static pullarm_status open_foreign(pa_table *table, const pa_table_request *request,
                                   const char *format) {
    if (!read_foreign)
        return PA_INVALID("%s is %s%s, which the command of the Python package reads: pip install "
                          "'pullarm[tables]'. Or save it as CSV",
                          name_of(request), format[0] == 'a' ? "" : "in ", format);
    foreign_file *file;
    PA_TRY(PA_ALLOC(file, 1));
    *file = (foreign_file){*request, format};
    const pullarm_table source = {sizeof source, name_of(request), open_foreign_stream, file};
    const pullarm_status status =
        pa_table_from_arrow(table, &source, request->options, request->observer);
    table->owned = file;
    return status;
}

pullarm_status pa_request_lines(const pa_table_request *request, size_t index, pa_lines *lines) {
    pa_lines_free(lines);
    PA_TRY(pa_lines_open(lines, request->paths[index], pa_get_string(request->options, "member"),
                         pa_get_string(request->options, "encoding")));
    if (request->name && request->path_count == 1)
        pa_source_rename(lines->source, request->name);
    return PULLARM_OK;
}

pullarm_status pa_table_begin(pa_table *table, const pa_table_type *type, size_t size,
                              const pa_table_request *request) {
    *table =
        (pa_table){type, pa_allocate(1, size), request->options, request->observer, .name = ""};
    pa_format(table->name, sizeof table->name, "%s", name_of(request));
    return table->state ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status open_text(pa_table *table, const pa_table_request *request, pa_lines *lines) {
    static const pa_line_format *const labelled[] = {&pa_vw_format, &pa_libsvm_format};
    pa_lines preview;
    PA_TRY(pa_request_lines(request, 0, lines));
    PA_TRY(pa_lines_preview(lines, &preview));
    const bool free_choice = pa_is(request->options, "separator", "auto") && !request->columns_only;
    const bool arff = pa_arff_recognise(preview);
    for (size_t i = 0; i < PA_COUNT(labelled) && free_choice && !arff; i++)
        if (labelled[i]->recognise(preview))
            return pa_labelled_open(table, request, labelled[i], lines);
    if (request->path_count > 1)
        return pa_several_open(table, request);
    return (arff ? pa_arff_open : pa_csv_open)(table, request, lines);
}

/* A file that cannot be read as lines is left to its own reader to explain. */
static bool is_vw_json(const pa_table_request *request) {
    pa_lines lines = {0};
    pa_lines preview;
    const bool found = !pa_request_lines(request, 0, &lines) &&
                       !pa_lines_preview(&lines, &preview) && pa_vw_has_actions(preview);
    pa_lines_free(&lines);
    return found;
}

pullarm_status pa_table_open(pa_table *table, const pa_table_request *request) {
    *table = (pa_table){0};
    const char *foreign = pa_foreign_format(request->paths[0]);
    if (foreign && strcmp(foreign, "JSON Lines") == 0 && !request->columns_only &&
        is_vw_json(request))
        return PA_INVALID(
            "%s is a log of decisions in Vowpal Wabbit's JSON, with no label to learn "
            "from; `pullarm evaluate` reads such logs",
            name_of(request));
    if (foreign)
        return request->path_count > 1 ? pa_several_open(table, request)
                                       : open_foreign(table, request, foreign);
    pa_lines lines = {0};
    const pullarm_status status = open_text(table, request, &lines);
    pa_lines_free(&lines);
    return status;
}
