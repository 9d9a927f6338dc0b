/* A language model in a run: its names, what it has been found to accept, and what it has cost. */
#ifndef PA_LLM_MODEL_H
#define PA_LLM_MODEL_H

#include "llm/chat/request.h"
#include "llm/chat/response.h"

typedef struct pa_model {
    char *name;     /* in results and transcripts */
    const char *id; /* at the endpoint */
    /* How it was asked for its latest turn: model_id, endpoint, sampling_args as they were sent,
     * num_examples and rollouts_per_example. NULL before its first. */
    pullarm_value *setup;

    /* In this run: */
    bool has_answered;
    size_t given_up; /* episodes */
    pa_dialect dialect;
    bool cap_switched;
    bool warned_of_cap, warned_of_format, warned_of_dropping, warned_of_retry;

    /* Over all its turns, resumed ones included: */
    uint64_t turns, requests, retries;
    double seconds; /* that their replies took */
    uint64_t tokens[PA_TOKEN_KINDS];
    bool tokens_known[PA_TOKEN_KINDS];
} pa_model;

void pa_model_free(pa_model *model);

/* Counts the time and tokens of a turn, as a transcript has it. */
void pa_model_count(pa_model *model, const pullarm_value *turn);

/* Puts its name, how it was asked and what that took into a map. */
void pa_model_describe(const pa_model *model, pullarm_value *map);

#endif
