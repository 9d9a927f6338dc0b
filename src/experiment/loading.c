/* Opens each dataset of a plan once, however many entrants play it. */
#include "base/memory.h"
#include "base/notes.h"
#include "experiment/plan.h"

#include <string.h>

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

static bool has_several_datasets(const pullarm_value *settings) {
    return pullarm_value_count(pa_member(settings, "dataset")) > 1;
}

/* Frames and arrays have no names of their own, so those that share one are numbered. */
static void name_open_dataset(const pullarm_experiment *plan, size_t place, pa_loaded *loaded) {
    const char *name = plan->open[place]->name;
    size_t namesakes = 0;
    size_t number = 0;
    for (size_t i = 0; i < plan->open_count; i++) {
        namesakes += strcmp(plan->open[i]->name, name) == 0;
        number = i == place ? namesakes : number;
    }
    if (namesakes > 1)
        pa_format(loaded->distinct, sizeof loaded->distinct, "%.200s %zu", name, number);
}

/* A file whose name an earlier one has goes by its path. */
static void name_file(const pullarm_experiment *plan, pa_loaded *loaded) {
    const char *path = pa_find_string(loaded->opened->options, "path");
    for (const pa_loaded *other = plan->loaded; path && other < loaded; other++)
        if (strcmp(other->dataset->name, loaded->opened->name) == 0 &&
            !pa_is(other->dataset->options, "path", path))
            pa_format(loaded->distinct, sizeof loaded->distinct, "%s", path);
}

/* Among several datasets, each note says which it is about. */
static void name_notes(pullarm_experiment *plan, const pa_loaded *loaded,
                       const pullarm_observer *observer) {
    const pullarm_value *notes = loaded->dataset->notes;
    for (size_t i = 0; i < pullarm_value_count(notes); i++) {
        const char *said = notes->items[i]->text;
        const char *name = pa_loaded_name(loaded);
        const char *path = pa_find_string(loaded->dataset->options, "path");
        const char *subject = path ? path : loaded->dataset->name;
        const bool named =
            strncmp(said, subject, strlen(subject)) == 0 && strchr(": ", said[strlen(subject)]);
        char note[PA_MESSAGE_SIZE];
        pa_format(note, sizeof note, "%s%s%s", name, named ? "" : ": ",
                  said + (named ? strlen(subject) : 0));
        pa_notes_add(plan->notes, note);
        pa_notice(observer, "%s", note);
    }
}

static pullarm_status load(pullarm_experiment *plan, const pa_entrant *entrant,
                           const pullarm_observer *observer, pa_loaded *loaded) {
    const pa_dataset_type *type = entrant->dataset_type;
    const bool several = has_several_datasets(entrant->settings);
    /* A public dataset may have to say at once that it is being downloaded. */
    const bool held_back = several && type && !type->origin;
    pullarm_observer quiet = *observer;
    quiet.notice = NULL;
    if (type) {
        PA_TRY(pa_dataset_open(type, pa_member(entrant->spec, "dataset"),
                               held_back ? &quiet : observer, &loaded->opened));
        name_file(plan, loaded);
    } else {
        name_open_dataset(plan, pa_get_size(entrant->spec, "open"), loaded);
    }
    loaded->dataset = type ? loaded->opened : plan->open[pa_get_size(entrant->spec, "open")];
    if (held_back || (several && !type))
        name_notes(plan, loaded, held_back ? observer : NULL);
    else
        pa_notes_add_all(plan->notes, loaded->dataset->notes);
    return pa_dataset_check_playable(loaded->dataset);
}

pullarm_status pa_plan_load(pullarm_experiment *plan, pa_entrant *entrant,
                            const pullarm_observer *observer) {
    uint64_t key = pa_get_size(entrant->spec, "open");
    if (entrant->dataset_type) {
        PA_TRY(complete_dataset_options(entrant));
        key = pa_value_hash(pa_member(entrant->spec, "dataset"), (uintptr_t)entrant->dataset_type);
    } else if (key >= plan->open_count) {
        return PA_INVALID("dataset has no option 'open'; it has name, label and options");
    }
    for (entrant->loaded = 0; entrant->loaded < plan->loaded_count; entrant->loaded++)
        if (plan->loaded[entrant->loaded].key == key)
            return PULLARM_OK;
    PA_TRY(PA_RESERVE(plan->loaded, plan->loaded_capacity, plan->loaded_count + 1));
    pa_loaded *fresh = &plan->loaded[plan->loaded_count++];
    fresh->key = key;
    return load(plan, entrant, observer, fresh);
}
