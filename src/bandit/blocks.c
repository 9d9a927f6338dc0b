/* Recognising the dense form of "a model for each arm" when it comes back from a caller. */
#include "pullarm/context.h"

#include <string.h>

static bool is_zero(const float *values, size_t count) {
    uint32_t any = 0; /* on the bits, this loop vectorises */
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        any |= bits;
    }
    return any << 1 == 0; /* -0 is zero too */
}

static bool is_zero_outside(const float *row, size_t width, size_t arms, size_t arm) {
    return is_zero(row, arm * width) && is_zero(row + (arm + 1) * width, (arms - arm - 1) * width);
}

bool pullarm_decontextualize(const float *contexts, size_t count, size_t width, size_t arms,
                             float *features) {
    if (!contexts || !features)
        return false;
    const size_t bytes = width * sizeof *features;
    for (size_t i = 0; i < count; i++, features += width) {
        memcpy(features, contexts, bytes);
        for (size_t arm = 0; arm < arms; arm++, contexts += arms * width)
            if (memcmp(contexts + arm * width, features, bytes) != 0 ||
                !is_zero_outside(contexts, width, arms, arm))
                return false;
    }
    return true;
}

bool pullarm_decontextualize_rows(const float *rows, size_t count, size_t width, size_t arms,
                                  float *features, uint32_t *blocks) {
    if (!rows || !features || !blocks || arms == 0)
        return false;
    for (size_t i = 0; i < count; i++, rows += arms * width) {
        size_t arm = arms - 1;
        while (arm > 0 && is_zero(rows + arm * width, width))
            arm--;
        if (!is_zero(rows, arm * width))
            return false;
        memcpy(features + i * width, rows + arm * width, width * sizeof *features);
        blocks[i] = (uint32_t)arm;
    }
    return true;
}
