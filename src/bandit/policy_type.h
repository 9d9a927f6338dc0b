/* What a policy's file provides. The handle around it (policy.c) does the rest for all policies:
 * it checks input, scales features, keeps track of arms, selects, works out probabilities and
 * frames the saved file. So the functions here trust their arguments.
 *
 * A context without features arrives as the shared vector [1]. */
#ifndef PA_BANDIT_POLICY_TYPE_H
#define PA_BANDIT_POLICY_TYPE_H

#include "bandit/context.h"
#include "bandit/draws.h"
#include "base/registry.h"

/* What `score` writes, and so how each arm's probability follows from it. */
typedef enum pa_score_kind {
    PA_SCORES_FIXED,    /* values: the same for the same state and context */
    PA_SCORES_GAUSSIAN, /* values and deviations: the handle draws each arm's score independently */
    PA_SCORES_SAMPLED,  /* values, drawn in any other way from `rng` */
    PA_SCORES_WEIGHTS,  /* values ≥ 0: the handle draws arms in proportion to them */
    PA_SCORES_NONE      /* nothing: every choice is as likely as any other */
} pa_score_kind;

typedef struct pa_scores {
    pa_score_kind kind; /* PA_SCORES_FIXED unless the policy changes it */
    double *values; /* [arms], padded to PA_PAD_DOUBLES. Those of ineligible arms are ignored. */
    double *deviations; /* likewise */
    pa_rng *rng;
    const pa_draws *draws; /* from which `rng` comes */
    /* NULL, or [arms]. The handle takes them off the values; a policy that does so itself, as one
     * with weights must, sets this to NULL. */
    const double *penalties;
    bool binding; /* set it to keep the selector from exploring in this round */
} pa_scores;

typedef struct pa_policy_setup {
    const pa_component *component;
    const pullarm_value *options; /* resolved; they outlive the state */
    pa_shape shape;
    uint64_t seed;
    bool featureless;      /* the shared vector will always be [1] */
    uint64_t observations; /* of the policy that is about to be loaded, if one is */
} pa_policy_setup;

typedef struct pa_policy_type {
    pa_component component;
    size_t state_size; /* the handle allocates this much, zeroed, and frees it */
    bool any_scale; /* it copes with raw features by itself, so the option `scale` does nothing */
    bool context_free; /* it ignores features, and its state holds nothing of the seed */
    bool custom;       /* it is a user's, and may be unfit to copy or to run on another thread */
    bool reads_order;  /* it takes later rows for newer ones, so rows of one time come shuffled */
    bool centres_rewards; /* with the option `scale`, rewards come less their usual value */

    /* Optional. Refuses an option that is set although the others leave it no effect. */
    pullarm_status (*check_options)(const pa_component *component, const pullarm_value *options);

    /* Optional, as is everything but `score`. `release` also meets a state whose `init` failed. */
    pullarm_status (*init)(void *state, const pa_policy_setup *setup);
    void (*release)(void *state);

    /* Changes nothing that a later call could notice. */
    pullarm_status (*score)(void *state, const pa_context *context, pa_scores *scores);
    /* Likewise. Writes each eligible arm's expected reward and the deviation of that, into arrays
     * like those of pa_scores. */
    pullarm_status (*predict)(void *state, const pa_context *context, double *means,
                              double *deviations);
    /* For speed alone: how many shared vectors it would like to be shown before they are scored,
     * and then each of those. */
    size_t (*foresight)(const void *state);
    pullarm_status (*foresee)(void *state, pa_vector shared);
    /* The arm was played, and its reward will come later, marked as anticipated. */
    pullarm_status (*anticipate)(void *state, const pa_observation *observation);
    /* Refuses a reward that these options rule out, before any of its update is learned. */
    pullarm_status (*check_reward)(const pullarm_value *options, double reward);
    /* An update is a `learn` for each observation, then one `update`, which is told how many
     * contexts they came from. */
    pullarm_status (*learn)(void *state, const pa_observation *observation);
    pullarm_status (*update)(void *state, size_t contexts);
    /* For a model that is trained on a schedule; see pullarm_policy_train. */
    pullarm_status (*train)(void *state);

    /* Raises the number of arms to `arms`; a failure changes nothing. Not called for contexts with
     * per-arm rows. */
    pullarm_status (*add_arms)(void *state, size_t arms);
    /* Saves, or loads into a state fresh from `init`. */
    void (*transfer)(void *state, pa_store *store);
    /* Fills in zeroed coefficients, of the features as it sees them. */
    void (*coefficients)(void *state, pa_coefficients *out);
    /* Allocates a copy of a named part of the model, or leaves *numbers NULL if it has none. */
    pullarm_status (*inspect)(void *state, const char *part, double **numbers, size_t *count);
} pa_policy_type;

extern pa_registry pa_policies;

/* Puts a copy of `value` into a policy's `options`, if it has an option of that name and none is
 * given. This is how a game tells policies what they may know of it, such as its length. */
pullarm_status pa_policy_suggest(const pa_policy_type *type, pullarm_value *options,
                                 const char *name, const pullarm_value *value);

#endif
