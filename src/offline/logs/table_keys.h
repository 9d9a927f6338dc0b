/* The columns that say which of a table's rows belong together: the page, the position on it, and
 * the unit. Their usual names are common among features too, so a name alone does not decide. */
#ifndef PA_OFFLINE_LOGS_TABLE_KEYS_H
#define PA_OFFLINE_LOGS_TABLE_KEYS_H

#include "offline/decision.h"
#include "offline/logs/table_roles.h"

typedef struct pa_keys {
    const pa_table *table;
    const pa_roles *roles;
    size_t slots;          /* the most that a page has */
    double first_position; /* 0 or 1 */
    uint64_t version;      /* of the logger in the last row that had one, as a hash */
    bool learning;         /* that has changed */

    /* The page at hand. */
    uint64_t id;
    size_t count;
    struct {
        size_t position;
        uint64_t action, outcome;
    } filled[PA_MAX_SLOTS];
} pa_keys;

/* Reads up to `rows`, drops from `roles` the columns that prove not to be keys, claims the others,
 * and rewinds the table. */
pullarm_status pa_keys_settle(pa_keys *keys, pa_table *table, pa_roles *roles, size_t rows);

/* Sets a row's id, unit, position and `continues`. The position may be beyond `slots`. The decision
 * has its context, time and reward. */
pullarm_status pa_keys_read(pa_keys *keys, const pa_record_batch *batch, size_t row,
                            pa_decision *decision);

#endif
