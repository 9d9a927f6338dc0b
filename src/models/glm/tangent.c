#include "models/glm/tangent.h"

void pa_tangent_add(pa_tangent *tangent, const pa_regression *regression, double slope) {
    const pa_filter *leader = regression->filters;
    for (const pa_filter *f = leader + 1; f < regression->filters + PA_FILTERS; f++)
        leader = f->fit.weight > leader->fit.weight ? f : leader;
    tangent->parts[tangent->count].filter = leader;
    tangent->parts[tangent->count++].slope = slope;
}

/* Adds `factor` times the weights of a group, from its `first` on, one for each column of a row. */
static void add_weights(const pa_design *design, const pa_beliefs *beliefs, size_t group,
                        size_t first, double factor, pa_sieve_column *columns) {
    for (size_t j = 0; j < design->end - design->split; j++) {
        const size_t column = pa_design_column(&design->shared_groups, group, first + j);
        const pa_gaussian weight = pa_beliefs_weight(beliefs, 0, column);
        columns[j].linear += (float)(factor * weight.mean);
        columns[j].quadratic += (float)(factor * factor * weight.variance);
    }
}

void pa_tangent_weigh(const pa_tangent *tangent, pa_sieve_column *columns) {
    const pa_design *design = tangent->design;
    const pa_regressors *x = &design->shared;
    const size_t *starts = design->shared_groups.starts;
    const bool product = starts[PA_PRODUCT] < pa_groups_width(&design->shared_groups);
    for (size_t p = 0; p < tangent->count; p++) {
        const pa_beliefs *beliefs = &tangent->parts[p].filter->shared;
        const double factor = tangent->parts[p].slope * design->factors[1];
        add_weights(design, beliefs, PA_ROW, 0, factor, columns);
        /* The shared vector's regressors come first, after the intercept. */
        for (size_t i = 1; product && i < x->count && x->columns[i] < starts[PA_ROW]; i++)
            add_weights(design, beliefs, PA_PRODUCT,
                        (x->columns[i] - starts[PA_CONTEXT]) * (design->end - design->split),
                        factor * x->values[x->columns[i]], columns);
    }
}

void pa_tangent_add_arms(const pa_tangent *tangent, const uint32_t *arms, size_t count,
                         float *means, float *variances) {
    const pa_design *design = tangent->design;
    for (size_t p = 0; p < tangent->count; p++)
        pa_beliefs_add_arms(&tangent->parts[p].filter->own, &design->own, tangent->parts[p].slope,
                            arms, count, design->split < design->end, means, variances);
}
