/* What the two halves of a table's reader share: table_log.c reads the decisions, and
 * table_targets.c what each target needs of the same row. */
#ifndef PA_OFFLINE_TABLE_LOG_H
#define PA_OFFLINE_TABLE_LOG_H

#include "offline/log.h"
#include "offline/table_roles.h"

typedef struct pa_table_target pa_table_target;

/* Room for one row's features. */
typedef struct pa_table_features {
    float narrow[PA_NARROW];
    pa_rows wide;
} pa_table_features;

typedef struct pa_table_state {
    pa_lines lines;
    pa_table table;
    pa_encoding *encoding;
    pa_roles roles;
    pa_table_target *targets;
    size_t target_count;

    /* Of the current row. */
    double *numbers; /* by column, read once for all encodings */
    pa_table_features features;
    uint8_t *eligible;
} pa_table_state;

/* The current row's context in an encoding, with `room` for its features. */
pullarm_status pa_table_context(const pa_log *log, const pa_encoding *encoding,
                                pa_table_features *room, pa_context *context);

/* Targets claim their columns before the others' types are inferred, and saved policies are matched
 * with the features after. */
pullarm_status pa_table_targets_claim(pa_log *log);
pullarm_status pa_table_targets_match(pa_log *log);
void pa_table_targets_free(pa_table_state *state);

/* As in pa_log_type. */
pullarm_status pa_table_chances(pa_log *log, size_t target, size_t action, double *chances);
pullarm_status pa_table_view(pa_log *log, size_t target, pa_context *context);

#endif
