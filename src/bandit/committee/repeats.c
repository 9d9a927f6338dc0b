#include "bandit/committee/repeats.h"

/* A remembered row, under a hash of its arm and features. */
typedef struct entry {
    uint64_t cell;
    size_t row;
} entry;

static int by_cell(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->cell != b->cell ? (a->cell > b->cell) - (a->cell < b->cell)
                              : (a->row > b->row) - (a->row < b->row);
}

/* A local model has fitted the cell's own mean, and so errs less than it would on new rewards: by
 * twice that mean's variance (Mallows 1973). */
static pullarm_status add_cell(pa_committee *committee, size_t row, pa_moments rewards,
                               pa_blend *sums) {
    const pa_history *history = &committee->history;
    pa_forecast readings[PA_BLEND_SIZE];
    pa_forecast mix;
    PA_TRY(pa_committee_consult(committee, pa_rows_at(&history->rows, row),
                                history->examples[row].arm, readings, &mix));
    const double variance = rewards.squares / rewards.count;
    for (size_t i = 0; i < PA_BLEND_SIZE; i++)
        for (size_t j = 0; j < PA_BLEND_SIZE; j++)
            sums->products[i][j] += rewards.count * (rewards.mean - readings[i].mean) *
                                        (rewards.mean - readings[j].mean) +
                                    rewards.squares + variance * ((i > 0) + (j > 0));
    sums->seen += rewards.count;
    return PULLARM_OK;
}

static pullarm_status add_cells(pa_committee *committee, entry *entries, pa_blend *sums) {
    const pa_training training = pa_committee_training(committee);
    const size_t count = pa_training_count(&training);
    for (size_t row = 0; row < count; row++) {
        const uint64_t arm = committee->history.examples[row].arm;
        entries[row] = (entry){
            pa_vector_hash(pa_rows_at(&committee->history.rows, row), pa_mix(arm + 1)), row};
    }
    qsort(entries, count, sizeof *entries, by_cell);
    for (size_t first = 0, end; first < count; first = end) {
        pa_moments rewards = {0};
        for (end = first; end < count && entries[end].cell == entries[first].cell; end++) {
            const pa_example example = pa_training_example(&training, entries[end].row);
            pa_moments_add_weighted(&rewards, example.reward, example.weight);
        }
        if (rewards.squares > 0)
            PA_TRY(add_cell(committee, entries[first].row, rewards, sums));
    }
    return PULLARM_OK;
}

pullarm_status pa_blend_by_repeats(pa_committee *committee) {
    const size_t count = committee->history.rows.count;
    if (committee->since.weight < 2 * (double)count)
        return PULLARM_OK;
    entry *entries;
    PA_TRY(PA_ALLOC(entries, count));
    pa_blend sums = {0};
    const pullarm_status status = add_cells(committee, entries, &sums);
    free(entries);
    if (!status && sums.seen > committee->since.weight / 2)
        pa_blend_replace(&committee->blend, &sums);
    return status;
}
