/* What a chat server sends, and the transcripts that a run resumes from. An input that starts with
 * three digits is a status and a body; any other is a transcripts.jsonl. Nothing is sent. */
#include "fuzzing.h"
#include "llm/chat/response.h"
#include "llm/contest.h"
#include "llm/settings.h"

#define KEY "sk-made/up"
#define SETTINGS                                                                                   \
    "{models: [model, other], policies: [], api_base_url: 'http://127.0.0.1:1/v1', headers: "      \
    "['Authorization: Bearer " KEY "'], num_examples: 2, rollouts_per_example: 2, "                \
    "env_args: {max_turns: 3}, same_model: true, price: [1, 2]}"

/* Call pa_contest_free afterwards, whether or not the folder was accepted. */
static bool resume(pa_contest *contest) {
    pullarm_value *settings = NULL;
    fuzz_assert(accepted(pullarm_value_parse(SETTINGS, &settings)));
    pa_put_string(settings, "out", fuzz_path("run"));
    fuzz_assert(accepted(pa_make_folders(fuzz_path("run"))));
    const bool sound = accepted(pa_contest_read(contest, settings)) &&
                       accepted(pa_contest_prepare(contest, settings, NULL));
    pullarm_value_destroy(settings);
    return sound;
}

/* Plays a turn where one is left, and checks that a further run finds all that this one has. */
static void extend_and_finish(pa_contest *contest, const pullarm_value *turn) {
    pa_tournament *tournament = &contest->tournament;
    if (pa_match_is_on(tournament->matches))
        fuzz_assert(accepted(pa_match_play(tournament, tournament->matches, turn)));
    const uint64_t left = pa_tournament_turns_left(tournament);
    const double reward = tournament->matches->episode->board.totals.reward;
    pa_contest_free(contest);
    fuzz_assert(resume(contest));
    fuzz_assert(pa_tournament_turns_left(tournament) == left);
    fuzz_assert(tournament->matches->episode->board.totals.reward == reward);
    pa_contest_free(contest);
}

static void check_answer(const pa_answer *answer) {
    char shown[4 * sizeof answer->problem];
    pa_printable(shown, sizeof shown, answer->problem, strlen(answer->problem));
    fuzz_assert(strcmp(shown, answer->problem) == 0 && !strstr(shown, KEY));
    fuzz_assert(answer->verdict == PA_ANSWERED ? pa_find_string(answer->turn, "reply") != NULL
                                               : shown[0] != '\0');
    for (size_t i = 0; i < pullarm_value_count(answer->turn); i++) {
        const char *words = pullarm_value_string(answer->turn->items[i]);
        fuzz_assert(!words || !strstr(words, KEY));
    }
}

static const pa_endpoint *endpoint(void) {
    static pa_endpoint made;
    static pullarm_value *settings;
    if (!made.url)
        fuzz_assert(accepted(pa_llm_settings_resolve(parsed(SETTINGS), &settings)) &&
                    accepted(pa_endpoint_init(&made, settings)));
    return &made;
}

static void take_response(long status, const char *body, size_t length) {
    pa_response response = {.status = status, .retry_after = -1};
    pa_answer answer;
    pa_text_append(&response.body, body, length);
    fuzz_assert(accepted(pa_response_read(endpoint(), NULL, &response, &answer)));
    check_answer(&answer);
    if (answer.verdict == PA_ANSWERED) {
        pa_contest contest;
        fuzz_assert(resume(&contest));
        extend_and_finish(&contest, answer.turn);
    }
    pullarm_value_destroy(answer.turn);
    pa_text_free(&response.body);
}

static pullarm_status pass(void *user, const pullarm_value *turn) {
    (void)user;
    fuzz_assert(turn);
    return PULLARM_OK;
}

static void take_transcripts(const char *bytes, size_t length) {
    pa_contest contest;
    pullarm_value *turn = NULL;
    fuzz_file("run/" PA_TRANSCRIPT_NAME, bytes, length);
    fuzz_assert(accepted(pa_transcript_sample(fuzz_path("run"), pass, NULL)));
    fuzz_assert(accepted(pullarm_value_parse("{reply: pull 0}", &turn)));
    if (resume(&contest))
        extend_and_finish(&contest, turn);
    else
        pa_contest_free(&contest);
    pullarm_value_destroy(turn);
}

void fuzz(const char *bytes, size_t length) {
    if (strspn(bytes, "0123456789") < 3) {
        take_transcripts(bytes, length);
        return;
    }
    const char status[] = {bytes[0], bytes[1], bytes[2], '\0'};
    take_response(strtol(status, NULL, 10), bytes + 3, length - 3);
}
