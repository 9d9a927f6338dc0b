/* Everything that has a table of options. */
#include "bandit/policy_type.h"
#include "datasets/dataset.h"
#include "flow/train/sampler.h"
#include "jobs/flow_presets.h"
#include "jobs/run_settings.h"
#include "llm/game/game.h"
#include "llm/settings.h"
#include "offline/request.h"
#include "pullarm/experiment.h"

pullarm_status pullarm_components(pullarm_value **list) {
    static const pa_component *const commands[] = {&pa_run_settings, &pa_evaluate_settings,
                                                   &pa_llm_settings, &pa_flow_train_settings, NULL};
    PA_REQUIRE(list);
    pullarm_value *all = pa_value_new(PULLARM_LIST);
    pa_registry_describe(&pa_policies, all);
    pa_registry_describe(&pa_datasets, all);
    pa_registry_describe(&pa_text_games, all);
    pa_registry_describe(&pa_flow_presets, all);
    pa_registry_describe(&pa_flow_envs, all);
    pa_registry_describe(&pa_flow_rewards, all);
    pa_registry_describe(&pa_flow_losses, all);
    pa_registry_describe(&(pa_registry){.kind = "settings", .builtin = commands}, all);
    return pa_value_finish(all, list);
}
