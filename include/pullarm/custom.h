/* Policies and datasets of your own. Once registered they go by name wherever the built-in ones
 * do, and their options are checked and listed in the same way:
 *
 *     pullarm_policy_register(&(pullarm_policy_type){
 *         sizeof(pullarm_policy_type), "mine", "my idea", options,
 *         .create = create, .destroy = free, .score = score, .learn = learn});
 *
 * The struct is copied, but its strings, its options and `user` must last as long as the process.
 * Registering a name again replaces it for later calls; a built-in name is refused. A function that
 * fails returns pullarm_fail(status, message). */
#ifndef PULLARM_CUSTOM_H
#define PULLARM_CUSTOM_H

#include "pullarm/dataset.h"

/* The form of a policy's contexts, or of a dataset's rows. */
typedef struct pullarm_shape {
    size_t arms, shared_width, per_arm_width;
    bool product;
} pullarm_shape;

/* What a policy's scores are, and so how each arm's probability follows from them. */
typedef enum pullarm_score_kind {
    PULLARM_SCORES_FIXED = 0,    /* the same for the same state and context */
    PULLARM_SCORES_GAUSSIAN = 1, /* means and deviations, from which each arm's score is drawn */
    PULLARM_SCORES_SAMPLED = 2,  /* random in any other way; probabilities take 1,024 calls */
    PULLARM_SCORES_WEIGHTS = 3,  /* not negative: arms are drawn in proportion to them */
    /* Expected rewards, with their deviations where those are known. The policy gains the option
     * `exploration`, which names a rule to explore by, and that rule's options. */
    PULLARM_SCORES_FORECASTS = 4
} pullarm_score_kind;

typedef struct pullarm_scores {
    double *values;     /* [arms], zeroed; they may be infinite */
    double *deviations; /* [arms], zeroed; for Gaussian scores and forecasts */
    uint64_t seed;      /* for this call's random draws, so that the state need hold no generator */
    /* 0, or once the policy has been loaded or forked, a number that is this copy's alone. A state
     * that does hold a generator seeds it anew when this changes. */
    uint64_t copy;
} pullarm_scores;

/* One arm that was played, and what it paid. */
typedef struct pullarm_observation {
    const float *shared; /* [shared_width] */
    const float *row;    /* [per_arm_width]: the played arm's own */
    size_t arm;          /* its id */
    double reward, weight;
    double propensity; /* 0 when unknown */
} pullarm_observation;

/* The model alone. Checks, scaling, masks, top-k, ε-greedy, probabilities and the saved file's
 * frame come with it, as do the options that control them; its own options need other names.
 *
 * Contexts arrive checked and dense, and one without features as the shared vector [1]. With
 * `scale: standard` each part gains an intercept, and early on the state is made anew and shown its
 * past again. A run calls these functions from several threads, each with a state of its own. */
typedef struct pullarm_policy_type {
    size_t size;
    const char *name, *summary;
    const pullarm_option *options; /* may be NULL */
    void *user;
    pullarm_score_kind scores;

    /* All are optional but `score`. `options` has every option, `seed` too, and outlives the state.
     */
    pullarm_status (*create)(void *user, const pullarm_value *options, const pullarm_shape *shape,
                             void **state);
    void (*destroy)(void *state);
    /* Scores one context, and learns nothing. */
    pullarm_status (*score)(void *state, const pullarm_contexts *context,
                            const pullarm_scores *scores);
    /* An update is a `learn` for each observation, then one `update`. */
    pullarm_status (*learn)(void *state, const pullarm_observation *observation);
    pullarm_status (*update)(void *state);
    /* Raises the number of arms to `arms`. Without it, adding arms is refused. */
    pullarm_status (*add_arms)(void *state, size_t arms);
    /* Without these, saving is refused. The saved bytes stay the state's, and are copied at once.
     * `load` fills a state fresh from `create`. */
    pullarm_status (*save)(void *state, const char **bytes, size_t *length);
    pullarm_status (*load)(void *state, const char *bytes, size_t length);
} pullarm_policy_type;

/* In libpullarm-core; the rest of this header is in libpullarm. */
PULLARM_API pullarm_status pullarm_policy_register(const pullarm_policy_type *type);

/* What opening a dataset found. It starts out zeroed. */
typedef struct pullarm_dataset_facts {
    size_t rows;
    pullarm_shape shape;
    const char *name; /* shown in results, and copied; NULL for the type's */
    void *state;
} pullarm_dataset_facts;

typedef struct pullarm_dataset_type {
    size_t size;
    const char *name, *summary;
    const pullarm_option *options; /* may be NULL */
    void *user;

    /* `options` has every option, and outlives the state. */
    pullarm_status (*open)(void *user, const pullarm_value *options, pullarm_dataset_facts *facts);
    void (*close)(void *state); /* optional; not called if `open` failed */
    /* Fills one row's `shared`, `per_arm` and `rewards`, which start zeroed. It is called from
     * several threads at once, and must give the same row for the same index. */
    pullarm_status (*read)(void *state, size_t index, const pullarm_rows *row);
} pullarm_dataset_type;

PULLARM_API pullarm_status pullarm_dataset_register(const pullarm_dataset_type *type);

/* A dataset that is in memory already. It has `labels` or `rewards`. */
typedef struct pullarm_arrays {
    size_t size;
    const char *name;                 /* shown in results; NULL for "arrays" */
    const pullarm_contexts *contexts; /* one for each row, without `eligible` and `arm_ids` */
    const uint32_t *labels;           /* [count]: the arm that pays 1, where the others pay 0 */
    const double *rewards;            /* [count][arms] */
} pullarm_arrays;

/* Copies the arrays. */
PULLARM_API pullarm_status pullarm_dataset_from_arrays(const pullarm_arrays *arrays,
                                                       pullarm_dataset **dataset);

#endif
