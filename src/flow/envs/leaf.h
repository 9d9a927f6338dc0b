/* What an environment's file provides, and the helpers that the leaves share. */
#ifndef PA_FLOW_ENVS_LEAF_H
#define PA_FLOW_ENVS_LEAF_H

#include "base/memory.h"
#include "base/registry.h"
#include "pullarm/flow_custom.h"

enum {
    PA_FLOW_MAX_DEPTH = 16,
    PA_FLOW_MAX_LEAVES = 1024,
    PA_FLOW_MAX_SEMICOLONS = 255, /* in one stage's text */
    PA_FLOW_MAX_ACTIONS = 1000000,
    PA_FLOW_MAX_NUMBERS = 1 << 24,
    /* Twins count once in a Stack's sizes, yet each has arrays of its own. */
    PA_FLOW_MAX_ACTIONS_HELD = 2 * PA_FLOW_MAX_ACTIONS,
    PA_FLOW_MAX_NUMBERS_HELD = 2 * PA_FLOW_MAX_NUMBERS
};

#define PA_FLOW_BLANKS " \t\r\n"

typedef struct pa_composite pa_composite;

typedef struct pa_env_type {
    pa_component component;
    pullarm_flow_env_type rules;   /* the name, summary and options are the component's */
    const pa_composite *composite; /* in place of those, for one that is made of others */
    bool registered;               /* by a user */
} pa_env_type;

struct pullarm_flow_text {
    pa_text text;
};

extern pa_registry pa_flow_envs;

/* Refuses numbers that are not whole and within [0, most]. */
pullarm_status pa_leaf_check_whole(const double *state, size_t count, size_t most);

/* As Python writes an int if the number is whole, and a float if not. */
void pa_leaf_write_number(pa_text *text, double number);
/* "[2 0 1]" */
void pa_leaf_write_list(pa_text *text, const double *numbers, size_t count);
/* Reads `rows` such lists, of `width` numbers each; commas may part them too. */
pullarm_status pa_leaf_read_lists(const char *text, size_t rows, size_t width, double *numbers);

/* The named things of Choice and Scrabble, numbered from 1. Action i - 1 picks the i-th. */
typedef struct pa_names {
    const char *noun; /* "option" */
    pullarm_value *list;
    size_t count;
    uint32_t *slots; /* a hash table of their numbers */
} pa_names;

/* Takes over `names->list`, whose scalars become strings, and refuses repeats. */
pullarm_status pa_names_index(pa_names *names);
void pa_names_free(pa_names *names);
const char *pa_names_at(const pa_names *names, size_t number);
/* 0 for an unknown name. */
size_t pa_names_lookup(const pa_names *names, const char *name, size_t length);
pullarm_status pa_names_find(const pa_names *names, const char *name, size_t length,
                             double *number);
/* Excludes all but those in `kept`, a list of names or numbers. */
pullarm_status pa_names_keep(const pa_names *names, const pullarm_value *kept, bool in_constraint,
                             bool *excluded);
/* Allocates a shape whose actions are (1) to (count), then (-1). */
pullarm_status pa_names_shape(const pa_names *names, pullarm_flow_shape *shape);

/* Reads max_dim_per_action, as a number of dimensions. */
pullarm_status pa_leaf_read_reach(const pullarm_value *options, size_t dims, size_t *reach);

/* Both tori have their angles, and then the steps taken: "[1 2] | 3". */
void pa_torus_write(const double *state, size_t dims, pullarm_flow_text *text);
pullarm_status pa_torus_read(const char *text, size_t dims, double *state);

/* The alphabet of a Scrabble, given its data. */
const pa_names *pa_scrabble_letters(const void *data);

#endif
