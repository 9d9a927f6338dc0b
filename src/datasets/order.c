/* The rows that a seed plays. */
#include "bandit/selector.h"
#include "base/memory.h"
#include "datasets/dataset.h"

static pullarm_status find_best_arms(const pullarm_dataset *dataset, const uint32_t *order,
                                     size_t count, uint32_t *best) {
    pa_row row;
    pullarm_status status = pa_row_init(&row, &dataset->shape);
    for (size_t i = 0; i < count && !status; i++) {
        dataset->type->read(dataset, order[i], &row);
        pa_top_k(pa_row_worth(&row), row.context.eligible, dataset->shape.arms, 1, &best[i]);
        status = row.status;
    }
    pa_row_free(&row);
    return status;
}

/* A stable counting sort by each row's best arm. */
static pullarm_status sort_rows(const pullarm_dataset *dataset, uint32_t *order, size_t count) {
    const size_t arms = dataset->shape.arms;
    uint32_t *best;
    PA_TRY(PA_ALLOC(best, 2 * count + arms + 1));
    uint32_t *rows = memcpy(best + count, order, count * sizeof *order);
    uint32_t *places = rows + count; /* [arms + 1] */
    const pullarm_status status = find_best_arms(dataset, order, count, best);
    for (size_t i = 0; i < count; i++)
        places[best[i] + 1]++;
    for (size_t arm = 1; arm < arms; arm++)
        places[arm] += places[arm - 1];
    for (size_t i = 0; i < count; i++)
        order[places[best[i]]++] = rows[i];
    free(best);
    return status;
}

/* The rows that a shuffle has moved, by the place that they have moved to. */
typedef struct moved_rows {
    struct moved_row {
        uint32_t place_after, row; /* 0 while free */
    } * slots;
    size_t count;
} moved_rows;

static struct moved_row *slot_at(const moved_rows *moved, size_t place) {
    size_t at = pa_mix(place) % moved->count;
    while (moved->slots[at].place_after && moved->slots[at].place_after != place + 1)
        at = (at + 1) % moved->count;
    return &moved->slots[at];
}

static uint32_t row_at(const struct moved_row *slot, size_t place) {
    return slot->place_after ? slot->row : (uint32_t)place;
}

/* What pa_rng_shuffle would draw from 0, 1, 2 and so on, in memory that follows the draws alone. */
static pullarm_status draw_few(pa_rng *rng, size_t rows, size_t count, uint32_t *drawn) {
    moved_rows moved = {.count = 2 * count + 1};
    PA_TRY(PA_ALLOC(moved.slots, moved.count));
    for (size_t i = 0; i < count; i++) {
        const size_t j = i + pa_rng_below(rng, rows - i);
        struct moved_row *slot = slot_at(&moved, j);
        drawn[i] = row_at(slot, j);
        *slot = (struct moved_row){(uint32_t)j + 1, row_at(slot_at(&moved, i), i)};
    }
    free(moved.slots);
    return PULLARM_OK;
}

pullarm_status pa_row_order(const pullarm_dataset *dataset, size_t rounds, bool sorted,
                            uint64_t seed, uint32_t **order) {
    *order = NULL;
    const bool in_order = dataset->redrawn || dataset->type->in_time_order;
    if (in_order && !sorted)
        return PULLARM_OK;
    const size_t count = in_order ? rounds : dataset->rows;
    if (count > UINT32_MAX)
        return PA_INVALID("cannot shuffle or sort %zu rows; the limit is 2^32", count);
    const bool few = rounds < count / 64;
    pa_rng rng = pa_rng_from(seed, "rows");
    PA_TRY(PA_ALLOC(*order, few ? rounds : count));
    if (few) {
        PA_TRY(draw_few(&rng, count, rounds, *order));
    } else {
        for (uint32_t i = 0; i < count; i++)
            (*order)[i] = i;
        pa_rng_shuffle(&rng, *order, count, in_order ? 0 : rounds);
    }
    return sorted ? sort_rows(dataset, *order, rounds) : PULLARM_OK;
}

pullarm_status pa_dataset_redraw(const pullarm_dataset *original, uint64_t seed,
                                 pullarm_dataset **dataset) {
    pullarm_value *options;
    PA_TRY(pa_value_copy(original->options, &options));
    pa_member(options, "seed")->integer = (int64_t)seed;
    const pullarm_status status = pa_dataset_open(original->type, options, NULL, dataset);
    pullarm_value_destroy(options);
    if (!status)
        (*dataset)->redrawn = true;
    return status;
}
