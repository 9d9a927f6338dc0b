#include "text/transcript.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FORMAT = 1 };
static const char kind[] = "llm transcripts";

/* Gives NULL at the end. A last line without its end was torn by a crash, and does not count. */
static pullarm_status read_line(pa_transcript *transcript, pullarm_value **entry) {
    char *line = NULL;
    size_t capacity = 0;
    const ssize_t length = getline(&line, &capacity, transcript->file);
    pullarm_status status = PULLARM_OK;
    *entry = NULL;
    if (length < 0 && !feof(transcript->file)) {
        status = PA_SYSTEM("read", transcript->path);
    } else if (length > 0 && line[length - 1] == '\n') {
        transcript->line++;
        transcript->whole += length;
        status = pa_value_parse(line, (size_t)length, entry);
        status = PA_WITHIN(status, "%s, line %zu", transcript->path, transcript->line);
    }
    free(line);
    return status;
}

static pullarm_status read_header(pa_transcript *transcript) {
    PA_TRY(read_line(transcript, &transcript->header));
    if (!transcript->header)
        return PULLARM_OK;
    if (!pa_is(transcript->header, "kind", kind))
        return PA_INVALID("%s does not hold transcripts of `pullarm llm`", transcript->path);
    if (pa_get_integer(transcript->header, "format") != FORMAT)
        return PA_INVALID("%s has format %g, and this version reads %d", transcript->path,
                          pa_get_real(transcript->header, "format"), FORMAT);
    const int next = getc(transcript->file);
    if (next != EOF) {
        ungetc(next, transcript->file);
        return PULLARM_OK;
    }
    /* A run that got no reply at all, as after a wrong flag, binds the next one to nothing. */
    pullarm_value_destroy(transcript->header);
    transcript->header = NULL;
    transcript->whole = 0;
    return PULLARM_OK;
}

pullarm_status pa_transcript_open(pa_transcript *transcript, const char *folder, bool must_exist) {
    *transcript = (pa_transcript){0};
    PA_TRY(pa_path_join(transcript->path, folder, PA_TRANSCRIPT_NAME));
    if (must_exist && !pa_is_file(transcript->path))
        return PA_INVALID("there is nothing to resume: %s does not exist", transcript->path);
    PA_TRY(pa_make_folders(folder));
    transcript->file = fopen(transcript->path, "a+e");
    if (!transcript->file)
        return PA_SYSTEM("open", transcript->path);
    /* Any other failure is a file system without locks, which is no reason to stop. */
    if (flock(fileno(transcript->file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return PA_INVALID("another run is writing to %s", transcript->path);
    rewind(transcript->file);
    return read_header(transcript);
}

void pa_transcript_close(pa_transcript *transcript) {
    if (transcript->file)
        fclose(transcript->file);
    pullarm_value_destroy(transcript->header);
    *transcript = (pa_transcript){0};
}

static pullarm_status check_member(const pullarm_value *then, const pullarm_value *now,
                                   const char *key) {
    pa_text before = {0};
    pa_text after = {0};
    pa_value_write(&before, pa_member(then, key));
    pa_value_write(&after, pa_member(now, key));
    pullarm_status status = pa_text_status(before.failed ? &before : &after);
    if (!status && strcmp(before.data, after.data) != 0)
        status =
            PA_INVALID("it was played with %s %.80s, not %.80s; repeat the settings to resume, "
                       "or take another folder",
                       key, before.data, after.data);
    pa_text_free(&before);
    pa_text_free(&after);
    return status;
}

/* The sizes of the splits may differ, since they move no instance. */
static pullarm_status check_same(const pullarm_value *then, const pullarm_value *now) {
    const pullarm_value *const both[] = {then, now};
    for (size_t side = 0; side < PA_COUNT(both); side++)
        for (size_t i = 0; pullarm_value_type(both[side]) == PULLARM_MAP && i < both[side]->count;
             i++) {
            const char *key = both[side]->items[i]->key;
            if (strcmp(key, "options") == 0)
                PA_TRY(check_same(pa_member(then, key), pa_member(now, key)));
            else if (strcmp(key, "num_train_examples") != 0 &&
                     strcmp(key, "num_eval_examples") != 0)
                PA_TRY(check_member(then, now, key));
        }
    return PULLARM_OK;
}

static pullarm_status resume(pa_transcript *transcript, const pullarm_value *game,
                             const pullarm_value *sampling, pa_replay *replay, void *user) {
    pullarm_status status = check_same(pa_member(transcript->header, "game"), game);
    if (!status)
        status = check_same(pa_member(transcript->header, "sampling"), sampling);
    PA_TRY(PA_WITHIN(status, "%s holds another run", transcript->path));
    for (;;) {
        pullarm_value *turn;
        PA_TRY(read_line(transcript, &turn));
        if (!turn)
            return PULLARM_OK;
        status = replay(user, turn);
        pullarm_value_destroy(turn);
        PA_TRY(PA_WITHIN(status, "%s, line %zu", transcript->path, transcript->line));
    }
}

pullarm_status pa_transcript_begin(pa_transcript *transcript, const pullarm_value *game,
                                   const pullarm_value *sampling, pa_replay *replay, void *user) {
    if (!transcript->file)
        return PULLARM_OK;
    if (transcript->header)
        PA_TRY(resume(transcript, game, sampling, replay, user));
    if (ftruncate(fileno(transcript->file), transcript->whole) != 0)
        return PA_SYSTEM("write", transcript->path);
    if (transcript->header)
        return PULLARM_OK;
    pullarm_value *header = pa_value_new(PULLARM_MAP);
    pa_put_integer(header, "format", FORMAT);
    pa_put_string(header, "kind", kind);
    pa_put_copy(header, "game", game);
    pa_put_copy(header, "sampling", sampling);
    const pullarm_status status =
        header ? pa_transcript_add(transcript, header) : PULLARM_NO_MEMORY;
    pullarm_value_destroy(header);
    return status;
}

pullarm_status pa_transcript_add(pa_transcript *transcript, const pullarm_value *turn) {
    if (!transcript->file)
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
        pa_transcript_close(transcript);
    pa_text_free(&line);
    return status;
}
