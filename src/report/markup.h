/* Users' text in HTML and SVG. */
#ifndef PA_REPORT_MARKUP_H
#define PA_REPORT_MARKUP_H

#include "base/text.h"

/* Safe between tags and inside a quoted attribute. Tabs and line feeds are kept; other control
 * characters and broken UTF-8 become U+FFFD. Text longer than `characters` ends in an ellipsis. */
void pa_markup(pa_text *out, const char *text, size_t characters);

#endif
