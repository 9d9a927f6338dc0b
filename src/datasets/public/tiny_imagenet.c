/* Tiny ImageNet, from Stanford's CS231n. Policies see an image's descriptors. The JPEGs are kept,
 * at a sixth of the size of their pixels, and decoded again when the full image is asked for. */
#include "base/memory.h"
#include "datasets/public/files.h"
#include "datasets/public/image_features.h"
#include "io/jpeg.h"
#include "io/tree.h"

#include <math.h>
#include <string.h>

enum { PIXELS = PA_IMAGE_SIDE * PA_IMAGE_SIDE, MAX_FILE = 16 << 20 };
enum { MAX_CLASSES = 1000, NAME_SIZE = 64 };

typedef struct picture {
    char name[NAME_SIZE], class_name[NAME_SIZE];
    char *jpeg;
    size_t length, label;
} picture;

typedef struct tiny_imagenet {
    picture *pictures;
    size_t count, capacity;
    char classes[MAX_CLASSES + 1][NAME_SIZE]; /* the first in name order of those met so far */
    size_t class_count, max_classes;
    char *annotations;
    float *features; /* [count][PA_IMAGE_FEATURES] */
} tiny_imagenet;

static pullarm_status copy_name(char out[NAME_SIZE], const char *name, size_t length) {
    if (length >= NAME_SIZE)
        return PA_INVALID("the name '%.40s...' is over %d bytes long", name, NAME_SIZE - 1);
    memcpy(out, name, length);
    out[length] = '\0';
    return PULLARM_OK;
}

/* Whether the class is among the first so far. */
static bool meet_class(tiny_imagenet *self, const char name[NAME_SIZE]) {
    size_t at = self->class_count;
    while (at && strcmp(self->classes[at - 1], name) >= 0)
        at--;
    if (at == self->class_count || strcmp(self->classes[at], name) != 0) {
        memmove(self->classes + at + 1, self->classes + at, (self->class_count - at) * NAME_SIZE);
        memcpy(self->classes[at], name, NAME_SIZE);
        self->class_count = PA_MIN(self->class_count + 1, self->max_classes);
    }
    return at < self->max_classes;
}

static pullarm_status take_annotations(tiny_imagenet *self, pa_leaf *leaf) {
    const char *text;
    size_t length;
    PA_TRY(pa_leaf_read(leaf, &text, &length));
    free(self->annotations);
    self->annotations = pa_copy_text(text, length);
    return self->annotations ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status take_file(void *user, const char *name, pa_leaf *leaf) {
    const pullarm_dataset *dataset = user;
    tiny_imagenet *self = dataset->state;
    if (strcmp(name, "val/val_annotations.txt") == 0)
        return take_annotations(self, leaf);
    if (!pa_name_ends_with(name, ".jpeg") && !pa_name_ends_with(name, ".jpg"))
        return PULLARM_OK;
    /* train/CLASS/..., and val/CLASS/... as it is often rearranged for torchvision. */
    picture found = {0};
    const char *folder = pa_name_within(name, "train");
    folder = folder ? folder : pa_name_within(name, "val");
    if (folder && strchr(folder, '/') && !pa_name_within(folder, "images")) {
        PA_TRY(copy_name(found.class_name, folder, strcspn(folder, "/")));
        if (!meet_class(self, found.class_name))
            return PULLARM_OK;
    }
    if (!pa_name_within(name, pa_get_string(dataset->options, "split")))
        return PULLARM_OK;
    const char *bytes;
    PA_TRY(copy_name(found.name, pa_path_base(name), strlen(pa_path_base(name))));
    PA_TRY(PA_RESERVE(self->pictures, self->capacity, self->count + 1));
    PA_TRY(pa_leaf_read(leaf, &bytes, &found.length));
    found.jpeg = pa_copy_text(bytes, found.length);
    self->pictures[self->count++] = found;
    return found.jpeg ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static int compare_places(const void *left, const void *right) {
    const picture *a = left;
    const picture *b = right;
    return a->label != b->label ? (a->label > b->label ? 1 : -1) : strcmp(a->name, b->name);
}

/* Each line is a file's name, its class and a box. Without class folders, these name the classes.
 */
static pullarm_status apply_annotations(tiny_imagenet *self) {
    static const char gaps[] = " \t\r\n";
    const bool names_classes = self->class_count == 0;
    const char *at = pa_cell_without_mark(pa_cell_of(self->annotations)).text;
    qsort(self->pictures, self->count, sizeof *self->pictures, compare_names);
    for (at += strspn(at, gaps); *at; at += strspn(at, gaps)) {
        char name[NAME_SIZE] = {0};
        char class_name[NAME_SIZE] = {0};
        PA_TRY(copy_name(name, at, strcspn(at, gaps)));
        at += strlen(name);
        at += strspn(at, " \t");
        PA_TRY(copy_name(class_name, at, strcspn(at, gaps)));
        at += strcspn(at, "\r\n");
        picture *named = bsearch(name, self->pictures, self->count, sizeof *named, compare_names);
        if (named && !named->class_name[0])
            memcpy(named->class_name, class_name, NAME_SIZE);
        if (names_classes && class_name[0])
            meet_class(self, class_name);
    }
    return PULLARM_OK;
}

/* Labels the pictures, and drops those of later classes. */
static pullarm_status keep_first_classes(tiny_imagenet *self) {
    for (size_t i = 0; i < self->count; i++)
        if (!self->pictures[i].class_name[0])
            return PA_INVALID("%s is in no class's folder, and val/val_annotations.txt does not "
                              "give its class",
                              self->pictures[i].name);
    if (self->class_count < self->max_classes)
        return PA_INVALID("max_classes is %zu, but there are only %zu classes", self->max_classes,
                          self->class_count);
    size_t kept = 0;
    for (const picture *each = self->pictures; each < self->pictures + self->count; each++) {
        const char *known =
            bsearch(each->class_name, self->classes, self->class_count, NAME_SIZE, compare_names);
        if (!known) {
            free(each->jpeg);
            continue;
        }
        self->pictures[kept] = *each;
        self->pictures[kept++].label = (size_t)(known - (const char *)self->classes) / NAME_SIZE;
    }
    self->count = kept;
    return PULLARM_OK;
}

static pullarm_status decode(const picture *from, uint8_t pixels[3 * PIXELS]) {
    const pullarm_status status = pa_jpeg_decode(from->jpeg, from->length, PA_IMAGE_SIDE, pixels);
    return PA_WITHIN(status, "%s", from->name);
}

static pullarm_status prepare(pullarm_dataset *dataset, const pullarm_observer *observer) {
    tiny_imagenet *self = dataset->state;
    if (self->count == 0)
        return PA_INVALID("no JPEG images are in %s", pa_get_string(dataset->options, "split"));
    if (pa_is(dataset->options, "split", "val"))
        PA_TRY(apply_annotations(self));
    if (!dataset->unlabelled)
        PA_TRY(keep_first_classes(self));
    qsort(self->pictures, self->count, sizeof *self->pictures, compare_places);
    PA_TRY(PA_ALLOC(self->features, self->count * PA_IMAGE_FEATURES));
    for (size_t i = 0; i < self->count; i++) {
        uint8_t pixels[3 * PIXELS];
        PA_TRY(decode(&self->pictures[i], pixels));
        pa_image_features(pixels, self->features + i * PA_IMAGE_FEATURES);
        if (i % 256 == 0)
            PA_TRY(pa_progress(observer, "describing images", i, self->count));
    }
    return PULLARM_OK;
}

static pullarm_status open_images(pullarm_dataset *dataset, const pullarm_observer *observer) {
    static const pa_data_file folder = {"tiny-imagenet-200", "tiny-imagenet-200.zip"};
    tiny_imagenet *self = dataset->state;
    char path[PA_PATH_SIZE];
    self->max_classes = pa_get_size(dataset->options, "max_classes");
    dataset->unlabelled = pa_is(dataset->options, "split", "test");
    PA_TRY(pa_data_find(dataset, &folder, "val/images", observer, path));
    PA_TRY(pa_tree_walk(&(pa_tree){path, folder.name, MAX_FILE, take_file, dataset, observer}));
    const pullarm_status status = prepare(dataset, observer);
    dataset->shape = (pa_shape){.shared_width = PA_IMAGE_FEATURES, .arms = self->max_classes};
    dataset->rows = self->count;
    return PA_WITHIN(status, "%s", path);
}

static void release(void *state) {
    tiny_imagenet *self = state;
    for (size_t i = 0; i < self->count; i++)
        free(self->pictures[i].jpeg);
    PA_FREE_ALL(self->pictures, self->annotations, self->features);
}

static void read_features(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const tiny_imagenet *self = dataset->state;
    row->context.shared.values = self->features + index * PA_IMAGE_FEATURES;
    pa_row_reward_label(row, self->pictures[index].label);
    for (size_t arm = 0; dataset->unlabelled && arm < dataset->shape.arms; arm++)
        row->reward_room[arm] = NAN;
}

static pullarm_status image_of(const pullarm_dataset *dataset, size_t index, float *image) {
    static const float means[] = {0.485F, 0.456F, 0.406F};
    static const float deviations[] = {0.229F, 0.224F, 0.225F};
    uint8_t pixels[3 * PIXELS];
    PA_TRY(decode(&((const tiny_imagenet *)dataset->state)->pictures[index], pixels));
    for (size_t channel = 0; channel < 3; channel++)
        for (size_t i = 0; i < PIXELS; i++)
            *image++ =
                ((float)pixels[3 * i + channel] / 255 - means[channel]) / deviations[channel];
    return PULLARM_OK;
}

static const pa_download downloads[] = {
    {"tiny-imagenet-200.zip", "https://cs231n.stanford.edu/tiny-imagenet-200.zip", 248100043,
     "6198c8ae015e2b3e007c7841da39ec069199b9aa3bfa943a462022fe5e43c821", NULL},
    {0},
};

static const pa_origin origin = {
    .credit = "Stanford CS231n, from ImageNet (Deng et al. 2009)",
    .licence = "ImageNet's terms: non-commercial research and education; the images belong to "
               "their owners",
    .home = "https://cs231n.stanford.edu/",
    .downloads = downloads,
};

static const pullarm_option options[] = {
    {"split", PULLARM_STRING, "train", "train|val|test",
     "test has no labels, and cannot be played"},
    {"max_classes", PULLARM_INTEGER, "10", "[1, 1000]", "arms: the first classes in name order"},
    PA_DATA_OPTION,
    {0},
};

const pa_dataset_type pa_dataset_tiny_imagenet = {
    .component = {"tiny_imagenet", "small photographs: 5,000 rows, 422 descriptors, 10 arms",
                  options, NULL},
    .state_size = sizeof(tiny_imagenet),
    .open = open_images,
    .release = release,
    .read = read_features,
    .image = image_of,
    .origin = &origin,
};
