/* What the parts of a table's reader share: table_log.c reads the decisions, table_arms.c their
 * arms, and table_targets.c what each target needs of the same rows. */
#ifndef PA_OFFLINE_LOGS_TABLE_LOG_H
#define PA_OFFLINE_LOGS_TABLE_LOG_H

#include "offline/events.h"
#include "offline/logs/log.h"
#include "offline/logs/table_keys.h"

typedef struct pa_table_target pa_table_target;

/* The current batch in one encoding. */
typedef struct pa_table_view {
    pa_encoder encoder;
    bool is_dense;
    float *dense; /* [row][width], if so */
    size_t capacity;
} pa_table_view;

pullarm_status pa_table_view_read(pa_table_view *view, const pa_record_batch *batch, bool dense);
void pa_table_view_free(pa_table_view *view);

typedef struct pa_table_state {
    pa_table table;
    const char *expected[PA_ROLES + 1];
    pa_encoding *encoding;
    pa_catalogue *catalogue;
    pa_roles roles;
    pa_keys keys;
    /* Of a log whose columns are x1, x2, arm0_x1 and so on, as `run` writes per-arm rows. */
    pa_shape grid;
    size_t *empty; /* the columns that had no value in the rows that were examined */
    size_t empty_count;
    pa_table_target *targets;
    size_t target_count;

    const pa_record_batch *batch;
    size_t at;                                   /* the current row, from the batch's first */
    double numbers[PA_ROLE_PAGE][PA_BATCH_ROWS]; /* 0 for a role that the log lacks */
    pa_table_view view;
    uint8_t *eligible;
} pa_table_state;

/* The current row's context in a view. */
void pa_table_context(const pa_log *log, const pa_table_view *view, pa_context *context);

/* Reads any table of items. Without one, the arms are gathered from batches and then settled. */
pullarm_status pa_table_arms_begin(pa_log *log);
pullarm_status pa_table_arms_add(pa_log *log, const pa_record_batch *batch);
pullarm_status pa_table_arms_settle(pa_log *log);
/* Refuses columns of a kind that cannot name arms. */
pullarm_status pa_table_arms_check(const pa_log *log, const pa_record_batch *batch);
/* Of the current row; also fills `eligible`. */
pullarm_status pa_table_arms_read(pa_log *log, size_t *action);

/* Appends a column of numbers, read as the log's own of that name is. */
pullarm_status pa_table_add_number(const pa_table_state *state, const char *name,
                                   pa_encoding *encoding);

/* Targets claim their columns before the encoding is fitted, saved policies are matched with the
 * features after, and all then read each batch. */
pullarm_status pa_table_targets_claim(pa_log *log);
pullarm_status pa_table_targets_match(pa_log *log);
pullarm_status pa_table_targets_read(pa_log *log);
void pa_table_targets_rewind(pa_table_state *state);
void pa_table_targets_free(pa_table_state *state);

/* As in pa_log_type. */
void pa_table_report_unseen(const pa_log *log);
pullarm_status pa_table_chances(pa_log *log, size_t target, size_t action, double *chances);
pullarm_status pa_table_saved_view(pa_log *log, size_t target, pa_context *context);

#endif
