/* Saved policies. Whatever loads must take rows, choose, learn and save again. */
#include "bandit/policy.h"
#include "fuzzing.h"

enum { MOST_ARMS = 64, MOST_WIDTH = 64, MOST_COLUMNS = 16 };

/* Gives the description its true length, so that edits to its text are read. */
static const char *mended(const char *bytes, size_t length) {
    enum { LENGTH_AT = 32, TEXT_AT = 40 };
    char *copy = (char *)fuzz_sealed(bytes, length);
    for (size_t at = TEXT_AT, depth = 0; at < length; at++) {
        depth += (size_t)(copy[at] == '{') - (copy[at] == '}');
        if (depth == 0) {
            const uint64_t text = at + 1 - TEXT_AT;
            memcpy(copy + LENGTH_AT, &text, sizeof text);
            break;
        }
    }
    return fuzz_sealed(copy, length);
}

/* A model may be broken enough to fail, but what it reports must make sense. */
static void play(pullarm_policy *policy, const pullarm_contexts *contexts, double reward) {
    uint32_t arm = UINT32_MAX;
    double chances[MOST_ARMS];
    const pullarm_choices choices = {sizeof choices, &arm, .k = 1, .probabilities = chances};
    if (!accepted(pullarm_policy_choose(policy, contexts, &choices)))
        return;
    fuzz_assert(arm < contexts->arms);
    double total = 0;
    for (size_t i = 0; i < contexts->arms; i++) {
        fuzz_assert(chances[i] >= 0 && chances[i] <= 1);
        total += chances[i];
    }
    fuzz_assert(fabs(total - 1) < 1e-6);
    pullarm_feedback feedback = {sizeof feedback, &arm, &reward, .k = 1};
    feedback.anticipated =
        reward > 0 && accepted(pullarm_policy_anticipate(policy, contexts, &feedback));
    (void)accepted(pullarm_policy_learn(policy, contexts, &feedback));
}

static void play_features(pullarm_policy *policy, size_t round) {
    static float values[MOST_ARMS * MOST_WIDTH];
    const pa_shape *shape = &policy->shape;
    for (size_t i = 0; i < PA_MAX(shape->arms, 2) * MOST_WIDTH; i++)
        values[i] = (float)((i * i + round) % 5) - 1;
    const pullarm_contexts contexts = {sizeof contexts,
                                       1,
                                       shape->arms ? shape->arms : 2,
                                       {.width = shape->shared_width, .values = values},
                                       {.width = shape->per_arm_width, .values = values},
                                       .product = shape->product};
    play(policy, &contexts, (double)(round % 2));
}

static void play_row(pullarm_policy *policy, const char *cell) {
    const pa_encoding *encoding = policy->encoding;
    const char *names[MOST_COLUMNS] = {"1"};
    const char *cells[MOST_COLUMNS] = {cell};
    const size_t count = PA_MIN(encoding->column_count, MOST_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        names[i] = encoding->columns[i].name;
        cells[i] = encoding->columns[i].type == PA_COLUMN_DATE ? "2024-02-03 10:00" : cell;
    }
    const pullarm_records row = {sizeof row, 1, PA_MAX(count, 1), names, cells, NULL};
    const pullarm_contexts *contexts;
    if (accepted(pullarm_policy_encode(policy, &row, &contexts)))
        play(policy, contexts, 1);
}

/* What has been saved once is saved in the same bytes ever after. */
static void save_twice(const pullarm_policy *policy) {
    char *first = NULL;
    char *second = NULL;
    size_t lengths[2];
    pullarm_policy *copy = NULL;
    if (accepted(pullarm_policy_serialize(policy, &first, &lengths[0])) &&
        accepted(pullarm_policy_deserialize(first, lengths[0], &copy)) &&
        accepted(pullarm_policy_resume(copy)) &&
        accepted(pullarm_policy_serialize(copy, &second, &lengths[1])))
        fuzz_assert(lengths[0] == lengths[1] && memcmp(first, second, lengths[0]) == 0);
    pullarm_policy_destroy(copy);
    PA_FREE_ALL(first, second);
}

static void use(pullarm_policy *policy) {
    if (policy->encoding) {
        play_row(policy, "3");
        play_row(policy, "");
        (void)accepted(pullarm_policy_add_named_arm(policy, "new"));
    } else {
        play_features(policy, 0);
        (void)accepted(pullarm_policy_add_arms(policy, 1));
    }
    for (size_t round = 1; round < 3; round++)
        play_features(policy, round);
    save_twice(policy);
}

void fuzz(const char *bytes, size_t length) {
    pullarm_policy *policy = NULL;
    if (!accepted(pullarm_policy_deserialize(mended(bytes, length), length, &policy))) {
        fuzz_assert(!policy);
        return;
    }
    const pa_shape *shape = &policy->shape;
    if (shape->arms < MOST_ARMS &&
        PA_MAX(shape->shared_width, shape->per_arm_width) <= MOST_WIDTH &&
        pa_find_size(policy->options, "num_samples_per_arm") < 16) /* those are merely slow */
        use(policy);
    pullarm_policy_destroy(policy);
}
