/* What a stage that is made of others provides. Functions that take a `state` take the whole
 * environment's, and those that take `numbers` the composite's own. */
#ifndef PA_FLOW_COMPOSITES_COMPOSITE_H
#define PA_FLOW_COMPOSITES_COMPOSITE_H

#include "flow/env.h"

struct pa_composite {
    /* Reads the options, and appends the spec of each stage to build to a list. */
    pullarm_status (*plan)(pa_stage *composite, pullarm_value *specs);
    /* Once the stages are built: sorts them into kinds, and makes the shape from theirs. */
    pullarm_status (*assemble)(pa_stage *composite);
    /* Optional: once the whole environment is built. */
    pullarm_status (*complete)(pa_stage *composite, pullarm_flow_env *env);
    /* Puts the stages' specs, with every default, into the composite's. */
    void (*describe)(const pa_stage *composite, pullarm_value *spec);

    pullarm_status (*validate)(const pa_stage *composite, const double *numbers, bool finished);
    bool (*at_source)(const pa_stage *composite, const double *state);
    bool (*has_finished)(const pa_stage *stage, const double *state);
    /* Moves a site from the composite to the stage whose turn it is. */
    void (*descend)(const double *state, pa_site *site);
    /* Takes note of a move within a stage, which may have `ended` it. Says whether it has ended the
     * composite too. */
    bool (*follow)(const pa_stage *stage, double *state, bool backward, bool ended);

    /* The flag that marks a stage's turn among the first of the mask, or PA_NO_ROW; and the stage
     * that one marks. The second may be given no state, and gives NULL if it needs one. */
    size_t (*flag_of)(const pa_stage *stage, const double *state);
    const pa_stage *(*flagged)(const pa_stage *composite, size_t flag, const double *state);

    /* Both optional: what its policy input has before its stages'; and for canonical stages, the
     * order that equal objects share. */
    void (*policy_input)(const pa_stage *composite, const double *state, double *input);
    void (*sort)(const pa_stage *composite, double *state);

    pullarm_status (*write)(const pa_stage *composite, const double *numbers,
                            pullarm_flow_text *text);
    /* `last` says that the text ends with it. */
    pullarm_status (*read)(const pa_stage *composite, pa_text_cursor *cursor, bool last,
                           double *numbers);
};

/* layout.c */

/* The `plan` and `describe` of one whose stages are its option `subenvs`. */
pullarm_status pa_plan_subenvs(pa_stage *composite, pullarm_value *specs);
void pa_describe_subenvs(const pa_stage *composite, pullarm_value *spec);
/* Gives each stage the kind of the first that has the same actions, or else a new one. */
void pa_sort_kinds(pa_stage *composite);
/* Adds the stages' sizes to the composite's own, and leaves their offsets counted from its start.
 * Their masks follow its `flag_count` flags. */
void pa_measure_stages(pa_stage *composite);
/* Once the shape is allocated, fills in the stages' parts of it. */
void pa_copy_stages(pa_stage *composite);
void pa_copy_stage(pa_stage *composite, const pa_stage *stage);

/* text.c */

/* Reads a stage, and moves the cursor past it. */
pullarm_status pa_stage_read_next(const pa_stage *stage, pa_text_cursor *cursor, bool last,
                                  double *numbers);
/* The same by the fewest pieces between semicolons that `read` accepts. */
typedef pullarm_status (*pa_piece_reader)(const void *context, char *piece, double *numbers);
pullarm_status pa_read_pieces(pa_piece_reader read, const void *context, pa_text_cursor *cursor,
                              bool last, double *numbers);
/* Reads such as "Stage 1;", which starts with `word`. False if it is not there. */
bool pa_read_heading(pa_text_cursor *cursor, const char *word, double *number);

#endif
