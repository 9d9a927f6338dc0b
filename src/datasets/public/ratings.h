/* Who rated what and when, from a MovieLens ratings.csv. The stars are not kept. */
#ifndef PA_DATASETS_PUBLIC_RATINGS_H
#define PA_DATASETS_PUBLIC_RATINGS_H

#include "io/source.h"

typedef struct pa_rating {
    uint32_t user, movie, time;
} pa_rating;

/* In the file's order. Blocks, unlike one array, grow without a second copy of the whole. */
enum { PA_RATING_BLOCK = 1 << 16 };
typedef struct pa_ratings {
    pa_rating **blocks;
    size_t count, block_capacity;
    size_t users, movies; /* every id is below these */
} pa_ratings;

/* Start from {0}, and free after a failure too. */
pullarm_status pa_ratings_read(pa_ratings *ratings, pa_source *source,
                               const pullarm_observer *observer);
void pa_ratings_free(pa_ratings *ratings);

static inline pa_rating *pa_rating_at(const pa_ratings *ratings, size_t index) {
    return &ratings->blocks[index / PA_RATING_BLOCK][index % PA_RATING_BLOCK];
}

#endif
