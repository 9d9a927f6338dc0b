/* Vowpal Wabbit's logs as JSON, with a decision on each line: --json, and --dsjson, which wraps the
 * features in a member "c". */
#ifndef PA_FORMATS_VW_JSON_LOG_H
#define PA_FORMATS_VW_JSON_LOG_H

#include "formats/vw/block.h"
#include "io/lines.h"

/* True if the lines are Vowpal Wabbit's JSON, and not a table's rows. */
bool pa_vw_is_json(pa_lines preview);
/* True if they list actions too, as no table of examples does. */
bool pa_vw_has_actions(pa_lines preview);
/* True if the line mentions a label or actions. */
bool pa_vw_is_event(pa_cell line);

/* Start from {0}. */
typedef struct pa_vw_json_log {
    bool wrapped; /* some line was DSJSON */
    pa_text room;
} pa_vw_json_log;

/* Fills an empty block. One that is not to be learned from has no slot observed. */
pullarm_status pa_vw_read_json(pa_vw_json_log *log, pa_cell line, size_t number,
                               pa_vw_block *block);

#endif
