/* What every registered policy must do, in every form of context. An argument picks one policy. */
#include "bandit/policy_type.h"
#include "support/world.h"

static const world_form forms[] = {
    {"shared", 4, 3, 0, false, false},       {"shared, wide and sparse", 3, 40, 0, false, true},
    {"per-arm rows", 5, 0, 4, false, false}, {"shared and sparse rows", 4, 2, 3, false, true},
    {"product", 4, 2, 3, true, false},       {"no features", 4, 0, 0, false, false},
};

/* The case under test. */
static const char *name;
static const world_form *form;
static const char *only;

#define require(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : fail_at(__FILE__, __LINE__, "%s on \"%s\": %s", name, form->name, #condition))

/* A policy that takes a network gets a small one, which keeps the suite quick. */
static pullarm_policy *create(const char *options) {
    const pa_schema schema =
        pa_registry_schema(&pa_policies, pa_registry_lookup(&pa_policies, name));
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(
        name,
        seeded(
            parsed("{%s %s}", pa_schema_find(&schema, "network") ? "network: [8]," : "", options)),
        &policy));
    return policy;
}

static pullarm_policy *trained(const char *options) {
    pullarm_policy *policy = create(options);
    world_play(form, policy, 0, 40, NULL);
    return policy;
}

static pullarm_policy *reloaded(const pullarm_policy *policy) {
    char *bytes = NULL;
    size_t length = 0;
    pullarm_policy *copy = NULL;
    assert_ok(pullarm_policy_serialize(policy, &bytes, &length));
    assert_ok(pullarm_policy_deserialize(bytes, length, &copy));
    assert_ok(pullarm_policy_resume(copy));
    pullarm_free(bytes);
    return copy;
}

static uint64_t fingerprint(const pullarm_policy *policy) {
    char *bytes = NULL;
    size_t length = 0;
    assert_ok(pullarm_policy_serialize(policy, &bytes, &length));
    const uint64_t hash = pa_hash(bytes, length, 0);
    pullarm_free(bytes);
    return hash;
}

static void require_same_future(pullarm_policy *a, pullarm_policy *b) {
    require(world_play(form, a, 40, 90, NULL) == world_play(form, b, 40, 90, NULL));
    require(fingerprint(a) == fingerprint(b));
    pullarm_policy_destroy(a);
    pullarm_policy_destroy(b);
}

static void ask_probabilities(pullarm_policy *policy, const pullarm_contexts *contexts, size_t k,
                              double *probabilities) {
    const pullarm_choices query = {.size = sizeof query, .k = k, .probabilities = probabilities};
    assert_ok(pullarm_policy_choose(policy, contexts, &query));
}

static void a_seed_fixes_the_run_whatever_else_is_asked(void) {
    pullarm_policy *plain = trained("seed: 3");
    pullarm_policy *pestered = create("seed: 3");
    world_round round;
    double probabilities[WORLD_MAX_ARMS];
    for (size_t number = 0; number < 40; number += 20) {
        world_draw(form, 1000 + number, &round);
        ask_probabilities(pestered, &round.contexts, 1, probabilities);
        world_play(form, pestered, number, number + 20, NULL);
    }
    require_same_future(plain, pestered);
}

static void a_loaded_policy_continues_identically(void) {
    pullarm_policy *raw = trained("");
    require_same_future(raw, reloaded(raw));
    pullarm_policy *scaled = trained("scale: standard, epsilon: 0.1");
    require_same_future(scaled, reloaded(scaled));
}

static void a_refused_call_changes_nothing(void) {
    pullarm_policy *policy = trained("");
    const uint64_t before = fingerprint(policy);
    world_round round;
    world_draw(form, 0, &round);
    uint32_t arms[] = {0, 1};
    const pullarm_feedback feedback = {
        .size = sizeof feedback, .arms = arms, .rewards = (double[]){1, NAN}, .k = 2};
    assert_invalid(pullarm_policy_learn(policy, &round.contexts, &feedback), "rewards[1] is nan");
    round.contexts.eligible = (uint8_t[WORLD_MAX_ARMS]){0};
    const pullarm_choices choices = {.size = sizeof choices, .arms = arms};
    assert_invalid(pullarm_policy_choose(policy, &round.contexts, &choices), "no arm is eligible");
    require(fingerprint(policy) == before);
    pullarm_policy_destroy(policy);
}

static void require_true_probabilities(pullarm_policy *policy, const pullarm_contexts *contexts,
                                       size_t k) {
    enum { DRAWS = 600 };
    double probabilities[WORLD_MAX_ARMS];
    double counts[WORLD_MAX_ARMS] = {0};
    uint32_t arms[2] = {0};
    const pullarm_choices choices = {.size = sizeof choices, .arms = arms, .k = k};
    ask_probabilities(policy, contexts, k, probabilities);
    for (size_t draw = 0; draw < DRAWS; draw++) {
        assert_ok(pullarm_policy_choose(policy, contexts, &choices));
        require(k == 1 || arms[0] != arms[1]);
        for (size_t i = 0; i < k; i++)
            counts[arms[i]]++;
    }
    double total = 0;
    for (size_t arm = 0; arm < contexts->arms; arm++) {
        const double p = probabilities[arm];
        total += p;
        require(contexts->eligible[arm] || (p == 0 && counts[arm] == 0));
        /* Five standard errors, of these draws and of the 1,024 that may lie behind p. */
        require(fabs(counts[arm] / DRAWS - p) <= 5 * sqrt(p * (1 - p) * 1.6 / DRAWS) + 0.01);
    }
    require(fabs(total - (double)k) < 1e-9);
}

static void probabilities_match_frequencies_under_a_mask(void) {
    pullarm_policy *policy = create("");
    world_play(form, policy, 0, 8, NULL);
    world_round round;
    world_draw(form, 8, &round);
    round.contexts.eligible = (uint8_t[WORLD_MAX_ARMS]){0, 1, 1, 1, 1};
    require_true_probabilities(policy, &round.contexts, 1);
    require_true_probabilities(policy, &round.contexts, 2);
    pullarm_policy_destroy(policy);
}

static void arms_come_and_go(void) {
    pullarm_policy *policy = trained("epsilon: 0.3");
    world_form wider = *form;
    wider.arms += 6;
    assert_ok(pullarm_policy_add_arms(policy, 6));
    assert_ok(pullarm_policy_retire_arm(policy, 2));
    pullarm_policy *copy = reloaded(policy);
    require(world_play(&wider, policy, 40, 70, NULL) == world_play(&wider, copy, 40, 70, NULL));
    wider.arms = 3;
    world_round round;
    for (size_t number = 0; number < 20; number++) {
        world_draw(&wider, number, &round);
        round.contexts.arm_ids = (uint32_t[]){2, 8, 0};
        const uint32_t position = choose_one(copy, &round.contexts);
        require(position == 1 || position == 2);
        learn_one(copy, &round.contexts, position, round.rewards[position]);
    }
    pullarm_policy_destroy(policy);
    pullarm_policy_destroy(copy);
}

static void feedback_may_come_late_weighted_or_unasked(void) {
    pullarm_policy *policy = create("");
    world_round round;
    const uint32_t arms[] = {2, 0};
    pullarm_feedback feedback = {.size = sizeof feedback, .arms = arms, .k = 2};
    for (size_t number = 0; number < 10; number++) {
        world_draw(form, number, &round);
        assert_ok(pullarm_policy_anticipate(policy, &round.contexts, &feedback));
    }
    pullarm_policy *copy = reloaded(policy);
    for (size_t number = 20; number-- > 0;) {
        world_draw(form, number, &round);
        feedback.rewards = (double[]){round.rewards[2], round.rewards[0]};
        feedback.anticipated = number < 10;
        feedback.weights = number < 10 ? NULL : (double[]){0.5, 3};
        feedback.propensities = (double[]){0.25, 1};
        assert_ok(pullarm_policy_learn(policy, &round.contexts, &feedback));
        assert_ok(pullarm_policy_learn(copy, &round.contexts, &feedback));
    }
    require_same_future(policy, copy);
}

static void for_every_case(void **check) {
    const pa_component *component;
    for (size_t i = 0; (component = pa_registry_at(&pa_policies, i)); i++) {
        name = component->name;
        for (form = forms; form < forms + PA_COUNT(forms); form++)
            if (!only || strcmp(only, name) == 0)
                (*(void (**)(void)) * check)();
    }
}

#define CONTRACT(check)                                                                            \
    {                                                                                              \
#check, for_every_case, NULL, NULL, (void (*[])(void)) { check }                           \
    }

int main(int count, char **arguments) {
    only = count > 1 ? arguments[1] : NULL;
    const struct CMUnitTest tests[] = {
        CONTRACT(a_seed_fixes_the_run_whatever_else_is_asked),
        CONTRACT(a_loaded_policy_continues_identically),
        CONTRACT(a_refused_call_changes_nothing),
        CONTRACT(probabilities_match_frequencies_under_a_mask),
        CONTRACT(arms_come_and_go),
        CONTRACT(feedback_may_come_late_weighted_or_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
