/* A language model in a run: its names, how it is asked, and what it has cost. Each combination of
 * a sweep makes a model of its own. */
#ifndef PA_LLM_MODEL_H
#define PA_LLM_MODEL_H

#include "llm/bill.h"
#include "llm/chat/request.h"

enum { PA_REMEMBERED_PROBLEMS = 5 };

typedef struct pa_model {
    char *name;             /* in results and transcripts */
    char *id;               /* at the endpoint */
    pullarm_value *variant; /* how it departs from the run's settings, as sweep.h has it; or NULL */
    /* How it was asked for its latest turn: docs/text-bandit.md lists the members. NULL before its
     * first. */
    pullarm_value *setup;
    const pullarm_text_game *game; /* the run's, or `own_game` */
    pullarm_text_game *own_game;

    /* If this run has named it, and so plays it: */
    bool named;
    pullarm_value *sampling;
    const pullarm_value *function; /* a pullarm_llm_function; NULL for a server's model */
    size_t batch_size;             /* of that */

    /* In this run: */
    bool recorded;           /* the transcript has its setup */
    bool vetted;             /* the turns being replayed were judged by today's rules */
    size_t seated;           /* episodes that the client has come to */
    size_t given_up, streak; /* episodes: in all, and in a row */
    const char *last_problem;
    uint64_t problems[PA_REMEMBERED_PROBLEMS];
    pa_dialect dialect;
    bool cap_switched, warned_of_cap, warned_of_format;

    /* Over all its turns, resumed ones included: */
    uint64_t turns, requests, retries;
    double seconds; /* that their replies took */
    pa_bill bill;
    pullarm_value *served_models, *fingerprints; /* lists of what the server called itself */
} pa_model;

/* `variant` and `setup` are copied, and may be NULL. Call pa_model_free afterwards, whether or not
 * this succeeded. */
pullarm_status pa_model_init(pa_model *model, const char *name, const char *id,
                             const pullarm_value *variant, const pullarm_value *setup);
void pa_model_free(pa_model *model);

/* Gives it the run's game and, if it is named, the run's sampling, each as its variant changes it.
 */
pullarm_status pa_model_equip(pa_model *model, const pullarm_text_game *game,
                              const pullarm_value *sampling);

/* True the first time that it meets each of a few problems, whatever numbers they hold. */
bool pa_model_first_meets(pa_model *model, const char *problem);

/* Counts the time, tokens and cost of a turn, as a transcript has it. */
pullarm_status pa_model_count(pa_model *model, const pullarm_value *turn);

/* Puts its name, how it was asked and what that took into a map. */
void pa_model_describe(const pa_model *model, pullarm_value *map);

#endif
