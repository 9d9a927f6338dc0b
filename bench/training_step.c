/* Prints the GFLOP/s of a whole training step, which is
 * the neural bandits' on Statlog: 100 sparse rows through 63-128-128-1, backward, clipping and
 * Adam. Only the products' own multiply-adds count, and none on the inputs' zeros. The units are
 * leaky, because plain ReLUs take a shortcut that does fewer operations than are counted here. */
#include "base/memory.h"
#include "models/network/adam.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { ARMS = 7, WIDTH = 9, UNITS = 128, ROWS = 100, STEPS = 50, TRIES = 20 };

static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

typedef struct trainee {
    pa_network network;
    pa_adam adam;
    pa_tape tape;
    float features[ROWS + WIDTH];
} trainee;

static pullarm_status prepare(trainee *t) {
    const pa_architecture architecture = {
        (size_t)ARMS * WIDTH,
        3,
        {{UNITS, PA_LEAKY_RELU, false}, {UNITS, PA_LEAKY_RELU, false}, {1, PA_LINEAR, false}},
        0};
    pa_rng rng = pa_rng_from(0, "features");
    for (size_t i = 0; i < PA_COUNT(t->features); i++)
        t->features[i] = (float)pa_rng_normal(&rng);
    PA_TRY(pa_network_init(&t->network, &architecture));
    pa_network_randomize(&t->network, rng);
    pa_tape_init(&t->tape, &t->network);
    return pa_adam_init(&t->adam, &t->network);
}

static pullarm_status step(trainee *t) {
    pa_tape_clear(&t->tape, true);
    for (size_t row = 0; row < ROWS; row++)
        PA_TRY(
            pa_tape_add(&t->tape, (pa_vector){WIDTH, t->features + row, NULL}, row % ARMS * WIDTH));
    pa_network_forward(&t->network, &t->tape);
    for (size_t row = 0; row < ROWS; row++)
        *pa_tape_errors(&t->tape, row) =
            2 * (*pa_tape_outputs(&t->tape, row) - t->features[row]) / ROWS;
    pa_network_backward(&t->network, &t->tape);
    const bool sound = pa_adam_step(&t->adam, &t->network, &(pa_adam_settings){1e-4, 1e-5, 20});
    return sound ? PULLARM_OK : PA_FAIL(PULLARM_FAILED, "the network diverged");
}

int main(void) {
    const double work = 2.0 * STEPS * ROWS * UNITS * (2 * WIDTH + 3 * UNITS + 3);
    trainee t = {0};
    pullarm_status status = prepare(&t);
    double training = 0;
    for (size_t attempt = 0; attempt < TRIES && !status; attempt++) {
        const double start = seconds();
        for (size_t i = 0; i < STEPS && !status; i++)
            status = step(&t);
        training = fmax(training, work / (seconds() - start));
    }
    if (status)
        fprintf(stderr, "%s\n", pullarm_last_error());
    else
        printf("%.1f\n", training / 1e9);
    pa_tape_free(&t.tape);
    pa_adam_free(&t.adam);
    pa_network_free(&t.network);
    return status != PULLARM_OK;
}
