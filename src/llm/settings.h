/* The settings of `pullarm llm`. */
#ifndef PA_LLM_SETTINGS_H
#define PA_LLM_SETTINGS_H

#include "base/options.h"

/* Its `family` are the settings that `set` reaches. */
extern const pa_component pa_llm_settings;

pullarm_status pa_llm_settings_resolve(const pullarm_value *given, pullarm_value **resolved);

#endif
