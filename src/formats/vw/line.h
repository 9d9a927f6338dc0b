/* One line of Vowpal Wabbit's text format: `label tag|namespace features |namespace features`. */
#ifndef PA_FORMATS_VW_LINE_H
#define PA_FORMATS_VW_LINE_H

#include "base/text.h"

typedef struct pa_vw_label {
    bool blank, shared, observed;
    bool taken_for_tag; /* it looks like a label, but touches the bar */
    int64_t action;     /* -1 if it is no whole number, which --cb_adf allows */
    double cost, probability;
} pa_vw_label;

/* True if a file that starts with this line is in the format. */
bool pa_vw_recognise(const char *line, size_t length);

pullarm_status pa_vw_read_label(const char *line, size_t length, pa_vw_label *label);

typedef pullarm_status pa_vw_visitor(void *user, const char *name, size_t length, double value);

/* Shows each feature, named "namespace^feature". `city:Oslo` is named "city=Oslo", and the third
 * nameless one of a namespace "#3". `room` is for building the names. */
pullarm_status pa_vw_read_features(const char *line, size_t length, pa_text *room,
                                   pa_vw_visitor *visit, void *user);

#endif
