/* Plays matches side by side on one thread: each seat holds a match and has one request open. */
#include "llm/chat/client.h"

#include "base/memory.h"
#include "base/pool.h"
#include "llm/chat/exchange.h"
#include "llm/chat/throttle.h"
#include "llm/chat/transfers.h"

#include <math.h>
#include <sys/resource.h>

enum { MAX_SEATS = 4096 };
/* After this many episodes in a row have failed, a model starts no more until one succeeds. */
enum { MAX_STREAK = 5 };

/* In seconds. The first is that of OpenAI's own client. */
static const double longest_backoff = 8;
static const double shortest_pause = 0.01;
static const double grace = 10;  /* for replies on their way when a run stops */
static const double tick = 0.05; /* between reports of progress */

typedef struct seat {
    pa_exchange exchange;
    pa_chat_request request;
    pa_match *match;
    bool on_trial; /* an earlier run left the match, perhaps for a fault of its own */

    /* Of this turn: */
    size_t failures;
    size_t strikes; /* those of them that count against max_retries */
    bool doubted;   /* the server seemed to have dropped messages */
    double due;     /* when to send, if it is not in flight */

    /* Of the request in flight: */
    bool in_flight;
    bool alone; /* no other was allowed beside it */
    double sent;
    double reserved;    /* what it may cost */
    pa_dialect dialect; /* in which it was written */
} seat;

typedef struct client {
    pa_tournament *tournament;
    size_t max_retries;
    double retry_delay, max_wait, max_cost;
    pa_transfers transfers;
    pa_throttle throttle;
    seat *seats;
    size_t seat_count, in_flight;
    double reserved;      /* for those in flight */
    bool one_turn;        /* each model plays a single turn */
    bool vacancies;       /* a seat that found no match may find one now */
    bool reached;         /* the server has answered at all */
    bool halted;          /* by the server or the cap, and not by a fault on this side */
    bool stopping;        /* no further request is sent */
    uint64_t done, total; /* turns */
    pa_rng jitter;
} client;

static bool is_served(const pa_model *model) { return model->named && !model->function; }

/* The model's next match that needs a seat, or NULL. */
static pa_match *waiting_match(const client *self, pa_model *model) {
    const pa_tournament *tournament = self->tournament;
    const size_t end = self->one_turn ? 1 : pa_tournament_episodes(tournament);
    for (; is_served(model) && model->seated < end; model->seated++)
        if (pa_match_is_on(pa_tournament_match(tournament, model, model->seated)))
            return pa_tournament_match(tournament, model, model->seated);
    return NULL;
}

static void start_turn(seat *place) {
    place->failures = place->strikes = 0;
    place->due = 0;
    place->doubted = false;
}

static void seat_next_match(client *self, seat *place) {
    const pa_tournament *tournament = self->tournament;
    place->match = NULL;
    for (size_t i = 0; i < tournament->model_count; i++) {
        pa_model *model = &tournament->models[i];
        pa_match *match = model->streak < MAX_STREAK ? waiting_match(self, model) : NULL;
        if (match && (!place->match || match < place->match))
            place->match = match;
    }
    if (place->match) {
        place->match->model->seated++;
        place->on_trial = place->match->episode->board.totals.turns > 0;
    }
    start_turn(place);
    pa_chat_request_restart(&place->request);
}

static pullarm_status halt(client *self, pullarm_status status) {
    self->halted = status != PULLARM_INVALID;
    return status;
}

/* Sets aside what the request may cost, if the cap leaves that much. Until a model's first turn has
 * shown what one costs, it is the only one in flight. */
static pullarm_status reserve(client *self, seat *place, bool *affordable) {
    const pa_model *model = place->match->model;
    const double spent = pa_tournament_spent(self->tournament);
    const double left = self->max_cost - spent;
    const double most = pa_bill_forecast(&model->bill, place->request.body.length,
                                         pa_find_size(model->sampling, "max_tokens"));
    place->reserved = model->bill.priced ? most : fmax(most, left);
    *affordable = place->reserved <= left - self->reserved;
    if (pa_bill_is_blind(&model->bill))
        return halt(self,
                    PA_FAIL(PULLARM_FAILED,
                            "%s at %s: the server counts no tokens, so max_cost cannot be kept",
                            model->name, self->tournament->endpoint.shown));
    if (*affordable || self->in_flight)
        return PULLARM_OK;
    return halt(self, PA_FAIL(PULLARM_FAILED,
                              "%.4g has been spent, so the cap of %g leaves no room for another "
                              "request; a higher `max_cost=N` goes on",
                              spent, self->max_cost));
}

/* Does nothing if the request has to wait. */
static pullarm_status send_request(client *self, seat *place) {
    const double now = pa_seconds();
    if (!place->match || place->in_flight || place->due > now ||
        !pa_throttle_admits(&self->throttle, self->in_flight, now))
        return PULLARM_OK;
    pa_model *model = place->match->model;
    place->dialect = model->dialect;
    PA_TRY(pa_chat_request_write(&place->request, model->id, model->sampling, place->dialect,
                                 place->match->episode));
    bool affordable = true;
    if (isfinite(self->max_cost))
        PA_TRY(reserve(self, place, &affordable));
    if (!affordable)
        return PULLARM_OK;
    pa_exchange_prepare(&place->exchange, &place->request.body);
    PA_TRY(pa_transfers_start(&self->transfers, place->exchange.handle, place));
    place->in_flight = true;
    place->alone = self->throttle.window == 1;
    place->sent = now;
    self->reserved += place->reserved;
    self->in_flight++;
    model->requests++;
    return PULLARM_OK;
}

static void leave_seat(client *self, seat *place) {
    const pa_match *match = place->match;
    pa_model *model = match->model;
    if (match->problem) {
        self->done += model->game->turns - match->episode->board.totals.turns;
        model->streak += !place->on_trial;
        model->last_problem = match->problem;
    } else if (!pa_match_is_on(match)) {
        self->vacancies |= model->streak >= MAX_STREAK;
        model->streak = 0;
    }
    seat_next_match(self, place);
}

static pullarm_status take_answer(client *self, seat *place, pullarm_value *turn) {
    pa_match *match = place->match;
    pa_throttle_answered(&self->throttle, place->sent);
    pa_put_real(turn, "seconds", round(1e6 * (pa_seconds() - place->sent)) / 1e6);
    if (place->failures)
        pa_put_integer(turn, "retries", (int64_t)place->failures);
    start_turn(place);
    PA_TRY(pa_match_play(self->tournament, match, turn));
    self->done++;
    place->on_trial = false;
    if (self->one_turn || !pa_match_is_on(match))
        leave_seat(self, place);
    return PULLARM_OK;
}

/* The longer of what the server asks for and a wait that doubles with each try. */
static double time_to_wait(client *self, size_t tries, const pa_answer *answer) {
    const double doubled = fmin(ldexp(self->retry_delay, (int)PA_MIN(tries, 60)),
                                fmax(longest_backoff, self->retry_delay));
    return fmax(answer->wait, doubled * (1 - 0.25 * pa_rng_uniform(&self->jitter)));
}

static void count_retry(const client *self, seat *place, const pa_answer *answer, double wait) {
    pa_model *model = place->match->model;
    place->failures++;
    model->retries++;
    if (pa_model_first_meets(model, answer->problem))
        pa_notice(self->tournament->observer,
                  "%s: %s; trying again in %.1f s%s. Further retries for this are only counted",
                  model->name, answer->problem, wait,
                  answer->verdict == PA_CROWDED || answer->verdict == PA_RATE_LIMITED
                      ? ", with fewer requests at once; `max_concurrent=4` would start with few"
                      : "");
}

/* Whether to go on. A rate limit is no one episode's fault, so it costs none of its tries. */
static bool pause_all(client *self, seat *place, const pa_answer *answer) {
    pa_throttle *throttle = &self->throttle;
    const double wait = fmax(time_to_wait(self, throttle->pauses, answer), shortest_pause);
    pa_throttle_limited(throttle, place->sent, self->in_flight, wait);
    if (throttle->waited > self->max_wait || self->max_retries == 0)
        return false;
    place->due = pa_seconds() + fmin(wait, self->max_wait);
    count_retry(self, place, answer, wait);
    return true;
}

/* Whether it is tried again. A request that was crowded out by ours is not to blame. */
static bool back_off(client *self, seat *place, const pa_answer *answer) {
    const bool crowded = answer->verdict == PA_CROWDED;
    if (crowded)
        pa_throttle_crowded(&self->throttle, place->sent, self->in_flight);
    if (place->strikes >= self->max_retries)
        return false;
    const double wait = fmin(time_to_wait(self, place->strikes, answer), self->max_wait);
    place->strikes += !crowded || place->alone;
    place->due = pa_seconds() + wait;
    count_retry(self, place, answer, wait);
    return true;
}

/* Whether the refused request is worth sending again, in the model's dialect as it is now. A swept
 * temperature stays, since without it the sweep would compare a model with itself. */
static bool adapt(const client *self, const seat *place, pa_response_kind verdict) {
    pa_model *model = place->match->model;
    if (verdict == PA_OTHER_CAP) {
        if (!model->cap_switched && pa_has(model->sampling, "max_tokens")) {
            model->dialect.newer_cap = !model->dialect.newer_cap;
            model->cap_switched = true;
        }
        return model->dialect.newer_cap != place->dialect.newer_cap;
    }
    if (!model->dialect.no_temperature && pa_has(model->sampling, "temperature") &&
        !pa_has(pa_member(model->variant, "sampling_args"), "temperature")) {
        model->dialect.no_temperature = true;
        pa_notice(self->tournament->observer, "%s refuses a temperature, so it plays at its own",
                  model->name);
    }
    return model->dialect.no_temperature != place->dialect.no_temperature;
}

static bool try_again(client *self, seat *place, const pa_answer *answer) {
    switch (answer->verdict) {
    case PA_RATE_LIMITED:
        return pause_all(self, place, answer);
    case PA_UNREACHABLE:
        return self->reached && back_off(self, place, answer);
    case PA_TRY_AGAIN:
    case PA_CROWDED:
        return back_off(self, place, answer);
    case PA_OTHER_CAP:
    case PA_NO_TEMPERATURE:
        return adapt(self, place, answer->verdict);
    default:
        return false;
    }
}

/* PULLARM_OK for a failure that may be about the one conversation, as any refusal is once a model
 * has played a turn, in this run or a resumed one. */
static pullarm_status status_of_run(const pa_model *model, pa_response_kind verdict) {
    switch (verdict) {
    case PA_RATE_LIMITED:
    case PA_UNREACHABLE:
    case PA_OUT_OF_CREDIT:
        return PULLARM_IO;
    case PA_MISDIRECTED:
        return PULLARM_INVALID;
    case PA_OTHER_CAP:
    case PA_NO_TEMPERATURE:
    case PA_REJECTED:
        return model->turns ? PULLARM_OK : PULLARM_INVALID;
    default:
        return PULLARM_OK;
    }
}

static pullarm_status take_failure(client *self, seat *place, const pa_answer *answer) {
    pa_model *model = place->match->model;
    if (answer->turn)
        PA_TRY(pa_tournament_pay(self->tournament, model, pa_bill_cost(&model->bill, answer->turn),
                                 pa_fresh_seed()));
    if (self->stopping || try_again(self, place, answer))
        return PULLARM_OK;
    const pullarm_status status = status_of_run(model, answer->verdict);
    if (status)
        return halt(self, PA_FAIL(status, "%s at %s: %s%s", model->name,
                                  self->tournament->endpoint.shown, answer->problem,
                                  answer->verdict == PA_RATE_LIMITED
                                      ? " (the rate limit outlasts `max_wait=SECONDS`)"
                                      : ""));
    PA_TRY(pa_match_give_up(self->tournament, place->match, answer->problem));
    leave_seat(self, place);
    return PULLARM_OK;
}

/* A reply to part of the conversation is no move. It gets one more try, since behind one address
 * there may be several servers. */
static void check_history(const client *self, seat *place, pa_answer *answer) {
    if (answer->verdict != PA_ANSWERED ||
        !pa_get_bool(self->tournament->settings, "check_history") ||
        !pa_match_lost_history(place->match, answer->turn))
        return;
    const bool last_try = place->doubted || self->max_retries == 0;
    answer->verdict = last_try ? PA_OVERFLOW : PA_TRY_AGAIN;
    place->match->history_dropped = last_try;
    place->doubted = true;
    pa_format(
        answer->problem, sizeof answer->problem,
        "prompt_tokens has stopped growing, so the server is dropping old messages (give it a "
        "longer context, or `history=summary`; if it only miscounts, `check_history=false`)");
}

static pullarm_status take_response(void *user, void *owner, CURLcode code) {
    client *self = user;
    seat *place = owner;
    place->in_flight = false;
    self->in_flight--;
    self->reserved = self->in_flight ? self->reserved - place->reserved : 0;
    self->reached |= code == CURLE_OK;
    pa_answer answer;
    PA_TRY(pa_exchange_finish(&place->exchange, code, self->tournament->accepted, &answer));
    check_history(self, place, &answer);
    const pullarm_status status = answer.verdict == PA_ANSWERED
                                      ? take_answer(self, place, answer.turn)
                                      : take_failure(self, place, &answer);
    pullarm_value_destroy(answer.turn);
    PA_TRY(status);
    return self->stopping ? PULLARM_OK : send_request(self, place);
}

/* Once every seat is empty, a match that still waits is one of a model that keeps failing. */
static pullarm_status check_all_played(client *self) {
    const pa_tournament *tournament = self->tournament;
    for (size_t i = 0; i < tournament->model_count; i++) {
        pa_model *model = &tournament->models[i];
        if (waiting_match(self, model))
            return halt(self, PA_FAIL(PULLARM_IO, "%s at %s: %zu episodes in a row failed: %s",
                                      model->name, tournament->endpoint.shown, model->streak,
                                      model->last_problem));
    }
    return PULLARM_OK;
}

static pullarm_status play_matches(client *self, bool one_turn) {
    self->one_turn = one_turn;
    self->vacancies = true;
    for (size_t i = 0; i < self->tournament->model_count; i++)
        self->tournament->models[i].seated = 0;
    for (double reported = 0;;) {
        const double now = pa_seconds();
        double wait = tick;
        bool seated = false;
        if (now - reported >= tick) {
            PA_TRY(pa_progress(self->tournament->observer, "turns", self->done, self->total));
            reported = now;
        }
        for (seat *place = self->seats; place < self->seats + self->seat_count; place++) {
            if (!place->match && self->vacancies)
                seat_next_match(self, place);
            seated |= place->match != NULL;
            PA_TRY(send_request(self, place));
            const double due = fmax(place->due, self->throttle.paused_until);
            if (place->match && !place->in_flight && due > now)
                wait = fmin(wait, due - now);
        }
        self->vacancies = false;
        if (!seated)
            return check_all_played(self);
        PA_TRY(pa_transfers_advance(&self->transfers, wait));
    }
}

/* Replies on their way are paid for, so a run that stops gives them a moment to be written down. */
static pullarm_status stop(client *self, pullarm_status status) {
    pa_tournament *tournament = self->tournament;
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    self->stopping = true;
    if (tournament->kept) {
        if (status == PULLARM_CANCELLED && self->in_flight)
            pa_notice(tournament->observer, "waiting up to %g s for %zu %s", grace, self->in_flight,
                      self->in_flight == 1 ? "reply" : "replies");
        for (const double end = pa_seconds() + grace; self->in_flight && pa_seconds() < end;)
            if (pa_transfers_advance(&self->transfers, tick))
                break;
    }
    if (self->halted && pa_tournament_has_turns(tournament))
        return pa_tournament_stop(tournament, status, reason);
    return PA_FAIL(status, "%s%s", reason, pa_tournament_way_on(tournament));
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
    self->throttle = (pa_throttle){.most = count, .window = count};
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

pullarm_status pa_client_play(pa_tournament *tournament, const pullarm_value *settings) {
    client self = {.tournament = tournament,
                   .max_retries = pa_get_size(settings, "max_retries"),
                   .retry_delay = pa_get_real(settings, "retry_delay"),
                   .max_wait = pa_get_real(settings, "max_wait"),
                   .max_cost =
                       pa_has(settings, "max_cost") ? pa_get_real(settings, "max_cost") : INFINITY,
                   .total = pa_tournament_turns_left(tournament),
                   .jitter = {pa_fresh_seed()}};
    pullarm_status status = open_client(&self, settings);
    /* With too few seats for every model to start, a wrong name would show only much later. */
    if (!status && self.seat_count < tournament->named_count)
        status = play_matches(&self, true);
    if (!status)
        status = play_matches(&self, false);
    if (status)
        status = stop(&self, status);
    close_client(&self);
    return status;
}
