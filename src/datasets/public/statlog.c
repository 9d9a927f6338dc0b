/* Statlog (Shuttle), by Jason Catlett, from the UCI Machine Learning Repository. */
#include "datasets/public/labelled.h"

static pullarm_status open_statlog(pullarm_dataset *dataset, const pullarm_observer *observer) {
    static const pa_data_file train = {"shuttle.trn", "statlog+shuttle.zip"};
    static const pa_data_file test = {"shuttle.tst", "statlog+shuttle.zip"};
    dataset->shape = (pa_shape){.shared_width = 9, .arms = 7};
    PA_TRY(pa_labelled_load(dataset, &train, observer));
    return pa_labelled_load(dataset, &test, observer);
}

static const pa_download downloads[] = {
    {"statlog+shuttle.zip", "https://archive.ics.uci.edu/static/public/148/statlog+shuttle.zip",
     415000, "f776934a628d9b94c482cb058a76ddaa63823e0f74aec065813c9dff3b89d661", "shuttle.tst"},
    {0},
};

static const pa_origin origin = {
    .credit = "Jason Catlett and NASA; UCI Machine Learning Repository",
    .licence = "CC BY 4.0",
    .home = "https://archive.ics.uci.edu/dataset/148",
    .downloads = downloads,
};

static const pullarm_option options[] = {PA_DATA_OPTION, {0}};

static const char *const feature_names[] = {"time",     "sensor 1", "sensor 2",
                                            "sensor 3", "sensor 4", "sensor 5",
                                            "sensor 6", "sensor 7", "sensor 8"};
static const char *const arm_names[] = {"Rad Flow", "Fpv Close", "Fpv Open", "High",
                                        "Bypass",   "Bpv Close", "Bpv Open"};

const pa_dataset_type pa_dataset_statlog = {
    .component = {"statlog", "space shuttle sensors: 58,000 rows, 9 features, 7 arms", options,
                  NULL},
    .state_size = sizeof(pa_labelled),
    .open = open_statlog,
    .release = pa_labelled_release,
    .read = pa_labelled_read,
    .prefetch = pa_labelled_prefetch,
    .origin = &origin,
    .feature_names = feature_names,
    .arm_names = arm_names,
};
