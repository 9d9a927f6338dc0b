/* The features on a line of Vowpal Wabbit's text: `label tag|namespace features |namespace ...`. */
#ifndef PA_FORMATS_VW_LINE_H
#define PA_FORMATS_VW_LINE_H

#include "base/text.h"

typedef pullarm_status pa_vw_visitor(void *user, const char *name, size_t length, double value);

/* Shows each feature, named "namespace^feature". `city:Oslo` is named "city=Oslo", and the third
 * nameless one of a namespace "#3". `room` is for building the names. */
pullarm_status pa_vw_read_features(const char *line, size_t length, pa_text *room,
                                   pa_vw_visitor *visit, void *user);

#endif
