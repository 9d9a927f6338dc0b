#include "bandit/committee/importance.h"

#include <string.h>

enum { MOST_ROWS = 1024, FEWEST_ROWS = 16, FORECASTS = 100000 };

/* Writes x, which is sparse, with `value` in one column. The arrays have room for one more. */
static pa_vector altered(pa_vector x, uint32_t column, float value, pa_rows *room) {
    size_t before = 0;
    while (before < x.count && x.columns[before] < column)
        before++;
    const size_t after = before + (before < x.count && x.columns[before] == column);
    memcpy(room->values, x.values, before * sizeof *x.values);
    memcpy(room->columns, x.columns, before * sizeof *x.columns);
    room->values[before] = value;
    room->columns[before] = column;
    memcpy(room->values + before + 1, x.values + after, (x.count - after) * sizeof *x.values);
    memcpy(room->columns + before + 1, x.columns + after, (x.count - after) * sizeof *x.columns);
    return (pa_vector){before + 1 + x.count - after, room->values, room->columns};
}

/* Gives one row each of the other's values in turn, wherever the two differ. */
static pullarm_status add_effects(pa_committee *committee, size_t row, size_t other, pa_rows *room,
                                  double *effects) {
    const pa_history *history = &committee->history;
    const pa_example *example = &history->examples[row];
    const pa_vector pair[] = {pa_rows_at(&history->rows, row), pa_rows_at(&history->rows, other)};
    pa_forecast usual;
    PA_TRY(pa_rows_reserve(room, pair[0].count + 1));
    PA_TRY(pa_committee_consult(committee, pair[0], example->arm, NULL, &usual));
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < pair[side].count; i++) {
            const uint32_t column = pair[side].columns[i];
            const float own = pa_vector_at(pair[0], column);
            const float value = pa_vector_at(pair[1], column);
            if (own == value || (side == 1 && own != 0))
                continue;
            pa_forecast changed;
            PA_TRY(pa_committee_consult(committee, altered(pair[0], column, value, room),
                                        example->arm, NULL, &changed));
            effects[column] +=
                example->weight * (changed.mean - usual.mean) * (changed.mean - usual.mean);
        }
    return PULLARM_OK;
}

pullarm_status pa_committee_importances(pa_committee *committee, double *shares) {
    if (!committee->fit.rows)
        return PULLARM_OK;
    const pa_rows *rows = &committee->history.rows;
    const size_t affordable = FORECASTS / (1 + 2 * pa_rows_end(rows) / rows->count);
    const size_t sampled = PA_MIN(rows->count, PA_MAX(FEWEST_ROWS, PA_MIN(affordable, MOST_ROWS)));
    pa_rng rng = pa_rng_from(committee->setup.seed, "importances");
    pa_rows room = {0};
    pullarm_status status = PULLARM_OK;
    for (size_t r = 0; r < sampled && !status; r++)
        status = add_effects(committee, r * rows->count / sampled, pa_rng_below(&rng, rows->count),
                             &room, shares);
    pa_rows_free(&room);
    double total = 0;
    for (size_t j = 0; j < committee->lens.width; j++)
        total += shares[j];
    for (size_t j = 0; j < committee->lens.width && total > 0; j++)
        shares[j] /= total;
    return status;
}
