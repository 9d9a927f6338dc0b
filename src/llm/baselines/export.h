/* A baseline's games of the train split, as conversations to fine-tune a model on. */
#ifndef PA_LLM_BASELINES_EXPORT_H
#define PA_LLM_BASELINES_EXPORT_H

#include "llm/baselines/baseline.h"

/* Writes JSON lines, each a map of messages and any tools: one for an episode, or with a summary
 * for a history one for each turn. The file appears whole or not at all. */
pullarm_status pa_export(const pa_baseline *baseline, pa_deals deals, const char *path,
                         const pullarm_observer *observer);

#endif
