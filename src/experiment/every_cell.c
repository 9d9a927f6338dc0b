/* Trains a policy on all that a table of rewards holds. A run shows a policy one cell of each row,
 * so that policies are compared as bandits, but the one to be deployed need not do without the
 * rest. */
#include "base/memory.h"
#include "experiment/plan.h"

enum { USUAL_MEMORY = 1 << 14, MOST_MEMORY = 1 << 17, MOST_BATCH_BYTES = 1 << 28 };

typedef struct lesson {
    const pullarm_dataset *dataset;
    pullarm_policy *policy;
    uint32_t *order;
    size_t batch;          /* rows between updates */
    pa_row *rows;          /* [batch] */
    pa_observation *cells; /* [batch][arms] */
} lesson;

/* A policy that watches for change would take a row's cells, one after another, for a streak, and
 * forget most of what came before. So it gets as many rows at once as fit. */
static size_t batch_for(const pullarm_policy *policy, const pullarm_dataset *dataset) {
    const pa_shape *shape = &dataset->shape;
    const size_t bytes = 8 * (shape->shared_width + shape->arms * (shape->per_arm_width + 3));
    const size_t fitting = PA_MIN(MOST_MEMORY / shape->arms, MOST_BATCH_BYTES / bytes);
    return policy->type->reads_order ? PA_MIN(PA_MAX(fitting, 1), dataset->rows) : 1;
}

static pullarm_status prepare(lesson *self, const pa_entrant *entrant, uint64_t seed) {
    const pullarm_dataset *dataset = self->dataset;
    /* Room for every cell, and as many again in service. On 25,000 cells of solvers' run times,
     * auto earns 0.43 with it and 0.40 without. */
    const size_t room = pa_times(2 * dataset->shape.arms, dataset->rows);
    const size_t memory = PA_MIN(PA_MAX(room, USUAL_MEMORY), MOST_MEMORY);
    if (entrant->type->reads_order)
        PA_TRY(pa_policy_suggest(
            entrant->type, pa_member(entrant->spec, "policy"), "memory",
            &(pullarm_value){.type = PULLARM_INTEGER, .integer = (int64_t)memory}));
    PA_TRY(pa_entrant_create(entrant, dataset, seed, &self->policy));
    PA_TRY(pa_row_order(dataset, dataset->rows, false, seed, &self->order));
    self->batch = batch_for(self->policy, dataset);
    PA_TRY(PA_ALLOC(self->rows, self->batch));
    for (size_t i = 0; i < self->batch; i++)
        PA_TRY(pa_row_init(&self->rows[i], &dataset->shape));
    return PA_ALLOC(self->cells, self->batch * dataset->shape.arms);
}

static pullarm_status learn_batch(const lesson *self, size_t first, size_t count) {
    size_t cells = 0;
    for (size_t i = first; i < first + count; i++) {
        pa_row *row = &self->rows[i - first];
        self->dataset->type->read(self->dataset, self->order ? self->order[i] : i, row);
        PA_TRY(row->status);
        for (size_t arm = 0; arm < row->context.arms; arm++)
            if (pa_is_eligible(&row->context, arm))
                self->cells[cells++] = pa_observe(&row->context, arm, row->rewards[arm]);
    }
    return pa_policy_learn(self->policy, self->cells, cells, cells);
}

static pullarm_status learn_all(void *user, size_t index, pa_pool *pool) {
    (void)index;
    const lesson *self = user;
    for (size_t first = 0; first < self->dataset->rows; first += self->batch) {
        const size_t count = PA_MIN(self->batch, self->dataset->rows - first);
        PA_TRY(learn_batch(self, first, count));
        PA_TRY(pa_pool_advance(pool, count));
    }
    return PULLARM_OK;
}

pullarm_status pa_learn_every_cell(const pa_entrant *entrant, uint64_t seed,
                                   const pullarm_observer *observer, pullarm_policy **policy) {
    lesson self = {.dataset = entrant->dataset};
    pa_entrant roomier = *entrant;
    PA_TRY(pa_value_copy(entrant->spec, &roomier.spec));
    pullarm_status status = prepare(&self, &roomier, seed);
    if (!status)
        status = pa_pool_run(&(pa_work){1, 1, learn_all, &self, observer, "learning every cell",
                                        self.dataset->rows});
    for (size_t i = 0; self.rows && i < self.batch; i++)
        pa_row_free(&self.rows[i]);
    PA_FREE_ALL(self.order, self.rows, self.cells);
    pullarm_value_destroy(roomier.spec);
    if (status)
        pullarm_policy_destroy(self.policy);
    *policy = status ? NULL : self.policy;
    return status;
}
