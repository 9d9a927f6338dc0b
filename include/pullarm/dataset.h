/* Datasets: rows of a context and the reward of every arm. Once open, a dataset is only read, so
 * unlike other handles it may serve several threads at once. */
#ifndef PULLARM_DATASET_H
#define PULLARM_DATASET_H

#include "pullarm/context.h"
#include "pullarm/table.h"
#include "pullarm/value.h"

typedef struct pullarm_dataset pullarm_dataset;

/* `options` and `observer` may be NULL. The option `data` names the folder with its files. */
PULLARM_API pullarm_status pullarm_dataset_open(const char *name, const pullarm_value *options,
                                                const pullarm_observer *observer,
                                                pullarm_dataset **dataset);
/* The dataset `table`, with its options, from tables in memory in place of the paths `path` and
 * `items`. Either may be NULL. */
PULLARM_API pullarm_status pullarm_dataset_from_table(const pullarm_table *table,
                                                      const pullarm_table *items,
                                                      const pullarm_value *table_options,
                                                      const pullarm_observer *observer,
                                                      pullarm_dataset **dataset);
PULLARM_API void pullarm_dataset_destroy(pullarm_dataset *dataset);

/* Makes a map: name, options, rows, arms, arm_names (or null), shared_width, per_arm_width and
 * product. A table also has its encoding, a map whose `columns` describe the features. */
PULLARM_API pullarm_status pullarm_dataset_describe(const pullarm_dataset *dataset,
                                                    pullarm_value **description);

/* Opening a public dataset downloads what is missing, unless PULLARM_OFFLINE is set. This does so
 * ahead of time, and reads the files through once. */
PULLARM_API pullarm_status pullarm_dataset_fetch(const char *name, const pullarm_value *options,
                                                 const pullarm_observer *observer);

/* Makes the map that `pullarm data info --json` prints, without loading the dataset: name, summary,
 * credit, licence, home and downloads. Each of those has name, url, bytes, sha256, the member of an
 * archive that the sum is of or null, and the path of a copy or null. */
PULLARM_API pullarm_status pullarm_dataset_info(const char *name, const pullarm_value *options,
                                                pullarm_value **info);

/* Where rows are written, dense. Each array is optional. */
typedef struct pullarm_rows {
    size_t size;
    float *shared;   /* [count][shared_width] */
    float *per_arm;  /* [count][arms][per_arm_width] */
    double *rewards; /* [count][arms]; NaN where there is no label, or the arm is not on offer */
    /* Of imdb, [count][3][max_len]: BERT's token ids, attention mask and token types. The first
     * request loads the vocabulary, and downloads it if it is missing. */
    int64_t *tokens;
    float *images; /* of tiny_imagenet, [count][3][64][64]: normalised as for ImageNet */
} pullarm_rows;

PULLARM_API pullarm_status pullarm_dataset_read(const pullarm_dataset *dataset,
                                                const size_t *indices, size_t count,
                                                const pullarm_rows *rows);

#endif
