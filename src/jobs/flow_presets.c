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

static const pa_flow_preset ising = {
    {"ising", "A periodic Ising lattice, 4 × 4 at β = 0.44; set length, n_dim, beta or order.",
     NULL, NULL},
    "{env: {type: Spins, order: rows}, reward: {type: ising}}",
};

/* These two have the rewards of Shen et al. (2023), as gfnx scales them. The second's is smooth,
 * and its options give up a little accuracy for a fifth of the time. */
static const pa_flow_preset tfbind8 = {
    {"tfbind8", "DNA 8-mers that bind SIX6; set path to UniPROBE's SIX6_REF_R1_8mers.txt.", NULL,
     NULL},
    "{env: {type: Sequence, letters: ACGT, length: 8},"
    " reward: {type: table, object: 1, twins: 2, value: 3, file_options: {header: true},"
    "          scale: range, exponent: 3, factor: 10, least: 0.001}}",
};

static const pa_flow_preset qm9 = {
    {"qm9", "Molecules of five blocks, grown at both ends; set path to a table of their scores.",
     NULL, NULL},
    "{env: {type: Sequence, letters: '0123456789a', length: 5, grow: both},"
    " reward: {type: table, file_options: {header: false},"
    "          scale: max, exponent: 5, factor: 100, least: 6.3e-20},"
    " train: {hidden: [256, 48], learning_rate: 0.003, backward: uniform, anneal: 0.1, "
    "replay_batch_size: 8}}",
};

static const pa_component *const builtin[] = {&hypergrid.component,
                                              &lattice.component,
                                              &mixed.component,
                                              &ising.component,
                                              &tfbind8.component,
                                              &qm9.component,
                                              NULL};

pa_registry pa_flow_presets = {.kind = "flow preset", .builtin = builtin};
