/* The settings of `pullarm llm`. */
#ifndef PA_LLM_SETTINGS_H
#define PA_LLM_SETTINGS_H

#include "base/options.h"

/* Its `family` are the settings that `set` reaches. */
extern const pa_component pa_llm_settings;

/* Those that become members of each request. */
extern const pullarm_option pa_sampling_options[];

pullarm_status pa_llm_settings_resolve(const pullarm_value *given, pullarm_value **resolved);

#endif
