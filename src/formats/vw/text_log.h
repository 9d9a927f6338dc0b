/* Vowpal Wabbit's logs as text. --cb has a line for each decision, and the others a block of lines
 * that ends at a blank one. */
#ifndef PA_FORMATS_VW_TEXT_LOG_H
#define PA_FORMATS_VW_TEXT_LOG_H

#include "formats/vw/block.h"
#include "io/lines.h"

/* True if the lines are in Vowpal Wabbit's text format, whether or not their labels are a log's. */
bool pa_vw_is_text(pa_lines preview);

/* Tells the kind of log from its labels, reading as many lines as that takes. */
pullarm_status pa_vw_text_kind(pa_lines *lines, pa_vw_kind *kind);

/* Start from {.kind}. */
typedef struct pa_vw_text_log {
    pa_vw_kind kind;
    size_t lines;    /* of the block so far; the caller sets it to 0 before the next */
    bool has_cost;   /* of a slate: */
    double cost;     /* this one */
    bool mistagged;  /* the last line's tag looks like a label that touches the bar */
    bool supervised; /* some label had no probability, as those of classes have none */
    pa_text room;
} pa_vw_text_log;

/* Adds a line that is not blank to the block. */
pullarm_status pa_vw_read_text(pa_vw_text_log *log, pa_cell line, size_t number,
                               pa_vw_block *block);

/* Reads what stands before the bar under --cb. JSON may hold such a label as a string. */
pullarm_status pa_vw_read_cb_label(pa_cell label, pa_vw_block *block, pa_vw_slot *slot);

#endif
