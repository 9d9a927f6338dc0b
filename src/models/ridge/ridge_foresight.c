/* Scoring one context reads a good part of every model's triangle, and so waits on memory. Contexts
 * that are known ahead are projected together, in one pass. An update in between has rank one, so
 * it changes each of their variances by a single square. */
#include "base/memory.h"
#include "models/ridge/ridge_triangle.h"

#include <string.h>

enum { CACHED_BYTES = 2 << 20, MOST_MODELS = 1024 };

static size_t words_for(size_t rows) { return (rows + 63) / 64; }

size_t pa_ridge_foresight(const pa_ridge *ridge) {
    const double bytes = 4 * (double)ridge->models * (double)ridge->width * (double)ridge->width;
    const bool pays = ridge->layout == &pa_ridge_triangle && ridge->width >= 128 &&
                      ridge->models <= MOST_MODELS && bytes > CACHED_BYTES;
    return pays ? PA_BLOCK_ROWS : 0;
}

pullarm_status pa_ridge_foresee(pa_ridge *ridge, pa_vector x) {
    pa_foresight *ahead = &((pa_factors *)ridge->inverse)->ahead;
    if (ahead->projected || ahead->contexts.count == PA_BLOCK_ROWS)
        pa_foresight_drop(ahead);
    ahead->projected = false;
    ahead->current = 0;
    PA_TRY(PA_RESERVE(ahead->foreseen, ahead->foreseen_capacity, PA_BLOCK_ROWS * ridge->models));
    PA_TRY(PA_RESERVE(ahead->values, ahead->value_capacity, PA_BLOCK_ROWS * ridge->width));
    PA_TRY(PA_RESERVE(ahead->bits, ahead->bit_capacity, PA_BLOCK_ROWS * words_for(ridge->width)));
    ahead->hashes[ahead->contexts.count] = pa_vector_hash(x, 0);
    return pa_rows_add(&ahead->contexts, x);
}

void pa_foresight_free(pa_foresight *ahead) {
    pa_rows_free(&ahead->contexts);
    PA_FREE_ALL(ahead->foreseen, ahead->values, ahead->bits);
}

static void project_block(const pa_ridge *ridge, size_t model) {
    const pa_factors *all = ridge->inverse;
    const pa_foresight *ahead = &all->ahead;
    const pa_factor *m = &all->models[model];
    const pa_row_block block = {ahead->contexts.count, ridge->width, ahead->values, ahead->bits};
    memset(ahead->bits, 0, PA_BLOCK_ROWS * words_for(m->triangle.size) * sizeof *ahead->bits);
    double variances[PA_BLOCK_ROWS] = {0};
    for (size_t b = 0; b < block.count; b++) {
        const pa_vector x = pa_rows_at(&ahead->contexts, b);
        for (size_t i = 0; i < x.count; i++) {
            const size_t row = m->rows[x.columns[i]];
            const double value = x.values[i];
            if (row == 0) {
                variances[b] += ridge->prior * value * value;
                continue;
            }
            ahead->values[b * block.stride + row - 1] = value;
            ahead->bits[(row - 1) / 64 * PA_BLOCK_ROWS + b] |= UINT64_C(1) << (row - 1) % 64;
        }
    }
    all->kernels->add_variances(&m->triangle, &block, variances);
    for (size_t b = 0; b < block.count; b++)
        ahead->foreseen[b * ridge->models + model] =
            (struct pa_foreseen){variances[b], 1e-4 * variances[b]};
}

const struct pa_foreseen *pa_foresight_find(pa_ridge *ridge, pa_vector x) {
    pa_foresight *ahead = &((pa_factors *)ridge->inverse)->ahead;
    const uint64_t hash = ahead->contexts.count ? pa_vector_hash(x, 0) : 0;
    size_t b = ahead->current;
    while (b < ahead->contexts.count && ahead->hashes[b] != hash)
        b++;
    if (b >= ahead->contexts.count)
        return NULL;
    for (size_t model = 0; model < ridge->models && !ahead->projected; model++)
        project_block(ridge, model);
    ahead->projected = true;
    ahead->current = b;
    return ahead->foreseen + b * ridge->models;
}

void pa_foresight_correct(pa_ridge *ridge, size_t model, double share) {
    const pa_factors *all = ridge->inverse;
    const pa_foresight *ahead = &all->ahead;
    const pa_factor *m = &all->models[model];
    if (!ahead->projected || ahead->contexts.count == 0)
        return;
    double *gain = memset(ridge->result, 0, ridge->width * sizeof *ridge->result);
    for (size_t i = 0; i < m->triangle.size; i++)
        gain[m->features[i]] = all->gain[i];
    for (size_t b = ahead->current; b < ahead->contexts.count; b++) {
        const double along = pa_vector_dot(pa_rows_at(&ahead->contexts, b), gain);
        ahead->foreseen[b * ridge->models + model].variance -= share * along * along;
    }
}
