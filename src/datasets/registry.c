/* Every built-in dataset. */
#include "datasets/dataset.h"

/* clang-format off */
#define DATASETS(X) \
    X(wheel) \
    X(statlog) \
    X(covertype) \
    X(mnist) \
    X(movielens) \
    X(imdb) \
    X(tiny_imagenet) \
    X(synthetic_linear) \
    X(synthetic_quadratic) \
    X(synthetic_cubic) \
    X(synthetic_sin) \
    X(synthetic_linear_comb) \
    X(synthetic_combinatorial) \
    X(gaussian_arms) \
    X(bernoulli_arms) \
    X(table) \
    /* in the order of `pullarm list` */
/* clang-format on */

#define DECLARE(name) extern const pa_dataset_type pa_dataset_##name;
#define LIST(name) &pa_dataset_##name.component,

DATASETS(DECLARE)

static const pa_component *const builtin[] = {DATASETS(LIST) NULL};

pa_registry pa_datasets = {.kind = "dataset", .builtin = builtin};
