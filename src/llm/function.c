#include "llm/function.h"

#include "base/memory.h"
#include "base/pool.h"

/* The matches that one call of a model's function answers. */
typedef struct round_of_calls {
    pa_tournament *tournament;
    const pa_model *model;
    pa_match **matches; /* [batch_size] */
    size_t count;
} round_of_calls;

static pullarm_status add_request(const pa_match *match, pullarm_value *requests) {
    const pa_model *model = match->model;
    pullarm_value *messages;
    PA_TRY(pullarm_text_episode_messages(match->episode, &messages));
    pullarm_value *request = pa_put_new(requests, NULL, PULLARM_MAP);
    pa_put(request, "messages", messages);
    if (model->game->tools)
        pa_put_copy(request, "tools", model->game->tools);
    pa_put_all(request, model->sampling);
    return PULLARM_OK;
}

static pullarm_status take_reply(pa_tournament *tournament, pa_match *match,
                                 const pullarm_value *reply, double seconds) {
    pullarm_value *turn;
    PA_TRY(pa_turn_make(reply,
                        pa_has(reply, "finish_reason") ? pa_member(reply, "finish_reason") : NULL,
                        pa_member(reply, "usage"), &turn));
    pa_put_real(turn, "seconds", seconds);
    match->model->requests++;
    const pullarm_status status =
        pa_turn_ending(turn, tournament->accepted) == PA_BROKEN
            ? PA_INVALID("%s gave the finish_reason '%.80s', which is not known to be a good one",
                         match->model->name, pa_get_string(turn, "finish_reason"))
            : pa_match_play(tournament, match, turn);
    pullarm_value_destroy(turn);
    return status;
}

static pullarm_status call(const round_of_calls *self, pullarm_value *requests,
                           pullarm_value *replies) {
    const pullarm_value *function = self->model->function;
    for (size_t i = 0; i < self->count; i++)
        PA_TRY(add_request(self->matches[i], requests));
    PA_TRY(pa_value_status(requests));
    PA_TRY(pa_value_status(replies));
    const double start = pa_seconds();
    PA_TRY(((pullarm_llm_function)function->function)(function->user, requests, replies));
    const double seconds = (pa_seconds() - start) / (double)self->count;
    if (replies->count != self->count)
        return PA_INVALID("%s gave %zu replies to %zu conversations", self->model->name,
                          replies->count, self->count);
    for (size_t i = 0; i < self->count; i++)
        PA_TRY(take_reply(self->tournament, self->matches[i], replies->items[i], seconds));
    return PULLARM_OK;
}

static pullarm_status play_round(round_of_calls *self) {
    pullarm_value *requests = pa_value_new(PULLARM_LIST);
    pullarm_value *replies = pa_value_new(PULLARM_LIST);
    const pullarm_status status = call(self, requests, replies);
    pullarm_value_destroy(requests);
    pullarm_value_destroy(replies);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (pa_match_is_on(self->matches[i]))
            self->matches[kept++] = self->matches[i];
    self->count = kept;
    return status;
}

static pullarm_status play_model(round_of_calls *self, uint64_t *done, uint64_t total) {
    const pa_tournament *tournament = self->tournament;
    for (size_t next = 0;;) {
        for (; self->count < self->model->batch_size && next < pa_tournament_episodes(tournament);
             next++)
            if (pa_match_is_on(pa_tournament_match(tournament, self->model, next)))
                self->matches[self->count++] = pa_tournament_match(tournament, self->model, next);
        if (self->count == 0)
            return PULLARM_OK;
        PA_TRY(pa_progress(tournament->observer, "turns", *done, total));
        *done += self->count;
        PA_TRY(play_round(self));
    }
}

pullarm_status pa_functions_play(pa_tournament *tournament) {
    const uint64_t total = pa_tournament_turns_left(tournament);
    uint64_t done = 0;
    for (size_t i = 0; i < tournament->named_count; i++) {
        round_of_calls self = {.tournament = tournament, .model = &tournament->models[i]};
        if (!self.model->function)
            continue;
        PA_TRY(PA_ALLOC(self.matches, self.model->batch_size));
        const pullarm_status status = play_model(&self, &done, total);
        free((void *)self.matches);
        PA_TRY(status);
    }
    return PULLARM_OK;
}
