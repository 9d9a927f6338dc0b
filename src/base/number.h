/* Numbers to and from text, whatever the locale. */
#ifndef PA_BASE_NUMBER_H
#define PA_BASE_NUMBER_H

#include <locale.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

locale_t pa_c_locale(void);

/* Reads a decimal such as -1.5e3 at `begin`, correctly rounded. Returns where it stops, or NULL if
 * there is none. A number beyond a double's range reads as infinity; words such as nan do not. */
const char *pa_scan_real(const char *begin, const char *end, double *value);

/* The number whose decimal digits are the bytes of `word`, each 0 to 9, the lowest byte leading. */
static inline uint32_t pa_eight_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* True if all of the text is one number. */
bool pa_parse_real(const char *text, size_t length, double *value);
bool pa_parse_integer(const char *text, size_t length, int64_t *value);

enum { PA_NUMBER_SIZE = 32 };

/* The shortest text that reads back exactly, as Python writes it: 0.1, 2.0, 1e-05. Returns `out`.
 */
char *pa_format_real(char out[PA_NUMBER_SIZE], double value);

/* With commas between thousands and `decimals` places: 20,480.5. Returns `out`. */
char *pa_format_grouped(char out[PA_NUMBER_SIZE], double value, int decimals);

#endif
