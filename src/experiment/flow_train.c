#include "experiment/flow_train.h"

#include "base/file.h"
#include "base/number.h"
#include "flow/train/sampler.h"
#include "io/folder.h"

/* Replaces a fresh sampler by the saved one, which must have the same spec. */
static pullarm_status resume(const char *checkpoint, const pullarm_observer *observer,
                             pullarm_flow_sampler **sampler) {
    pullarm_value *whole;
    PA_TRY(pa_value_copy((*sampler)->spec, &whole));
    pullarm_flow_sampler_destroy(*sampler);
    const pullarm_status status = pullarm_flow_sampler_load(checkpoint, whole, sampler);
    pullarm_value_destroy(whole);
    PA_TRY(PA_WITHIN(status, "cannot resume (choose another folder to start afresh)"));
    const uint64_t done = (*sampler)->tally.trajectories;
    char count[PA_NUMBER_SIZE];
    pa_format_grouped(count, (double)done, 0);
    if (done < pa_get_size((*sampler)->train, "trajectories"))
        pa_notice(observer, "resuming after %s trajectories", count);
    else
        pa_notice(observer, "%s trajectories are done already; ask for more to train on", count);
    return PULLARM_OK;
}

/* So that a folder that cannot be written is known before the work is done. */
static pullarm_status try_writing(const char *path) {
    pa_atomic_file file;
    PA_TRY(pa_atomic_open(&file, path));
    pa_atomic_abandon(&file);
    return PULLARM_OK;
}

pullarm_status pa_flow_train_in(const pullarm_value *spec, const char *out,
                                const pullarm_observer *observer, pullarm_value **results,
                                pullarm_flow_sampler **sampler) {
    char checkpoint[PA_PATH_SIZE];
    PA_TRY(pullarm_flow_sampler_create(spec, sampler));
    if (out) {
        PA_TRY(pa_path_join(checkpoint, out, "checkpoint.bin"));
        PA_TRY(pa_folder_claim(out, "flow train"));
        if (pa_is_file(checkpoint))
            PA_TRY(resume(checkpoint, observer, sampler));
        else
            PA_TRY(try_writing(checkpoint));
    }
    PA_TRY(pullarm_flow_sampler_train(*sampler, out ? checkpoint : NULL, observer));
    PA_TRY(pullarm_flow_sampler_describe(*sampler, observer, results));
    return out ? pa_folder_store(out, *results) : PULLARM_OK;
}
