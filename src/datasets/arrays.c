/* A dataset copied from the caller's arrays. */
#include "base/memory.h"
#include "datasets/dataset.h"
#include "pullarm/custom.h"

#include <string.h>

typedef struct arrays_state {
    pullarm_contexts contexts; /* it owns what its matrices point to */
    uint32_t *labels;
    double *rewards;
} arrays_state;

/* Clears *ok on failure. An absent array stays absent. */
static void *copy_of(const void *from, size_t count, size_t size, bool *ok) {
    void *copy = from ? pa_allocate(count, size) : NULL;
    if (copy)
        memcpy(copy, from, count * size);
    *ok &= copy || !from;
    return copy;
}

static pullarm_matrix copy_matrix(const pullarm_matrix *from, size_t rows, bool *ok) {
    if (from->width == 0)
        return (pullarm_matrix){0};
    const size_t count = from->starts ? from->starts[rows] : rows * from->width;
    return (pullarm_matrix){from->width, copy_of(from->values, count, sizeof(float), ok),
                            copy_of(from->columns, count, sizeof(uint32_t), ok),
                            copy_of(from->starts, rows + 1, sizeof(size_t), ok)};
}

static void free_matrix(const pullarm_matrix *matrix) {
    free((void *)matrix->values);
    free((void *)matrix->columns);
    free((void *)matrix->starts);
}

static void release(void *state) {
    arrays_state *self = state;
    free_matrix(&self->contexts.shared);
    free_matrix(&self->contexts.per_arm);
    free(self->labels);
    free(self->rewards);
}

static void read_row(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const arrays_state *self = dataset->state;
    row->context = pa_context_at(&self->contexts, index);
    if (self->labels)
        pa_row_reward_label(row, self->labels[index]);
    else
        row->rewards = self->rewards + index * dataset->shape.arms;
}

static void prefetch(const pullarm_dataset *dataset, size_t index) {
    const arrays_state *self = dataset->state;
    __builtin_prefetch(pa_matrix_row(&self->contexts.shared, index).values);
    if (self->labels)
        __builtin_prefetch(self->labels + index);
    else
        __builtin_prefetch(self->rewards + index * dataset->shape.arms);
}

static const pa_dataset_type type = {
    .component = {.name = "arrays"},
    .release = release,
    .read = read_row,
    .prefetch = prefetch,
};

static pullarm_status check(const pullarm_arrays *given, const pullarm_contexts *contexts) {
    if (contexts->count == 0)
        return PA_INVALID("the arrays have no rows");
    if (contexts->eligible || contexts->arm_ids)
        return PA_INVALID("a dataset's contexts take neither eligible nor arm_ids");
    if (!given->labels == !given->rewards)
        return PA_INVALID("the arrays must have either labels or rewards");
    PA_TRY(pa_contexts_check(contexts));
    if (given->rewards)
        return pa_rewards_check(given->rewards, contexts->count, contexts->arms);
    for (size_t row = 0; row < contexts->count; row++)
        if (given->labels[row] >= contexts->arms)
            return PA_INVALID("labels[%zu] is %u, but there are %zu arms", row, given->labels[row],
                              contexts->arms);
    return PULLARM_OK;
}

static pullarm_status fill(pullarm_dataset *dataset, const pullarm_arrays *given,
                           const pullarm_contexts *contexts) {
    const char *name = given->name ? given->name : type.component.name;
    const size_t rows = contexts->count;
    arrays_state *self = pa_allocate(1, sizeof *self);
    *dataset = (pullarm_dataset){.type = &type,
                                 .options = pa_value_new(PULLARM_MAP),
                                 .state = self,
                                 .shape = pa_shape_of(contexts),
                                 .rows = rows,
                                 .tabulated = given->rewards != NULL,
                                 .name = pa_copy_text(name, strlen(name))};
    bool ok = self && dataset->options && dataset->name;
    if (!ok)
        return PULLARM_NO_MEMORY;
    self->contexts = *contexts;
    self->contexts.shared = copy_matrix(&contexts->shared, rows, &ok);
    self->contexts.per_arm = copy_matrix(&contexts->per_arm, rows * contexts->arms, &ok);
    self->labels = copy_of(given->labels, rows, sizeof *self->labels, &ok);
    self->rewards = copy_of(given->rewards, rows * contexts->arms, sizeof *self->rewards, &ok);
    return ok ? PULLARM_OK : PULLARM_NO_MEMORY;
}

pullarm_status pullarm_dataset_from_arrays(const pullarm_arrays *arrays,
                                           pullarm_dataset **dataset) {
    pullarm_arrays given;
    pullarm_contexts contexts;
    PA_REQUIRE(dataset);
    *dataset = NULL;
    PA_TRY(PA_STRUCT_READ(given, arrays));
    PA_TRY(PA_STRUCT_READ(contexts, given.contexts));
    PA_TRY(check(&given, &contexts));
    PA_TRY(PA_ALLOC(*dataset, 1));
    const pullarm_status status = fill(*dataset, &given, &contexts);
    if (status) {
        pullarm_dataset_destroy(*dataset);
        *dataset = NULL;
    }
    return status;
}
