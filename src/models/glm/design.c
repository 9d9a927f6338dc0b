#include "models/glm/design.h"

#include <math.h>

enum {
    MOST_WEIGHTS = 1 << 20, /* of all arms together */
    WIDEST = 1 << 17,       /* of one group */
    NARROWEST = 64,
    MOST_PRODUCTS = 1 << 16, /* of one row; beyond that they are left out */
    SAMPLE_ROWS = 256
};

static void add_group(pa_groups *groups, size_t size, size_t limit) {
    groups->starts[groups->count + 1] = groups->starts[groups->count] + PA_MIN(size, limit);
    groups->count++;
}

static pullarm_status make_room(pa_regressors *x, const pa_groups *groups) {
    PA_TRY(PA_ALLOC(x->columns, pa_groups_width(groups)));
    return PA_ALLOC(x->values, pa_round_up(pa_groups_width(groups), PA_PAD_DOUBLES));
}

pullarm_status pa_design_init(pa_design *design, const pa_model_setup *setup) {
    const size_t end = PA_MIN(setup->shared_width + setup->row_width, setup->lens->terms);
    const size_t split = PA_MIN(setup->shared_width, end);
    *design = (pa_design){.split = split, .end = end};
    const size_t sizes[] = {1, split, end - split, setup->product ? split * (end - split) : 0};
    for (size_t group = PA_INTERCEPT; group <= PA_PRODUCT; group++)
        add_group(&design->shared_groups, sizes[group], WIDEST);
    /* With rows, the arms that will come cannot be counted, and may be a whole catalogue. */
    const size_t each = setup->row_width ? 0 : PA_MIN(MOST_WEIGHTS / setup->arms, WIDEST);
    for (size_t group = PA_INTERCEPT; group <= PA_CONTEXT; group++)
        add_group(&design->own_groups, sizes[group], PA_MAX(each, NARROWEST));
    PA_TRY(make_room(&design->shared, &design->shared_groups));
    return make_room(&design->own, &design->own_groups);
}

void pa_design_free(pa_design *design) {
    PA_FREE_ALL(design->shared.columns, design->shared.values, design->own.columns,
                design->own.values);
}

pullarm_status pa_design_fit(pa_design *design, const pa_training *training) {
    const size_t count = pa_training_count(training);
    const size_t rows = PA_MIN(count, SAMPLE_ROWS);
    double squares[2] = {0};
    for (size_t r = 0; r < rows; r++) {
        pa_features x;
        PA_TRY(pa_training_features(training, r * count / rows, &x));
        for (size_t i = 0; i < x.terms.count; i++)
            squares[x.terms.columns[i] >= design->split] += x.terms.values[i] * x.terms.values[i];
    }
    for (size_t part = 0; part < 2; part++) /* one row of length 1 keeps a few from deciding */
        design->factors[part] = sqrt((double)(rows + 1) / (squares[part] + 1));
    return PULLARM_OK;
}

/* Terms that wrap around add up. A sum never stays at zero, which would list its column twice. */
static inline void add(pa_regressors *x, size_t column, double value) {
    if (x->values[column] == 0)
        x->columns[x->count++] = (uint32_t)column;
    value += x->values[column];
    x->values[column] = value != 0 ? value : 1e-100;
}

static void start_row(pa_regressors *x) {
    for (size_t i = 0; i < x->count; i++)
        x->values[x->columns[i]] = 0;
    x->count = 0;
    add(x, PA_INTERCEPT, 1);
}

/* The shared regressors hold the context's, and from `first` on the row's. */
static void add_products(pa_design *design, size_t first) {
    const pa_groups *groups = &design->shared_groups;
    pa_regressors *x = &design->shared;
    const size_t end = x->count;
    if ((first - 1) * (end - first) > MOST_PRODUCTS)
        return;
    const size_t row_width = design->end - design->split;
    const bool wraps = design->split * row_width > WIDEST;
    size_t count = end;
    for (const uint32_t *i = x->columns + 1; i < x->columns + first; i++) {
        const size_t block = (*i - groups->starts[PA_CONTEXT]) * row_width - groups->starts[PA_ROW];
        const double factor = x->values[*i];
        for (const uint32_t *j = x->columns + first; j < x->columns + end; j++)
            if (wraps) {
                add(x, pa_design_column(groups, PA_PRODUCT, block + *j), factor * x->values[*j]);
            } else { /* the usual case, and most of such a round */
                const size_t column = groups->starts[PA_PRODUCT] + block + *j;
                x->columns[count++] = (uint32_t)column;
                x->values[column] = factor * x->values[*j];
            }
    }
    x->count = PA_MAX(x->count, count);
}

void pa_design_look(pa_design *design, pa_vector terms) {
    const pa_groups *groups = &design->shared_groups;
    start_row(&design->shared);
    start_row(&design->own);
    for (size_t i = 0; i < terms.count; i++) {
        const size_t term = terms.columns[i];
        if (term >= design->split)
            continue;
        const double value = design->factors[0] * terms.values[i];
        add(&design->shared, pa_design_column(groups, PA_CONTEXT, term), value);
        add(&design->own, pa_design_column(&design->own_groups, PA_CONTEXT, term), value);
    }
    const size_t first = design->shared.count;
    for (size_t i = 0; i < terms.count && design->split < design->end; i++)
        if (terms.columns[i] >= design->split)
            add(&design->shared, pa_design_column(groups, PA_ROW, terms.columns[i] - design->split),
                design->factors[1] * terms.values[i]);
    if (groups->starts[PA_PRODUCT] < pa_groups_width(groups))
        add_products(design, first);
}
