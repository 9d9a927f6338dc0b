#include "experiment/hindsight.h"

#include "bandit/environment.h"
#include "bandit/selector.h"
#include "base/memory.h"

pullarm_status pa_hindsight_begin(pa_hindsight *self, pa_played_rows rows) {
    self->rows = rows;
    PA_TRY(PA_ALLOC(self->worth, rows.dataset->shape.arms));
    PA_TRY(PA_ALLOC(self->rewards, rows.dataset->shape.arms));
    return PA_ALLOC(self->best, rows.k);
}

void pa_hindsight_free(pa_hindsight *self) { PA_FREE_ALL(self->worth, self->rewards, self->best); }

/* What it is worth to play those of the k `arms` that are on offer, and uniform choices among the
 * others in place of the rest. */
static double worth_of(const double *values, const pa_context *context, const uint32_t *arms,
                       size_t k) {
    double others = 0;
    size_t other_count = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        if (pa_is_eligible(context, arm)) {
            others += values[arm];
            other_count++;
        }
    double own = 0;
    size_t own_count = 0;
    for (size_t i = 0; arms && i < k; i++)
        if (pa_is_eligible(context, arms[i])) {
            own += values[arms[i]];
            own_count++;
        }
    if (own_count == k)
        return own;
    return own + (others - own) * (double)(k - own_count) / (double)(other_count - own_count);
}

static void add_values(double *restrict totals, const double *values, const pa_context *context) {
    if (!context->eligible) {
        for (size_t arm = 0; arm < context->arms; arm++)
            totals[arm] += values[arm];
        return;
    }
    const double uniform = worth_of(values, context, NULL, 1);
    for (size_t arm = 0; arm < context->arms; arm++)
        totals[arm] += context->eligible[arm] ? values[arm] : uniform;
}

void pa_hindsight_add(pa_hindsight *self, const pa_row *row, double possible) {
    add_values(self->worth, pa_row_worth(row), &row->context);
    add_values(self->rewards, row->rewards, &row->context);
    self->possible += possible;
    self->masked |= row->context.eligible != NULL;
}

typedef void row_visitor(pa_hindsight *self, const pa_row *row, pa_best_arm *best);

static pullarm_status read_rows(pa_hindsight *self, row_visitor *visit, pa_best_arm *best) {
    const pa_played_rows *rows = &self->rows;
    pa_row row;
    pullarm_status status = pa_row_init(&row, &rows->dataset->shape);
    for (size_t i = 0; i < rows->count && !status; i++) {
        rows->dataset->type->read(rows->dataset, rows->order ? rows->order[i] : i, &row);
        status = row.status;
        if (!status)
            visit(self, &row, best);
    }
    pa_row_free(&row);
    return status;
}

static void play_best(pa_hindsight *self, const pa_row *row, pa_best_arm *best) {
    best->reward += worth_of(row->rewards, &row->context, self->best, self->rows.k);
    best->regret -= worth_of(pa_row_worth(row), &row->context, self->best, self->rows.k);
}

pullarm_status pa_hindsight_finish(pa_hindsight *self, pa_best_arm *best) {
    const size_t k = self->rows.k;
    pa_top_k(self->worth, NULL, self->rows.dataset->shape.arms, k, self->best);
    *best = (pa_best_arm){.arm = self->best[0], .regret = self->possible};
    if (self->masked && k > 1) { /* what stands in for one arm then depends on the others */
        PA_TRY(read_rows(self, play_best, best));
    } else {
        for (size_t i = 0; i < k; i++) {
            best->reward += self->rewards[self->best[i]];
            best->regret -= self->worth[self->best[i]];
        }
    }
    best->regret = pa_shortfall(self->possible, self->possible - best->regret);
    return PULLARM_OK;
}

static void add_unplayed(pa_hindsight *self, const pa_row *row, pa_best_arm *best) {
    (void)best;
    const double *worth = pa_row_worth(row);
    pa_top_k(worth, row->context.eligible, row->context.arms, self->rows.k, self->best);
    pa_hindsight_add(self, row, worth_of(worth, &row->context, self->best, self->rows.k));
}

pullarm_status pa_find_best_arm(pa_played_rows rows, pa_best_arm *best) {
    pa_hindsight self = {0};
    pullarm_status status = pa_hindsight_begin(&self, rows);
    if (!status)
        status = read_rows(&self, add_unplayed, best);
    if (!status)
        status = pa_hindsight_finish(&self, best);
    pa_hindsight_free(&self);
    return status;
}
