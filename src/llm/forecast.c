#include "llm/forecast.h"

#include "base/memory.h"
#include "base/number.h"
#include "llm/diagnostics.h"
#include "llm/game/prompt.h"

#include <math.h>

enum { SHORT_REPLY = 5 }; /* tokens */

/* A cost is NaN without a price, and the most without a cap on the replies. */
typedef struct outlay {
    double requests, tokens; /* that are sent, if replies are short */
    double cost, cost_most;  /* if they are short, and if each is as long as the cap allows */
} outlay;

/* Every row is taken to be as long as the first. */
static outlay outlay_of(const pa_tournament *tournament, const pa_model *model) {
    const pullarm_text_game *game = model->game;
    outlay sum = {0};
    double replayed = 0; /* replies that are sent back */
    pa_text row = {0};
    for (size_t i = 0; i < pa_tournament_episodes(tournament); i++) {
        const pa_match *match = pa_tournament_match(tournament, model, i);
        if (!pa_match_is_on(match))
            continue;
        const size_t played = match->episode->board.totals.turns;
        const double left = (double)(game->turns - played);
        if (game->dataset && !row.data)
            pa_prompt_row(&match->episode->board, &row);
        const size_t ends = pa_prompt_tokens(game, row.length, played + 1) +
                            pa_prompt_tokens(game, row.length, game->turns);
        sum.requests += left;
        sum.tokens += (double)ends / 2 * left;
        replayed += game->summarise ? 0 : (double)(played + game->turns - 1) / 2 * left;
    }
    pa_text_free(&row);
    const double cap =
        pa_has(model->sampling, "max_tokens") ? pa_find_real(model->sampling, "max_tokens") : NAN;
    sum.cost = pa_bill_price(&model->bill, sum.tokens, SHORT_REPLY * sum.requests);
    sum.cost_most = pa_bill_price(&model->bill, sum.tokens + cap * replayed, cap * sum.requests);
    return sum;
}

/* Of the models that a server has. */
static outlay total_outlay(const pa_tournament *tournament) {
    outlay total = {0};
    for (size_t i = 0; i < tournament->named_count; i++) {
        if (tournament->models[i].function)
            continue;
        const outlay each = outlay_of(tournament, &tournament->models[i]);
        total = (outlay){total.requests + each.requests, total.tokens + each.tokens,
                         total.cost + each.cost, total.cost_most + each.cost_most};
    }
    return total;
}

static double two_figures(double x) {
    const double unit = pow(10, floor(log10(x)) - 1);
    return x > 0 ? round(x / unit) * unit : x;
}

void pa_forecast_announce(const pa_tournament *tournament, const pullarm_observer *observer) {
    const pullarm_text_game *game = tournament->game;
    const outlay total = total_outlay(tournament);
    size_t episodes = 0;
    for (size_t i = 0; i < tournament->named_count; i++)
        episodes += tournament->models[i].function ? 0 : pa_tournament_episodes(tournament);
    if (!episodes)
        return;
    char number[PA_NUMBER_SIZE];
    pa_notice(observer, "%s request%s to %s, for %zu episode%s of %zu turns%s",
              pa_format_grouped(number, total.requests, 0), total.requests == 1 ? "" : "s",
              tournament->endpoint.shown, episodes, episodes == 1 ? "" : "s", game->turns,
              total.requests < (double)(episodes * game->turns)
                  ? ", less the turns that are resumed"
                  : "");
    if (total.requests == 0)
        return;
    char cost[64] = "";
    if (!isnan(total.cost))
        pa_format(cost, sizeof cost, " and cost roughly %g", two_figures(total.cost));
    pa_notice(observer, "they send roughly %s tokens%s if replies are short%s",
              pa_format_grouped(number, two_figures(total.tokens), 0), cost,
              tournament->models->game->summarise || game->dataset
                  ? ""
                  : "; in a long game `history=summary` sends far fewer");
    if (tournament->kept)
        pa_notice(observer, "transcripts go to %s", tournament->transcript.path);
    else
        pa_notice(observer, "nothing is kept; with a folder, `out=DIR`, a stopped run can resume");
}

static void put_outlay(pullarm_value *map, outlay each) {
    pa_put_integer(map, "requests", (int64_t)each.requests);
    pa_put_integer(map, "prompt_tokens", (int64_t)round(two_figures(each.tokens)));
    pa_put_figure(map, "cost", each.cost);
    pa_put_figure(map, "cost_most", each.cost_most);
}

static pullarm_status put_first_request(const pa_tournament *tournament, pullarm_value *map) {
    const pa_match *match = tournament->matches;
    while (match < tournament->matches + tournament->match_count && !pa_match_is_on(match))
        match++;
    if (match == tournament->matches + tournament->match_count) {
        pa_put_new(map, "request", PULLARM_NULL);
        return PULLARM_OK;
    }
    const pa_model *model = match->model;
    pa_chat_request request = {0};
    pullarm_value *sent = NULL;
    pullarm_status status =
        pa_chat_request_write(&request, model->id, model->sampling, model->dialect, match->episode);
    if (!status)
        status = pa_value_parse(request.body.data, request.body.length, &sent);
    pa_put_sampling(tournament, map, "request", sent);
    pullarm_value_destroy(sent);
    pa_text_free(&request.body);
    return status;
}

pullarm_status pa_forecast_describe(const pa_tournament *tournament, pullarm_value *map) {
    pa_put_string(map, "endpoint", tournament->endpoint.url ? tournament->endpoint.shown : NULL);
    put_outlay(map, total_outlay(tournament));
    pullarm_value *list = pa_put_new(map, "models", PULLARM_LIST);
    for (size_t i = 0; i < tournament->named_count; i++) {
        pullarm_value *each = pa_put_new(list, NULL, PULLARM_MAP);
        pa_put_string(each, "name", tournament->models[i].name);
        put_outlay(each, outlay_of(tournament, &tournament->models[i]));
    }
    return put_first_request(tournament, map);
}
