/* LIBSVM's format. */
#include "tables.h"

void fuzz(const char *bytes, size_t length) { check_table("", bytes, length); }
