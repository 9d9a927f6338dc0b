#include "jobs/flow_presets.h"

static const pa_flow_preset hypergrid = {
    {"hypergrid", "The 8⁴ hypergrid; set n_dim, length, r0 or any option of train.", NULL, NULL},
    "{env: {type: Grid, n_dim: 4, length: 8}, reward: {type: hypergrid, r0: 0.1}}",
};

/* The Cube's coordinates stand for a, b, c, α, β and γ. A system's other parameters are fixed, or
 * tied to a free one. */
static const pa_flow_preset lattice = {
    {"lattice", "A lattice system, then the cell parameters that it leaves free.", NULL, NULL},
    "{env: {type: Stack,"
    "       subenvs: [{type: Choice, options: [triclinic, monoclinic, orthorhombic, tetragonal,"
    "                                          rhombohedral, hexagonal, cubic]},"
    "                 {type: ContinuousCube, n_dim: 6, n_comp: 4, min_incr: 0.5}],"
    "       constraints: ["
    "           {when: {stage: 0, is: monoclinic},"
    "            then: {stage: 1, ignored_dims: [0, 0, 0, 1, 0, 1]}},"
    "           {when: {stage: 0, is: orthorhombic},"
    "            then: {stage: 1, ignored_dims: [0, 0, 0, 1, 1, 1]}},"
    "           {when: {stage: 0, in: [tetragonal, hexagonal]},"
    "            then: {stage: 1, ignored_dims: [0, 1, 0, 1, 1, 1]}},"
    "           {when: {stage: 0, is: rhombohedral},"
    "            then: {stage: 1, ignored_dims: [0, 1, 1, 0, 1, 1]}},"
    "           {when: {stage: 0, is: cubic},"
    "            then: {stage: 1, ignored_dims: [0, 1, 1, 1, 1, 1]}}]},"
    " reward: {type: corners, mu: 0.5, sigma: 0.1}}",
};

static const pa_flow_preset mixed = {
    {"mixed", "A Choice, a word whose letters depend on it, a Grid and a Cube.", NULL, NULL},
    "{env: {type: Stack,"
    "       subenvs: [{type: Choice, options: [vowels, consonants, any]},"
    "                 {type: Scrabble, letters: AEIBKZ, max_length: 3},"
    "                 {type: Grid, n_dim: 2, length: 8},"
    "                 {type: ContinuousCube, n_dim: 2, n_comp: 4, min_incr: 0.25}],"
    "       constraints: ["
    "           {when: {stage: 0, is: vowels}, then: {stage: 1, letters: [A, E, I]}},"
    "           {when: {stage: 0, is: consonants}, then: {stage: 1, letters: [B, K, Z]}}]},"
    " reward: {type: product,"
    "          terms: [{type: weights, values: [20, 4, 1]},"
    "                  {type: scrabble, transform: shift, beta: 1},"
    "                  {type: hypergrid},"
    "                  {type: corners, stage: 3}]}}",
};

static const pa_component *const builtin[] = {&hypergrid.component, &lattice.component,
                                              &mixed.component, NULL};

pa_registry pa_flow_presets = {.kind = "flow preset", .builtin = builtin};
