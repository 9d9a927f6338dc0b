/* From settings to the list of what will be played. All that can be checked is checked here,
 * before any run starts. */
#ifndef PA_EXPERIMENT_PLAN_H
#define PA_EXPERIMENT_PLAN_H

#include "experiment/play.h"
#include "pullarm/private.h"

/* A policy with its options, on a dataset with its own, under rules of play. */
typedef struct pa_entrant {
    const pullarm_value *settings; /* the block that it came from */
    const pa_policy_type *type;
    const pa_dataset_type *dataset_type; /* NULL when the caller opened the dataset */
    /* A map of: policy, dataset and run, each the options given to that; label and dataset_label;
     * variant and setting, the swept values that reached the policy and that reached the rest;
     * open, the dataset's place among those that the caller opened, if the settings list it so. */
    pullarm_value *spec;
    bool tuned;   /* it is one of several variants of a policy */
    bool unasked; /* it is from the default list */

    /* Set once the dataset is open: */
    size_t loaded; /* its place in the plan's */
    const pullarm_dataset *dataset;
    bool redraw; /* each seed draws a dataset of its own */
    pa_protocol protocol;
    pullarm_value *about; /* see pa_entry */

    /* See encoders.h. The first entrant to need a dataset's embeddings holds them. */
    const char *encoder;
    const pullarm_dataset *embedded;
    pullarm_dataset *embeddings;
} pa_entrant;

/* The arms that it plays in a round. */
static inline size_t pa_entrant_k(const pa_entrant *entrant) {
    return pa_get_size(pa_member(entrant->about, "options"), "k");
}

/* A dataset, opened once for all the entrants that ask for the same. */
typedef struct pa_loaded {
    uint64_t key;
    const pullarm_dataset *dataset;
    pullarm_dataset *opened; /* the same, unless it is the caller's */
    char distinct[256]; /* what it goes by among namesakes: its path, or its name and a number */
    uint64_t checksum;  /* 0 if it was not taken */
    bool noted_length, noted_scale;
} pa_loaded;

static inline const char *pa_loaded_name(const pa_loaded *loaded) {
    return loaded->distinct[0] ? loaded->distinct : loaded->dataset->name;
}

/* Another program's logs, which some runs are read from, and the others written to. Each function
 * is given the block of settings that the run came from. */
typedef struct pa_run_logs {
    bool (*holds)(const pullarm_value *block); /* its one run is to be read rather than played */
    pullarm_status (*read)(const pullarm_value *block, pa_record *record);
    /* For the block's `number`-th seed. Thread-safe. */
    pullarm_status (*write)(const pullarm_value *block, size_t number, const pullarm_policy *policy,
                            const pa_record *record);
} pa_run_logs;

struct pullarm_experiment {
    /* Set by whoever reads the settings: */
    pullarm_value *blocks;   /* a list of resolved settings, whose entrants are played together */
    pullarm_value *notes;    /* a list of what is said while the plan is made */
    const pa_run_logs *logs; /* optional */
    /* Datasets that the caller opened, while the plan is made. The settings list each as {open: I},
     * or else there is one, which takes the place of all that they name. */
    const pullarm_dataset *const *open;
    size_t open_count;

    const pullarm_value *settings; /* the first block; jobs, out and the like are the same in all */
    pa_entrant *entrants;
    size_t entrant_count, entrant_capacity;
    pa_loaded *loaded;
    size_t loaded_count, loaded_capacity;
    size_t shard, shards; /* from 0 */
};

/* The rules of play, which `set` and `sweep` can reach. */
extern const pullarm_option pa_protocol_options[];

/* The two halves of planning: all that needs no dataset, and the rest. */
pullarm_status pa_plan_make(pullarm_experiment *plan);
pullarm_status pa_plan_open(pullarm_experiment *plan, const pullarm_observer *observer);

/* Rewrites a block's folders as their tables, and always:ARM as a policy with an option. */
pullarm_status pa_spell_out_shorthand(pullarm_value *block);

/* Lists the entrants: every dataset with every policy and every swept value that reaches them. */
pullarm_status pa_plan_sweep(pullarm_experiment *plan, bool dataset_is_open);

/* Finds or opens the entrant's dataset, and sets its `loaded`. */
pullarm_status pa_plan_load(pullarm_experiment *plan, pa_entrant *entrant,
                            const pullarm_observer *observer);

/* Once all the datasets are open: suits the default policies to their width. */
void pa_plan_choose_baselines(const pullarm_experiment *plan, const pullarm_observer *observer);

/* Sets the entrant's dataset, protocol and `about`, and the defaults that the dataset suggests. */
pullarm_status pa_entrant_fit(pa_entrant *entrant, pa_loaded *loaded,
                              const pullarm_observer *observer);

/* The entrant's policy for one seed, bound to the dataset. */
pullarm_status pa_entrant_create(const pa_entrant *entrant, const pullarm_dataset *dataset,
                                 uint64_t seed, pullarm_policy **policy);

/* A policy like that, which has learned what every arm on offer pays in every row. */
pullarm_status pa_learn_every_cell(const pa_entrant *entrant, uint64_t seed,
                                   const pullarm_observer *observer, pullarm_policy **policy);

#endif
