/* A user's dataset, dressed as one of ours. Its rows are checked as they are read. */
#include "datasets/custom.h"

#include "base/memory.h"
#include "datasets/dataset.h"

#include <string.h>

typedef struct custom_dataset_type {
    pa_dataset_type type;
    pullarm_dataset_type theirs;
} custom_dataset_type;

typedef struct custom_dataset {
    const pullarm_dataset_type *type; /* NULL until it is open */
    void *state;
} custom_dataset;

static pullarm_status open_custom(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    const pullarm_dataset_type *type = &((const custom_dataset_type *)dataset->type)->theirs;
    pullarm_dataset_facts facts = {0};
    PA_TRY(type->open(type->user, dataset->options, &facts));
    *(custom_dataset *)dataset->state = (custom_dataset){type, facts.state};
    dataset->rows = facts.rows;
    dataset->shape = (pa_shape){facts.shape.shared_width, facts.shape.per_arm_width,
                                facts.shape.product, facts.shape.arms};
    const char *name = facts.name ? facts.name : type->name;
    dataset->name = pa_copy_text(name, strlen(name));
    return dataset->name ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static void release(void *state) {
    const custom_dataset *self = state;
    if (self->type && self->type->close)
        self->type->close(self->state);
}

static void clear(const pa_shape *shape, const pa_row *row) {
    memset(row->shared_room, 0, shape->shared_width * sizeof *row->shared_room);
    memset(row->per_arm_room, 0, shape->arms * shape->per_arm_width * sizeof *row->per_arm_room);
    memset(row->reward_room, 0, shape->arms * sizeof *row->reward_room);
}

static pullarm_status fill(const pullarm_dataset *dataset, size_t index, const pa_row *row) {
    const custom_dataset *self = dataset->state;
    const pa_shape *shape = &dataset->shape;
    const pullarm_rows out = {.size = sizeof out,
                              .shared = row->shared_room,
                              .per_arm = row->per_arm_room,
                              .rewards = row->reward_room};
    clear(shape, row);
    PA_TRY(self->type->read(self->state, index, &out));
    PA_TRY(pa_contexts_check(&(pullarm_contexts){
        .count = 1,
        .arms = shape->arms,
        .shared = {.width = shape->shared_width, .values = out.shared},
        .per_arm = {.width = shape->per_arm_width, .values = out.per_arm},
    }));
    return pa_rewards_check(out.rewards, 1, shape->arms);
}

static void read_row(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const pullarm_status status = fill(dataset, index, row);
    row->status = PA_WITHIN(status, "%s, index %zu", dataset->name, index);
    if (status)
        clear(&dataset->shape, row);
}

pullarm_status pa_custom_dataset_register(pa_registry *registry, const pullarm_dataset_type *type) {
    pullarm_dataset_type theirs;
    PA_TRY(PA_STRUCT_READ(theirs, type));
    PA_REQUIRE(theirs.open);
    PA_REQUIRE(theirs.read);
    const custom_dataset_type dressed = {
        {.component = {theirs.name, theirs.summary, theirs.options, NULL},
         .state_size = sizeof(custom_dataset),
         .lazy = true,
         .open = open_custom,
         .release = release,
         .read = read_row},
        theirs};
    return pa_registry_add(registry, &dressed.type.component, sizeof dressed);
}

pullarm_status pullarm_dataset_register(const pullarm_dataset_type *type) {
    return pa_custom_dataset_register(&pa_datasets, type);
}
