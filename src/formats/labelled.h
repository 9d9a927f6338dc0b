/* Formats in which a line is a label and then the features that are not 0. The table's one column
 * is the label. If a line has several labels, or costs for them, each label has a column of
 * rewards. */
#ifndef PA_FORMATS_LABELLED_H
#define PA_FORMATS_LABELLED_H

#include "formats/open.h"

/* One line's features, in any order. */
typedef struct pa_line_features {
    struct pa_feature {
        uint32_t column;
        float value;
    } * items;
    size_t count, capacity;
    pa_vocabulary *names; /* of all lines' features so far, in a format that names them */
    pa_text room;
} pa_line_features;

static inline pullarm_status pa_line_features_add(pa_line_features *features, size_t column,
                                                  double value) {
    PA_TRY(PA_RESERVE(features->items, features->capacity, features->count + 1));
    features->items[features->count++] = (struct pa_feature){(uint32_t)column, (float)value};
    return PULLARM_OK;
}

typedef struct pa_line_format {
    const char *name;
    bool (*recognise)(pa_lines preview);
    /* Gives the label, which is 1, "1,3" or "1:0.5 2:0". It is empty if the row has none, and its
     * text is NULL if the line is no row. */
    pullarm_status (*read)(pa_cell line, pa_cell *label, pa_line_features *features);
} pa_line_format;

extern const pa_line_format pa_libsvm_format, pa_vw_format;

/* `lines` are the first file's. */
pullarm_status pa_labelled_open(pa_table *table, const pa_table_request *request,
                                const pa_line_format *format, pa_lines *lines);

#endif
