/* A table's label: its values as arms, and the columns that give it away. */
#include "base/number.h"
#include "base/random.h"
#include "datasets/table.h"
#include "formats/csv/columns.h"

pullarm_status pa_labels_add(pullarm_dataset *dataset, size_t row, pa_cell label) {
    pa_table_data *self = dataset->state;
    pa_vocabulary *arms = &dataset->encoding->arms;
    size_t arm;
    PA_TRY(PA_RESERVE(self->labels, self->label_capacity, row + 1));
    PA_TRY(pa_vocabulary_add(arms, label, &arm));
    self->labels[row] = (uint32_t)arm;
    if (arms->words[arm].uses == 1 && arm >= pa_get_size(dataset->options, "max_arms"))
        return PA_INVALID("the label has over %zu values by now, and each would be an arm. It "
                          "should hold classes rather than amounts or identifiers; if it does, "
                          "raise the limit with --set max_arms=N",
                          arm);
    return PULLARM_OK;
}

static pullarm_status sort_arms(pullarm_dataset *dataset) {
    pa_table_data *self = dataset->state;
    pa_vocabulary *arms = &dataset->encoding->arms;
    size_t *renumbered;
    PA_TRY(PA_ALLOC(renumbered, arms->count));
    const pullarm_status status = pa_vocabulary_sort(arms, renumbered);
    for (size_t row = 0; row < dataset->rows; row++)
        self->labels[row] = (uint32_t)renumbered[self->labels[row]];
    free(renumbered);
    return status;
}

pullarm_status pa_labels_finish(pullarm_dataset *dataset, const char *column,
                                const pullarm_observer *observer) {
    const pa_vocabulary *arms = &dataset->encoding->arms;
    if (arms->count < 2)
        return PA_INVALID("%s: every row's label is '%.60s', which leaves nothing to choose",
                          dataset->name, arms->count ? arms->words[0].name : "");
    PA_TRY(sort_arms(dataset));
    pa_listing names = {0};
    char uses[PA_NUMBER_SIZE];
    for (size_t arm = 0; arm < arms->count; arm++)
        pa_listing_add(&names, "%.60s (%s)", arms->words[arm].name,
                       pa_format_grouped(uses, (double)arms->words[arm].uses, 0));
    pa_notice(observer, "%zu arms, from '%.80s': %s", arms->count, column, names.text);
    pa_report_variant(observer, column, arms);
    if (dataset->rows >= 20 && 3 * arms->count > dataset->rows)
        pa_notice(observer, "warning: the label's values hardly repeat, which leaves little to "
                            "learn; it should hold classes rather than amounts or identifiers");
    return PULLARM_OK;
}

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
        if (column->type == PA_COLUMN_CATEGORY)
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

static void find_leaks(const pullarm_dataset *dataset, const uint32_t *rows, size_t count,
                       pa_vector *rests, sighting *seen, pa_listing *leaks) {
    const pa_table_data *self = dataset->state;
    const pa_encoding *encoding = dataset->encoding;
    double chance = 1;
    for (size_t arm = 0; arm < encoding->arms.count; arm++) {
        const double share = (double)encoding->arms.words[arm].uses / (double)dataset->rows;
        chance -= share * share;
    }
    for (size_t i = 0; i < count; i++)
        rests[i] = pa_rows_at(&self->features, rows[i]);
    for (size_t c = 0; c < encoding->column_count; c++) {
        const pa_column *column = &encoding->columns[c];
        for (uint32_t i = 0; i < count && column->width; i++)
            seen[i] = (sighting){take_key(&rests[i], column), i, self->labels[rows[i]]};
        const bool ordered = column->type == PA_COLUMN_NUMBER || column->type == PA_COLUMN_DATE;
        if (column->width && gives_away(seen, count, ordered, encoding->arms.count, chance))
            pa_listing_add(leaks, "'%.60s'", column->name);
    }
}

pullarm_status pa_labels_check_leaks(const pullarm_dataset *dataset,
                                     const pullarm_observer *observer) {
    struct {
        uint32_t rows[LEAK_ROWS];
        pa_vector rests[LEAK_ROWS];
        sighting seen[LEAK_ROWS];
    } * room;
    PA_TRY(PA_ALLOC(room, 1));
    const size_t count = PA_MIN(dataset->rows, LEAK_ROWS);
    pa_rng rng = pa_rng_from(0, "leaks");
    for (size_t i = 0; i < count; i++)
        room->rows[i] =
            (uint32_t)(i * dataset->rows / count + pa_rng_below(&rng, dataset->rows / count));
    /* A file that is sorted by its label would prove anything. */
    pa_rng_shuffle(&rng, room->rows, count, count);
    pa_listing leaks = {0};
    find_leaks(dataset, room->rows, count, room->rests, room->seen, &leaks);
    free(room);
    if (leaks.count)
        pa_notice(observer,
                  "warning: %s alone give%s the label away. If that would not be known when "
                  "choosing, leave it out with --set 'ignore=[NAME]'",
                  leaks.text, leaks.count == 1 ? "s" : "");
    return PULLARM_OK;
}
