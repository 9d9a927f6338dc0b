/* From batches to features, for training and serving alike. A row's features depend on that row and
 * the encoding alone. */
#ifndef PA_TABLE_ENCODER_H
#define PA_TABLE_ENCODER_H

#include "table/encoding.h"

/* Start from {0}. It changes nothing but itself. */
typedef struct pa_encoder {
    pa_rows rows;       /* of the batch last encoded */
    const char *device; /* on which text is embedded, or NULL */
    bool lenient;       /* rows that have none of the named features are no mistake */

    const pa_encoding *encoding;
    pa_column *columns; /* views of the encoding's, each with its place in the batches */
    size_t *unseen;     /* for each: the categories, since it was matched, that it does not know */
    size_t count;
    size_t strangers; /* further columns, which no named feature is like; their text is unseen */
    pa_row_builder row;
    pa_text name;
    double *values; /* [count][rows of a block]: a measure, a feature's number, or NaN if missing */
    double *items;  /* [rows of a block][length] for each embedding */
    size_t column_capacity, unseen_capacity, value_capacity, item_capacity;
} pa_encoder;

/* Finds the encoding's columns among those of the coming batches, or says which is absent. The
 * encoding and the names must last until the next matching. */
pullarm_status pa_encoder_match(pa_encoder *encoder, const pa_encoding *encoding,
                                const char *const *names, size_t count);
pullarm_status pa_encode(pa_encoder *encoder, const pa_record_batch *batch);
void pa_encoder_free(pa_encoder *encoder);

/* The number of items in a pretrained model's embeddings. */
pullarm_status pa_embedding_length(const char *model, const char *device, size_t *length);
/* Fails, saying what it takes to run one. */
pullarm_status pa_refuse_embedding(const char *model);

#endif
