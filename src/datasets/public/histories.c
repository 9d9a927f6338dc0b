#include "datasets/public/histories.h"

#include "base/memory.h"

#include <string.h>

/* What an id stands for: nothing, something not met yet, or its number plus FIRST. */
enum { DROPPED, UNNUMBERED, FIRST };

typedef struct splitter {
    pa_ratings *ratings;
    const pa_history_rules *rules;
    uint32_t *movie_codes, *user_codes; /* by id */
    uint32_t *movie_ids, *user_ids;     /* by number */
    uint64_t *popularity;
    size_t kept, users;
    size_t *starts;  /* [users + 1] */
    uint32_t *order; /* [kept]: the ratings, user by user */
    int64_t *times;  /* [movies] one user's, or -1; then [held_out + 1] their latest */
} splitter;

static int compare_falling(const void *a, const void *b) {
    return (*(const uint64_t *)a < *(const uint64_t *)b) -
           (*(const uint64_t *)a > *(const uint64_t *)b);
}

static pullarm_status choose_movies(splitter *self) {
    const pa_ratings *ratings = self->ratings;
    uint32_t *counts = self->movie_codes;
    size_t rated = 0;
    for (size_t i = 0; i < ratings->count; i++)
        rated += counts[pa_rating_at(ratings, i)->movie]++ == 0;
    if (rated < self->rules->movies)
        return PA_INVALID("L is %zu, but only %zu movies are rated", self->rules->movies, rated);
    PA_TRY(PA_ALLOC(self->popularity, rated));
    for (uint32_t id = 0, at = 0; id < ratings->movies; id++)
        if (counts[id])
            self->popularity[at++] = (uint64_t)counts[id] << 32 | (uint32_t)~id;
    qsort(self->popularity, rated, sizeof *self->popularity, compare_falling);
    memset(self->movie_codes, DROPPED, ratings->movies * sizeof *self->movie_codes);
    for (size_t i = 0; i < self->rules->movies; i++)
        self->movie_codes[(uint32_t)~self->popularity[i]] = UNNUMBERED;
    return PULLARM_OK;
}

static pullarm_status choose_users(splitter *self) {
    const pa_ratings *ratings = self->ratings;
    for (size_t i = 0; i < ratings->count; i++) {
        const pa_rating *rating = pa_rating_at(ratings, i);
        self->user_codes[rating->user] += self->movie_codes[rating->movie] != DROPPED;
    }
    for (size_t id = 0; id < ratings->users; id++) {
        const bool active = self->user_codes[id] >= self->rules->min_movies;
        self->user_codes[id] = active ? UNNUMBERED : DROPPED;
        self->users += active;
    }
    if (self->users == 0)
        return PA_INVALID("nobody rated %zu of the %zu most rated movies; lower min_movies or "
                          "raise L",
                          self->rules->min_movies, self->rules->movies);
    return PULLARM_OK;
}

static uint32_t number_of(uint32_t id, uint32_t *codes, uint32_t *ids, uint32_t *count) {
    if (codes[id] == UNNUMBERED) {
        ids[*count] = id;
        codes[id] = FIRST + (*count)++;
    }
    return codes[id] - FIRST;
}

/* Moves the ratings that are kept to the front, with numbers for ids, and orders them by user. */
static pullarm_status group_by_user(splitter *self) {
    const pa_ratings *ratings = self->ratings;
    uint32_t users = 0;
    uint32_t movies = 0;
    PA_TRY(PA_ALLOC(self->user_ids, self->users));
    PA_TRY(PA_ALLOC(self->movie_ids, self->rules->movies));
    PA_TRY(PA_ALLOC(self->starts, self->users + 2));
    for (size_t i = 0; i < ratings->count; i++) {
        pa_rating rating = *pa_rating_at(ratings, i);
        if (self->user_codes[rating.user] == DROPPED || self->movie_codes[rating.movie] == DROPPED)
            continue;
        rating.user = number_of(rating.user, self->user_codes, self->user_ids, &users);
        rating.movie = number_of(rating.movie, self->movie_codes, self->movie_ids, &movies);
        self->starts[rating.user + 2]++;
        *pa_rating_at(ratings, self->kept++) = rating;
    }
    for (size_t user = 0; user < self->users; user++)
        self->starts[user + 2] += self->starts[user + 1];
    PA_TRY(PA_ALLOC(self->order, self->kept));
    for (uint32_t i = 0; i < self->kept; i++)
        self->order[self->starts[pa_rating_at(ratings, i)->user + 1]++] = i;
    return PULLARM_OK;
}

static pullarm_status split_user(splitter *self, size_t user, pa_pattern *past,
                                 pa_pattern *future) {
    const size_t movies = self->rules->movies;
    const size_t held_out = self->rules->held_out;
    int64_t *latest = self->times + movies;
    for (size_t i = 0; i < movies + held_out + 1; i++)
        self->times[i] = -1;
    for (size_t at = self->starts[user]; at < self->starts[user + 1]; at++) {
        const pa_rating *rating = pa_rating_at(self->ratings, self->order[at]);
        if (self->times[rating->movie] >= 0)
            return PA_INVALID("user %u rates movie %u twice", self->user_ids[user],
                              self->movie_ids[rating->movie]);
        self->times[rating->movie] = rating->time;
        for (size_t place = held_out + 1; place && latest[place - 1] < rating->time; place--) {
            if (place <= held_out)
                latest[place] = latest[place - 1];
            latest[place - 1] = rating->time;
        }
    }
    past->starts[user + 1] = past->starts[user];
    future->starts[user + 1] = future->starts[user];
    for (uint32_t movie = 0; movie < movies; movie++) {
        pa_pattern *side = self->times[movie] > latest[held_out] ? future : past;
        if (self->times[movie] >= 0)
            side->columns[side->starts[user + 1]++] = movie;
    }
    return PULLARM_OK;
}

static pullarm_status make_table(const splitter *self, size_t most, pa_pattern *table) {
    *table = (pa_pattern){.rows = self->users, .width = self->rules->movies};
    PA_TRY(PA_ALLOC(table->starts, self->users + 1));
    return PA_ALLOC(table->columns, most);
}

static pullarm_status split(splitter *self, pa_pattern *past, pa_pattern *future) {
    if (self->ratings->count > UINT32_MAX)
        return PA_INVALID("there are %zu ratings; the limit is 2^32", self->ratings->count);
    PA_TRY(PA_ALLOC(self->movie_codes, self->ratings->movies));
    PA_TRY(PA_ALLOC(self->user_codes, self->ratings->users));
    PA_TRY(choose_movies(self));
    PA_TRY(choose_users(self));
    PA_TRY(group_by_user(self));
    PA_TRY(PA_ALLOC(self->times, self->rules->movies + self->rules->held_out + 1));
    PA_TRY(make_table(self, self->kept, past));
    PA_TRY(make_table(self, PA_MIN(self->kept, self->users * self->rules->held_out), future));
    for (size_t user = 0; user < self->users; user++)
        PA_TRY(split_user(self, user, past, future));
    return PULLARM_OK;
}

pullarm_status pa_histories_split(pa_ratings *ratings, const pa_history_rules *rules,
                                  pa_pattern *past, pa_pattern *future) {
    splitter self = {.ratings = ratings, .rules = rules};
    const pullarm_status status = split(&self, past, future);
    PA_FREE_ALL(self.movie_codes, self.user_codes, self.movie_ids, self.user_ids, self.popularity,
                self.starts, self.order, self.times);
    return status;
}
