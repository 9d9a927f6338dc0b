/* Every built-in dataset. */
#include "base/file.h"
#include "datasets/dataset.h"

#include <string.h>

/* clang-format off */
#define DATASETS(X) \
    X(wheel) \
    X(clicks) \
    X(amounts) \
    X(revenue) \
    X(drift) \
    X(catalogue) \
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

bool pa_names_a_table(const char *name) {
    return !pa_registry_lookup(&pa_datasets, name) &&
           (strpbrk(name, "./") || strcmp(name, "-") == 0 || pa_is_file(name) ||
            pa_is_folder(name));
}
