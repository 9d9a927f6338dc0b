#include "base/number.h"

#include "base/text.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

static void open_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

locale_t pa_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_c_locale);
    return c_locale;
}

static const char *scan_digits(const char *at, const char *end, uint64_t *value) {
    for (; at < end && pa_is_digit(*at); at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

/* The same, eight at a time while there are so many: a program writes up to 17 after the point. */
static const char *scan_fraction(const char *at, const char *end, uint64_t *value) {
    const uint64_t ones = 0x0101010101010101U;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        word ^= '0' * ones;
        if (((word + 0x76 * ones) | word) & 0x80 * ones)
            break;
        *value = *value * 100000000 + pa_eight_digits(word);
    }
    return scan_digits(at, end, value);
}

static const char *scan_exponent(const char *at, const char *end, long *exponent) {
    if (at == end || (*at | 0x20) != 'e')
        return at;
    const char *digit = at + 1;
    const bool negative = digit < end && *digit == '-';
    digit += digit < end && (negative || *digit == '+');
    if (digit == end || !pa_is_digit(*digit))
        return at;
    long size = 0;
    for (; digit < end && pa_is_digit(*digit); digit++)
        size = size < 100000 ? size * 10 + (*digit - '0') : size;
    *exponent += negative ? -size : size;
    return digit;
}

static const char *scan_slowly(const char *begin, const char *end, double *value) {
    char copy[1100]; /* room for any double written out in full */
    const size_t length = (size_t)(end - begin);
    if (length >= sizeof copy)
        return NULL;
    memcpy(copy, begin, length);
    copy[length] = '\0';
    locale_t theirs = uselocale(pa_c_locale());
    *value = strtod(copy, NULL);
    uselocale(theirs);
    return end;
}

/* mantissa / 10^places, for up to 27 places, where the power of five fits a word. The quotient has
 * 63 bits or more, and its last one records a remainder, so converting it rounds correctly. */
static double divide_exactly(uint64_t mantissa, long places) {
    uint64_t divisor = 1;
    for (uint64_t square = 5, left = (uint64_t)places; left; left >>= 1, square *= square)
        divisor *= left & 1 ? square : 1;
    const int shift = __builtin_clzll(mantissa) + 63 - __builtin_clzll(divisor);
    __extension__ const unsigned __int128 dividend = (unsigned __int128)mantissa << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const bool inexact = quotient * divisor != (uint64_t)dividend;
    return ldexp((double)(quotient | inexact), -shift - (int)places);
}

const char *pa_scan_real(const char *begin, const char *end, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const bool negative = begin < end && *begin == '-';
    const char *first = begin + (begin < end && (negative || *begin == '+'));
    uint64_t mantissa = 0;
    const char *at = scan_digits(first, end, &mantissa);
    long digits = at - first;
    long exponent = 0;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = scan_fraction(fraction, end, &mantissa);
        exponent = fraction - at;
        digits -= exponent;
    }
    if (digits == 0)
        return NULL;
    at = scan_exponent(at, end, &exponent);
    for (; digits > 19 && (*first == '0' || *first == '.'); first++)
        digits -= *first == '0';
    /* Clinger's shortcut: with both factors exact, one operation rounds correctly. */
    const bool exact = mantissa >> 53 == 0 && labs(exponent) <= 22;
    if (digits > 19 || (!exact && (exponent > 0 || exponent < -27 || mantissa == 0)))
        return scan_slowly(begin, at, value);
    const double size = !exact         ? divide_exactly(mantissa, -exponent)
                        : exponent < 0 ? (double)mantissa / powers[-exponent]
                                       : (double)mantissa * powers[exponent];
    *value = negative ? -size : size;
    return at;
}

bool pa_parse_real(const char *text, size_t length, double *value) {
    return length && pa_scan_real(text, text + length, value) == text + length;
}

bool pa_parse_integer(const char *text, size_t length, int64_t *value) {
    const bool negative = length && text[0] == '-';
    size_t i = length && (negative || text[0] == '+');
    if (i == length)
        return false;
    int64_t total = 0;
    for (; i < length; i++)
        if (!pa_is_digit(text[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? '0' - text[i] : text[i] - '0', &total))
            return false;
    *value = total;
    return true;
}

char *pa_format_real(char out[PA_NUMBER_SIZE], double value) {
    const double size = fabs(value);
    if (size < 1e16 && value == trunc(value)) {
        pa_format(out, PA_NUMBER_SIZE, "%.1f", value);
        return out;
    }
    /* %g drops trailing zeros, so 15 digits also stand for fewer, except among the subnormals. */
    for (int digits = size < DBL_MIN ? 1 : 15; digits <= 17; digits++) {
        double back = 0;
        const size_t length = digits == 17 && size >= 1e16
                                  ? pa_format(out, PA_NUMBER_SIZE, "%.16e", value)
                                  : pa_format(out, PA_NUMBER_SIZE, "%.*g", digits, value);
        if (pa_parse_real(out, length, &back) && back == value)
            break;
    }
    return out;
}

char *pa_format_grouped(char out[PA_NUMBER_SIZE], double value, int decimals) {
    char plain[PA_NUMBER_SIZE];
    if (!(fabs(value) < 1e15) || pa_format(plain, sizeof plain, "%.*f", decimals, value) > 24) {
        pa_format(out, PA_NUMBER_SIZE, "%.4g", value);
        return out;
    }
    const size_t whole = strcspn(plain, ".");
    char *at = out;
    for (size_t i = 0; plain[i]; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0 && pa_is_digit(plain[i - 1]))
            *at++ = ',';
        *at++ = plain[i];
    }
    *at = '\0';
    return out;
}
