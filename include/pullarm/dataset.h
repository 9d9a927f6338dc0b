/* Datasets: rows of a context and the reward of every arm. Once open, a dataset is only read, so
 * unlike other handles it may serve several threads at once. */
#ifndef PULLARM_DATASET_H
#define PULLARM_DATASET_H

#include "pullarm/context.h"
#include "pullarm/value.h"

typedef struct pullarm_dataset pullarm_dataset;

/* `options` and `observer` may be NULL. The option `data` names the folder with its files. */
PULLARM_API pullarm_status pullarm_dataset_open(const char *name, const pullarm_value *options,
                                                const pullarm_observer *observer,
                                                pullarm_dataset **dataset);
PULLARM_API void pullarm_dataset_destroy(pullarm_dataset *dataset);

/* Makes a map: name, options, rows, arms, shared_width, per_arm_width and product. A table also
 * has its encoding, a map whose `columns` describe the features and whose `arms` are names. */
PULLARM_API pullarm_status pullarm_dataset_describe(const pullarm_dataset *dataset,
                                                    pullarm_value **description);

/* Opening a public dataset downloads what is missing, unless PULLARM_OFFLINE is set. This does so
 * ahead of time, and reads the files through once. */
PULLARM_API pullarm_status pullarm_dataset_fetch(const char *name, const pullarm_value *options,
                                                 const pullarm_observer *observer);

/* Makes a map of a public dataset, without loading it: name, summary, credit, licence, home and
 * downloads. Each of those has name, url, bytes, sha256, the member of an archive that the sum is
 * of or null, and the path of a copy or null. */
PULLARM_API pullarm_status pullarm_dataset_info(const char *name, const pullarm_value *options,
                                                pullarm_value **info);

/* Where rows are written, dense. Each array is optional. */
typedef struct pullarm_rows {
    size_t size;
    float *shared;   /* [count][shared_width] */
    float *per_arm;  /* [count][arms][per_arm_width] */
    double *rewards; /* [count][arms]; NaN where there is no label */
    /* Of imdb, [count][3][max_len]: BERT's token ids, attention mask and token types. The first
     * request loads the vocabulary, and downloads it if it is missing. */
    int64_t *tokens;
    float *images; /* of tiny_imagenet, [count][3][64][64]: normalised as for ImageNet */
} pullarm_rows;

PULLARM_API pullarm_status pullarm_dataset_read(const pullarm_dataset *dataset,
                                                const size_t *indices, size_t count,
                                                const pullarm_rows *rows);

/* Token ids as features, since they are names and not quantities. Each row of ids[count][length] is
 * hashed, where its mask is not 0, into a row of length 1 of features[count][width]. */
PULLARM_API pullarm_status pullarm_hash_tokens(const int64_t *ids, const int64_t *mask,
                                               size_t count, size_t length, size_t width,
                                               float *features);

/* The text behind a row of imdb: as written, or `cleaned` as it is before it is tokenised.
 * pullarm_free it. */
PULLARM_API pullarm_status pullarm_dataset_text(const pullarm_dataset *dataset, size_t index,
                                                bool cleaned, char **text);

/* Makes a map of a table's row as it was written: each feature column's name and its text, or null
 * where that is missing. The label, the rewards and columns that were left out are not in it. */
PULLARM_API pullarm_status pullarm_dataset_record(const pullarm_dataset *dataset, size_t index,
                                                  pullarm_value **record);

#endif
