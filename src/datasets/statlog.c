/* Statlog (Shuttle), by Jason Catlett, from the UCI Machine Learning Repository. */
#include "datasets/labelled.h"

static pullarm_status open_statlog(pullarm_dataset *dataset, const pullarm_observer *observer) {
    static const pa_data_file train = {"shuttle.trn", "statlog+shuttle.zip"};
    static const pa_data_file test = {"shuttle.tst", "statlog+shuttle.zip"};
    dataset->shape = (pa_shape){.shared_width = 9, .arms = 7};
    PA_TRY(pa_labelled_load(dataset, &train, observer));
    return pa_labelled_load(dataset, &test, observer);
}

static const pullarm_option options[] = {PA_DATA_OPTION, {0}};

const pa_dataset_type pa_dataset_statlog = {
    .component = {"statlog", "space shuttle sensors: 58,000 rows, 9 features, 7 arms", options,
                  NULL},
    .state_size = sizeof(pa_labelled),
    .open = open_statlog,
    .release = pa_labelled_release,
    .read = pa_labelled_read,
    .prefetch = pa_labelled_prefetch,
};
