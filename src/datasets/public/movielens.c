/* MovieLens, by GroupLens (Harper and Konstan 2015). A row is a user and an arm a movie, which pays
 * 1 if it is among the last that the user rated. Features come from the earlier ratings alone: with
 * that history H ≈ UΣVᵀ, a user is a row of UΣ and a movie a row of V. */
#include "base/memory.h"
#include "base/random.h"
#include "datasets/public/files.h"
#include "datasets/public/histories.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { FORMAT = 1 };

typedef struct movielens {
    size_t rank;
    float *users, *movies; /* [future.rows][rank] and [future.width][rank] */
    pa_pattern future;
} movielens;

static void release(void *state) {
    movielens *self = state;
    PA_FREE_ALL(self->users, self->movies, self->future.starts, self->future.columns);
    *self = (movielens){0};
}

static pullarm_status make_room(movielens *self) {
    PA_TRY(PA_ALLOC(self->users, self->future.rows * self->rank));
    return PA_ALLOC(self->movies, self->future.width * self->rank);
}

static pullarm_status read_histories(const pullarm_dataset *dataset, pa_source *source,
                                     const pullarm_observer *observer, pa_pattern *past) {
    movielens *self = dataset->state;
    const pa_history_rules rules = {.movies = dataset->shape.arms,
                                    .min_movies = pa_get_size(dataset->options, "min_movies"),
                                    .held_out = pa_get_size(dataset->options, "k")};
    pa_ratings ratings = {0};
    pullarm_status status = pa_ratings_read(&ratings, source, observer);
    if (!status) {
        status = pa_histories_split(&ratings, &rules, past, &self->future);
        status = PA_WITHIN(status, "%s", pa_source_name(source));
    }
    pa_ratings_free(&ratings);
    return status;
}

static pullarm_status prepare(pullarm_dataset *dataset, const char *path, const pa_data_file *file,
                              const pullarm_observer *observer) {
    movielens *self = dataset->state;
    pa_source *source;
    pa_pattern past = {0};
    PA_TRY(pa_data_open_found(path, file, &source));
    pullarm_status status = read_histories(dataset, source, observer, &past);
    pa_source_close(source);
    self->rank = dataset->shape.shared_width;
    if (!status)
        status = make_room(self);
    if (!status)
        status = pa_truncated_svd(&past, self->rank, observer, self->users, self->movies);
    PA_FREE_ALL(past.starts, past.columns);
    return status;
}

static void transfer_future(pa_pattern *future, pa_store *store) {
    if (store->loading && !pa_store_try(store, PA_ALLOC(future->starts, future->rows + 1)))
        return;
    PA_STORE_ARRAY(store, future->starts, future->rows + 1);
    for (size_t row = 0; row < future->rows; row++)
        pa_store_check(store, future->starts[row] <= future->starts[row + 1]);
    const size_t count = future->starts[future->rows];
    if (!pa_store_check(store, count <= future->rows * future->width) ||
        (store->loading && !pa_store_try(store, PA_ALLOC(future->columns, count))))
        return;
    PA_STORE_ARRAY(store, future->columns, count);
    for (size_t i = 0; i < count; i++)
        pa_store_check(store, future->columns[i] < future->width);
}

static bool are_finite(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static void transfer(const pullarm_dataset *dataset, pa_store *store) {
    movielens *self = dataset->state;
    PA_STORE(store, self->rank);
    PA_STORE(store, self->future.width);
    const size_t left = store->loading ? (size_t)(store->end - store->at) : SIZE_MAX;
    pa_store_size(store, &self->future.rows, left / sizeof *self->future.starts);
    if (!pa_store_check(store, self->future.rows > 0 && self->rank == dataset->shape.shared_width &&
                                   self->future.width == dataset->shape.arms) ||
        (store->loading && !pa_store_try(store, make_room(self))))
        return;
    PA_STORE_ARRAY(store, self->users, self->future.rows * self->rank);
    PA_STORE_ARRAY(store, self->movies, self->future.width * self->rank);
    pa_store_check(store, are_finite(self->users, self->future.rows * self->rank) &&
                              are_finite(self->movies, self->future.width * self->rank));
    transfer_future(&self->future, store);
}

/* The name changes with the ratings' file and with every option that shapes the features. */
static pullarm_status name_cache(const pullarm_dataset *dataset, const char *ratings,
                                 char path[PA_PATH_SIZE]) {
    struct stat info;
    if (stat(ratings, &info) != 0)
        return PA_SYSTEM("read", ratings);
#ifdef __APPLE__
    const struct timespec changed = info.st_ctimespec;
#else
    const struct timespec changed = info.st_ctim;
#endif
    const uint64_t key[] = {info.st_ino,
                            info.st_size,
                            changed.tv_sec,
                            changed.tv_nsec,
                            dataset->shape.shared_width,
                            dataset->shape.arms,
                            pa_get_size(dataset->options, "min_movies"),
                            pa_get_size(dataset->options, "k")};
    char name[48];
    pa_format(name, sizeof name, "features-%016" PRIx64 ".bin", pa_hash(key, sizeof key, 0));
    PA_TRY(pa_data_cache(dataset, path));
    return pa_path_join(path, path, name);
}

static pullarm_status load_cache(const pullarm_dataset *dataset, const char *path) {
    pa_text bytes = {0};
    pa_store store;
    pullarm_status status = pa_file_read(path, SIZE_MAX, &bytes);
    if (!status)
        status = pa_store_begin_load(&store, "features", FORMAT, bytes.data, bytes.length);
    if (!status) {
        transfer(dataset, &store);
        status = pa_store_end_load(&store);
    }
    pa_text_free(&bytes);
    if (status)
        release(dataset->state);
    return status;
}

static pullarm_status save_cache(const pullarm_dataset *dataset, const char *path) {
    pa_store store;
    char *bytes;
    size_t length;
    pa_store_begin_save(&store, "features", FORMAT);
    transfer(dataset, &store);
    PA_TRY(pa_store_end_save(&store, &bytes, &length));
    const pullarm_status status = pa_file_write(path, bytes, length);
    free(bytes);
    return status;
}

/* A cache that cannot be read or written costs time and nothing else. */
static pullarm_status load(pullarm_dataset *dataset, const char *path, const pa_data_file *file,
                           const pullarm_observer *observer) {
    char cache[PA_PATH_SIZE];
    const bool caching =
        pa_get_bool(dataset->options, "store_features") && !name_cache(dataset, path, cache);
    if (caching && !load_cache(dataset, cache))
        return PULLARM_OK;
    PA_TRY(prepare(dataset, path, file, observer));
    if (caching && save_cache(dataset, cache))
        pa_notice(observer, "the features are not cached: %s", pullarm_last_error());
    return PULLARM_OK;
}

static pullarm_status open_movielens(pullarm_dataset *dataset, const pullarm_observer *observer) {
    const pullarm_value *options = dataset->options;
    const char *version = pa_get_string(options, "version");
    const size_t rank = pa_get_size(options, "svd_rank");
    dataset->shape =
        (pa_shape){rank, rank, pa_get_bool(options, "outer_product"), pa_get_size(options, "L")};
    if (rank > dataset->shape.arms)
        return PA_INVALID("svd_rank is %zu; it cannot be above L, which is %zu", rank,
                          dataset->shape.arms);
    char name[64];
    char archive[64];
    char path[PA_PATH_SIZE];
    pa_format(name, sizeof name, "%s/ratings.csv", version);
    pa_format(archive, sizeof archive, "%s.zip", version);
    const pa_data_file file = {name, archive};
    PA_TRY(pa_data_find(dataset, &file, NULL, observer, path));
    if (!strstr(path, version))
        pa_notice(observer, "taking %s for %s", path, version);
    PA_TRY(load(dataset, path, &file, observer));
    dataset->rows = ((const movielens *)dataset->state)->future.rows;
    return PULLARM_OK;
}

static void read_user(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const movielens *self = dataset->state;
    row->context.shared.values = self->users + index * self->rank;
    row->context.per_arm.values = self->movies;
    memset(row->reward_room, 0, self->future.width * sizeof *row->reward_room);
    for (size_t at = self->future.starts[index]; at < self->future.starts[index + 1]; at++)
        row->reward_room[self->future.columns[at]] = 1;
}

static const pa_download downloads[] = {
    {"ml-latest-small.zip", "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip",
     978202, "aa289ca83157595d0df6aea1be6a4ded676ddc4385472e8313a8ed9805352646", "ratings.csv"},
    {"ml-32m.zip", "https://files.grouplens.org/datasets/movielens/ml-32m.zip", 238950008,
     "e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee", NULL},
    {0},
};

static const pa_origin origin = {
    .credit = "GroupLens, University of Minnesota; Harper and Konstan (2015)",
    .licence = "research use with credit; redistribution on the same terms; no commercial use "
               "without permission",
    .home = "https://grouplens.org/datasets/movielens/",
    .downloads = downloads,
};

static const pullarm_option options[] = {
    {"version", PULLARM_STRING, "ml-latest-small", "ml-latest-small|ml-32m",
     "100,836 ratings, or 32 million"},
    {"L", PULLARM_INTEGER, "200", "[1, 1000000]", "arms: the most rated movies"},
    {"min_movies", PULLARM_INTEGER, "10", "[1, 1000000]",
     "users who rated fewer of those movies are left out"},
    {"k", PULLARM_INTEGER, "4", "[1, 1000000]",
     "a user's last ratings, which are held out and pay; fewer where times tie"},
    {"svd_rank", PULLARM_INTEGER, "20", "[1, 512]",
     "features of a user, and of a movie; at most L"},
    {"outer_product", PULLARM_BOOL, "true", NULL,
     "a context is their outer product, rather than one after the other"},
    {"store_features", PULLARM_BOOL, "true", NULL, "cache the features, beside the downloads"},
    PA_DATA_OPTION,
    {0},
};

const pa_dataset_type pa_dataset_movielens = {
    .component = {"movielens",
                  "which movies a user rates next: 525 rows, 20 by 20 features, 200 arms", options,
                  NULL},
    .state_size = sizeof(movielens),
    .open = open_movielens,
    .release = release,
    .read = read_user,
    .origin = &origin,
};
