#include "experiment/revisions.h"

#include "base/memory.h"
#include "experiment/journal.h"

enum { REPLAYED_ROUNDS = 200 };

static pullarm_value *options_of(const pa_entrant *entrant) {
    return pa_member(entrant->about, "options");
}

/* The totals of a run that ends with the round of `point`. */
static pullarm_status replay(const pa_entrant *entrant, uint64_t seed, pa_point *point) {
    pullarm_dataset *drawn = NULL;
    if (entrant->redraw)
        PA_TRY(pa_dataset_redraw(entrant->dataset, seed, &drawn));
    pa_game game = {
        .dataset = drawn ? drawn : entrant->dataset, .protocol = entrant->protocol, .seed = seed};
    game.protocol.rounds = (size_t)point->round;
    game.protocol.points = 1;
    pa_record record = {0};
    pullarm_status status = pa_entrant_create(entrant, game.dataset, seed, &game.policy);
    if (!status)
        status = pa_play(&game, &record);
    if (!status)
        *point = record.curve[0];
    pa_record_free(&record);
    pullarm_policy_destroy(game.policy);
    pullarm_dataset_destroy(drawn);
    return status;
}

/* A shorter run is the start of a longer one, unless the rows are sorted. */
static pa_point early_point(const pa_entrant *entrant, const pa_record *record) {
    size_t at = entrant->protocol.sorted ? record->points - 1 : 0;
    while (at + 1 < record->points && record->curve[at].round < REPLAYED_ROUNDS)
        at++;
    return record->curve[at];
}

static bool same_totals(pa_point a, pa_point b) {
    return a.reward == b.reward && a.regret == b.regret;
}

/* A class that fails now has changed, and its runs will say how. */
static pullarm_status compare(const pa_entrant *entrant, const pa_run *stored,
                              const pullarm_observer *observer, bool *changed) {
    const pa_point then = early_point(entrant, &stored->record);
    pa_point now = then;
    pa_point again = then;
    pullarm_status status = replay(entrant, stored->seed, &now);
    *changed = status || !same_totals(now, then);
    if (!status && *changed)
        status = replay(entrant, stored->seed, &again);
    if (!status && *changed && !same_totals(now, again)) {
        *changed = false;
        pa_notice(observer,
                  "%s plays differently each time, so its stored runs may be an earlier "
                  "version's; draw from the `seed` that its constructor can take",
                  pa_get_string(entrant->about, "policy"));
    }
    return status == PULLARM_CANCELLED ? status : PULLARM_OK;
}

/* One that this build would repeat exactly, or NULL. */
static const pa_run *repeatable_run(const pullarm_results *stored, size_t entry,
                                    const char *instruction_set) {
    for (const pa_run *run = stored->runs; run < stored->runs + stored->run_count; run++)
        if (run->entry == entry && !run->status && !pa_run_is_foreign(run) &&
            strcmp(run->instruction_set, instruction_set) == 0)
            return run;
    return NULL;
}

static pullarm_status set_revision(const pa_entrant *entrant, size_t revision) {
    const char *code = pa_get_string(options_of(entrant), "class_code");
    char revised[PA_MESSAGE_SIZE];
    pa_format(revised, sizeof revised, "%.*s.%zu", (int)strcspn(code, "."), code, revision);
    pa_put_string(options_of(entrant), "class_code", revised);
    return pa_value_status(options_of(entrant));
}

/* Moves each entrant in doubt whose stored run it does not repeat on to this revision. The others
 * are no longer in doubt. */
static pullarm_status sift(const pullarm_experiment *plan, const pullarm_observer *observer,
                           size_t revision, pullarm_results *stored, bool *in_doubt) {
    const char *instruction_set;
    PA_TRY(pullarm_instruction_set(&instruction_set));
    for (size_t i = 0; i < plan->entrant_count; i++) {
        const pa_entry entry = pa_entry_of(plan->entrants[i].about);
        PA_TRY(pa_results_add_entry(stored, &entry));
    }
    PA_TRY(pa_journals_read(pa_get_string(plan->settings, "out"), PA_KNOWN_ENTRIES, NULL, stored));
    for (size_t i = 0; i < plan->entrant_count; i++) {
        const pa_run *run = in_doubt[i] ? repeatable_run(stored, i, instruction_set) : NULL;
        in_doubt[i] = false;
        if (run)
            PA_TRY(compare(&plan->entrants[i], run, observer, &in_doubt[i]));
        if (in_doubt[i])
            PA_TRY(set_revision(&plan->entrants[i], revision));
    }
    return PULLARM_OK;
}

pullarm_status pa_plan_revise(pullarm_experiment *plan, const pullarm_observer *observer) {
    const size_t count = plan->entrant_count;
    if (!pa_has(plan->settings, "out"))
        return PULLARM_OK;
    bool *in_doubt;
    PA_TRY(PA_ALLOC(in_doubt, count));
    for (size_t i = 0; i < count; i++)
        in_doubt[i] = pa_find_string(options_of(&plan->entrants[i]), "class_code") != NULL;
    pullarm_status status = PULLARM_OK;
    for (size_t revision = 1; !status && memchr(in_doubt, true, count); revision++) {
        pullarm_results *stored = NULL;
        status = pa_results_create(&stored);
        if (!status)
            status = sift(plan, observer, revision, stored, in_doubt);
        pullarm_results_destroy(stored);
    }
    free(in_doubt);
    return status;
}
