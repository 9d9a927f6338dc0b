/* The little of Unicode that comparing people's words needs. */
#ifndef PA_TABLE_UNICODE_H
#define PA_TABLE_UNICODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Spaces of any width, control characters, and a stray byte-order mark. */
bool pa_unicode_is_blank(uint32_t code);

/* The ASCII character behind a blank, a full-width form, a typographic dash or a curly quote. */
uint32_t pa_unicode_plain(uint32_t code);

/* Reads the character at text[*at], plain, in lower case and joined with its accent, and moves on.
 * A byte that is not UTF-8 stands for itself. */
uint32_t pa_unicode_next_folded(const char *text, size_t length, size_t *at);

#endif
