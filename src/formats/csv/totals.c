#include "formats/csv/totals.h"

#include "formats/csv/head.h"

#include <math.h>

static pa_cell first_filled(const pa_cell *cells, size_t width) {
    size_t first = 0;
    while (first + 1 < width && cells[first].length == 0)
        first++;
    return cells[first];
}

bool pa_totals_named(const pa_cell *cells, size_t width) {
    const pa_cell cell = first_filled(cells, width);
    const int initial = cell.length >= 3 ? pa_to_lower(cell.text[0]) : 0; /* spares most the list */
    return (initial == 'g' || initial == 's' || initial == 't') &&
           pa_cell_among(cell, "total|totals|total:|grand total|sum|summe|gesamt|totale|totaal");
}

bool pa_totals_remark(const pa_cell *cells, size_t width) {
    size_t filled = 0;
    for (size_t i = 0; i < width; i++)
        filled += cells[i].length > 0;
    return filled <= 1 || pa_totals_named(cells, width) ||
           pa_cell_among(first_filled(cells, width), "average|avg|mean|median|count|min|max");
}

typedef struct column_above {
    size_t empty, measures, words;
    size_t terms[2]; /* numbers other than 0, with a decimal point and with a comma */
    double sum[2], largest[2];
} column_above;

static void add_cell(column_above *above, pa_cell cell) {
    char unit[PA_UNIT_SIZE];
    double value;
    ++*(pa_cell_is_placeholder(cell) ? &above->empty
        : pa_cell_is_measure(cell)   ? &above->measures
                                     : &above->words);
    for (size_t comma = 0; comma < 2; comma++)
        if (pa_cell_number(cell, comma, &value, unit) && value != 0) {
            above->terms[comma]++;
            above->sum[comma] += value;
            above->largest[comma] = fmax(above->largest[comma], fabs(value));
        }
}

/* `scale` is the table's rows over those that were looked at. Above 1, the sum is an estimate. */
static bool is_sum(const column_above *above, pa_cell cell, double scale) {
    char unit[PA_UNIT_SIZE];
    double value;
    for (size_t comma = 0; comma < 2; comma++) {
        if (above->terms[comma] < 2 || !pa_cell_number(cell, comma, &value, unit) || value == 0)
            continue;
        const double ratio = value / (scale * above->sum[comma]);
        if (scale == 1 ? fabs(ratio - 1) < 0.005
                       : fabs(value) > 3 * above->largest[comma] && ratio > 0.2)
            return true;
    }
    return false;
}

static bool is_unlike(const column_above *above, pa_cell cell) {
    if (pa_cell_is_placeholder(cell))
        return above->empty == 0;
    return (pa_cell_is_measure(cell) ? above->measures : above->words) == 0;
}

pullarm_status pa_totals_judge(const pa_csv_rows *rows, size_t end, bool *total) {
    column_above *columns;
    pa_cell *cells = NULL;
    pullarm_status status = PA_ALLOC(columns, rows->width);
    if (!status)
        status = PA_ALLOC(cells, rows->width);
    size_t seen = 0;
    for (size_t i = rows->first_row; i < end && !status; i++)
        if (pa_csv_record_split(pa_sheet_at(&rows->ahead.sheet, i), cells, rows->width) >=
            rows->width) {
            seen++;
            for (size_t c = 0; c < rows->width; c++)
                add_cell(&columns[c], cells[c]);
        }
    const double scale = rows->count > seen ? (double)rows->count / (double)PA_MAX(seen, 1) : 1;
    *total = false;
    for (size_t c = 0; c < rows->width && !status; c++)
        *total |=
            is_unlike(&columns[c], rows->room[c]) || is_sum(&columns[c], rows->room[c], scale);
    PA_FREE_ALL(columns, cells);
    return status;
}
