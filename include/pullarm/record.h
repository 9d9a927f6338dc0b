/* Records: a table's raw rows, by column name.
 *
 * A policy that was trained on a table keeps the table's encoding and the names of its arms, so it
 * can be deployed on rows as they come:
 *
 *     const char *names[] = {"age", "workclass"}, *cells[] = {"39", "State-gov"};
 *     pullarm_records row = {sizeof row, .count = 1, .columns = 2, .names = names, .cells = cells};
 *     const pullarm_contexts *contexts;
 *     pullarm_policy_encode(policy, &row, &contexts);
 *     pullarm_policy_choose(policy, contexts, &(pullarm_choices){sizeof(pullarm_choices), &arm});
 *     puts(pullarm_policy_arm_name(policy, arm)); */
#ifndef PULLARM_RECORD_H
#define PULLARM_RECORD_H

#include "pullarm/policy.h"
#include "pullarm/table.h"

/* Makes a policy that has met no context into one for raw rows, without training it. Both tables
 * are optional. `like` has rows such as it will be given. `items` has a row for each arm, named in
 * its first column; the policy keeps it, and adds the items' features to every context itself. The
 * options are those of a table, `arm_names` in place of items, and `like` and `items` for files.
 * This one call needs libpullarm rather than libpullarm-core. */
PULLARM_API pullarm_status pullarm_policy_prepare(pullarm_policy *policy, const pullarm_table *like,
                                                  const pullarm_table *items,
                                                  const pullarm_value *options,
                                                  const pullarm_observer *observer);

/* The columns may come in any order, and those that the policy does not use are ignored. One that
 * it uses must be there, if only as a missing value. Names match whatever their case, spacing and
 * punctuation. A LIBSVM file's columns are named by their indices, and Vowpal Wabbit's as
 * namespace^feature; absent ones are 0. */
typedef struct pullarm_records {
    size_t size;
    size_t count, columns;
    const char *const *names; /* [columns] */
    /* [count][columns]: UTF-8, written as in the table. NULL or "" is a missing value. */
    const char *const *cells;
    /* Optional [count][columns], for values that are numbers already. One that is not NaN is read
     * in place of its cell if that is NULL or the column holds numbers. */
    const double *numbers;
} pullarm_records;

/* Makes the contexts that the table's run would have made. A category that the table lacked counts
 * as none of the known ones. To add `eligible`, set it in a copy of the struct.
 *
 * The features belong to the policy, and its next encoding overwrites them, for copies too. For a
 * reward that comes later, keep the cells and encode them again. */
PULLARM_API pullarm_status pullarm_policy_encode(pullarm_policy *policy,
                                                 const pullarm_records *records,
                                                 const pullarm_contexts **contexts);

/* Makes a map from each column to the number of values, in all those calls, that were none of its
 * categories. A column without any is not in it. */
PULLARM_API pullarm_status pullarm_policy_unseen(const pullarm_policy *policy,
                                                 pullarm_value **counts);

/* The same in memory of the caller's, which leaves the policy unchanged: each thread can encode
 * with an encoder of its own. The contexts last until its next encoding. */
typedef struct pullarm_encoder pullarm_encoder;

PULLARM_API pullarm_status pullarm_encoder_create(pullarm_encoder **encoder);
PULLARM_API void pullarm_encoder_destroy(pullarm_encoder *encoder);
PULLARM_API pullarm_status pullarm_encode_records(pullarm_encoder *encoder,
                                                  const pullarm_policy *policy,
                                                  const pullarm_records *records,
                                                  const pullarm_contexts **contexts);
/* For a record batch, as pullarm/table.h describes. It is read, and not released. */
PULLARM_API pullarm_status pullarm_encode_batch(pullarm_encoder *encoder,
                                                const pullarm_policy *policy,
                                                const struct ArrowSchema *schema,
                                                const struct ArrowArray *batch,
                                                const pullarm_contexts **contexts);
PULLARM_API pullarm_status pullarm_encoder_unseen(const pullarm_encoder *encoder,
                                                  pullarm_value **counts);

/* NULL if there is no such arm, or the policy knows no names. The text belongs to the policy. */
PULLARM_API const char *pullarm_policy_arm_name(const pullarm_policy *policy, size_t arm);
PULLARM_API pullarm_status pullarm_policy_find_arm(const pullarm_policy *policy, const char *name,
                                                   uint32_t *arm);

/* A policy that knows names gains arms this way, rather than by pullarm_policy_add_arms. */
PULLARM_API pullarm_status pullarm_policy_add_named_arm(pullarm_policy *policy, const char *name);

/* One that has items gains them as rows with the columns of its table of items. A new item starts
 * from what its features say. A known one takes its new features, and returns if it was retired. */
PULLARM_API pullarm_status pullarm_policy_add_items(pullarm_policy *policy,
                                                    const pullarm_records *items);
PULLARM_API pullarm_status pullarm_policy_add_item_batch(pullarm_policy *policy,
                                                         const struct ArrowSchema *schema,
                                                         const struct ArrowArray *batch);

#endif
