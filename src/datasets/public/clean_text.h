/* What is done to a review before it is tokenised. */
#ifndef PA_DATASETS_PUBLIC_CLEAN_TEXT_H
#define PA_DATASETS_PUBLIC_CLEAN_TEXT_H

#include "base/error.h"

/* Lowers the case; deletes from "http" or "www" to the next white space, "@word" and "#"; and turns
 * every other character outside a to z into a space. Free the result. */
pullarm_status pa_clean_text(const char *text, char **cleaned);

#endif
