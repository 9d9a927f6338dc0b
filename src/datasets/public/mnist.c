/* MNIST, by LeCun, Cortes and Burges. Pixels stay bytes in memory, and a row is read out sparse.
 *
 * An IDX file is big-endian 32-bit words, a magic number and then each dimension, followed by one
 * byte for each pixel or label. */
#include "base/memory.h"
#include "datasets/public/files.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE, DIGITS = 10, PARTS = 2, MAX_IMAGES = 10000000 };
enum { LABEL_MAGIC = 0x801, IMAGE_MAGIC = 0x803 };

typedef struct part {
    size_t count;
    uint8_t *pixels, *labels;
} part;

static pullarm_status read_exactly(pa_source *source, void *bytes, size_t size) {
    size_t got;
    PA_TRY(pa_source_read(source, bytes, size, &got));
    if (got < size)
        return PA_INVALID("%s is truncated: %zu more bytes were expected", pa_source_name(source),
                          size - got);
    return PULLARM_OK;
}

static pullarm_status read_idx(pa_source *source, uint32_t magic, size_t *count, uint8_t **bytes) {
    const bool images = magic == IMAGE_MAGIC;
    uint8_t header[16] = {0};
    PA_TRY(read_exactly(source, header, images ? 16 : 8));
    uint32_t words[4] = {0};
    for (size_t i = 0; i < sizeof header; i++)
        words[i / 4] = words[i / 4] << 8 | header[i];
    if (words[0] != magic || words[1] > MAX_IMAGES ||
        (images && (words[2] != SIDE || words[3] != SIDE)))
        return PA_INVALID("%s is not an IDX file of up to %d %s", pa_source_name(source),
                          MAX_IMAGES, images ? "images of 28 by 28" : "labels");
    if (images && words[1] != *count)
        return PA_INVALID("%s has %u images, but there are %zu labels", pa_source_name(source),
                          words[1], *count);
    *count = words[1];
    const size_t size = *count * (images ? PIXELS : 1);
    PA_TRY(PA_ALLOC(*bytes, size));
    PA_TRY(read_exactly(source, *bytes, size));
    for (size_t i = 0; !images && i < size; i++)
        if ((*bytes)[i] >= DIGITS)
            return PA_INVALID("%s: label %zu is %d, not a digit", pa_source_name(source), i + 1,
                              (*bytes)[i]);
    size_t extra;
    PA_TRY(pa_source_read(source, header, 1, &extra));
    if (extra)
        return PA_INVALID("%s holds more than its header says", pa_source_name(source));
    return PULLARM_OK;
}

static pullarm_status load(const pullarm_dataset *dataset, const char *name, uint32_t magic,
                           const pullarm_observer *observer, part *into) {
    pa_source *source;
    PA_TRY(pa_data_open(dataset, &(pa_data_file){name, NULL}, observer, &source));
    const pullarm_status status =
        read_idx(source, magic, &into->count, magic == IMAGE_MAGIC ? &into->pixels : &into->labels);
    pa_source_close(source);
    return status;
}

static pullarm_status open_mnist(pullarm_dataset *dataset, const pullarm_observer *observer) {
    part *parts = dataset->state;
    PA_TRY(load(dataset, "train-labels-idx1-ubyte", LABEL_MAGIC, observer, &parts[0]));
    PA_TRY(load(dataset, "train-images-idx3-ubyte", IMAGE_MAGIC, observer, &parts[0]));
    PA_TRY(load(dataset, "t10k-labels-idx1-ubyte", LABEL_MAGIC, observer, &parts[1]));
    PA_TRY(load(dataset, "t10k-images-idx3-ubyte", IMAGE_MAGIC, observer, &parts[1]));
    dataset->shape = (pa_shape){.shared_width = PIXELS, .arms = DIGITS};
    dataset->rows = parts[0].count + parts[1].count;
    return PULLARM_OK;
}

static void release(void *state) {
    for (part *each = state; each < (part *)state + PARTS; each++) {
        free(each->pixels);
        free(each->labels);
    }
}

static void read_image(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const part *from = dataset->state;
    if (index >= from->count)
        index -= (from++)->count;
    const uint8_t *pixels = from->pixels + index * PIXELS;
    uint32_t *columns = row->column_room;
    size_t count = 0;
    for (uint32_t i = 0; i < PIXELS; i++) {
        columns[count] = i;
        count += pixels[i] != 0;
    }
    for (size_t i = 0; i < count; i++)
        row->shared_room[i] = pixels[columns[i]];
    row->context.shared = (pa_vector){count, row->shared_room, columns};
    pa_row_reward_label(row, from->labels[index]);
}

#define SITE "https://ossci-datasets.s3.amazonaws.com/mnist/"

static const pa_download downloads[] = {
    {"train-images-idx3-ubyte.gz", SITE "train-images-idx3-ubyte.gz", 9912422,
     "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609", NULL},
    {"train-labels-idx1-ubyte.gz", SITE "train-labels-idx1-ubyte.gz", 28881,
     "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c", NULL},
    {"t10k-images-idx3-ubyte.gz", SITE "t10k-images-idx3-ubyte.gz", 1648877,
     "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6", NULL},
    {"t10k-labels-idx1-ubyte.gz", SITE "t10k-labels-idx1-ubyte.gz", 4542,
     "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6", NULL},
    {0},
};

static const pa_origin origin = {
    .credit = "Yann LeCun, Corinna Cortes and Christopher Burges",
    .licence = "commonly given as CC BY-SA 3.0",
    .home = "http://yann.lecun.com/exdb/mnist/",
    .downloads = downloads,
};

static const pullarm_option options[] = {PA_DATA_OPTION, {0}};

const pa_dataset_type pa_dataset_mnist = {
    .component = {"mnist", "handwritten digits: 70,000 rows, 784 pixels, 10 arms", options, NULL},
    .state_size = PARTS * sizeof(part),
    .open = open_mnist,
    .release = release,
    .read = read_image,
    .origin = &origin,
};
