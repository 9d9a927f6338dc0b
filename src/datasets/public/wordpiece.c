#include "datasets/public/wordpiece.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "io/lines.h"

#include <string.h>

enum { LONGEST_WORD = 100, MAX_TOKENS = 1 << 22, NONE = -1 };

struct pa_wordpiece {
    pa_text spellings; /* each terminated */
    size_t *starts;    /* [count], into them */
    size_t count, capacity;
    int32_t *slots; /* open addressing: an id, or NONE */
    size_t slot_count;
    int32_t opening, closing, unknown, padding;
};

static int32_t *slot_of(const pa_wordpiece *self, const char *token, size_t length) {
    for (uint64_t at = pa_hash(token, length, 0);; at++) {
        int32_t *slot = &self->slots[at % self->slot_count];
        const char *held = *slot == NONE ? NULL : self->spellings.data + self->starts[*slot];
        if (!held || (strncmp(held, token, length) == 0 && !held[length]))
            return slot;
    }
}

static int32_t id_of(const pa_wordpiece *self, const char *token) {
    return *slot_of(self, token, strlen(token));
}

static pullarm_status read_spellings(pa_wordpiece *self, pa_lines *lines) {
    for (;;) {
        const char *line;
        size_t length;
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            return pa_text_status(&self->spellings);
        if (self->count == MAX_TOKENS)
            return pa_lines_blame(lines, PA_INVALID("more than %d tokens", MAX_TOKENS));
        while (length && (line[length - 1] == ' ' || line[length - 1] == '\t'))
            length--;
        PA_TRY(PA_RESERVE(self->starts, self->capacity, self->count + 1));
        self->starts[self->count++] = self->spellings.length;
        pa_text_append(&self->spellings, line, length);
        pa_text_append(&self->spellings, "", 1);
    }
}

static pullarm_status index_spellings(pa_wordpiece *self, const char *name) {
    self->slot_count = 2 * self->count + 1;
    PA_TRY(PA_ALLOC(self->slots, self->slot_count));
    for (size_t i = 0; i < self->slot_count; i++)
        self->slots[i] = NONE;
    for (size_t id = 0; id < self->count; id++) {
        const char *token = self->spellings.data + self->starts[id];
        *slot_of(self, token, strlen(token)) = (int32_t)id;
    }
    self->opening = id_of(self, "[CLS]");
    self->closing = id_of(self, "[SEP]");
    self->unknown = id_of(self, "[UNK]");
    self->padding = id_of(self, "[PAD]") == NONE ? 0 : id_of(self, "[PAD]");
    if (self->opening == NONE || self->closing == NONE || self->unknown == NONE)
        return PA_INVALID("%s is not a BERT vocabulary, which is UTF-8 text with a token on each "
                          "line, [CLS], [SEP] and [UNK] among them",
                          name);
    return PULLARM_OK;
}

pullarm_status pa_wordpiece_load(pa_source *source, pa_wordpiece **vocabulary) {
    PA_TRY(PA_ALLOC(*vocabulary, 1));
    pa_lines lines = {.source = source};
    pullarm_status status = read_spellings(*vocabulary, &lines);
    pa_lines_free(&lines);
    if (!status)
        status = index_spellings(*vocabulary, pa_source_name(source));
    if (status) {
        pa_wordpiece_destroy(*vocabulary);
        *vocabulary = NULL;
    }
    return status;
}

void pa_wordpiece_destroy(pa_wordpiece *vocabulary) {
    if (!vocabulary)
        return;
    pa_text_free(&vocabulary->spellings);
    PA_FREE_ALL(vocabulary->starts, vocabulary->slots, vocabulary);
}

/* Takes the longest piece that the vocabulary has, again and again; pieces after the first are
 * spelt with "##". Returns their number, or 0 for a word that cannot be covered. */
static size_t split_word(const pa_wordpiece *self, const char *word, size_t length,
                         int32_t pieces[LONGEST_WORD]) {
    char piece[LONGEST_WORD + 2] = "##";
    size_t count = 0;
    for (size_t done = 0, size; done < length && length <= LONGEST_WORD; done += size) {
        const size_t marks = done ? 2 : 0;
        memcpy(piece + 2, word + done, length - done);
        for (size = length - done; size; size--) {
            pieces[count] = *slot_of(self, piece + 2 - marks, marks + size);
            if (pieces[count] != NONE)
                break;
        }
        if (!size)
            return 0;
        count++;
    }
    return count;
}

void pa_wordpiece_encode(const pa_wordpiece *vocabulary, const char *text, size_t length,
                         int64_t *tokens) {
    size_t count = 0;
    tokens[count++] = vocabulary->opening;
    for (text += strspn(text, " "); *text && count < length - 1; text += strspn(text, " ")) {
        int32_t pieces[LONGEST_WORD];
        const size_t letters = strcspn(text, " ");
        const size_t found = split_word(vocabulary, text, letters, pieces);
        if (!found)
            tokens[count++] = vocabulary->unknown;
        for (size_t i = 0; i < found && count < length - 1; i++)
            tokens[count++] = pieces[i];
        text += letters;
    }
    tokens[count++] = vocabulary->closing;
    for (size_t i = 0; i < length; i++) {
        if (i >= count)
            tokens[i] = vocabulary->padding;
        tokens[length + i] = i < count;
        tokens[2 * length + i] = 0;
    }
}
