/* The reply parser, the baselines' scores, and where requests would go. */
#include "llm/game/thinking.h"
#include "llm/results.h"
#include "llm/settings.h"
#include "support/testing.h"

enum { INVALID = -1 };

static pa_reading read_reply(const char *reply, size_t length, pa_reading_rule rule) {
    const pa_syntax syntax = {pa_span_of("pull "), pa_span_of(""), pa_framing_named(NULL), 10};
    return pa_command_read(&syntax, pa_without_thinking((pa_span){reply, reply + length}), rule);
}

static void expect(const char *reply, pa_reading_rule rule, int arm, bool ambiguous) {
    const pa_reading got = read_reply(reply, strlen(reply), rule);
    if (got.arm != (uint32_t)arm || got.ambiguous != ambiguous)
        fail_at(__FILE__, __LINE__, "'%s' reads as %d, ambiguous %d", reply, (int)got.arm,
                got.ambiguous);
}

TEST(replies_read_as_documented) {
    static const char *const threes[] = {"I'll **Pull arm 3**.",
                                         "<think>pull 1</think>pull 3",
                                         "pull 1</think>pull 3",
                                         "pull 3<think>pull 1",
                                         "PULL: `#3`",
                                         "\\boxed{pull}{3}",
                                         "pull +03.",
                                         "_pull 3_",
                                         "pull\u00A03",
                                         "pull 3。",
                                         "pull 3, not pull 4.5",
                                         "pull 3 and again pull 3\r\n"};
    static const char *const invalid[] = {"<think>pull 1",
                                          "pull 10",
                                          "pull -1",
                                          "pull 2.5",
                                          "pulled 3",
                                          "3",
                                          "",
                                          "pull 3rd",
                                          "pull3",
                                          "repull 3",
                                          "last_pull 3",
                                          "pull\n3",
                                          "pull ３",
                                          "pull 3é",
                                          "pull 18446744073709551619",
                                          "pull 4294967299",
                                          "pull N"};
    for (size_t i = 0; i < PA_COUNT(threes); i++)
        expect(threes[i], PA_READ_ANYWHERE, 3, false);
    for (size_t i = 0; i < PA_COUNT(invalid); i++)
        expect(invalid[i], PA_READ_ANYWHERE, INVALID, false);
    expect("pull 1 or pull 4", PA_READ_ANYWHERE, 4, true);
    expect("pull 3\nlater I may pull 5", PA_READ_ANYWHERE, 3, true);
    expect("pull 3\npull 10", PA_READ_ANYWHERE, INVALID, true);
    expect("perhaps pull 3", PA_READ_OWN_LINE, INVALID, false);
    expect("- **pull 3**\nsince", PA_READ_OWN_LINE, 3, false);
    expect(" pull 3\n", PA_READ_BARE, 3, false);
    expect("pull 3.", PA_READ_BARE, INVALID, false);
}

TEST(reasoning_in_any_tags_is_no_move) {
    static const char *const tags[][2] = {
        {"<think>", "</think>"},
        {"[THINK]", "[/THINK]"},
        {"<Thinking>", "</Thinking>"},
        {"<thought>", "</thought>"},
        {"<reasoning>", "</reasoning>"},
        {"<scratchpad>", "</scratchpad>"},
        {"<seed:think>", "</seed:think>"},
        {"◁think▷", "◁/think▷"},
        {"<|begin_of_thought|>", "<|end_of_thought|>"},
        {"<|START_THINKING|>", "<|END_THINKING|>"},
        {"<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"},
        {"<|channel>thought\n", "<channel|>"},
    };
    for (size_t i = 0; i < PA_COUNT(tags); i++) {
        char reply[256];
        pa_format(reply, sizeof reply, "%s\npull 1\n%sSo I pull 3.", tags[i][0], tags[i][1]);
        expect(reply, PA_READ_ANYWHERE, 3, false);
        expect(reply + strlen(tags[i][0]), PA_READ_ANYWHERE, 3, false);
        pa_format(reply, sizeof reply, "%s\npull 1\n", tags[i][0]);
        expect(reply, PA_READ_ANYWHERE, INVALID, false);
    }
    expect("pull 3\n<reasoning>\npull 1\n</reasoning>", PA_READ_ANYWHERE, 3, false);
    expect("<thinking><reflection>hm</reflection>\npull 1", PA_READ_ANYWHERE, INVALID, false);
    expect("[Analysis] I <b>think</b> so.\npull 3", PA_READ_ANYWHERE, 3, false);
}

/* The indices of an untried arm with two turns left can be worked out by hand: 5/9 for Bernoulli
 * rewards, and for Gaussian ones the fee at which x + E max(0, x + s Z) = 0, or x = -0.276 s. */
TEST(gittins_indices_of_two_turns) {
    static const char *const games[] = {"{distribution: bernoulli}", "{sigma: 0.3}"};
    const double step = sqrt(1 / 12.0) * sqrt(1 / 12.0 / (1 / 12.0 + 0.09));
    const double expected[] = {5.0 / 9, 0.5 + 0.27603 * step};
    for (size_t i = 0; i < PA_COUNT(games); i++) {
        pullarm_text_game *game = NULL;
        pa_gittins gittins;
        assert_ok(pullarm_text_game_create(parsed("%s", games[i]), NULL, &game));
        assert_ok(pa_gittins_init(&gittins, game));
        assert_true(fabs(pa_gittins_index(&gittins, 0, 0, 1) - 0.5) < 1e-6);
        assert_true(fabs(pa_gittins_index(&gittins, 0, 0, 2) - expected[i]) < 1e-3);
        free(gittins.table);
        pullarm_text_game_destroy(game);
    }
}

/* What pulling once is worth at a fee, by plain recursion over a Beta belief. */
static double worth_of_pull(double wins, double losses, size_t left, double fee) {
    const double chance = wins / (wins + losses);
    if (left == 1)
        return chance - fee;
    return chance - fee + chance * fmax(worth_of_pull(wins + 1, losses, left - 1, fee), 0) +
           (1 - chance) * fmax(worth_of_pull(wins, losses + 1, left - 1, fee), 0);
}

TEST(a_bernoulli_index_is_the_fee_at_which_a_pull_breaks_even) {
    pullarm_text_game *game = NULL;
    pa_gittins gittins;
    assert_ok(pullarm_text_game_create(parsed("{preset: buttons, max_turns: 20}"), NULL, &game));
    assert_ok(pa_gittins_init(&gittins, game));
    for (size_t pulls = 0; pulls <= 8; pulls += 2)
        for (size_t wins = 0; wins <= pulls; wins++) {
            const double fee = pa_gittins_index(&gittins, pulls, (double)wins, 12);
            const double losses = (double)(pulls - wins);
            assert_true(worth_of_pull(1 + (double)wins, 1 + losses, 12, fee - 1e-3) > 0);
            assert_true(worth_of_pull(1 + (double)wins, 1 + losses, 12, fee + 1e-3) < 0);
        }
    free(gittins.table);
    pullarm_text_game_destroy(game);
}

/* Each reply ends where its allocation does, so that the sanitizers see any read beyond it. */
TEST(any_bytes_give_an_arm_or_none) {
    static const char *const pieces[] = {"pull", " ",       "arm",      "7",    ".",       "-",
                                         "\n",   "<think>", "</think>", "\xC2", "\xE2\x80"};
    pa_rng rng = pa_rng_from(0, "replies");
    size_t valid = 0;
    for (int trial = 0; trial < 50000; trial++) {
        pa_text text = {0};
        for (size_t count = 1 + pa_rng_below(&rng, 12); count > 0; count--) {
            const size_t piece = pa_rng_below(&rng, PA_COUNT(pieces) + 1);
            if (piece < PA_COUNT(pieces))
                pa_text_add(&text, pieces[piece]);
            else
                pa_text_append(&text, &(uint8_t){(uint8_t)pa_rng_bits(&rng)}, 1);
        }
        char *exact = NULL;
        assert_ok(PA_ALLOC(exact, text.length));
        for (size_t i = 0; i < text.length; i++)
            exact[i] = text.data[i];
        const uint32_t arm = read_reply(exact, text.length, (pa_reading_rule)(trial % 3)).arm;
        assert_true(arm < 10 || arm == PA_NO_ARM);
        valid += arm < 10;
        free(exact);
        pa_text_free(&text);
    }
    assert_true(valid > 0);
}

static void check_within(const pullarm_value *map, const char *key, double expected, double error,
                         const char *name) {
    if (!(fabs(pa_get_real(map, key) - expected) <= 3 * error))
        fail_at(__FILE__, __LINE__, "%s: %s is %g, not %g ± %g", name, key, pa_get_real(map, key),
                expected, error);
}

/* The reference is a NumPy simulation of 100,000 other instances. Errors are those of the
 * difference, and a share's comes from the largest spread that it can have. */
TEST(baselines_match_an_independent_simulation) {
    enum { EPISODES = 5000 };
    static const struct {
        const char *name;
        double reward, std, regret, regret_error, shares[4];
    } table[] = {
        {"horizon_bonus", 84.38, 10.46, 6.547, .016, {.341, .050, .906, .730}},
        {"tuned_ucb", 83.08, 9.74, 7.845, .014, {.261, .100, .848, 1}},
        {"greedy", 82.67, 10.41, 8.262, .019, {.391, .100, .900, 1}},
        {"thompson", 79.88, 9.87, 11.049, .011, {.036, .105, .617, .998}},
        {"epsilon_greedy", 79.65, 9.71, 11.275, .016, {.217, .103, .819, 1}},
        {"ucb1", 63.47, 9.26, 27.463, .018, {0, .424, .232, 1}},
        {"random", 50.02, 10.03, 40.906, .029, {.005, .546, .099, 1}},
    };
    static const char *const shares[] = {"suffix_failure_share", "least_pulled_share",
                                         "greedy_share", "coverage"};
    const double widening = sqrt(1 + 100000.0 / EPISODES);
    pullarm_llm_results *results = NULL;
    assert_ok(pullarm_llm(
        parsed("{seed: 0, num_examples: %d, rollouts_per_example: 1, jobs: 1}", EPISODES), NULL,
        &results));
    for (size_t i = 0; i < PA_COUNT(table); i++) {
        const pullarm_value *agent = pullarm_value_at(pa_member(results->summary, "agents"), i);
        const char *name = table[i].name;
        assert_true(pa_is(agent, "name", name));
        check_within(agent, "reward_mean", table[i].reward, .03 * widening, name);
        check_within(agent, "reward_std", table[i].std, .03 * widening, name);
        check_within(agent, "regret_mean", table[i].regret, table[i].regret_error * widening, name);
        for (size_t s = 0; s < PA_COUNT(shares); s++) {
            const double p = table[i].shares[s];
            check_within(pa_member(agent, "diagnostics"), shares[s], p,
                         sqrt((p * (1 - p) + 5e-4) / 1e5) * widening, name);
        }
    }
    pullarm_llm_results_destroy(results);
}

static pullarm_status open_endpoint(const char *given, pa_endpoint *endpoint) {
    pullarm_value *settings;
    assert_ok(pa_llm_settings_resolve(parsed("%s", given), &settings));
    const pullarm_status status = pa_endpoint_init(endpoint, settings);
    pullarm_value_destroy(settings);
    return status;
}

/* Only the address is worked out here; nothing is sent. */
static void expect_endpoint(const char *settings, const char *shown, bool newer_cap) {
    pa_endpoint endpoint;
    assert_ok(open_endpoint(settings, &endpoint));
    assert_string_equal(endpoint.shown, shown);
    assert_int_equal(pa_dialect_guess(&endpoint).newer_cap, newer_cap);
    pa_endpoint_free(&endpoint);
}

static void expect_refusal(const char *settings, const char *words) {
    pa_endpoint endpoint;
    assert_invalid(open_endpoint(settings, &endpoint), words);
    pa_endpoint_free(&endpoint);
}

TEST(the_endpoint_comes_from_flags_then_variables_then_defaults) {
    unsetenv("OPENAI_BASE_URL");
    unsetenv("OPENAI_API_KEY");
    unsetenv("OPENROUTER_API_KEY");
    expect_refusal("{}", "OPENAI_API_KEY is not set");
    expect_refusal("{provider: openrouter}", "OPENROUTER_API_KEY is not set");
    expect_refusal("{api_base_url: 'localhost:8000'}", "is not a URL");
    setenv("OPENAI_API_KEY", "made-up", 1);
    expect_endpoint("{}", "https://api.openai.com/v1/chat/completions", true);
    setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/", 1);
    expect_endpoint("{}", "http://127.0.0.1:1/v1/chat/completions", false);
    expect_endpoint("{api_base_url: 'http://me:secret@127.0.0.1:2/chat/completions?key=secret'}",
                    "http://127.0.0.1:2/chat/completions", false);
}

/* Nothing is sent here either. `key` is what follows "Bearer ", or NULL for no such header. */
static void expect_key(const char *settings, const char *key) {
    static const char bearer[] = "Authorization: Bearer ";
    pa_endpoint endpoint;
    const char *sent = NULL;
    assert_ok(open_endpoint(settings, &endpoint));
    for (const struct curl_slist *header = endpoint.headers; header; header = header->next)
        if (strncmp(header->data, bearer, strlen(bearer)) == 0)
            sent = header->data + strlen(bearer);
    assert_string_equal(sent ? sent : "none", key ? key : "none");
    pa_endpoint_free(&endpoint);
}

TEST(a_key_goes_unasked_only_to_its_own_host) {
    unsetenv("OPENAI_BASE_URL");
    setenv("OPENAI_API_KEY", "of-openai", 1);
    setenv("OPENROUTER_API_KEY", "of-openrouter", 1);
    expect_key("{}", "of-openai");
    expect_key("{api_base_url: 'https://API.openai.com:443/v1/'}", "of-openai");
    expect_key("{api_base_url: 'https://openrouter.ai/api/v1'}", "of-openrouter");
    expect_key("{api_base_url: 'http://api.openai.com/v1'}", NULL);
    expect_key("{api_base_url: 'https://api.openai.com.example/v1'}", NULL);
    expect_key("{api_base_url: 'https://example.test/api.openai.com/v1'}", NULL);
    expect_key("{api_base_url: 'https://example.test/v1', provider: openrouter}", NULL);
    expect_key("{api_base_url: 'https://example.test/v1', api_key_var: OPENAI_API_KEY}",
               "of-openai");
    expect_key("{headers: ['api-key: of-azure']}", NULL);
    setenv("OPENAI_BASE_URL", "https://example.test/v1", 1);
    expect_key("{}", "of-openai");
    expect_key("{api_base_url: 'https://example.test/v2'}", "of-openai");
    expect_key("{api_base_url: 'https://example.test:8443/v1'}", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_read_as_documented),
        cmocka_unit_test(reasoning_in_any_tags_is_no_move),
        cmocka_unit_test(gittins_indices_of_two_turns),
        cmocka_unit_test(a_bernoulli_index_is_the_fee_at_which_a_pull_breaks_even),
        cmocka_unit_test(any_bytes_give_an_arm_or_none),
        cmocka_unit_test(baselines_match_an_independent_simulation),
        cmocka_unit_test(the_endpoint_comes_from_flags_then_variables_then_defaults),
        cmocka_unit_test(a_key_goes_unasked_only_to_its_own_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
