/* Vowpal Wabbit's labelled examples. */
#include "tables.h"

void fuzz(const char *bytes, size_t length) { check_table("max_arms: 20", bytes, length); }
