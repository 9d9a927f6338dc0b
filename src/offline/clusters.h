/* Items that are alike in their features, between which mips does not tell. */
#ifndef PA_OFFLINE_CLUSTERS_H
#define PA_OFFLINE_CLUSTERS_H

#include "kernels/vector.h"

/* Writes each row's cluster, and their number, which is at most `most`. Equal rows share one. */
pullarm_status pa_cluster_items(const pullarm_matrix *rows, size_t count, size_t most,
                                uint32_t *clusters, size_t *made);

#endif
