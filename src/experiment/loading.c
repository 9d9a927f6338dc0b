/* Opens each dataset of a plan once, however many entrants play it. */
#include "base/memory.h"
#include "base/notes.h"
#include "experiment/plan.h"

/* Gives the dataset what the run's settings say of it. */
static pullarm_status complete_dataset_options(pa_entrant *entrant) {
    const pa_dataset_type *type = entrant->dataset_type;
    const pullarm_value *settings = entrant->settings;
    pullarm_value *options = pa_member(entrant->spec, "dataset");
    if (type->length_option) {
        if (pa_get_integer(settings, "rounds") && !pa_has(options, type->length_option))
            pa_put_copy(options, type->length_option, pa_member(settings, "rounds"));
        entrant->redraw = !pa_has(options, "seed");
        if (entrant->redraw)
            pa_put_integer(options, "seed", 0);
    }
    return pa_value_status(options);
}

pullarm_status pa_plan_load(pullarm_experiment *plan, pa_entrant *entrant,
                            const pullarm_dataset *given, const pullarm_observer *observer,
                            pa_loaded **loaded) {
    const pullarm_value *options = pa_member(entrant->spec, "dataset");
    uint64_t key = 0;
    if (!given) {
        PA_TRY(complete_dataset_options(entrant));
        key = pa_value_hash(options, (uintptr_t)entrant->dataset_type);
    }
    for (size_t i = 0; i < plan->loaded_count; i++)
        if (plan->loaded[i].key == key) {
            *loaded = &plan->loaded[i];
            return PULLARM_OK;
        }
    PA_TRY(PA_RESERVE(plan->loaded, plan->loaded_capacity, plan->loaded_count + 1));
    pa_loaded *fresh = *loaded = &plan->loaded[plan->loaded_count++];
    fresh->key = key;
    if (!given)
        PA_TRY(pa_dataset_open(entrant->dataset_type, options, observer, &fresh->opened));
    fresh->dataset = given ? given : fresh->opened;
    pa_notes_add_all(plan->notes, fresh->dataset->notes);
    PA_TRY(pa_dataset_check_playable(fresh->dataset));
    if (pa_has(plan->settings, "out") && !fresh->dataset->type->length_option)
        PA_TRY(pa_dataset_checksum(fresh->dataset, &fresh->checksum));
    return PULLARM_OK;
}
