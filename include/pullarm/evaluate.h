/* Logged decisions: what other policies would have earned, and whether the log can tell.
 *
 *     pullarm_value_parse("{log: clicks.csv, policies: [random, lin_ucb]}", &settings);
 *     pullarm_evaluate(settings, NULL, NULL, &evaluation);
 *     pullarm_evaluation_table(evaluation, &table);
 *
 * No policy or model is scored on a row that it learned from, and results do not depend on the
 * number of threads. `pullarm list evaluate` shows the settings. */
#ifndef PULLARM_EVALUATE_H
#define PULLARM_EVALUATE_H

#include "pullarm/context.h"
#include "pullarm/table.h"
#include "pullarm/value.h"

/* A log in memory: one decision for each of the contexts, which may not have `arm_ids`. An action
 * is the arm that the logger took. */
typedef struct pullarm_decisions {
    size_t size;
    const pullarm_contexts *contexts;
    const uint32_t *actions;    /* [count]: positions in the contexts */
    const double *rewards;      /* [count]; NaN for one that never came */
    const double *propensities; /* [count]; NULL with the setting `propensity: estimate` */
    const double *predictions;  /* [count][arms]: a reward model's; NULL has one cross-fitted */
    /* Policies given by their probabilities, each [count][arms]. The settings call the first of
     * them "given:0". */
    size_t given_count;
    const double *const *given;
    const double *weights; /* optional [count]: sampling weights */
    const uint64_t *units; /* optional [count]: whom each decision was for */
    /* The slots of each page; 0 means 1. Actions, rewards and propensities are then [count][k], and
     * predictions and given probabilities [count][k][arms]. */
    size_t k;
} pullarm_decisions;

/* Makes the map that `pullarm evaluate --json` prints. `decisions` takes the place of the setting
 * `log`, and of those that name its columns and arms. The first three arguments may each be NULL.
 */
PULLARM_API pullarm_status pullarm_evaluate(const pullarm_value *settings,
                                            const pullarm_decisions *decisions,
                                            const pullarm_observer *observer,
                                            pullarm_value **evaluation);

/* The same for tables in memory, which take the places of the setting `log` and the table's option
 * `items`. Either may be NULL. */
PULLARM_API pullarm_status pullarm_evaluate_table(const pullarm_value *settings,
                                                  const pullarm_table *table,
                                                  const pullarm_table *items,
                                                  const pullarm_observer *observer,
                                                  pullarm_value **evaluation);

/* The estimates and verdicts as plain text. pullarm_free it. */
PULLARM_API pullarm_status pullarm_evaluation_table(const pullarm_value *evaluation, char **text);

#endif
