/* Ratings as two tables of users by movies: what each had rated, and what they rated next. */
#ifndef PA_DATASETS_PUBLIC_HISTORIES_H
#define PA_DATASETS_PUBLIC_HISTORIES_H

#include "datasets/public/ratings.h"
#include "models/svd.h"

typedef struct pa_history_rules {
    size_t movies;     /* the most rated are kept, ties going to the lower id */
    size_t min_movies; /* and then the users who rated this many of them */
    size_t held_out;   /* a user's last so many are the future, but for ties with an earlier one */
} pa_history_rules;

/* Users and movies are numbered by their first appearance among the ratings kept. Start both tables
 * from {0}, and free them after a failure too. Overwrites the ratings. */
pullarm_status pa_histories_split(pa_ratings *ratings, const pa_history_rules *rules,
                                  pa_pattern *past, pa_pattern *future);

#endif
