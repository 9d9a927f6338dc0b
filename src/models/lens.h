/* Turns raw features into ones between which distances make sense. It tells two kinds apart.
 *
 * A table has columns in units of their own. Each is measured from its median in its usual
 * departure from that, on a scale that turns logarithmic for outliers. Flags stay flags.
 *
 * A signal has many columns of one size: pixels, embeddings, words. They are not scaled one by one.
 * Square roots keep a few large values from deciding, and the row gets length 1. In a large
 * vocabulary, common words count for less. */
#ifndef PA_MODELS_LENS_H
#define PA_MODELS_LENS_H

#include "models/vector.h"

enum { PA_LENS_MAX_TERMS = 1 << 18, PA_LENS_MAX_SLOTS = 1024 };

typedef struct pa_lens_column {
    float centre;
    float scale; /* 0 if the column has not varied: any departure then has size 1 */
    uint32_t slot;
} pa_lens_column;

typedef struct pa_lens {
    size_t width; /* of raw rows */
    size_t terms; /* wider rows wrap around to this many columns */
    size_t slots; /* the width of a view's dense form */
    bool signal;
    pa_lens_column *columns; /* [terms] */
    uint32_t *centred;       /* the columns whose centre is not 0, ascending */
    size_t centred_count;
    pa_rows seen; /* room for the latest view's terms */
    float *dense;
} pa_lens;

/* One row through the lens. */
typedef struct pa_view {
    pa_vector terms; /* sparse; after wrapping around, not in order */
    /* [slots]. If there are more terms than slots, the commonest have one each and the rest are
     * hashed into the others. */
    const float *dense;
} pa_view;

pullarm_status pa_lens_init(pa_lens *lens, size_t width);
void pa_lens_free(pa_lens *lens);

/* Adjusts the lens to a sample of the first `count` rows. */
pullarm_status pa_lens_fit(pa_lens *lens, const pa_rows *rows, size_t count);

/* The view is valid until the next call. */
pullarm_status pa_lens_look(pa_lens *lens, pa_vector x, pa_view *view);

#endif
