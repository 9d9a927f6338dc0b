/* Each allocation fails in turn: in an episode, and in `pullarm llm` against a server on loopback.
 */
#include "base/file.h"
#include "base/random.h"
#include "llm/results.h"
#include "support/starving.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static pullarm_status add_to_answer(pullarm_status status, pullarm_value **value,
                                    uint64_t *answer) {
    *answer = pa_value_hash(*value, *answer);
    pullarm_value_destroy(*value);
    *value = NULL;
    return status;
}

static pullarm_status play(pullarm_text_episode *episode, uint64_t *answer) {
    static const char *const replies[] = {"<think>hm</think>pull 1", "\xFF no"};
    pullarm_value *made = NULL;
    for (size_t i = 0; i < PA_COUNT(replies); i++) {
        const size_t length = strlen(replies[i]);
        PA_TRY(add_to_answer(pullarm_text_episode_step(episode, replies[i], length, false, &made),
                             &made, answer));
        PA_TRY(add_to_answer(pullarm_text_episode_messages(episode, &made), &made, answer));
    }
    return add_to_answer(pullarm_text_episode_describe(episode, &made), &made, answer);
}

typedef struct game_input {
    const pullarm_value *options;
    const pullarm_dataset *dataset;
} game_input;

static pullarm_status play_a_game(const void *input, uint64_t *answer) {
    const game_input *given = input;
    pullarm_text_game *game = NULL;
    pullarm_text_episode *episode = NULL;
    *answer = 0;
    pullarm_status status = pullarm_text_game_create(given->options, given->dataset, &game);
    if (!status)
        status = pullarm_text_episode_create(game, "train", 1, 2, &episode);
    if (!status)
        status = play(episode, answer);
    pullarm_text_episode_destroy(episode);
    pullarm_text_game_destroy(game);
    return status;
}

TEST(an_episode_of_arms) {
    const game_input input = {parsed("{seed: 0, num_arms: 3, system_prompt: Be brief}"), NULL};
    fail_each_allocation(play_a_game, &input);
}

TEST(an_episode_of_buttons_with_a_tool) {
    const game_input input = {parsed("{seed: 0, preset: buttons, moves: tool}"), NULL};
    fail_each_allocation(play_a_game, &input);
}

TEST(an_episode_of_a_tables_rows) {
    pullarm_dataset *table = NULL;
    const char *path = scratch_path("lights.csv");
    const char rows[] = "colour,action\nred,stop\ngreen,go\nred,stop\n";
    assert_ok(pa_file_write(path, rows, strlen(rows)));
    assert_ok(
        pullarm_dataset_open("table", parsed("{path: '%s', label: action}", path), NULL, &table));
    const game_input input = {parsed("{seed: 0, history: summary}"), table};
    fail_each_allocation(play_a_game, &input);
    pullarm_dataset_destroy(table);
}

/* Reads a request, which ends as its list of messages does. */
static bool read_request(int connection, char *request, size_t size) {
    for (size_t length = 0; length < 2 || strcmp(request + length - 2, "]}") != 0;) {
        const ssize_t got = read(connection, request + length, size - 1 - length);
        if (got <= 0)
            return false;
        length += (size_t)got;
        request[length] = '\0';
    }
    return true;
}

/* The model "small" overflows on its second turn. A request for "quit" ends the server. */
static void *serve(void *listener) {
    static const char reply[] =
        "HTTP/1.0 200 OK\r\n\r\n{\"choices\": [{\"message\": {\"content\": \"pull 1\"}}], "
        "\"usage\": {\"completion_tokens\": 2}}";
    static const char overflow[] = "HTTP/1.0 400 Bad\r\n\r\n{\"error\": \"context length\"}";
    char request[8192] = "";
    while (!strstr(request, "\"quit\"")) {
        const int connection = accept(*(int *)listener, NULL, NULL);
        if (read_request(connection, request, sizeof request)) {
            const bool full = strstr(request, "\"small\"") && strstr(request, "Turn 2");
            const char *response = full ? overflow : reply;
            (void)send(connection, response, strlen(response), MSG_NOSIGNAL);
        }
        close(connection);
    }
    return NULL;
}

static pullarm_status hash_episodes(const pullarm_llm_results *results, uint64_t *answer) {
    pullarm_value *description = NULL;
    char *table = NULL;
    PA_TRY(pullarm_llm_results_table(results, &table));
    *answer = pa_hash(table, strlen(table), 0);
    pullarm_free(table);
    PA_TRY(pullarm_llm_results_describe(results, &description));
    const pullarm_value *agents = pa_member(description, "agents");
    for (size_t i = 0; i < agents->count; i++)
        *answer = pa_value_hash(pa_member(agents->items[i], "episodes"), *answer);
    pullarm_value_destroy(description);
    return PULLARM_OK;
}

static pullarm_status run_llm(const void *settings, uint64_t *answer) {
    pullarm_llm_results *results = NULL;
    PA_TRY(pullarm_llm(settings, NULL, &results));
    const pullarm_status status = hash_episodes(results, answer);
    pullarm_llm_results_destroy(results);
    return status;
}

/* Without the report, whose many files would take most of the time. */
static pullarm_status resume(const void *settings, uint64_t *answer) {
    pullarm_llm_results *results = NULL;
    char *json = NULL;
    PA_TRY(PA_ALLOC(results, 1));
    pullarm_status status = pa_contest_read(&results->contest, settings);
    if (!status)
        status = pa_contest_prepare(&results->contest, settings, NULL);
    if (!status)
        status = pa_llm_play(results, NULL);
    if (!status)
        status = pullarm_llm_results_json(results, &json);
    if (!status)
        *answer = pa_hash(strstr(json, "agents"), strlen(strstr(json, "agents")), 0);
    pullarm_free(json);
    pullarm_llm_results_destroy(results);
    return status;
}

#define SMALL                                                                                      \
    "seed: 0, num_examples: 1, rollouts_per_example: 1, jobs: 1, max_concurrent: 1, "              \
    "env_args: {num_arms: 2, max_turns: 2}"

TEST(policies) {
    fail_each_allocation(run_llm, parsed("{" SMALL ", policies: [thompson, gittins]}"));
}

TEST(models_afresh_and_resumed) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    pthread_t server;
    assert_true(bind(listener, (struct sockaddr *)&address, size) == 0 &&
                listen(listener, 8) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    assert_int_equal(pthread_create(&server, NULL, serve, &listener), 0);
#define AT_SERVER(more)                                                                            \
    "{" SMALL ", policies: [], api_base_url: 'http://127.0.0.1:%d', " more "}",                    \
        ntohs(address.sin_port)
    uint64_t answer;
    fail_each_allocation(run_llm, parsed(AT_SERVER("models: [large, small]")));
    fail_each_allocation(run_llm, parsed(AT_SERVER("models: [large], price: [1, 2], dry_run: true, "
                                                   "sweep: {temperature: [0, 1], hint: [true]}")));
    const pullarm_value *kept =
        parsed(AT_SERVER("models: [large], out: '%s'"), scratch_path("kept"));
    assert_ok(run_llm(kept, &answer));
    fail_each_allocation(resume, kept);
    fail_each_allocation(run_llm, parsed("{policies: [], merge: ['%s']}", scratch_path("kept")));
    assert_ok(run_llm(parsed(AT_SERVER("models: [quit], set: {max_turns: 1}")), &answer));
    pthread_join(server, NULL);
    close(listener);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_episode_of_arms),
        cmocka_unit_test(an_episode_of_buttons_with_a_tool),
        cmocka_unit_test(an_episode_of_a_tables_rows),
        cmocka_unit_test(policies),
        cmocka_unit_test(models_afresh_and_resumed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
