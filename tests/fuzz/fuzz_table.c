/* A user's table: packing, characters, separator, header, inference and encoding. The first byte
 * picks the options. */
#include "tables.h"

static const char *const options[] = {
    "label: 1",
    "label: y",
    "rewards: [1, 2]",
    "label: 2, header: true, skip_lines: 1, quote: single, exact: true",
    "label: 1, header: false, decimal: comma, dates: month_first, max_categories: 2",
    "label: 1, types: {2: number, 3: date}, missing: '-1,x', not_missing: NA",
    "label: 1, types: {2: text, 3: category}, text_features: 70, dates: year_first",
    "label: 1, separator: space, quote: none, ignore: [2], member: a.csv",
    "label: 1, types: {2: duration, 3: embedding}, encoding: cp1252",
    "label: 1, types: {2: boolean, 3: hashed}, hash_features: 3",
    "rewards: ['r*'], costs: ['c*']",
};

void fuzz(const char *bytes, size_t length) {
    if (length)
        check_table(options[(uint8_t)*bytes % PA_COUNT(options)], bytes + 1, length - 1);
}
