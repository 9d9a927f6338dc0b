#include "llm/folder/transcript.h"

#include "base/memory.h"
#include "llm/chat/secrets.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Leaves *length 0 at the end. A last line without its end was torn by a crash, and does not count.
 * The buffer is getline's. */
static pullarm_status next_line(pa_transcript *transcript, size_t *length) {
    const ssize_t got = getline(&transcript->buffer, &transcript->capacity, transcript->file);
    *length = got > 0 && transcript->buffer[got - 1] == '\n' ? (size_t)got : 0;
    if (got < 0 && !feof(transcript->file))
        return PA_SYSTEM("read", transcript->path);
    transcript->line += *length > 0;
    transcript->whole += (off_t)*length;
    return PULLARM_OK;
}

static pullarm_status blame(const pa_transcript *transcript, pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu", transcript->path, transcript->line);
}

/* Gives NULL at the end. Passes over the blank lines and byte order mark that an editor may add. */
static pullarm_status read_entry(pa_transcript *transcript, pullarm_value **entry) {
    static const char mark[] = "\xEF\xBB\xBF";
    size_t length;
    *entry = NULL;
    do
        PA_TRY(next_line(transcript, &length));
    while (length && strspn(transcript->buffer, " \t\r\n") == length);
    if (!length)
        return PULLARM_OK;
    const size_t skip = strncmp(transcript->buffer, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    return blame(transcript, pa_value_parse(transcript->buffer + skip, length - skip, entry));
}

/* Visits the remaining lines that are `wanted` at a glance, and can be read. A glance can look for
 * a key, since inside a string its quotes would be escaped. */
static pullarm_status skim(pa_transcript *transcript, bool (*wanted)(const char *line),
                           pa_turn_visitor *visit, void *user) {
    for (;;) {
        size_t length;
        PA_TRY(next_line(transcript, &length));
        if (!length)
            return PULLARM_OK;
        if (!wanted(transcript->buffer))
            continue;
        pullarm_value *turn;
        pullarm_status status = pa_value_parse(transcript->buffer, length, &turn);
        if (status == PULLARM_INVALID)
            continue;
        if (!status)
            status = visit(user, turn);
        pullarm_value_destroy(turn);
        PA_TRY(blame(transcript, status));
    }
}

static bool has_setup(const char *line) { return strstr(line, "\"setup\":") != NULL; }

static pullarm_status keep_setup(void *user, const pullarm_value *turn) {
    pullarm_value *setups = user;
    const char *model = pa_find_string(turn, "model");
    const pullarm_value *setup = pa_member(turn, "setup");
    if (!model || !pa_find_string(setup, "model_id") || !pa_find_string(setup, "endpoint"))
        return PA_INVALID("a setup needs a model, a model_id and an endpoint");
    if (setups->count == PA_MAX_AGENTS && !pa_member(setups, model))
        return PA_INVALID("a folder holds at most %d models", PA_MAX_AGENTS);
    pullarm_value *kept = pa_put_copy(setups, model, setup);
    pa_remove_credentials(pa_member(kept, "sampling_args")); /* format 1 has them */
    return kept ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* Looks through the turns, and goes back to the first. */
static pullarm_status read_setups(pa_transcript *transcript) {
    const off_t first = transcript->whole;
    const size_t line = transcript->line;
    PA_TRY(pullarm_value_parse("{}", &transcript->setups));
    PA_TRY(skim(transcript, has_setup, keep_setup, transcript->setups));
    transcript->whole = first;
    transcript->line = line;
    return fseeko(transcript->file, first, SEEK_SET) == 0 ? PULLARM_OK
                                                          : PA_SYSTEM("read", transcript->path);
}

/* Whether a file without one whole line is empty, or a header that a crash has torn. */
static bool is_unfinished(const char *path) {
    char ours[64];
    char head[sizeof ours];
    for (int format = 1; format <= PA_TRANSCRIPT_FORMAT; format++) {
        const size_t length = pa_format(ours, sizeof ours, "{\"format\": %d, \"kind\": \"%s\"",
                                        format, PA_TRANSCRIPT_KIND);
        const size_t found = pa_file_head(path, head, length + 1);
        if (memcmp(head, ours, found) == 0)
            return true;
    }
    return false;
}

static pullarm_status read_header(pa_transcript *transcript) {
    PA_TRY(read_entry(transcript, &transcript->header));
    if (!transcript->header && is_unfinished(transcript->path))
        return PULLARM_OK;
    if (!pa_is(transcript->header, "kind", PA_TRANSCRIPT_KIND))
        return PA_INVALID("%s does not hold transcripts of `pullarm llm`", transcript->path);
    const int64_t format = pa_find_integer(transcript->header, "format");
    if (format < 1 || format > PA_TRANSCRIPT_FORMAT)
        return PA_INVALID("%s has format %g, and this version reads up to %d", transcript->path,
                          (double)format, PA_TRANSCRIPT_FORMAT);
    pa_remove_credentials(pa_member(transcript->header, "sampling_args"));
    if (ungetc(getc(transcript->file), transcript->file) != EOF)
        return read_setups(transcript);
    /* A run that got no reply at all, as after a wrong flag, binds the next one to nothing. */
    pullarm_value_destroy(transcript->header);
    transcript->header = NULL;
    transcript->whole = 0;
    return PULLARM_OK;
}

pullarm_status pa_transcript_open(pa_transcript *transcript, const char *folder, bool writing) {
    *transcript = (pa_transcript){.writing = writing};
    PA_TRY(pa_path_join(transcript->path, folder, PA_TRANSCRIPT_NAME));
    if (!writing && !pa_is_file(transcript->path))
        return PULLARM_OK;
    transcript->file = fopen(transcript->path, writing ? "a+e" : "re");
    if (!transcript->file)
        return PA_SYSTEM("open", transcript->path);
    rewind(transcript->file);
    return read_header(transcript);
}

void pa_transcript_close(pa_transcript *transcript) {
    if (transcript->file)
        fclose(transcript->file);
    free(transcript->buffer);
    pullarm_value_destroy(transcript->setups);
    pullarm_value_destroy(transcript->header);
    *transcript = (pa_transcript){0};
}

pullarm_status pa_transcript_replay(pa_transcript *transcript, pa_turn_visitor *replay,
                                    void *user) {
    for (;;) {
        pullarm_value *turn;
        PA_TRY(read_entry(transcript, &turn));
        if (!turn)
            return PULLARM_OK;
        const pullarm_status status = replay(user, turn);
        pullarm_value_destroy(turn);
        PA_TRY(blame(transcript, status));
    }
}

pullarm_status pa_transcript_begin(pa_transcript *transcript, const pullarm_value *header) {
    if (ftruncate(fileno(transcript->file), transcript->whole) != 0)
        return PA_SYSTEM("write", transcript->path);
    return transcript->header ? PULLARM_OK : pa_transcript_add(transcript, header);
}

/* The number after a key, or -1. */
static long peek_number(const char *line, const char *key) {
    const char *found = strstr(line, key);
    return found ? strtol(found + strlen(key), NULL, 10) : -1;
}

static bool is_in_sample(const char *line) {
    return (size_t)peek_number(line, "\"example_id\":") < PA_SAMPLE_EXAMPLES &&
           peek_number(line, "\"rollout\":") == 0;
}

pullarm_status pa_transcript_sample(const char *folder, pa_turn_visitor *visit, void *user) {
    pa_transcript transcript = {0};
    PA_TRY(pa_path_join(transcript.path, folder, PA_TRANSCRIPT_NAME));
    if (!pa_is_file(transcript.path))
        return PULLARM_OK;
    transcript.file = fopen(transcript.path, "re");
    if (!transcript.file)
        return PA_SYSTEM("open", transcript.path);
    const pullarm_status status = skim(&transcript, is_in_sample, visit, user);
    pa_transcript_close(&transcript);
    return status;
}

pullarm_status pa_transcript_add(pa_transcript *transcript, const pullarm_value *turn) {
    if (!transcript->writing)
        return PULLARM_OK;
    pa_text line = {0};
    pa_value_write(&line, turn);
    pa_text_add(&line, "\n");
    pullarm_status status = pa_text_status(&line);
    for (size_t done = 0; !status && done < line.length;) {
        const ssize_t written =
            write(fileno(transcript->file), line.data + done, line.length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            status = PA_SYSTEM("write", transcript->path);
    }
    transcript->whole += status ? 0 : (off_t)line.length;
    /* Half a line, as a full disk leaves, would spoil the next one too. */
    if (status && ftruncate(fileno(transcript->file), transcript->whole) != 0)
        transcript->writing = false;
    pa_text_free(&line);
    return status;
}
