/* Forest Covertype, by Blackard, Dean and Anderson, from the UCI Machine Learning Repository. */
#include "datasets/public/labelled.h"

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

/* clang-format off */
static const char *const feature_names[] = {
    "elevation (m)", "aspect (degrees)", "slope (degrees)",
    "distance to water (m)", "height above water (m)", "distance to road (m)",
    "hillshade at 9:00", "hillshade at noon", "hillshade at 15:00", "distance to fire point (m)",
    "wilderness: Rawah", "wilderness: Neota", "wilderness: Comanche Peak",
    "wilderness: Cache la Poudre",
    "soil type: 1", "soil type: 2", "soil type: 3", "soil type: 4", "soil type: 5",
    "soil type: 6", "soil type: 7", "soil type: 8", "soil type: 9", "soil type: 10",
    "soil type: 11", "soil type: 12", "soil type: 13", "soil type: 14", "soil type: 15",
    "soil type: 16", "soil type: 17", "soil type: 18", "soil type: 19", "soil type: 20",
    "soil type: 21", "soil type: 22", "soil type: 23", "soil type: 24", "soil type: 25",
    "soil type: 26", "soil type: 27", "soil type: 28", "soil type: 29", "soil type: 30",
    "soil type: 31", "soil type: 32", "soil type: 33", "soil type: 34", "soil type: 35",
    "soil type: 36", "soil type: 37", "soil type: 38", "soil type: 39", "soil type: 40",
};
/* clang-format on */

static const char *const arm_names[] = {
    "spruce or fir", "lodgepole pine", "ponderosa pine", "cottonwood or willow",
    "aspen",         "Douglas fir",    "krummholz"};

const pa_dataset_type pa_dataset_covertype = {
    .component = {"covertype", "kinds of forest: 581,012 rows, 54 features, 7 arms", options, NULL},
    .state_size = sizeof(pa_labelled),
    .open = open_covertype,
    .release = pa_labelled_release,
    .read = pa_labelled_read,
    .prefetch = pa_labelled_prefetch,
    .origin = &origin,
    .feature_names = feature_names,
    .arm_names = arm_names,
};
