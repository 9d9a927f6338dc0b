/* An evaluation's verdicts in words, for whoever decides. They may hold users' text. */
#ifndef PA_REPORT_EVALUATE_WORDS_H
#define PA_REPORT_EVALUATE_WORDS_H

#include "base/value.h"

/* Each adds one sentence about an entry of `verdicts`, or nothing if there is none to say. */
typedef void pa_sentence(const pullarm_value *evaluation, const pullarm_value *verdict,
                         pa_text *out);
pa_sentence pa_say_lift, pa_say_rows_needed, pa_say_segments, pa_say_choices;

/* The policy to look at first: the surest gain, or else the greatest open one. NULL if the log
 * supports no estimate. */
const pullarm_value *pa_leading_verdict(const pullarm_value *evaluation);

#endif
