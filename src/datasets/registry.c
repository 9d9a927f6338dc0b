/* Every built-in dataset. */
#include "datasets/dataset.h"

/* clang-format off */
#define DATASETS(X) \
    X(wheel) \
    X(statlog) \
    X(covertype) \
    X(mnist) \
    /* in the order of `pullarm list` */
/* clang-format on */

#define DECLARE(name) extern const pa_dataset_type pa_dataset_##name;
#define LIST(name) &pa_dataset_##name.component,

DATASETS(DECLARE)

static const pa_component *const builtin[] = {DATASETS(LIST) NULL};

pa_registry pa_datasets = {.kind = "dataset", .builtin = builtin};
