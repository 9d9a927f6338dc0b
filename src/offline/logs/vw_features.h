/* One way to turn Vowpal Wabbit's lines into a context: the log's own, or a saved policy's. Each
 * feature that it knows by name has a column, and the others are dropped. */
#ifndef PA_OFFLINE_LOGS_VW_FEATURES_H
#define PA_OFFLINE_LOGS_VW_FEATURES_H

#include "bandit/context.h"
#include "table/vocabulary.h"

/* The context's two parts. Under --cb the lines' features become the shared part. */
typedef enum pa_vw_part { PA_VW_SHARED, PA_VW_PER_ARM, PA_VW_PARTS } pa_vw_part;

/* The name of a feature that is always 1. No line can hold one that is called this. */
#define PA_VW_CONSTANT "|constant"

typedef struct pa_vw_features {
    pa_vocabulary names[PA_VW_PARTS];
    size_t constants[PA_VW_PARTS]; /* their columns, or PA_UNKNOWN */
    pa_rows rows[PA_VW_PARTS];     /* of the decision being read */

    /* Of the line being read. */
    pa_vw_part part;
    double *sums; /* by column */
    uint8_t *is_touched;
    uint32_t *touched;
    size_t touched_count;
} pa_vw_features;

/* Call it once the names are settled. */
pullarm_status pa_vw_features_prepare(pa_vw_features *features);
void pa_vw_features_free(pa_vw_features *features);

/* Adds a line as a row of one part. `room` is for building names. */
pullarm_status pa_vw_features_add(pa_vw_features *features, pa_vw_part part, pa_cell line,
                                  pa_text *room);
/* The rows so far. Without per-arm rows, it offers `arms` arms. */
pa_context pa_vw_features_context(const pa_vw_features *features, size_t arms);

#endif
