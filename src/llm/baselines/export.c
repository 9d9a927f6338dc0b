#include "llm/baselines/export.h"

#include "base/file.h"
#include "llm/game/episode.h"

typedef struct exporter {
    const pullarm_observer *observer;
    pa_atomic_file file;
    pa_text line;
    size_t episodes, total, lines;
} exporter;

static pullarm_status write_line(exporter *self, const pullarm_text_episode *episode,
                                 const pa_reply *reply) {
    const pullarm_text_game *game = episode->board.game;
    pa_text *line = &self->line;
    line->length = 0;
    pa_text_add(line, "{\"messages\": [");
    pa_text_append(line, episode->earlier.data, episode->earlier.length);
    pa_episode_write_latest(episode, line);
    pa_text_add(line, ", ");
    pa_reply_write(game, reply, line);
    pa_text_add(line, game->tools ? "], \"tools\": " : "]");
    if (game->tools)
        pa_value_write(line, game->tools);
    pa_text_add(line, "}\n");
    PA_TRY(pa_text_status(line));
    (void)fwrite(line->data, 1, line->length, self->file.stream); /* the commit finds errors */
    self->lines++;
    return PULLARM_OK;
}

/* Makes the move as a model would, in words or by a call. */
static pullarm_status say_move(exporter *self, pullarm_text_episode *episode, uint32_t arm) {
    const pullarm_text_game *game = episode->board.game;
    const size_t turn = episode->board.totals.turns + 1;
    pa_reply reply = {.reading.arm = arm, .visible = pa_span_of(""), .called = true};
    pullarm_value *calls = NULL;
    if (game->tools)
        PA_TRY(pa_calls_make(&game->syntax, arm, turn, &calls));
    reply.call = pullarm_value_at(calls, 0);
    pullarm_status status =
        game->summarise || turn == game->turns ? write_line(self, episode, &reply) : PULLARM_OK;
    if (!status)
        status = pa_episode_play(episode, &reply);
    pullarm_value_destroy(calls);
    return status;
}

static pullarm_status retell(void *user, pa_deal deal, const pa_board *board) {
    exporter *self = user;
    pullarm_text_episode *episode;
    PA_TRY(pa_progress(self->observer, "episodes", self->episodes++, self->total));
    PA_TRY(pullarm_text_episode_create(board->game, "train", deal.index, deal.rollout, &episode));
    pullarm_status status = PULLARM_OK;
    for (size_t turn = 0; !status && turn < board->game->turns; turn++)
        status = say_move(self, episode, board->moves[turn].arm);
    pullarm_text_episode_destroy(episode);
    return status;
}

pullarm_status pa_export(const pa_baseline *baseline, pa_deals deals, const char *path,
                         const pullarm_observer *observer) {
    exporter self = {.observer = observer, .total = deals.examples * deals.rollouts};
    deals.train = true;
    PA_TRY(pa_atomic_open(&self.file, path));
    pullarm_status status = pa_baseline_play(baseline, deals, NULL, retell, &self);
    if (!status)
        status = pa_atomic_commit(&self.file);
    pa_atomic_abandon(&self.file);
    pa_text_free(&self.line);
    PA_TRY(status);
    pa_notice(observer, "%s has %zu conversation%s of %s, from the train split", path, self.lines,
              self.lines == 1 ? "" : "s", baseline->label);
    return PULLARM_OK;
}
