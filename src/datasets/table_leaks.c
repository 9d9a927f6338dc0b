/* The columns of a table that give its label away. */
#include "base/random.h"
#include "datasets/table.h"

enum { LEAK_ROWS = 2048 };

typedef struct sighting {
    float key; /* the column's value, or its category's number */
    uint32_t turn, label;
} sighting;

static int by_key(const void *left, const void *right) {
    const sighting *a = left;
    const sighting *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->turn > b->turn) - (a->turn < b->turn);
}

/* Moves `rest` past the column's features. */
static float take_key(pa_vector *rest, const pa_column *column) {
    float key = 0;
    for (; rest->count && *rest->columns < column->offset + column->width; rest->count--) {
        const size_t feature = *rest->columns++ - column->offset;
        const float value = *rest->values++;
        if (column->categories.count || column->type == PA_COLUMN_HASHED)
            key = (float)feature + 1;
        else if (column->type == PA_COLUMN_TEXT)
            key += (float)(pa_mix(feature) >> 48);
        else if (feature == 0)
            key = value;
    }
    return key;
}

/* With the rows in order of one column, neighbours' labels differ at the rate `chance` if it says
 * nothing of them. It gives them away if they hardly ever do: among equal values, or for amounts,
 * beyond once for each boundary between arms. */
static bool gives_away(sighting *seen, size_t count, bool ordered, size_t arms, double chance) {
    qsort(seen, count, sizeof *seen, by_key);
    double ties = 0;
    double tied_changes = 0;
    double changes = 0;
    for (size_t i = 1; i < count; i++) {
        const bool tie = seen[i].key == seen[i - 1].key;
        const bool change = seen[i].label != seen[i - 1].label;
        ties += tie;
        tied_changes += tie && change;
        changes += change;
    }
    const double expected = chance * (double)count;
    if (ties > 0.75 * (double)count && changes < 0.5 * expected && tied_changes <= 0.01 * expected)
        return expected >= 10;
    return ordered && changes - (double)(arms - 1) <= 0.01 * expected &&
           expected >= 10 + (double)arms;
}

typedef struct leak_sample {
    uint32_t rows[LEAK_ROWS];
    size_t count;
    pa_rows features;
    pa_vector rests[LEAK_ROWS];
    sighting seen[LEAK_ROWS];
} leak_sample;

static pullarm_status take_sample(const pullarm_dataset *dataset, leak_sample *sample) {
    const size_t count = sample->count = PA_MIN(dataset->rows, LEAK_ROWS);
    pa_rng rng = pa_rng_from(0, "leaks");
    for (size_t i = 0; i < count; i++)
        sample->rows[i] =
            (uint32_t)(i * dataset->rows / count + pa_rng_below(&rng, dataset->rows / count));
    /* A file that is sorted by its label would prove anything. */
    pa_rng_shuffle(&rng, sample->rows, count, count);
    pa_row room;
    pullarm_status status = pa_row_init(&room, &dataset->shape);
    for (size_t i = 0; i < count && !status; i++)
        status = pa_rows_add(&sample->features, pa_table_features(dataset, sample->rows[i], &room));
    pa_row_free(&room);
    for (size_t i = 0; i < count && !status; i++)
        sample->rests[i] = pa_rows_at(&sample->features, i);
    return status;
}

static pa_listing find_leaks(const pullarm_dataset *dataset, leak_sample *sample) {
    const pa_table_data *self = dataset->state;
    const pa_encoding *encoding = dataset->encoding;
    pa_listing leaks = {0};
    double chance = 1;
    for (size_t arm = 0; arm < encoding->arms.count; arm++) {
        const double share = (double)encoding->arms.words[arm].uses / (double)dataset->rows;
        chance -= share * share;
    }
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++) {
        for (uint32_t i = 0; i < sample->count; i++)
            sample->seen[i] =
                (sighting){take_key(&sample->rests[i], c), i, self->labels[sample->rows[i]]};
        const bool ordered = pa_is_measure(pa_column_types[c->type].kind);
        if (gives_away(sample->seen, sample->count, ordered, encoding->arms.count, chance))
            pa_listing_add(&leaks, "'%.60s'", c->name);
    }
    return leaks;
}

pullarm_status pa_table_check_leaks(const pullarm_dataset *dataset,
                                    const pullarm_observer *observer) {
    leak_sample *sample;
    PA_TRY(PA_ALLOC(sample, 1));
    const pullarm_status status = take_sample(dataset, sample);
    const pa_listing leaks = status ? (pa_listing){0} : find_leaks(dataset, sample);
    pa_rows_free(&sample->features);
    free(sample);
    if (leaks.count)
        pa_notice(observer,
                  "warning: %s alone give%s the label away. If that would not be known when "
                  "choosing, leave it out with `ignore=[NAME]`",
                  leaks.text, leaks.count == 1 ? "s" : "");
    return status;
}
