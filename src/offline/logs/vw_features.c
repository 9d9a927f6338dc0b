#include "offline/logs/vw_features.h"

#include "formats/vw/line.h"

pullarm_status pa_vw_features_prepare(pa_vw_features *features) {
    const size_t width =
        PA_MAX(features->names[PA_VW_SHARED].count, features->names[PA_VW_PER_ARM].count);
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        features->constants[part] =
            pa_vocabulary_find(&features->names[part], pa_cell_of(PA_VW_CONSTANT));
    PA_TRY(PA_ALLOC(features->sums, width));
    PA_TRY(PA_ALLOC(features->is_touched, width));
    return PA_ALLOC(features->touched, width);
}

void pa_vw_features_free(pa_vw_features *features) {
    for (size_t part = 0; part < PA_VW_PARTS; part++) {
        pa_vocabulary_free(&features->names[part]);
        pa_rows_free(&features->rows[part]);
    }
    PA_FREE_ALL(features->sums, features->touched, features->is_touched);
}

static void add_to_column(pa_vw_features *features, size_t column, double value) {
    if (column == PA_UNKNOWN)
        return;
    if (!features->is_touched[column])
        features->touched[features->touched_count++] = (uint32_t)column;
    features->is_touched[column] = true;
    features->sums[column] += value;
}

static pullarm_status add_feature(void *user, const char *name, size_t length, double value) {
    pa_vw_features *features = user;
    add_to_column(features,
                  pa_vocabulary_find(&features->names[features->part], (pa_cell){name, length}),
                  value);
    return PULLARM_OK;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

pullarm_status pa_vw_features_add(pa_vw_features *features, pa_vw_part part, pa_cell line,
                                  pa_text *room) {
    features->part = part;
    features->touched_count = 0;
    add_to_column(features, features->constants[part], 1);
    if (features->names[part].count)
        PA_TRY(pa_vw_read_features(line.text, line.length, room, add_feature, features));
    qsort(features->touched, features->touched_count, sizeof *features->touched, ascending);
    pa_rows *rows = &features->rows[part];
    PA_TRY(pa_rows_reserve(rows, features->touched_count));
    for (size_t i = 0, at = pa_rows_end(rows); i < features->touched_count; i++, at++) {
        const uint32_t column = rows->columns[at] = features->touched[i];
        rows->values[at] = (float)PA_MAX(-1e30, PA_MIN(features->sums[column], 1e30));
        features->sums[column] = features->is_touched[column] = 0;
    }
    pa_rows_close(rows, features->touched_count);
    return PULLARM_OK;
}

pa_context pa_vw_features_context(const pa_vw_features *features, size_t arms) {
    const pa_rows *rows = &features->rows[PA_VW_PER_ARM];
    pa_context context = {.arms = rows->count ? rows->count : arms};
    if (features->names[PA_VW_SHARED].count)
        context.shared = pa_rows_at(&features->rows[PA_VW_SHARED], 0);
    context.per_arm = pa_rows_matrix(rows, features->names[PA_VW_PER_ARM].count);
    return context;
}
