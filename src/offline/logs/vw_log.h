/* What the files that read a Vowpal Wabbit log share. */
#ifndef PA_OFFLINE_LOGS_VW_LOG_H
#define PA_OFFLINE_LOGS_VW_LOG_H

#include "formats/vw/reader.h"
#include "offline/logs/log.h"
#include "offline/logs/vw_features.h"

/* How a saved policy sees the log. */
typedef struct pa_vw_view {
    pa_vw_features features;
    pa_vocabulary items; /* its own, keyed by their rows */
    pa_rows rows;        /* by the log's arms */
    uint32_t *ids;       /* likewise */
} pa_vw_view;

typedef struct pa_vw_state {
    pa_vw_reader reader;
    pa_vw_twins twins;
    pa_vw_kind kind;
    size_t top_action;      /* under --cb, from 1 */
    pa_vocabulary repeated; /* features that all of a block's actions have alike, or none has */
    pa_vw_features features;
    pa_encoding encodings[PA_VW_PARTS]; /* of those */

    pa_catalogue catalogue; /* borrows its key and its encoding */
    pa_vocabulary items;    /* keyed by their rows */
    bool named;             /* actions that have a name are known by it, and not by their rows */

    pa_vw_view *views; /* by target */
    size_t view_count;

    /* Of the block at hand. */
    size_t *arms; /* [actions], or under --cb [top_action] */
    uint8_t *eligible;
    size_t next_slot, observed_slots;
} pa_vw_state;

/* Moves on to the next block that has a reward, or sets log->ended. */
pullarm_status pa_vw_next_block(pa_log *log);

/* Reads the whole log for its kind, its sizes and its features. With `choose`, the commonest of
 * those become the log's own. */
pullarm_status pa_vw_survey(pa_log *log, bool choose);

/* Gives the log a catalogue, if its actions are the same few throughout. */
pullarm_status pa_vw_items_gather(pa_log *log);
/* Keys `index`, which is empty, so that a catalogue's items can be found by their rows. */
pullarm_status pa_vw_items_index(const pa_catalogue *catalogue, pa_vocabulary *index);
/* The item that an action of the block at hand is, or PA_UNKNOWN: by its name in `names`, unless
 * that is NULL or it has none, and otherwise by its row. */
size_t pa_vw_items_find(const pa_vw_state *state, size_t action, pa_vector row,
                        const pa_vocabulary *names, const pa_vocabulary *index);

#endif
