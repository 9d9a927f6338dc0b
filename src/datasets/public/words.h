/* English text as hashed word features. They depend on the one text alone: there is no vocabulary,
 * and no statistic of other rows. */
#ifndef PA_DATASETS_PUBLIC_WORDS_H
#define PA_DATASETS_PUBLIC_WORDS_H

#include "kernels/vector.h"

/* Appends a row of `width` columns and of length 1, or an empty one if there are no words. */
pullarm_status pa_words_hash(const char *text, size_t width, pa_rows *rows);

#endif
