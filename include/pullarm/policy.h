/* Policies: choose among arms, and learn from what the choice paid.
 *
 *     pullarm_policy *policy = NULL;
 *     pullarm_policy_create("lin_ucb", NULL, &policy);
 *
 *     pullarm_contexts context = {sizeof context, .count = 1, .arms = 3, .shared = {4, features}};
 *     uint32_t arm;
 *     pullarm_policy_choose(policy, &context, &(pullarm_choices){sizeof(pullarm_choices), &arm});
 *     double reward = show(arm);
 *     pullarm_policy_learn(policy, &context,
 *                          &(pullarm_feedback){sizeof(pullarm_feedback), &arm, &reward});
 *
 * The first contexts fix a policy's form: its widths and, unless it has per-arm rows, its arms.
 * A call refused as PULLARM_INVALID leaves the policy as it was. */
#ifndef PULLARM_POLICY_H
#define PULLARM_POLICY_H

#include "pullarm/context.h"
#include "pullarm/value.h"

typedef struct pullarm_policy pullarm_policy;

/* Where a choice is written. Arms are positions in the context, from 0. Each array is optional. */
typedef struct pullarm_choices {
    size_t size;
    uint32_t *arms; /* [count][k], best first */
    size_t k;       /* arms to choose in each context; 0 takes the policy's option `k` */
    /* [count][arms]: each arm's chance of being chosen, with the policy's own draws integrated
     * out. A row sums to k. */
    double *probabilities;
    double *scores; /* [count][arms]: what the arms were ranked by, draws included */
    bool greedy;    /* takes the arms with the highest expected reward, and explores in no way */
    /* [count][k]: each chosen arm's chance of being in that very slot. Log these. */
    double *propensities;
    double *slot_probabilities; /* [count][k][arms]: the same for every arm */
    size_t draws;               /* behind the chances that have no closed form; 0 takes 1,024 */
    /* [arms], in the rewards' units: taken off each arm's score, as a price on its cost is. */
    const double *penalties;
    /* Threads for a large batch, each of which first copies the policy; 0 is the caller's alone.
     * They change no result. A custom policy ignores this. */
    size_t jobs;
} pullarm_choices;

typedef struct pullarm_feedback {
    size_t size;
    const uint32_t *arms;       /* [count][k]: the positions that were played */
    const double *rewards;      /* [count][k]; at most 1e30 in size */
    size_t k;                   /* 0 means 1 */
    const double *propensities; /* optional [count][k], in (0, 1] */
    const double *weights;      /* optional [count][k]: how many observations each stands for */
    bool anticipated;           /* these went through pullarm_policy_anticipate before */
    bool defer_training; /* a neural policy runs no pass on this update, even if one is due */
    /* Optional [count][k]: when each happened, in any unit. They only put this batch in order. */
    const double *times;
    /* Optional [count][k]: the slot of a page in which each was shown, from 0. The policy then
     * learns what a slot does to the reward, and keeps that apart from what the arm does. */
    const uint32_t *slots;
} pullarm_feedback;

/* `options` is a map, or NULL for the defaults; `pullarm list NAME` shows them. */
PULLARM_API pullarm_status pullarm_policy_create(const char *name, const pullarm_value *options,
                                                 pullarm_policy **policy);
PULLARM_API void pullarm_policy_destroy(pullarm_policy *policy);

/* Scores every context against the same state, and learns nothing. With `arms` NULL it is a pure
 * query that leaves the random stream where it is. */
PULLARM_API pullarm_status pullarm_policy_choose(pullarm_policy *policy,
                                                 const pullarm_contexts *contexts,
                                                 const pullarm_choices *choices);

/* Each arm's expected reward, and the deviation of that estimate, which leaves out the noise of a
 * single reward. Both are [count][arms], in the rewards' units, and optional. It changes nothing,
 * and ignores `eligible`. A policy without a model of the rewards, such as random, refuses. */
PULLARM_API pullarm_status pullarm_policy_predict(pullarm_policy *policy,
                                                  const pullarm_contexts *contexts, double *means,
                                                  double *deviations);

/* One update. Needs no earlier choice: feedback may come late, out of order or from a log. */
PULLARM_API pullarm_status pullarm_policy_learn(pullarm_policy *policy,
                                                const pullarm_contexts *contexts,
                                                const pullarm_feedback *feedback);

/* Shrinks the uncertainty of the arms just played, before their rewards are known, so that a
 * policy waiting for feedback does not try the same thing over and over. Reads `arms` and `k`. */
PULLARM_API pullarm_status pullarm_policy_anticipate(pullarm_policy *policy,
                                                     const pullarm_contexts *contexts,
                                                     const pullarm_feedback *feedback);

/* Runs one pass of a neural policy's training now, whatever its schedule. Other policies refuse. */
PULLARM_API pullarm_status pullarm_policy_train(pullarm_policy *policy);

/* A policy draws afresh unless it has the option `seed`, and any does once it is loaded, or in the
 * child of a fork: copies that drew alike would not choose as their probabilities say. `resume`
 * undoes that, so that one which has just been loaded continues exactly as the saved one would.
 * `reseed` gives the choices from now on the stream of a number below 2^63 - 1. */
PULLARM_API pullarm_status pullarm_policy_resume(pullarm_policy *policy);
PULLARM_API pullarm_status pullarm_policy_reseed(pullarm_policy *policy, uint64_t seed);

/* Sets the option `epsilon`, the chance of a uniform choice, in place of whatever `selector` said.
 * Above 0, every eligible arm keeps a chance, and so the log can judge other policies. */
PULLARM_API pullarm_status pullarm_policy_set_epsilon(pullarm_policy *policy, double epsilon);

/* New arms take the next ids and start out knowing nothing. A retired arm keeps its id and
 * what was learned of it, and is not chosen until it is restored. */
PULLARM_API pullarm_status pullarm_policy_add_arms(pullarm_policy *policy, size_t count);
PULLARM_API pullarm_status pullarm_policy_retire_arm(pullarm_policy *policy, size_t arm);
PULLARM_API pullarm_status pullarm_policy_restore_arm(pullarm_policy *policy, size_t arm);

/* Makes a map: name, options, arms, retired, shared_width, per_arm_width, product, choices and
 * observations, and for a policy that was trained on a table, its encoding and any items. */
PULLARM_API pullarm_status pullarm_policy_describe(const pullarm_policy *policy,
                                                   pullarm_value **description);

/* Makes a list of the shared features and then the per-arm ones. Each is a map of its `name` and of
 * the `column` that it was made from. */
PULLARM_API pullarm_status pullarm_policy_features(const pullarm_policy *policy,
                                                   pullarm_value **features);

/* Copies out a named part of the model. pullarm_free it. Two parts go by the list of features:
 *
 *   "importances"    each one's share in the variation of the forecasts
 *   "coefficients"   for each arm, or with per-arm rows once: each feature's, then with `product`
 *                    those of [shared][per-arm], and last the intercept
 *
 * "slots" has each slot's effect: a factor of at most 1 where rewards are like clicks, and
 * otherwise a shift of at most 0. */
PULLARM_API pullarm_status pullarm_policy_inspect(pullarm_policy *policy, const char *part,
                                                  double **numbers, size_t *count);

/* A loaded policy knows all that the saved one did. Saving replaces any file, and keeps its
 * permissions; a new one has mode 0600. pullarm_free the bytes. */
PULLARM_API pullarm_status pullarm_policy_save(const pullarm_policy *policy, const char *path);
PULLARM_API pullarm_status pullarm_policy_load(const char *path, pullarm_policy **policy);
PULLARM_API pullarm_status pullarm_policy_serialize(const pullarm_policy *policy, char **bytes,
                                                    size_t *length);
PULLARM_API pullarm_status pullarm_policy_deserialize(const char *bytes, size_t length,
                                                      pullarm_policy **policy);

#endif
