/* Forest Covertype, by Blackard, Dean and Anderson, from the UCI Machine Learning Repository. */
#include "datasets/labelled.h"

static pullarm_status open_covertype(pullarm_dataset *dataset, const pullarm_observer *observer) {
    dataset->shape = (pa_shape){.shared_width = 54, .arms = 7};
    return pa_labelled_load(dataset, &(pa_data_file){"covtype.data", NULL}, observer);
}

static const pa_download downloads[] = {
    {"covtype.data.gz",
     "https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz", 11240707,
     "614360d0257557dd1792834a85a1cdebfadc3c4f30b011d56afee7ffb5b15771", NULL},
    {0},
};

static const pa_origin origin = {
    .credit = "Jock Blackard, Denis Dean and Charles Anderson, Colorado State University; UCI "
              "Machine Learning Repository",
    .licence = "CC BY 4.0",
    .home = "https://archive.ics.uci.edu/dataset/31",
    .downloads = downloads,
};

static const pullarm_option options[] = {PA_DATA_OPTION, {0}};

const pa_dataset_type pa_dataset_covertype = {
    .component = {"covertype", "kinds of forest: 581,012 rows, 54 features, 7 arms", options, NULL},
    .state_size = sizeof(pa_labelled),
    .open = open_covertype,
    .release = pa_labelled_release,
    .read = pa_labelled_read,
    .prefetch = pa_labelled_prefetch,
    .origin = &origin,
};
