/* Weka's ARFF. */
#include "tables.h"

void fuzz(const char *bytes, size_t length) {
    check_table("label: 1, max_categories: 3, text_features: 8", bytes, length);
}
