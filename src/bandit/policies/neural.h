/* What the neural policies share: a network that predicts an arm's reward, the buffer that it is
 * trained from, and the schedule of its training. */
#ifndef PA_BANDIT_POLICIES_NEURAL_H
#define PA_BANDIT_POLICIES_NEURAL_H

#include "bandit/policy_type.h"
#include "models/network/adam.h"
#include "models/network/replay.h"
#include "pullarm/private.h"

/* How the network tells arms apart. */
typedef enum pa_arm_coding {
    PA_ARM_ROWS,   /* by their own features */
    PA_ARM_BLOCKS, /* an arm has its block of the inputs, and the shared vector is put there */
    PA_ARM_HEADS   /* an arm has its output; all of them use the first one's bias */
} pa_arm_coding;

/* The losses of evenly spaced steps. When it fills, every other one goes. */
typedef struct pa_loss_log {
    struct pa_loss {
        double step, update, loss;
    } * entries;
    size_t count, capacity;
    uint64_t offered, thinned; /* one in 2^thinned of those offered is kept */
} pa_loss_log;

typedef struct pa_neural {
    const char *name;
    const pullarm_value *options;
    uint64_t seed;
    pa_arm_coding coding;
    bool embeds; /* the `network` of the options ends in an embedding, and one more layer follows */
    size_t arms, width; /* the width of one arm's features */
    pa_joiner joiner;

    pa_network network;
    pa_adam adam;
    pa_tape tape, training_tape; /* the second is for the folded network */
    float *initial; /* the parameters that each pass starts from; NULL with a warm start */
    pa_replay replay;
    size_t window;   /* a pass sees this many of the newest entries */
    uint32_t *order; /* 0, 1, 2 and so on between passes */
    size_t order_capacity;

    uint64_t initial_samples, samples_between; /* the schedule */
    bool deferred;                             /* the update under way is to run no pass */
    pullarm_schedule counts;
    pa_loss_log losses;
} pa_neural;

extern const pullarm_option pa_neural_options[];
/* Each policy adds this row, and one for weight_decay, with defaults of its own. */
#define PA_NEURAL_SCHEDULE_OPTION(fallback)                                                        \
    {                                                                                              \
        "min_samples_required_for_training", PULLARM_INTEGER | PULLARM_NULL, fallback, "[1, inf)", \
            "new samples that bring on a pass after the initial ones; null for no more passes"     \
    }

pullarm_status pa_neural_init(pa_neural *self, const pa_policy_setup *setup, bool embeds,
                              bool heads);
void pa_neural_free(pa_neural *self);
void pa_neural_transfer(pa_neural *self, pa_store *store);
/* Copies out an array that is laid out like the parameters, in plain order. */
pullarm_status pa_neural_export(const pa_neural *self, const float *padded, double **numbers,
                                size_t *count);
/* Knows "parameters", "losses" and "schedule". */
pullarm_status pa_neural_inspect(pa_neural *self, const char *part, double **numbers,
                                 size_t *count);

/* Adding arms takes two steps, so that a failure changes nothing. The first builds a wider model
 * with the same weights, to be freed whatever happens; the second swaps it with the present one. */
pullarm_status pa_neural_widen(const pa_neural *self, size_t arms, pa_neural *wider);
void pa_neural_swap_models(pa_neural *self, pa_neural *wider);

/* Each clears the tape and sends rows forward: one observation, or `count` of a context's arms. */
pullarm_status pa_neural_forward_one(pa_neural *self, const pa_observation *observation);
pullarm_status pa_neural_forward_arms(pa_neural *self, const pa_context *context, size_t first,
                                      size_t count);
/* Fills a tape with buffer entries: `first` plus each of `picks`, or without those, plus 0, 1, 2...
 */
pullarm_status pa_neural_load(const pa_neural *self, size_t first, const uint32_t *picks,
                              size_t count, pa_tape *tape);
/* Callers send at most this many rows at once, which keeps the tape in the cache. */
enum { PA_NEURAL_ROWS = 96 };

pullarm_status pa_neural_remember(pa_neural *self, const pa_observation *seen);
/* Counts an update, and says whether it is to run a pass. */
bool pa_neural_count_update(pa_neural *self, size_t contexts);
/* One pass over the buffer. Fails if the network diverges or dies. */
pullarm_status pa_neural_train(pa_neural *self);
/* The failure for a prediction that is not finite. */
pullarm_status pa_neural_overflowed(const pa_neural *self);

/* A pass; in neural_schedule.c. */
typedef struct pa_pass {
    const char *name;
    const pullarm_value *options;
    uint64_t seed;
    pullarm_schedule *schedule;
    pullarm_training_step step;
    void *user;
} pa_pass;

/* order[count] holds 0, 1, 2 and so on, before and after. */
pullarm_status pa_pass_run(const pa_pass *pass, uint32_t *order, size_t count);
pullarm_status pa_diverged(const char *name, const pullarm_value *options, const char *sign);

/* Builds and initialises self->network from the options; in neural_layers.c. */
pullarm_status pa_neural_build(pa_neural *self);

#endif
