/* Plays matches side by side on one thread: each seat holds a match and has one request open. */
#include "base/memory.h"
#include "base/pool.h"
#include "llm/chat/exchange.h"
#include "llm/chat/transfers.h"
#include "llm/tournament.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

enum { MAX_SEATS = 4096, MAX_NOTICES = 5, MAX_FALSE_STARTS = 32 };

/* In seconds. The first two are those of OpenAI's own client. */
static const double longest_backoff = 8;
static const double longest_wait = 120; /* whatever the server asks for */
static const double grace = 10;         /* for replies on their way when a run stops */
static const double tick = 0.05;        /* between reports of progress */

typedef struct seat {
    pa_exchange exchange;
    pa_chat_request request;
    pa_match *match;
    bool in_flight;
    double due;  /* when to send, if it is not in flight */
    double sent; /* if it is */
    size_t failures;
    pa_dialect dialect; /* in which the request was written */
} seat;

typedef struct client {
    pa_tournament *tournament;
    size_t max_retries;
    double retry_delay;
    pa_transfers transfers;
    seat *seats;
    size_t seat_count, in_flight;
    size_t next, end;     /* the matches that still need a seat */
    bool one_turn;        /* a match leaves its seat after a single turn */
    bool reached;         /* the server has answered at all */
    bool stopping;        /* no further request is sent */
    uint64_t done, total; /* turns */
    pa_rng jitter;
} client;

static void seat_next_match(client *self, seat *place) {
    pa_match *matches = self->tournament->matches;
    while (self->next < self->end && !pa_match_is_on(&matches[self->next]))
        self->next++;
    place->match = self->next < self->end ? &matches[self->next++] : NULL;
    place->failures = 0;
    pa_chat_request_restart(&place->request);
}

static pullarm_status send_request(client *self, seat *place) {
    pa_model *model = place->match->model;
    place->dialect = model->dialect;
    PA_TRY(pa_chat_request_write(&place->request, model->id, self->tournament->sampling,
                                 place->dialect, place->match->episode));
    pa_exchange_prepare(&place->exchange, &place->request.body);
    PA_TRY(pa_transfers_start(&self->transfers, place->exchange.handle, place));
    place->in_flight = true;
    place->sent = pa_seconds();
    self->in_flight++;
    model->requests++;
    return PULLARM_OK;
}

static pullarm_status take_answer(client *self, seat *place, pullarm_value *turn) {
    pa_match *match = place->match;
    pa_put_real(turn, "seconds", round(1e6 * (pa_seconds() - place->sent)) / 1e6);
    if (place->failures)
        pa_put_integer(turn, "retries", (int64_t)place->failures);
    place->failures = 0;
    self->done++;
    PA_TRY(pa_match_play(self->tournament, match, turn));
    if (self->one_turn || !pa_match_is_on(match))
        seat_next_match(self, place);
    return PULLARM_OK;
}

static pullarm_status give_up_match(client *self, seat *place, const char *problem) {
    pa_match *match = place->match;
    const size_t turns = match->episode->board.totals.turns;
    if (match->model->given_up++ < MAX_NOTICES)
        pa_notice(self->tournament->observer,
                  "%s, example %zu, rollout %zu ends incomplete at turn %zu: %s",
                  match->model->name, match->example, match->rollout, turns + 1, problem);
    self->done += self->tournament->game->turns - turns;
    PA_TRY(pa_match_give_up(match, problem));
    seat_next_match(self, place);
    return PULLARM_OK;
}

static void back_off(client *self, seat *place, const char *problem) {
    pa_model *model = place->match->model;
    const pa_response *response = &place->exchange.response;
    const double doubled = fmin(ldexp(self->retry_delay, (int)place->failures),
                                fmax(longest_backoff, self->retry_delay));
    const double wait = response->retry_after >= 0
                            ? fmin(response->retry_after, longest_wait)
                            : doubled * (1 - 0.25 * pa_rng_uniform(&self->jitter));
    place->due = pa_seconds() + wait;
    place->failures++;
    model->retries++;
    if (!model->warned_of_retry)
        pa_notice(self->tournament->observer,
                  "%s: %s; trying again in %.1f s. Further retries are only counted%s", model->name,
                  problem, wait,
                  response->status == 429
                      ? "; fewer requests at once, as with `max_concurrent=4`, may avoid them"
                      : "");
    model->warned_of_retry = true;
}

/* Whether the refused request is worth sending again, in the model's dialect as it is now. */
static bool adapt(const client *self, const seat *place, pa_response_kind verdict) {
    const pullarm_value *sampling = self->tournament->sampling;
    pa_model *model = place->match->model;
    if (verdict == PA_OTHER_CAP) {
        if (!model->cap_switched && pa_has(sampling, "max_tokens")) {
            model->dialect.newer_cap = !model->dialect.newer_cap;
            model->cap_switched = true;
        }
        return model->dialect.newer_cap != place->dialect.newer_cap;
    }
    if (!model->dialect.no_temperature && pa_has(sampling, "temperature")) {
        model->dialect.no_temperature = true;
        pa_notice(self->tournament->observer, "%s refuses a temperature, so it plays at its own",
                  model->name);
    }
    return model->dialect.no_temperature != place->dialect.no_temperature;
}

/* Whether every other request would fail alike. Once a model has played a turn, in this run or a
 * resumed one, a failure is taken to be about the one conversation. */
static bool would_recur(const pa_model *model, pa_response_kind verdict) {
    if (verdict == PA_UNREACHABLE || verdict == PA_MISDIRECTED || verdict == PA_OUT_OF_CREDIT)
        return true;
    if (verdict == PA_TRY_AGAIN || verdict == PA_OVERFLOW)
        return model->turns == 0 && model->given_up == MAX_FALSE_STARTS;
    return model->turns == 0;
}

/* A failure that every request would meet stops the run; any other costs at most its episode. */
static pullarm_status take_failure(client *self, seat *place, const pa_answer *answer) {
    const pa_model *model = place->match->model;
    const pa_response_kind verdict = answer->verdict;
    const bool passing = verdict == PA_TRY_AGAIN || (verdict == PA_UNREACHABLE && self->reached);
    if (passing && place->failures < self->max_retries) {
        back_off(self, place, answer->problem);
        return PULLARM_OK;
    }
    if ((verdict == PA_OTHER_CAP || verdict == PA_NO_TEMPERATURE) && adapt(self, place, verdict))
        return PULLARM_OK;
    if (!would_recur(model, verdict))
        return give_up_match(self, place, answer->problem);
    const bool theirs =
        verdict == PA_TRY_AGAIN || verdict == PA_UNREACHABLE || verdict == PA_OUT_OF_CREDIT;
    return PA_FAIL(theirs ? PULLARM_IO : PULLARM_INVALID, "%s at %s: %s", model->name,
                   self->tournament->endpoint.shown, answer->problem);
}

static pullarm_status take_response(void *user, void *owner, CURLcode code) {
    client *self = user;
    seat *place = owner;
    place->in_flight = false;
    self->in_flight--;
    self->reached |= code == CURLE_OK;
    pa_answer answer;
    PA_TRY(pa_exchange_finish(&place->exchange, code, &answer));
    if (answer.verdict != PA_ANSWERED)
        return self->stopping ? PULLARM_OK : take_failure(self, place, &answer);
    const pullarm_status status = take_answer(self, place, answer.turn);
    pullarm_value_destroy(answer.turn);
    PA_TRY(status);
    return place->match && !self->stopping ? send_request(self, place) : PULLARM_OK;
}

static pullarm_status play_matches(client *self, size_t count, bool one_turn) {
    self->next = 0;
    self->end = count;
    self->one_turn = one_turn;
    for (size_t i = 0; i < self->seat_count; i++)
        seat_next_match(self, &self->seats[i]);
    for (double reported = 0;;) {
        const double now = pa_seconds();
        double wait = tick;
        bool seated = false;
        if (now - reported >= tick) {
            PA_TRY(pa_progress(self->tournament->observer, "turns", self->done, self->total));
            reported = now;
        }
        for (seat *place = self->seats; place < self->seats + self->seat_count; place++) {
            seated |= place->match != NULL;
            if (!place->match || place->in_flight)
                continue;
            if (place->due <= now)
                PA_TRY(send_request(self, place));
            wait = fmin(wait, fmax(place->due - now, 0));
        }
        if (!seated)
            return PULLARM_OK;
        PA_TRY(pa_transfers_advance(&self->transfers, wait));
    }
}

static bool has_turns(const pa_tournament *tournament) {
    for (size_t i = 0; i < tournament->named_count; i++)
        if (tournament->models[i].turns)
            return true;
    return false;
}

/* Replies on their way are paid for, so a run that stops gives them a moment to be written down. */
static pullarm_status stop(client *self, pullarm_status status) {
    const pa_tournament *tournament = self->tournament;
    if (!tournament->transcript.file)
        return status;
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    if (status == PULLARM_CANCELLED && self->in_flight)
        pa_notice(tournament->observer, "waiting up to %g s for %zu %s", grace, self->in_flight,
                  self->in_flight == 1 ? "reply" : "replies");
    self->stopping = true;
    for (const double end = pa_seconds() + grace; self->in_flight && pa_seconds() < end;)
        if (pa_transfers_advance(&self->transfers, tick))
            break;
    return PA_FAIL(
        status, "%s%s", reason,
        has_turns(tournament) ? "; the turns so far are kept, and the same folder resumes" : "");
}

/* Each seat takes a socket. */
static size_t count_seats(const client *self, int64_t asked) {
    const size_t wanted =
        PA_MIN(asked > 0 ? (size_t)asked : MAX_SEATS, self->tournament->match_count);
    struct rlimit files;
    const size_t spare = 64;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || wanted + spare <= files.rlim_cur)
        return wanted;
    const size_t possible = PA_MAX(files.rlim_cur, spare + 1) - spare;
    pa_notice(self->tournament->observer, "the limit on open files allows %zu requests at once",
              possible);
    return possible;
}

static pullarm_status open_client(client *self, const pullarm_value *settings) {
    const size_t count = count_seats(self, pa_get_integer(settings, "max_concurrent"));
    PA_TRY(PA_ALLOC(self->seats, count));
    while (self->seat_count < count)
        PA_TRY(pa_exchange_init(&self->seats[self->seat_count++].exchange,
                                &self->tournament->endpoint, pa_get_real(settings, "timeout")));
    return pa_transfers_init(&self->transfers, count, take_response, self);
}

static void close_client(client *self) {
    for (size_t i = 0; i < self->seat_count; i++) {
        if (self->seats[i].in_flight)
            pa_transfers_abandon(&self->transfers, self->seats[i].exchange.handle);
        pa_exchange_free(&self->seats[i].exchange);
        pa_text_free(&self->seats[i].request.body);
    }
    pa_transfers_free(&self->transfers);
    free(self->seats);
}

pullarm_status pa_tournament_play(pa_tournament *tournament, const pullarm_value *settings) {
    client self = {.tournament = tournament,
                   .max_retries = pa_get_size(settings, "max_retries"),
                   .retry_delay = pa_get_real(settings, "retry_delay"),
                   .total = pa_tournament_turns_left(tournament),
                   .jitter = {pa_fresh_seed()}};
    pullarm_status status = open_client(&self, settings);
    /* With too few seats for every model to start, a wrong name would show only much later. */
    if (!status && self.seat_count < tournament->named_count)
        status = play_matches(&self, tournament->model_count, true);
    if (!status)
        status = play_matches(&self, tournament->match_count, false);
    if (status)
        status = stop(&self, status);
    close_client(&self);
    return status;
}
