#include "formats/vw/reader.h"

static pullarm_status open_file(pa_vw_reader *reader, size_t file) {
    const pa_table_request *files = &reader->files;
    reader->file = file;
    reader->source = files->path_count > 1 ? files->paths[file] : files->name;
    return pa_request_lines(files, file, &reader->lines);
}

pullarm_status pa_vw_reader_rewind(pa_vw_reader *reader) { return open_file(reader, 0); }

static bool starts_an_object(pa_lines preview) {
    pa_cell line;
    return !pa_lines_next(&preview, &line.text, &line.length) && line.text &&
           pa_cell_starts(line, "{\"");
}

pullarm_status pa_vw_reader_open(pa_vw_reader *reader, const pa_table_request *files,
                                 const pa_vw_kind *kind) {
    *reader = (pa_vw_reader){.files = *files};
    pa_lines preview;
    PA_TRY(open_file(reader, 0));
    PA_TRY(pa_lines_preview(&reader->lines, &preview));
    reader->is_json = starts_an_object(preview) || pa_vw_is_json(preview);
    if (kind)
        reader->text.kind = *kind;
    else if (!reader->is_json)
        PA_TRY(pa_vw_text_kind(&reader->lines, &reader->text.kind));
    return pa_vw_reader_rewind(reader);
}

void pa_vw_reader_close(pa_vw_reader *reader) {
    pa_vw_block_free(&reader->block);
    pa_text_free(&reader->json.room);
    pa_text_free(&reader->text.room);
    pa_lines_free(&reader->lines);
}

/* Between its events, the decision service writes checkpoints that start with a bracket. */
static bool is_blank(const pa_vw_reader *reader, pa_cell line) {
    line = pa_cell_trim(line);
    return line.length == 0 || (reader->is_json && *line.text == '[' && !pa_vw_is_event(line));
}

static pullarm_status read_line(pa_vw_reader *reader, pa_cell line) {
    reader->line = reader->lines.number;
    if (reader->is_json)
        return pa_vw_read_json(&reader->json, pa_cell_trim(line), reader->line, &reader->block);
    PA_TRY(pa_vw_read_text(&reader->text, line, reader->line, &reader->block));
    if (reader->text.mistagged && !reader->warned)
        pa_notice(reader->files.observer,
                  "%s, line %zu: a label that touches the bar is a tag, as in Vowpal Wabbit; put a "
                  "space between them",
                  reader->source, reader->line);
    reader->warned |= reader->text.mistagged;
    return PULLARM_OK;
}

pullarm_status pa_vw_reader_next(pa_vw_reader *reader, bool *ended) {
    const bool one_line = reader->is_json || reader->text.kind == PA_VW_CB;
    pa_vw_block_clear(&reader->block, reader->text.kind);
    reader->text.lines = 0;
    for (*ended = true; *ended || !one_line;) {
        pa_cell line;
        PA_TRY(pa_lines_next(&reader->lines, &line.text, &line.length));
        if (line.text && !is_blank(reader, line)) {
            PA_TRY(pa_vw_blame(reader, read_line(reader, line)));
            *ended = false;
        } else if (!*ended || (!line.text && reader->file + 1 == reader->files.path_count)) {
            break;
        } else if (!line.text) {
            PA_TRY(open_file(reader, reader->file + 1));
        }
    }
    return pa_vw_blame(reader, pa_vw_block_finish(&reader->block, &reader->line));
}
