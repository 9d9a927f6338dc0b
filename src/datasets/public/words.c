/* The hashing trick of Weinberger et al. (2009): a word adds ±(1 + ln count) to a column, sign and
 * column both from its hash. Three habits of text classification stand in for corpus statistics:
 * function words are left out, a word counts by its first letters so that its forms fall together,
 * and the word after a negation is another word. */
#include "datasets/public/words.h"

#include "bandit/context.h"
#include "base/random.h"
#include "pullarm/private.h"
#include "table/cell.h"

#include <math.h>
#include <string.h>

enum { STEM = 6, LONGEST = 15 };

/* Sorted. "br" is what remains of HTML's line break. */
static const char function_words[][8] = {
    "a",     "about", "after",   "all",  "also",  "an",    "and",   "any",  "are",  "as",
    "at",    "be",    "because", "been", "being", "br",    "but",   "by",   "can",  "could",
    "d",     "did",   "do",      "does", "for",   "from",  "had",   "has",  "have", "he",
    "her",   "here",  "him",     "his",  "how",   "i",     "if",    "in",   "into", "is",
    "it",    "its",   "ll",      "m",    "me",    "my",    "of",    "on",   "one",  "or",
    "other", "our",   "out",     "re",   "s",     "she",   "so",    "some", "t",    "than",
    "that",  "the",   "their",   "them", "then",  "there", "these", "they", "this", "those",
    "to",    "up",    "us",      "ve",   "was",   "we",    "were",  "what", "when", "where",
    "which", "while", "who",     "will", "with",  "would", "you",   "your"};

static int compare_words(const void *a, const void *b) { return strcmp(a, b); }

static int compare_hashes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* `rest` is the text after the word, where "didn" has its "'t". */
static bool is_negation(const char *word, const char *rest) {
    const size_t apostrophe = rest[0] == '\'' ? 1 : strncmp(rest, "\xE2\x80\x99", 3) == 0 ? 3 : 0;
    return strcmp(word, "not") == 0 || strcmp(word, "no") == 0 || strcmp(word, "never") == 0 ||
           (apostrophe && pa_to_lower(rest[apostrophe]) == 't' &&
            !pa_is_letter(rest[apostrophe + 1]));
}

static size_t list_hashes(const char *text, uint64_t *hashes) {
    size_t count = 0;
    bool negated = false;
    while (*text) {
        if (!pa_is_letter(*text)) {
            negated &= !strchr(".,!?;", *text++);
            continue;
        }
        char word[LONGEST + 1] = {0};
        size_t length = 0;
        for (; pa_is_letter(*text); text++)
            if (length < LONGEST)
                word[length++] = pa_to_lower(*text);
        if (is_negation(word, text)) {
            hashes[count++] = pa_hash("not", 3, 0);
            negated = true;
        } else if (!bsearch(word, function_words, PA_COUNT(function_words), sizeof *function_words,
                            compare_words)) {
            hashes[count++] = pa_hash(word, PA_MIN(length, STEM), negated);
            negated = false;
        }
    }
    return count;
}

/* A column is a hash scaled down, so sorted hashes give ascending columns. */
static pullarm_status add_row(uint64_t *hashes, size_t count, size_t width, pa_rows *rows) {
    PA_TRY(pa_rows_reserve(rows, count));
    float *values = rows->values + pa_rows_end(rows);
    uint32_t *columns = rows->columns + pa_rows_end(rows);
    size_t length = 0;
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hashes[end] == hashes[first])
            end++;
        const uint32_t column = (uint32_t)((hashes[first] >> 32) * width >> 32);
        if (length == 0 || columns[length - 1] != column) {
            columns[length] = column;
            values[length++] = 0;
        }
        const float weight = 1 + logf((float)(end - first));
        values[length - 1] += hashes[first] & 1 ? weight : -weight;
    }
    double squares = 0;
    for (size_t i = 0; i < length; i++)
        squares += (double)values[i] * values[i];
    for (size_t i = 0; squares > 0 && i < length; i++)
        values[i] = (float)(values[i] / sqrt(squares));
    pa_rows_close(rows, length);
    return PULLARM_OK;
}

pullarm_status pa_words_hash(const char *text, size_t width, pa_rows *rows) {
    uint64_t *hashes;
    PA_TRY(PA_ALLOC(hashes, strlen(text) / 2 + 1));
    const pullarm_status status = add_row(hashes, list_hashes(text, hashes), width, rows);
    free(hashes);
    return status;
}

pullarm_status pullarm_hash_tokens(const int64_t *ids, const int64_t *mask, size_t count,
                                   size_t length, size_t width, float *features) {
    PA_REQUIRE(ids);
    PA_REQUIRE(mask);
    PA_REQUIRE(features);
    if (width == 0 || width > PA_MAX_WIDTH)
        return PA_INVALID("width is %zu; it must be 1 to %d", width, PA_MAX_WIDTH);
    uint64_t *hashes;
    pa_rows bag = {0};
    pullarm_status status = PA_ALLOC(hashes, length);
    for (size_t row = 0; row < count && !status; row++) {
        size_t seen = 0;
        for (size_t at = row * length; at < (row + 1) * length; at++)
            if (mask[at])
                hashes[seen++] = pa_hash(&ids[at], sizeof *ids, 0);
        bag.count = 0;
        status = add_row(hashes, seen, width, &bag);
        if (!status)
            pa_vector_to_dense(pa_rows_at(&bag, 0), width, features + row * width);
    }
    free(hashes);
    pa_rows_free(&bag);
    return status;
}
