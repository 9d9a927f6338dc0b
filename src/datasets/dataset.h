/* What a dataset's file provides, and how the engine reads a dataset. */
#ifndef PA_DATASETS_DATASET_H
#define PA_DATASETS_DATASET_H

#include "bandit/context.h"
#include "base/registry.h"
#include "pullarm/private.h"
#include "table/catalogue.h"

/* One row, and the room to build it in. `context` and `rewards` start out pointing at that room,
 * dense; a reader fills it, or points them into the dataset's own memory instead. */
typedef struct pa_row {
    pa_context context;
    const double *rewards; /* [arms] */
    const double *means;   /* [arms]: the rewards' expectations, or NULL where they are unknown */
    pullarm_status status; /* a user's reader may fail, and then leaves a row of zeros */

    float *shared_room;     /* [shared_width] */
    uint32_t *column_room;  /* [shared_width] */
    float *per_arm_room;    /* [arms][per_arm_width] */
    double *reward_room;    /* [arms] */
    double *mean_room;      /* [arms] */
    uint8_t *eligible_room; /* [arms] */
} pa_row;

typedef struct pa_dataset_type {
    pa_component component;
    size_t state_size; /* the handle allocates this much, zeroed, and frees it */

    /* For a dataset that is drawn rather than loaded: the option that sets its length. It also has
     * an option `seed`. Unless they are given, a run sets them to its rounds and its seed. Row i
     * depends only on the seed and i. */
    const char *length_option;

    /* Its rows follow each other in time, so a run never shuffles them. */
    bool in_time_order;

    /* Its rows come from the user's code, which may take long over each. */
    bool lazy;

    /* Sets `shape`, `rows` and the state. */
    pullarm_status (*open)(pullarm_dataset *dataset, const pullarm_observer *observer);
    /* Optional. Also meets a state whose `open` failed. */
    void (*release)(void *state);
    void (*read)(const pullarm_dataset *dataset, size_t index, pa_row *row);
    /* Optional: this row will be read soon. */
    void (*prefetch)(const pullarm_dataset *dataset, size_t index);

    /* Optional: what a row's features were made from. `text` is UTF-8 as its author wrote it, and
     * lasts as long as the dataset. The others fill one row of their array in pullarm_rows. */
    const char *(*text)(const pullarm_dataset *dataset, size_t index);
    pullarm_status (*tokens)(const pullarm_dataset *dataset, size_t index, int64_t *tokens);
    pullarm_status (*image)(const pullarm_dataset *dataset, size_t index, float *image);
    /* Optional: puts a table's cells into a map, as pullarm_dataset_record describes. */
    pullarm_status (*record)(const pullarm_dataset *dataset, size_t index, pullarm_value *map);
    /* Optional: the names of the arms, and for text games of the shared features. A feature named
     * "group: value" is one of a group of indicators. */
    const char *const *arm_names, *const *feature_names;

    const struct pa_origin *origin; /* of a public dataset: see files.h */
} pa_dataset_type;

/* Tables in memory, in place of files. Either may be NULL. */
typedef struct pa_sources {
    const pullarm_table *rows, *items;
} pa_sources;

struct pullarm_dataset {
    const pa_dataset_type *type;
    pullarm_value *options; /* resolved */
    void *state;
    pa_shape shape;
    size_t rows;
    char *name;                     /* shown in results; the type's, unless `open` sets another */
    pullarm_value *policy_defaults; /* optional: options that suit this data, under the user's */
    pa_encoding *encoding;          /* of a table: its columns, and the names of its arms */
    pa_catalogue *catalogue;        /* of a table whose arms are items */
    pullarm_value *notes;           /* a list of what was said while it was opened */
    pullarm_value *feature_names;   /* optional: as a policy has them */
    pullarm_value *arm_names;       /* optional: the classes of arrays */
    pa_sources sources;             /* while a table is being opened */
    bool masked;     /* some rows offer only some arms, and the others' rewards are NaN */
    bool tabulated;  /* it was given every arm's reward in each row, rather than a label or a law */
    bool redrawn;    /* drawn for one run alone, so its rows need no shuffling */
    bool unlabelled; /* its rewards are NaN: it can be read but not played */
};

extern pa_registry pa_datasets;
/* A name that is no dataset's but could be a file's stands for a table. */
bool pa_names_a_table(const char *name);

/* The rows of every dataset that has files. */
/* clang-format off */
#define PA_DATA_OPTION \
    {"data", PULLARM_STRING | PULLARM_NULL, "null", NULL, \
     "folder with its files, or with a folder of its name; null takes PULLARM_DATA"}, \
    {"dest_path", PULLARM_STRING | PULLARM_NULL, "null", NULL, \
     "folder that is searched too, and downloaded into; null takes the user's cache"}
/* clang-format on */

/* The two rows of every dataset that is drawn. */
#define PA_DATASET_LENGTH_OPTION(name, rows)                                                       \
    { name, PULLARM_INTEGER, rows, "[1, inf)", "rows; a run makes as many as rounds" }
#define PA_DATASET_SEED_OPTION                                                                     \
    {                                                                                              \
        "seed", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, inf)",                                \
            "names the rows; null takes the run's seed, or outside a run a fresh one"              \
    }

/* pullarm_dataset_open, for a type that need not be registered. */
pullarm_status pa_dataset_open(const pa_dataset_type *type, const pullarm_value *options,
                               const pullarm_observer *observer, pullarm_dataset **dataset);
pullarm_status pa_dataset_open_from(const pa_dataset_type *type, pa_sources sources,
                                    const pullarm_value *options, const pullarm_observer *observer,
                                    pullarm_dataset **dataset);

/* Refuses a dataset without rewards. */
pullarm_status pa_dataset_check_playable(const pullarm_dataset *dataset);

/* Gives a policy that was trained on the dataset whatever it needs to be used without it. */
pullarm_status pa_dataset_equip(const pullarm_dataset *dataset, pullarm_policy *policy);

/* NULL if its arms have no names. */
const char *pa_dataset_arm_name(const pullarm_dataset *dataset, size_t arm);
/* Puts the list of its arms' names into a map as `arm_names`, or null if they have none. */
void pa_dataset_put_arm_names(const pullarm_dataset *dataset, pullarm_value *map);

/* Of the rows as policies meet them, so that it does not matter how or where they were stored. Of a
 * lazy dataset it takes 256, evenly spread. */
pullarm_status pa_dataset_checksum(const pullarm_dataset *dataset, uint64_t *checksum);

/* Opens a drawn dataset again, with another seed. */
pullarm_status pa_dataset_redraw(const pullarm_dataset *original, uint64_t seed,
                                 pullarm_dataset **dataset);

/* The rows that this seed plays, in order, or with `sorted` in order of their best arm; NULL when
 * that is simply 0, 1, 2 and so on. */
pullarm_status pa_row_order(const pullarm_dataset *dataset, size_t rounds, bool sorted,
                            uint64_t seed, uint32_t **order);

/* Refuses rewards[rows][arms] that a policy could not learn from. */
pullarm_status pa_rewards_check(const double *rewards, size_t rows, size_t arms);

pullarm_status pa_row_init(pa_row *row, const pa_shape *shape);
void pa_row_free(pa_row *row);

/* What regret is measured in. */
static inline const double *pa_row_worth(const pa_row *row) {
    return row->means ? row->means : row->rewards;
}

/* For labelled data: the label's arm pays 1, and the others 0. */
static inline void pa_row_reward_label(pa_row *row, size_t label) {
    for (size_t arm = 0; arm < row->context.arms; arm++)
        row->reward_room[arm] = arm == label;
}

#endif
