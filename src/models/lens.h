/* Turns raw features into ones between which distances make sense. It tells two kinds apart.
 *
 * A table has columns in units of their own. Each is measured from its median in its usual
 * departure from that, on a scale that turns logarithmic for outliers. Flags stay flags.
 *
 * A signal has many columns of one size: pixels, embeddings, words. They are not scaled one by one.
 * If none is negative, square roots keep a few large ones from deciding. The row gets length 1. In
 * a large vocabulary, common words count for less. */
#ifndef PA_MODELS_LENS_H
#define PA_MODELS_LENS_H

#include "kernels/sieve.h"
#include "kernels/vector.h"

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
    bool rooted;             /* a signal without negative values */
    double length;           /* that a signal's row typically had; 1 for a table */
    pa_lens_column *columns; /* [terms] */
    uint32_t *centred;       /* the columns whose centre is not 0, ascending */
    size_t centred_count;
    pa_rows seen; /* room for the latest view's terms */
    float *dense;
} pa_lens;

/* One row through the lens. */
typedef struct pa_features {
    pa_vector terms; /* sparse; after wrapping around, not in order */
    /* [slots]. If there are more terms than slots, the commonest have one each and the rest are
     * hashed into the others. */
    const float *dense;
} pa_features;

pullarm_status pa_lens_init(pa_lens *lens, size_t width);
void pa_lens_free(pa_lens *lens);
void pa_lens_transfer(pa_lens *lens, pa_store *store);

/* Adjusts the lens to a sample of the rows. Once it is `settled`, terms keep their meaning: only a
 * table's columns that had not varied get a scale, and the slots dealt again. */
pullarm_status pa_lens_fit(pa_lens *lens, const pa_rows *rows, bool settled);

/* What a term gains for each unit of its feature, near the centre. */
double pa_lens_slope(const pa_lens *lens, size_t term);

/* A sieve that sees the terms from `first` on roughly as the lens does, but leaves a signal at its
 * own length, in units of the typical one. Its weights are 0. */
pa_sieve pa_lens_sieve(const pa_lens *lens, size_t first, pa_sieve_column *columns);
/* The squared length of a signal's first columns, in those units. */
double pa_lens_squares(const pa_lens *lens, pa_vector x);

/* The features are valid until the next call. */
pullarm_status pa_lens_look(pa_lens *lens, pa_vector x, pa_features *features);

#endif
