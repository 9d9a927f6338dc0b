/* The Large Movie Review Dataset of Maas et al. (2011). Policies see a review's hashed words; its
 * BERT tokens are made on request. */
#include "base/memory.h"
#include "datasets/public/clean_text.h"
#include "datasets/public/files.h"
#include "datasets/public/wordpiece.h"
#include "datasets/public/words.h"
#include "io/tree.h"

#include <pthread.h>
#include <string.h>

enum { MAX_REVIEW = 1 << 20 };

static const pa_data_file bert_vocabulary = {"vocab.txt", NULL};

typedef struct review {
    char *name, *text;
    bool positive;
} review;

typedef struct imdb {
    review *reviews;
    size_t count, capacity;
    pa_rows features;
    /* The one thing that changes after opening: most runs never need it, so it loads late. */
    pa_wordpiece *vocabulary;
} imdb;

static pullarm_status take_review(void *user, const char *name, pa_leaf *leaf) {
    const pullarm_dataset *dataset = user;
    imdb *self = dataset->state;
    const char *inner = pa_name_within(name, pa_get_string(dataset->options, "partition"));
    const bool positive = pa_name_within(inner, "pos") != NULL;
    const char *file = pa_name_within(inner, positive ? "pos" : "neg");
    if (!file || strchr(file, '/') || !pa_name_ends_with(file, ".txt"))
        return PULLARM_OK;
    const char *text;
    size_t length;
    PA_TRY(pa_leaf_read(leaf, &text, &length));
    if (strlen(text) != length)
        return PA_INVALID("a review must be UTF-8 text, and this holds zero bytes, as UTF-16 does");
    const pa_cell written = pa_cell_without_mark((pa_cell){text, length});
    PA_TRY(PA_RESERVE(self->reviews, self->capacity, self->count + 1));
    review *added = &self->reviews[self->count++];
    *added = (review){pa_copy_text(file, strlen(file)), pa_copy_text(written.text, written.length),
                      positive};
    return added->name && added->text ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static int compare_places(const void *left, const void *right) {
    const review *a = left;
    const review *b = right;
    return a->positive != b->positive ? b->positive - a->positive : strcmp(a->name, b->name);
}

static int compare_texts(const void *left, const void *right) {
    const int order = strcmp(((const review *)left)->text, ((const review *)right)->text);
    return order ? order : compare_places(left, right);
}

/* Positive reviews and then negative ones, each by name, without the repeats of an earlier one. */
static void put_in_order(imdb *self) {
    review *reviews = self->reviews;
    size_t kept = 1;
    qsort(reviews, self->count, sizeof *reviews, compare_texts);
    for (size_t i = 1; i < self->count; i++) {
        if (reviews[i].positive == reviews[kept - 1].positive &&
            strcmp(reviews[i].text, reviews[kept - 1].text) == 0)
            PA_FREE_ALL(reviews[i].name, reviews[i].text);
        else
            reviews[kept++] = reviews[i];
    }
    self->count = kept;
    qsort(reviews, self->count, sizeof *reviews, compare_places);
}

static pullarm_status load_vocabulary(const pullarm_dataset *dataset,
                                      const pullarm_observer *observer) {
    imdb *self = dataset->state;
    const char *given = pa_get_string(dataset->options, "vocab");
    pa_source *source;
    PA_TRY(given ? pa_data_open_found(given, &(pa_data_file){given, NULL}, &source)
                 : pa_data_open(dataset, &bert_vocabulary, observer, &source));
    const pullarm_status status = pa_wordpiece_load(source, &self->vocabulary);
    pa_source_close(source);
    return status;
}

static pullarm_status open_imdb(pullarm_dataset *dataset, const pullarm_observer *observer) {
    static const pa_data_file folder = {"aclImdb", "aclImdb_v1.tar.gz"};
    imdb *self = dataset->state;
    const char *partition = pa_get_string(dataset->options, "partition");
    const size_t width = (size_t)1 << pa_get_size(dataset->options, "hash_bits");
    char marker[16];
    char path[PA_PATH_SIZE];
    pa_format(marker, sizeof marker, "%s/pos", partition);
    if (pa_has(dataset->options, "vocab"))
        PA_TRY(load_vocabulary(dataset, observer));
    PA_TRY(pa_data_find(dataset, &folder, marker, observer, path));
    PA_TRY(pa_tree_walk(&(pa_tree){path, folder.name, MAX_REVIEW, take_review, dataset, observer}));
    if (self->count == 0)
        return PA_INVALID("%s has no reviews in %s/pos or %s/neg", path, partition, partition);
    put_in_order(self);
    for (size_t i = 0; i < self->count; i++) {
        PA_TRY(pa_words_hash(self->reviews[i].text, width, &self->features));
        if (i % 1024 == 0)
            PA_TRY(pa_progress(observer, "hashing words", i, self->count));
    }
    dataset->shape = (pa_shape){.shared_width = width, .arms = 2};
    dataset->rows = self->count;
    return PULLARM_OK;
}

static void release(void *state) {
    imdb *self = state;
    for (size_t i = 0; i < self->count; i++)
        PA_FREE_ALL(self->reviews[i].name, self->reviews[i].text);
    free(self->reviews);
    pa_rows_free(&self->features);
    pa_wordpiece_destroy(self->vocabulary);
}

static void read_review(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const imdb *self = dataset->state;
    row->context.shared = pa_rows_at(&self->features, index);
    pa_row_reward_label(row, self->reviews[index].positive);
}

static const char *text_of(const pullarm_dataset *dataset, size_t index) {
    return ((const imdb *)dataset->state)->reviews[index].text;
}

static pullarm_status tokens_of(const pullarm_dataset *dataset, size_t index, int64_t *tokens) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    const imdb *self = dataset->state;
    pthread_mutex_lock(&loading);
    const pullarm_status status = self->vocabulary ? PULLARM_OK : load_vocabulary(dataset, NULL);
    pthread_mutex_unlock(&loading);
    PA_TRY(status);
    char *cleaned;
    PA_TRY(pa_clean_text(text_of(dataset, index), &cleaned));
    pa_wordpiece_encode(self->vocabulary, cleaned, pa_get_size(dataset->options, "max_len"),
                        tokens);
    free(cleaned);
    return PULLARM_OK;
}

static const pa_download downloads[] = {
    {"aclImdb_v1.tar.gz", "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
     84125825, "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe", NULL},
    {"vocab.txt", "https://huggingface.co/google-bert/bert-base-uncased/resolve/main/vocab.txt",
     231508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3", NULL},
    {0},
};

static const pa_origin origin = {
    .credit = "Maas, Daly, Pham, Huang, Ng and Potts (2011); the vocabulary is Google's, from BERT",
    .licence = "none stated; the authors ask for a citation. The vocabulary: Apache-2.0",
    .home = "https://ai.stanford.edu/~amaas/data/sentiment/",
    .downloads = downloads,
    .needed_late = &bert_vocabulary,
};

static const pullarm_option options[] = {
    {"partition", PULLARM_STRING, "train", "train|test", "which half of the reviews"},
    {"hash_bits", PULLARM_INTEGER, "12", "[1, 24]", "words are hashed into 2^hash_bits features"},
    {"max_len", PULLARM_INTEGER, "255", "[2, 1000000]",
     "tokens of a review, for encoders; hashed words are of the whole review"},
    {"vocab", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "path of the vocab.txt for those tokens; null is uncased BERT's"},
    PA_DATA_OPTION,
    {0},
};

static const char *const arm_names[] = {"negative", "positive"};

const pa_dataset_type pa_dataset_imdb = {
    .component = {"imdb", "film reviews, bad or good: 24,904 rows, hashed words, 2 arms", options,
                  NULL},
    .state_size = sizeof(imdb),
    .open = open_imdb,
    .release = release,
    .read = read_review,
    .text = text_of,
    .tokens = tokens_of,
    .origin = &origin,
    .arm_names = arm_names,
};
