/* Which of the models is better than which, and than the reference. All those paired t-tests are
 * one family, in which Holm's method keeps the chance of any false verdict to 5%. */
#ifndef PA_LLM_COMPARISONS_H
#define PA_LLM_COMPARISONS_H

#include "llm/results.h"

/* Fills `pairs` with a map for each pair among the first models, and gives each model's map in
 * `agents` its verdict against the reference. */
pullarm_status pa_compare_models(const pullarm_llm_results *results, pullarm_value *pairs,
                                 const pullarm_value *agents);

#endif
