/* Building text, whatever the locale. Use these in place of the printf family. */
#ifndef PA_BASE_TEXT_H
#define PA_BASE_TEXT_H

#include "base/error.h"

#include <stdarg.h>

static inline bool pa_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool pa_is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

/* snprintf and vsnprintf in the C locale. */
size_t pa_format(char *out, size_t size, const char *format, ...) PA_PRINTF(3, 4);
size_t pa_vformat(char *out, size_t size, const char *format, va_list arguments) PA_PRINTF(3, 0);

/* A growing, terminated run of bytes; start from {0}. An allocation failure sticks and makes
 * further calls do nothing, so a writer checks once, at the end. */
typedef struct pa_text {
    char *data;
    size_t length, capacity;
    bool failed;
} pa_text;

void pa_text_append(pa_text *text, const void *bytes, size_t length);
void pa_text_add(pa_text *text, const char *string);
void pa_text_printf(pa_text *text, const char *format, ...) PA_PRINTF(2, 3);
void pa_text_add_utf8(pa_text *text, uint32_t code_point);
/* One CSV cell of text, quoted where needed. An apostrophe goes before what a spreadsheet would
 * take for a formula. */
void pa_csv_cell(pa_text *csv, const char *cell);
/* True if it starts as a spreadsheet's formula does, behind any apostrophes. */
bool pa_is_formula(const char *cell, size_t length);
pullarm_status pa_text_status(const pa_text *text);
/* Hands the bytes over, or fails; either way `text` is empty afterwards. */
pullarm_status pa_text_finish(pa_text *text, char **string);
void pa_text_free(pa_text *text);

/* Decodes the character at `bytes` and returns its length, or 0 if it is not valid UTF-8. */
size_t pa_utf8_decode(const char *bytes, size_t length, uint32_t *code_point);

/* Copies what fits of `text`, with control characters and broken UTF-8 written as \xNN. */
void pa_printable(char *out, size_t size, const char *text, size_t length);

/* "a, b, c and 40 more": as many items as suit a message. Start from {0}. */
typedef struct pa_listing {
    char text[720];
    size_t length, count, left_out;
} pa_listing;

void pa_listing_add(pa_listing *listing, const char *format, ...) PA_PRINTF(2, 3);

/* Finds what a misspelt word was meant to be: offer every valid word, then read `best`, which
 * stays NULL if none is close. */
typedef struct pa_suggestion {
    const char *word, *best;
    size_t distance;
} pa_suggestion;

void pa_suggestion_offer(pa_suggestion *suggestion, const char *candidate);

#endif
