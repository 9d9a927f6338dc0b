#include "llm/tournament.h"

#include "base/memory.h"

#include <math.h>

enum { MAX_NOTICES = 5 };

/* True the first time alone. */
static bool first_time(bool *seen) {
    const bool first = !*seen;
    *seen = true;
    return first;
}

static void warn_of_invalid(const pullarm_observer *observer, pa_model *model,
                            const pullarm_value *turn, bool cut_off) {
    enum { QUOTED = 80 };
    const pullarm_value *reply = pa_member(turn, "reply");
    const size_t skipped = reply->length - PA_MIN(reply->length, QUOTED);
    const pullarm_value *calls = pa_member(turn, "tool_calls");
    const char *arguments = pa_find_string(
        pa_member(pullarm_value_at(calls, pullarm_value_count(calls) - 1), "function"),
        "arguments");
    if (cut_off && first_time(&model->warned_of_cap))
        pa_notice(
            observer,
            "%s ran out of tokens before its move, which makes the turn invalid; allow more with "
            "`max_tokens=N`",
            model->name);
    if (!cut_off && first_time(&model->warned_of_format))
        pa_notice(observer, "%s made no valid %s in '%s%.*s'; such turns count against it",
                  model->name, model->game->syntax.framing->move,
                  skipped && !arguments ? "..." : "", QUOTED,
                  arguments ? arguments : reply->text + skipped);
}

void pa_put_sampling(const pa_tournament *tournament, pullarm_value *map, const char *key,
                     const pullarm_value *sampling) {
    pullarm_value *copy = pa_put_copy(map, key, sampling);
    pa_remove_credentials(copy);
    pa_secrets_redact_all(tournament->endpoint.secrets, copy);
}

static pullarm_status renew_setup(const pa_tournament *tournament, pa_model *model) {
    const char *endpoint = model->function ? PA_FUNCTION_ENDPOINT : tournament->endpoint.shown;
    const bool moved = !pa_is(model->setup, "endpoint", endpoint);
    pullarm_value *setup = pa_value_new(PULLARM_MAP);
    pullarm_value *sent = pa_value_new(PULLARM_MAP);
    for (size_t i = 0; i < model->sampling->count; i++) {
        const pullarm_value *item = model->sampling->items[i];
        const char *name = pa_dialect_name(model->dialect, item->key);
        if (name)
            pa_put_copy(sent, name, item);
    }
    pa_put_string(setup, "model_id", model->id);
    pa_put_string(setup, "endpoint", endpoint);
    pa_put_string(setup, "earlier_endpoint",
                  pa_find_string(model->setup, moved ? "endpoint" : "earlier_endpoint"));
    pa_put_sampling(tournament, setup, "sampling_args", sent);
    pa_put_copy(setup, "variant", model->variant);
    model->bill.price = model->bill.price ? pa_put_copy(setup, "price", model->bill.price) : NULL;
    pa_put_integer(setup, "num_examples", (int64_t)tournament->examples);
    pa_put_integer(setup, "rollouts_per_example", (int64_t)tournament->rollouts);
    const pullarm_status status = pa_value_status(sent);
    pullarm_value_destroy(sent);
    pullarm_value_destroy(model->setup);
    model->setup = setup;
    return status ? status : pa_value_status(setup);
}

pullarm_status pa_tournament_record(pa_tournament *tournament, pa_model *model,
                                    pullarm_value *line) {
    if (!model->recorded) {
        if (model->named)
            PA_TRY(renew_setup(tournament, model));
        pa_put_integer(pa_put_copy(line, "setup", model->setup), "format", PA_TRANSCRIPT_FORMAT);
    }
    PA_TRY(pa_value_status(line));
    PA_TRY(pa_transcript_add(&tournament->transcript, line));
    model->recorded = true;
    return PULLARM_OK;
}

static pullarm_status play_into(pa_tournament *tournament, pa_match *match,
                                const pullarm_value *turn, pullarm_value *line) {
    pa_model *model = match->model;
    pa_put_string(line, "model", model->name);
    pa_put_integer(line, "example_id", (int64_t)match->example);
    pa_put_integer(line, "rollout", (int64_t)match->rollout);
    pa_put_integer(line, "turn", match->episode->board.totals.turns + 1);
    pa_put_string(line, "prompt", match->episode->message.data);
    pa_put_all(line, turn);
    const double cost = pa_bill_cost(&model->bill, turn);
    if (!isnan(cost)) /* so that no later price changes it */
        pa_put_real(line, "cost", cost);
    pa_reply reply;
    PA_TRY(pa_match_read(match, turn, &reply));
    PA_TRY(pa_match_step(match, turn, &reply));
    pa_move_describe(pa_episode_last_move(match->episode), line);
    PA_TRY(pa_tournament_record(tournament, model, line));
    if (reply.reading.arm == PA_NO_ARM)
        warn_of_invalid(tournament->observer, model, turn, reply.cut_off);
    return PULLARM_OK;
}

pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match,
                             const pullarm_value *turn) {
    PA_TRY(pa_value_status(turn));
    pullarm_value *line = pa_value_new(PULLARM_MAP);
    const pullarm_status status = play_into(tournament, match, turn, line);
    pullarm_value_destroy(line);
    return status;
}

pullarm_status pa_tournament_pay(pa_tournament *tournament, pa_model *model, double cost,
                                 uint64_t id) {
    if (!(cost > 0))
        return PULLARM_OK;
    pullarm_value *line = pa_value_new(PULLARM_MAP);
    pa_put_string(line, "model", model->name);
    pa_put_real(line, "failed_cost", cost);
    pa_put_integer(line, "id", (int64_t)id);
    model->bill.cost += cost;
    const pullarm_status status = pa_tournament_record(tournament, model, line);
    pullarm_value_destroy(line);
    return status;
}

pullarm_status pa_match_give_up(const pa_tournament *tournament, pa_match *match,
                                const char *problem) {
    if (match->model->given_up++ < MAX_NOTICES)
        pa_notice(tournament->observer,
                  "%s, example %zu, rollout %zu ends incomplete at turn %u: %s", match->model->name,
                  match->example, match->rollout, match->episode->board.totals.turns + 1, problem);
    return pa_match_leave(match, problem);
}

pullarm_status pa_tournament_stop(pa_tournament *tournament, pullarm_status status,
                                  const char *reason) {
    tournament->stop_status = status;
    pa_format(tournament->stop_reason, sizeof tournament->stop_reason, "%s", reason);
    for (size_t i = 0; i < tournament->match_count; i++)
        if (pa_match_is_on(&tournament->matches[i]))
            PA_TRY(pa_match_leave(&tournament->matches[i], "the run stopped"));
    return PULLARM_OK;
}

const char *pa_tournament_way_on(const pa_tournament *tournament) {
    return tournament->kept && pa_tournament_has_turns(tournament)
               ? "; the turns so far are kept, and the same folder resumes"
               : "";
}

pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_text_game *game,
                                   size_t examples, size_t rollouts) {
    tournament->game = game;
    tournament->examples = examples;
    tournament->rollouts = rollouts;
    for (size_t i = 0; i < tournament->model_count; i++) {
        pa_model *model = &tournament->models[i];
        const pullarm_status status = pa_model_equip(model, game, tournament->sampling);
        PA_TRY(PA_WITHIN(status, "%s", model->name));
    }
    const size_t count = examples * rollouts * tournament->model_count;
    PA_TRY(PA_ALLOC(tournament->matches, count));
    while (tournament->match_count < count) {
        const size_t episode = tournament->match_count / tournament->model_count;
        pa_model *model = &tournament->models[tournament->match_count % tournament->model_count];
        pa_match *match = &tournament->matches[tournament->match_count++];
        *match = (pa_match){
            .model = model, .example = episode / rollouts, .rollout = episode % rollouts};
        PA_TRY(pullarm_text_episode_create(model->game, "eval", match->example, match->rollout,
                                           &match->episode));
    }
    return PULLARM_OK;
}

void pa_tournament_free(pa_tournament *tournament) {
    for (size_t i = 0; i < tournament->match_count; i++) {
        pullarm_text_episode_destroy(tournament->matches[i].episode);
        free(tournament->matches[i].problem);
    }
    for (size_t i = 0; i < tournament->model_count; i++)
        pa_model_free(&tournament->models[i]);
    for (size_t i = 0; i < tournament->donor_count; i++) {
        pa_transcript_close(&tournament->donors[i].transcript);
        pullarm_value_destroy(tournament->donors[i].places);
    }
    PA_FREE_ALL(tournament->matches, tournament->models, tournament->donors);
    pa_endpoint_free(&tournament->endpoint);
    pullarm_value_destroy(tournament->combinations);
    pullarm_value_destroy(tournament->sampling);
    pa_transcript_close(&tournament->transcript);
}

uint64_t pa_tournament_turns_left(const pa_tournament *tournament) {
    uint64_t turns = 0;
    for (size_t i = 0; i < tournament->match_count; i++) {
        const pa_match *match = &tournament->matches[i];
        if (pa_match_is_on(match))
            turns += tournament->game->turns - match->episode->board.totals.turns;
    }
    return turns;
}

bool pa_tournament_has_turns(const pa_tournament *tournament) {
    for (size_t i = 0; i < tournament->named_count; i++)
        if (tournament->models[i].turns)
            return true;
    return false;
}

double pa_tournament_spent(const pa_tournament *tournament) {
    double spent = 0;
    for (size_t i = 0; i < tournament->named_count; i++)
        spent += pa_bill_spent(&tournament->models[i].bill);
    return spent;
}
