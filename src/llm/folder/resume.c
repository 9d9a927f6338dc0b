#include "llm/folder/resume.h"

#include "base/memory.h"
#include "llm/folder/header.h"

#include <math.h>

typedef struct replayer {
    pa_tournament *tournament;
    const pa_donor *donor;   /* NULL for the run's own folder */
    pullarm_value *failures; /* a list of the ids of failed generations, in all folders so far */
    size_t diverged;         /* episodes */
} replayer;

static pa_model *model_of(const replayer *self, const char *name) {
    const pa_tournament *tournament = self->tournament;
    if (self->donor)
        return pa_has(self->donor->places, name)
                   ? &tournament->models[pa_find_size(self->donor->places, name)]
                   : NULL;
    for (size_t i = 0; i < tournament->model_count; i++)
        if (strcmp(name, tournament->models[i].name) == 0)
            return &tournament->models[i];
    return NULL;
}

static uint32_t stored_arm(const pullarm_value *turn) {
    return pa_has(turn, "arm") ? (uint32_t)pa_find_size(turn, "arm") : PA_NO_ARM;
}

/* Format 1 took for moves what the server had broken off, and what stood in reasoning tags. */
static bool is_spoiled(const replayer *self, const pa_match *match, const pullarm_value *turn,
                       const pa_reply *reply) {
    const pa_tournament *tournament = self->tournament;
    return !match->model->vetted && (pa_turn_ending(turn, tournament->accepted) == PA_BROKEN ||
                                     reply->reading.arm != stored_arm(turn) ||
                                     (pa_get_bool(tournament->settings, "check_history") &&
                                      pa_match_lost_history(match, turn)));
}

static pullarm_status copy_over(pa_tournament *tournament, pa_model *model,
                                const pullarm_value *turn) {
    pullarm_value *line;
    PA_TRY(pa_value_copy(turn, &line));
    pa_put_string(line, "model", model->name);
    pa_remove(line, "setup");
    const pullarm_status status = pa_tournament_record(tournament, model, line);
    pullarm_value_destroy(line);
    return status;
}

static pullarm_status play_again(const replayer *self, pa_match *match, const pullarm_value *turn) {
    pa_model *model = match->model;
    pa_reply reply;
    PA_TRY(pa_match_read(match, turn, &reply));
    match->spoiled = is_spoiled(self, match, turn, &reply);
    if (match->spoiled)
        return PULLARM_OK;
    const bool same_prompt = pa_is(turn, "prompt", match->episode->message.data);
    PA_TRY(pa_match_step(match, turn, &reply));
    const double reward = pa_episode_last_move(match->episode)->reward;
    /* Another machine's libm may differ in the last place. */
    if (!same_prompt || !(fabs(reward - pa_find_real(turn, "reward")) <= 1e-9 * (1 + fabs(reward))))
        return PA_INVALID("this turn plays differently now, so the data or the file has changed");
    const pullarm_value *retries = pa_member(turn, "retries");
    const uint64_t failed = pa_is_count(retries) ? (uint64_t)retries->integer : 0;
    model->retries += failed;
    model->requests += failed + 1;
    return self->donor ? copy_over(self->tournament, model, turn) : PULLARM_OK;
}

/* A folder may be merged twice, or be a copy of another. A line without an id goes by its place. */
static pullarm_status pay_again(const replayer *self, pa_model *model, const pullarm_value *line) {
    const pa_transcript *file =
        self->donor ? &self->donor->transcript : &self->tournament->transcript;
    const double cost = fmax(pa_find_real(line, "failed_cost"), 0);
    const int64_t id = pa_has(line, "id") ? pa_find_integer(line, "id")
                                          : (int64_t)(pa_value_hash(line, file->line) >> 11);
    for (size_t i = 0; self->donor && i < self->failures->count; i++)
        if (self->failures->items[i]->integer == id)
            return PULLARM_OK;
    pa_put_integer(self->failures, NULL, id);
    if (self->failures->failed)
        return PULLARM_NO_MEMORY;
    if (self->donor)
        return pa_tournament_pay(self->tournament, model, cost, (uint64_t)id);
    model->bill.cost += cost;
    return PULLARM_OK;
}

static pullarm_status replay(void *user, const pullarm_value *turn) {
    replayer *self = user;
    const pa_tournament *tournament = self->tournament;
    const bool failed = pa_has(turn, "failed_cost");
    if (!pa_find_string(turn, "model") || (!failed && !pa_find_string(turn, "reply")))
        return PA_INVALID("this is not a turn: it needs a model and a reply");
    pa_model *model = model_of(self, pa_find_string(turn, "model"));
    const size_t example = pa_find_size(turn, "example_id");
    const size_t rollout = pa_find_size(turn, "rollout");
    if (model && pa_has(turn, "setup"))
        model->vetted = pa_has(pa_member(turn, "setup"), "format");
    if (model && failed)
        return pay_again(self, model, turn);
    if (!model || example >= tournament->examples || rollout >= tournament->rollouts)
        return PULLARM_OK;
    pa_match *match =
        pa_tournament_match(tournament, model, example * tournament->rollouts + rollout);
    const pa_board *board = &match->episode->board;
    const size_t before = pa_find_size(turn, "turn") - 1;
    if (match->diverged || (match->spoiled && before > board->totals.turns))
        return PULLARM_OK;
    if (self->donor && before < board->totals.turns) {
        match->diverged = board->moves[before].arm != stored_arm(turn);
        self->diverged += match->diverged;
        return PULLARM_OK;
    }
    return pa_match_is_on(match) && before == board->totals.turns
               ? play_again(self, match, turn)
               : PA_INVALID("this turn does not follow the one before it");
}

static pullarm_status replay_folder(pa_tournament *tournament, pa_transcript *transcript,
                                    const pa_donor *donor, pullarm_value *failures) {
    replayer self = {tournament, donor, failures, 0};
    size_t spoiled = 0;
    PA_TRY(pa_transcript_replay(transcript, replay, &self));
    for (size_t i = 0; i < tournament->match_count; i++) {
        pa_match *match = &tournament->matches[i];
        spoiled += match->spoiled;
        match->spoiled = match->diverged = false;
    }
    if (spoiled)
        pa_notice(tournament->observer,
                  "in %s, episodes that count only up to a turn that was no true move, since the "
                  "server broke it off, dropped messages, or left reasoning in it: %zu",
                  transcript->path, spoiled);
    if (self.diverged)
        pa_notice(tournament->observer,
                  "in %s, episodes that are left out, since an earlier folder has the same model's "
                  "with other moves: %zu",
                  transcript->path, self.diverged);
    return PULLARM_OK;
}

static pullarm_status settle_header(pa_tournament *tournament, const pullarm_value *header,
                                    pullarm_value *failures) {
    pa_transcript *transcript = &tournament->transcript;
    if (transcript->header) {
        const pullarm_status status = pa_header_check(transcript->header, header);
        PA_TRY(PA_WITHIN(status, "%s holds another run", transcript->path));
        PA_TRY(replay_folder(tournament, transcript, NULL, failures));
    } else if (tournament->header) {
        PA_TRY(pa_header_check(tournament->header, header));
    }
    return tournament->kept ? pa_transcript_begin(transcript, header) : PULLARM_OK;
}

static pullarm_status resume_own_folder(pa_tournament *tournament, pullarm_value *failures) {
    pullarm_value *holder = pa_value_new(PULLARM_MAP);
    pullarm_value *header = NULL;
    pa_put_sampling(tournament, holder, "sampling_args",
                    tournament->sampling ? tournament->sampling
                                         : pa_member(tournament->header, "sampling_args"));
    pullarm_status status = pa_value_status(holder);
    if (!status)
        status = pa_header_make(tournament->game, pa_member(holder, "sampling_args"),
                                tournament->settings, &header);
    if (!status)
        status = settle_header(tournament, header, failures);
    pullarm_value_destroy(holder);
    pullarm_value_destroy(header);
    return status;
}

static pullarm_status leave_unnamed(pa_match *match) {
    const pullarm_value *setup = match->model->setup;
    match->unasked = match->episode->board.totals.turns == 0 &&
                     (match->example >= pa_find_size(setup, "num_examples") ||
                      match->rollout >= pa_find_size(setup, "rollouts_per_example"));
    return pa_match_leave(match, match->unasked
                                     ? "beyond the run that its model played"
                                     : "unfinished, and this run did not name its model");
}

pullarm_status pa_tournament_resume(pa_tournament *tournament) {
    pullarm_value *failures;
    PA_TRY(pullarm_value_parse("[]", &failures));
    pullarm_status status = resume_own_folder(tournament, failures);
    for (size_t i = 0; !status && i < tournament->donor_count; i++) {
        pa_donor *donor = &tournament->donors[i];
        status = replay_folder(tournament, &donor->transcript, donor, failures);
    }
    pullarm_value_destroy(failures);
    PA_TRY(status);
    for (size_t i = 0; i < tournament->match_count; i++)
        if (!tournament->matches[i].model->named && pa_match_is_on(&tournament->matches[i]))
            PA_TRY(leave_unnamed(&tournament->matches[i]));
    return PULLARM_OK;
}
