/* A k-d tree: the largest cluster is cut in two at the mean of one feature, again and again. That
 * is the feature of which the cluster holds the greatest share of the whole catalogue's variation.
 */
#include "offline/clusters.h"

#include "base/memory.h"

#include <string.h>

typedef struct spread {
    double sum, squares;
} spread;

typedef struct kd_tree {
    const pullarm_matrix *rows;
    size_t count;
    uint32_t *clusters;
    size_t *sizes;    /* by cluster; 0 once it cannot be cut */
    spread *features; /* in the cluster at hand */
    double *whole;    /* each feature's squared deviations over all rows */
} kd_tree;

static void measure(const kd_tree *t, size_t cluster) {
    memset(t->features, 0, t->rows->width * sizeof *t->features);
    for (size_t row = 0; row < t->count; row++) {
        const pa_vector x =
            t->clusters[row] == cluster ? pa_matrix_row(t->rows, row) : (pa_vector){0};
        for (size_t i = 0; i < x.count; i++) {
            t->features[pa_vector_column(x, i)].sum += x.values[i];
            t->features[pa_vector_column(x, i)].squares += (double)x.values[i] * x.values[i];
        }
    }
}

/* Moves the part of a cluster above the mean into `fresh`. False if there is none. */
static bool cut(const kd_tree *t, size_t cluster, size_t fresh) {
    const double size = (double)t->sizes[cluster];
    size_t widest = 0;
    double most = 0;
    measure(t, cluster);
    for (size_t j = 0; j < t->rows->width; j++) {
        const double own = t->features[j].squares - t->features[j].sum * t->features[j].sum / size;
        t->whole[j] = fresh == 1 ? own : t->whole[j];
        if (own > 1e-12 * t->features[j].squares && own / t->whole[j] > most) {
            most = own / t->whole[j];
            widest = j;
        }
    }
    for (size_t row = 0; row < t->count && most > 0; row++)
        if (t->clusters[row] == cluster &&
            pa_vector_at(pa_matrix_row(t->rows, row), widest) > t->features[widest].sum / size) {
            t->clusters[row] = (uint32_t)fresh;
            t->sizes[fresh]++;
        }
    t->sizes[cluster] = t->sizes[fresh] ? t->sizes[cluster] - t->sizes[fresh] : 0;
    return t->sizes[fresh] > 0;
}

static pullarm_status grow(kd_tree *t, size_t most, size_t *made) {
    PA_TRY(PA_ALLOC(t->sizes, most));
    PA_TRY(PA_ALLOC(t->features, t->rows->width));
    PA_TRY(PA_ALLOC(t->whole, t->rows->width));
    memset(t->clusters, 0, t->count * sizeof *t->clusters);
    t->sizes[0] = t->count;
    for (*made = 1; *made < most;) {
        size_t largest = 0;
        for (size_t cluster = 1; cluster < *made; cluster++)
            largest = t->sizes[cluster] > t->sizes[largest] ? cluster : largest;
        if (t->sizes[largest] < 2)
            break;
        *made += cut(t, largest, *made);
    }
    return PULLARM_OK;
}

pullarm_status pa_cluster_items(const pullarm_matrix *rows, size_t count, size_t most,
                                uint32_t *clusters, size_t *made) {
    kd_tree t = {.rows = rows, .count = count};
    t.clusters = clusters;
    const pullarm_status status = grow(&t, most, made);
    PA_FREE_ALL(t.sizes, t.features, t.whole);
    return status;
}
