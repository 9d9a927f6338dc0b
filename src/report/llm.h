/* What the tables and the page of `pullarm llm` share. All of it reads the --json document. */
#ifndef PA_REPORT_LLM_H
#define PA_REPORT_LLM_H

#include "report/pages.h"

enum { PA_LLM_LINE_SIZE = 1024 };

typedef struct pa_llm_interval {
    double mean, low, high;
} pa_llm_interval;

/* The members NAME_mean, NAME_low and NAME_high. */
pa_llm_interval pa_llm_interval_of(const pullarm_value *map, const char *name);

/* False for a game with a dataset, where no arm is best throughout. */
static inline bool pa_llm_has_means(const pullarm_value *results) {
    return pa_has(pa_member(pa_member(results, "game"), "options"), "num_arms");
}

void pa_llm_heading(const pullarm_value *results, char *line, size_t size);
void pa_llm_scores_grid(const pullarm_value *results, pa_grid *grid);
void pa_llm_diagnostics_grid(const pullarm_value *results, pa_grid *grid);
bool pa_llm_usage_grid(const pullarm_value *results, pa_grid *grid); /* false without models */

/* At most `limit` pairs of models, those with a verdict first, and a sentence on how to read them.
 * False without two models. */
bool pa_llm_pairs_grid(const pullarm_value *results, size_t limit, pa_grid *grid, char *line,
                       size_t size);

/* What else a reader of the scores must know of an agent, in sentences; false if nothing. */
bool pa_llm_caveat(const pullarm_value *agent, char *line, size_t size);

void pa_llm_transcripts(pa_page *page, const pullarm_value *agents);

#endif
