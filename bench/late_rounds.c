/* The processor time that auto spends on each 10,000 of 100,000 rounds of Wheel, as JSON. */
#include <pullarm/pullarm.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ARMS = 5, WIDTH = 2, STRETCH = 10000, ROUNDS = 100000 };

static void check(pullarm_status status) {
    if (status) {
        fprintf(stderr, "%s\n", pullarm_last_error());
        exit(1);
    }
}

static void play(const pullarm_dataset *wheel, size_t round, pullarm_policy *policy) {
    float x[WIDTH];
    double rewards[ARMS];
    uint32_t arm = 0;
    const pullarm_rows row = {.size = sizeof row, .shared = x, .rewards = rewards};
    const pullarm_contexts context = {.size = sizeof context,
                                      .count = 1,
                                      .arms = ARMS,
                                      .shared.width = WIDTH,
                                      .shared.values = x};
    const pullarm_choices choice = {.size = sizeof choice, .arms = &arm};
    check(pullarm_dataset_read(wheel, &round, 1, &row));
    check(pullarm_policy_choose(policy, &context, &choice));
    const pullarm_feedback paid = {.size = sizeof paid, .arms = &arm, .rewards = &rewards[arm]};
    check(pullarm_policy_learn(policy, &context, &paid));
}

int main(void) {
    pullarm_value *options = NULL;
    pullarm_dataset *wheel = NULL;
    pullarm_policy *policy = NULL;
    check(pullarm_value_parse("{num_samples: 100000, seed: 0}", &options));
    check(pullarm_dataset_open("wheel", options, NULL, &wheel));
    check(pullarm_policy_create("auto", NULL, &policy));
    for (size_t first = 0; first < ROUNDS; first += STRETCH) {
        const clock_t start = clock();
        for (size_t round = first; round < first + STRETCH; round++)
            play(wheel, round, policy);
        printf("%s%g", first ? ", " : "[", (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    puts("]");
    pullarm_policy_destroy(policy);
    pullarm_dataset_destroy(wheel);
    pullarm_value_destroy(options);
    return 0;
}
