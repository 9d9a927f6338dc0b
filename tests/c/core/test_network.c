/* Networks and Adam against torch's numbers, a plain float64 network, and finite differences. */
#include "support/testing.h"

#include "kernels/denormals.h"
#include "models/network/adam.h"
#include "models/network/fold.h"

#include <float.h>

typedef struct trainee {
    pa_architecture architecture;
    pa_network network;
    pa_tape tape;
    pa_adam adam;
    size_t inputs, outputs, count;
} trainee;

/* `sizes` lists the inputs and then each layer's width. */
static trainee build(const pullarm_value *sizes, float leak, float last_leak) {
    const size_t depth = pullarm_value_count(sizes) - 1;
    const double *widths = doubles_of(sizes);
    trainee t = {.architecture.inputs = (size_t)widths[0]};
    for (size_t l = 1; l <= depth; l++)
        assert_ok(
            pa_architecture_add(&t.architecture, (size_t)widths[l], l < depth ? leak : last_leak));
    assert_ok(pa_network_init(&t.network, &t.architecture));
    assert_ok(pa_adam_init(&t.adam, &t.network));
    pa_tape_init(&t.tape, &t.network);
    pa_network_randomize(&t.network, pa_rng_from(1, "weights"));
    t.inputs = (size_t)widths[0];
    t.outputs = (size_t)widths[depth];
    t.count = pa_network_count(&t.network);
    return t;
}

static void release(trainee *t) {
    pa_network_free(&t->network);
    pa_tape_free(&t->tape);
    pa_adam_free(&t->adam);
}

static double *plain(const trainee *t, const float *padded) {
    double *numbers = scratch(t->count, sizeof *numbers);
    pa_network_export(&t->network, padded, numbers);
    return numbers;
}

static void forward(trainee *t, const float *x, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        assert_ok(pa_tape_add(&t->tape, (pa_vector){t->inputs, x + row * t->inputs, NULL}, 0));
    pa_network_forward(&t->network, &t->tape);
}

/* Half of them are zero. */
static float *random_numbers(size_t count, uint64_t seed) {
    pa_rng rng = pa_rng_from(seed, "numbers");
    float *numbers = scratch(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = pa_rng_below(&rng, 2) ? (float)pa_rng_normal(&rng) : 0;
    return numbers;
}

static void backward(trainee *t, const float *errors) {
    for (size_t row = 0; row < t->tape.rows; row++)
        for (size_t j = 0; j < t->outputs; j++)
            pa_tape_errors(&t->tape, row)[j] += errors[row * t->outputs + j];
    pa_network_backward(&t->network, &t->tape);
}

enum { WIDEST = 160 };

static void reference_forward(const trainee *t, const double *w, const float *x, double *out) {
    double in[WIDEST] = {0};
    size_t width = t->inputs;
    for (size_t i = 0; i < width; i++)
        in[i] = x[i];
    for (size_t l = 0; l < t->architecture.depth; l++) {
        const size_t outputs = t->architecture.layers[l].outputs;
        for (size_t j = 0; j < outputs; j++) {
            double sum = w[outputs * width + j];
            for (size_t i = 0; i < width; i++)
                sum += w[j * width + i] * in[i];
            out[j] = sum > 0 ? sum : sum * t->architecture.layers[l].leak;
        }
        memcpy(in, out, outputs * sizeof *in);
        w += (width + 1) * outputs;
        width = outputs;
    }
}

/* The loss whose derivatives by the outputs are `errors`. */
static double reference_loss(const trainee *t, const double *w, const float *x, const float *errors,
                             size_t rows) {
    double loss = 0;
    for (size_t row = 0; row < rows; row++) {
        double out[WIDEST] = {0};
        reference_forward(t, w, x + row * t->inputs, out);
        for (size_t j = 0; j < t->outputs; j++)
            loss += out[j] * errors[row * t->outputs + j];
    }
    return loss;
}

static void check_gradient(const char *sizes, float leak, float last_leak, size_t rows) {
    trainee t = build(parsed("%s", sizes), leak, last_leak);
    const float *x = random_numbers(rows * t.inputs, rows);
    const float *errors = random_numbers(rows * t.outputs, rows + 1000);
    double *w = plain(&t, t.network.parameters);
    pa_tape_clear(&t.tape, rows % 2);
    forward(&t, x, rows);
    for (size_t row = 0; row < rows; row++) {
        double out[WIDEST] = {0};
        reference_forward(&t, w, x + row * t.inputs, out);
        for (size_t j = 0; j < t.outputs; j++)
            assert_close(pa_tape_outputs(&t.tape, row)[j], out[j], 1e-5);
    }
    backward(&t, errors);
    const double *gradient = plain(&t, t.network.gradient);
    const double loss = reference_loss(&t, w, x, errors, rows);
    /* From the last bias down. The loss is piecewise linear, so one short step is exact. */
    for (size_t n = 0; n < t.count; n += 1 + n / 3) {
        const size_t ends[] = {n, t.count - 1 - n};
        for (size_t e = 0; e < 2; e++) {
            const double before = w[ends[e]];
            w[ends[e]] += 1e-7;
            const double slope = (reference_loss(&t, w, x, errors, rows) - loss) / 1e-7;
            w[ends[e]] = before;
            assert_close(gradient[ends[e]], slope, 1e-5);
        }
    }
    release(&t);
}

TEST(gradients_agree_with_finite_differences_at_awkward_sizes) {
    for (size_t rows = 1; rows <= 13; rows++) {
        check_gradient("[5, 19, 7, 1]", PA_RELU, PA_LINEAR, rows);
        check_gradient("[3, 33, 2]", PA_LEAKY_RELU, PA_LINEAR, rows);
    }
    for (size_t rows = 1; rows <= 8; rows += 1 + rows / 2)
        check_gradient("[21, 128, 147, 70]", PA_LEAKY_RELU, PA_LINEAR, rows);
    check_gradient("[7, 1]", PA_RELU, PA_LINEAR, 5);
    check_gradient("[7, 1]", PA_RELU, PA_LINEAR, 6);
    check_gradient("[1, 1, 1, 1]", PA_LEAKY_RELU, PA_LEAKY_RELU, 9);
    check_gradient("[4, 9, 3]", PA_LINEAR, PA_RELU, 9);
    check_gradient("[4, 17, 1]", PA_LEAKY_RELU, PA_LINEAR, 300);
    check_gradient("[4, 17, 21, 1]", PA_RELU, PA_LINEAR, 45);
    check_gradient("[4, 17, 5]", PA_RELU, PA_LINEAR, 301);
}

TEST(results_depend_neither_on_batching_nor_on_sparsity) {
    enum { ROWS = 150 };
    trainee whole = build(parsed("[30, 128, 40, 9]"), PA_LEAKY_RELU, PA_LINEAR);
    trainee pieces = build(parsed("[30, 128, 40, 9]"), PA_LEAKY_RELU, PA_LINEAR);
    const float *x = random_numbers(ROWS * whole.inputs, 1);
    const float *errors = random_numbers(ROWS * whole.outputs, 2);
    forward(&whole, x, ROWS);
    pa_tape_clear(&pieces.tape, true);
    for (size_t row = 0, rows = 1; row < ROWS; row += rows++)
        forward(&pieces, x + row * whole.inputs, PA_MIN(rows, ROWS - row));
    backward(&whole, errors);
    backward(&pieces, errors);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t j = 0; j < whole.outputs; j++)
            assert_close(pa_tape_outputs(&pieces.tape, row)[j],
                         pa_tape_outputs(&whole.tape, row)[j], 0);
    for (size_t i = 0; i < whole.network.size; i++)
        assert_close(pieces.network.gradient[i], whole.network.gradient[i], 0);
    release(&whole);
    release(&pieces);
}

static size_t skipped_products;

static void count_and_skip(const pa_product *product) {
    skipped_products++;
    pa_network_kernels_for(pa_isa())->skipping_product(product);
}

TEST(skipping_zeros_changes_no_result) {
    pa_network_kernels kernels[2] = {*pa_network_kernels_for(pa_isa())};
    kernels[1] = kernels[0];
    kernels[0].skipping_product = kernels[0].product;
    kernels[1].skipping_product = count_and_skip;
    static const size_t row_counts[] = {1, 13, 64, 65, 150};
    for (size_t i = 0; i < PA_COUNT(row_counts); i++) {
        const size_t rows = row_counts[i];
        const float *x = random_numbers(rows * 21, rows);
        const float *errors = random_numbers(rows * 70, rows + 1);
        trainee t[2];
        for (int skips = 0; skips < 2; skips++) {
            t[skips] = build(parsed("[21, 128, 3, 233, 65, 70]"), PA_RELU, PA_LINEAR);
            t[skips].network.kernels = &kernels[skips];
            forward(&t[skips], x, rows);
            backward(&t[skips], errors);
        }
        for (size_t row = 0; row < rows; row++)
            assert_memory_equal(pa_tape_outputs(&t[0].tape, row), pa_tape_outputs(&t[1].tape, row),
                                70 * sizeof(float));
        for (size_t at = 0; at < t[0].network.size; at++)
            assert_close(t[1].network.gradient[at], t[0].network.gradient[at], 0);
        release(&t[0]);
        release(&t[1]);
    }
    assert_true(skipped_products >= 3 * PA_COUNT(row_counts));
}

TEST(the_shortcut_under_a_lone_output_keeps_the_gradient) {
    const char *sizes[] = {"[3, 5, 1, 1]", "[4, 49, 37, 1]", "[2, 9, 128, 64, 1]",
                           "[3, 17, 270, 1]"};
    const size_t rows[] = {32, 100, 35, 259};
    for (size_t n = 0; n < PA_COUNT(sizes); n++) {
        trainee t = build(parsed("%s", sizes[n]), PA_RELU, PA_LINEAR);
        const float *x = random_numbers(rows[n] * t.inputs, n);
        const float *errors = random_numbers(rows[n], n);
        forward(&t, x, rows[n]);
        backward(&t, errors);
        const size_t bytes = t.network.size * sizeof(float);
        float *padded = memcpy(scratch(1, bytes), t.network.gradient, bytes);
        memset(t.network.gradient, 0, bytes);
        for (size_t row = 0; row < rows[n]; row += 8) { /* too few rows for the shortcut */
            pa_tape_clear(&t.tape, false);
            forward(&t, x + row * t.inputs, PA_MIN(8, rows[n] - row));
            backward(&t, errors + row);
        }
        for (size_t i = 0; i < t.network.size; i++)
            assert_close(padded[i], t.network.gradient[i], 1e-5);
        release(&t);
    }
}

TEST(folding_keeps_the_outputs_and_the_gradient) {
    enum { ROWS = 11 };
    const char *sizes[] = {"[5, 20, 9, 1]", "[3, 7, 32, 128, 1]", "[4, 3, 1, 1]"};
    for (size_t n = 0; n < PA_COUNT(sizes); n++) {
        trainee t = build(parsed("%s", sizes[n]), PA_LINEAR, PA_LINEAR);
        t.network.layers[0].leak = PA_LEAKY_RELU;
        t.network.layers[t.network.depth - 2].unbiased = n == 1;
        const float *x = random_numbers(ROWS * t.inputs, n);
        const float *errors = random_numbers(ROWS, n);
        forward(&t, x, ROWS);
        backward(&t, errors);
        const double *expected = plain(&t, t.network.gradient);
        memset(t.network.gradient, 0, t.network.size * sizeof(float));

        trainee view = t;
        view.network = pa_fold(&t.network);
        assert_int_equal(view.network.depth, t.network.depth - 1);
        pa_tape_init(&view.tape, &view.network);
        forward(&view, x, ROWS);
        backward(&view, errors);
        pa_unfold_gradient(&t.network);
        for (size_t row = 0; row < ROWS; row++)
            assert_close(*pa_tape_outputs(&view.tape, row), *pa_tape_outputs(&t.tape, row), 1e-5);
        const double *actual = plain(&t, t.network.gradient);
        for (size_t i = 0; i < t.count; i++)
            assert_close(actual[i], expected[i], 1e-5);
        pa_tape_free(&view.tape);
        release(&t);
    }
}

TEST(an_offset_places_a_row_in_a_block) {
    trainee t = build(parsed("[6, 5, 1]"), PA_LEAKY_RELU, PA_LINEAR);
    const float written_out[] = {0, 0, 3, 0, -2, 0};
    const pa_vector forms[] = {{3, written_out + 2, NULL},
                               {2, (float[]){3, -2}, (uint32_t[]){0, 2}}};
    for (int sparse = 0; sparse < 2; sparse++) {
        pa_tape_clear(&t.tape, sparse);
        forward(&t, written_out, 1);
        for (size_t form = 0; form < 2; form++) {
            assert_ok(pa_tape_add(&t.tape, forms[form], 2));
            pa_network_forward(&t.network, &t.tape);
            assert_close(*pa_tape_outputs(&t.tape, form + 1), *pa_tape_outputs(&t.tape, 0), 0);
        }
    }
    release(&t);
}

/* A list of {weight, bias}, in plain order. */
static double *flattened(const trainee *t, const pullarm_value *layers) {
    double *numbers = scratch(t->count, sizeof *numbers);
    double *at = numbers;
    for (size_t l = 0; l < t->network.depth; l++) {
        const pa_layer *layer = &t->network.layers[l];
        const pullarm_value *given = pullarm_value_at(layers, l);
        const size_t weights = layer->inputs * layer->outputs;
        memcpy(at, doubles_of(pa_member(given, "weight")), weights * sizeof *at);
        memcpy(at + weights, doubles_of(pa_member(given, "bias")), layer->outputs * sizeof *at);
        at += weights + layer->outputs;
    }
    return numbers;
}

static void check_array(const trainee *t, const float *padded, const double *expected,
                        double tolerance) {
    const double *actual = plain(t, padded);
    for (size_t i = 0; i < t->count; i++)
        assert_close(actual[i], expected[i], tolerance);
}

static void check_step(trainee *t, const pullarm_value *step, const pa_adam_settings *settings) {
    const size_t rows = pullarm_value_count(pa_member(step, "targets"));
    const double *targets = doubles_of(pa_member(step, "targets"));
    pa_tape_clear(&t->tape, false);
    forward(t, floats_of(pa_member(step, "inputs")), rows);
    double loss = 0;
    for (size_t row = 0; row < rows; row++) {
        const double error = *pa_tape_outputs(&t->tape, row) - targets[row];
        loss += error * error / (double)rows;
        *pa_tape_errors(&t->tape, row) = (float)(2 * error / (double)rows);
    }
    assert_close(loss, pa_get_real(step, "loss"), 1e-5);
    pa_network_backward(&t->network, &t->tape);
    check_array(t, t->network.gradient, flattened(t, pa_member(step, "gradients")), 1e-5);
    assert_true(pa_adam_step(&t->adam, &t->network, settings));
    check_array(t, t->network.parameters, flattened(t, pa_member(step, "layers_after")), 1e-5);
}

TEST(adam_follows_torch) {
    const pullarm_value *cases = pa_member(vector_file("bandits/adam.json"), "cases");
    assert_int_equal(cases->count, 2);
    for (size_t c = 0; c < cases->count; c++) {
        const pullarm_value *given = cases->items[c];
        const pa_adam_settings settings = {.rate = pa_get_real(given, "learning_rate"),
                                           .weight_decay = pa_get_real(given, "weight_decay")};
        trainee t = build(pa_member(given, "sizes"), PA_RELU, PA_LINEAR);
        pa_network_import(&t.network, flattened(&t, pa_member(given, "layers")));
        const pullarm_value *passes = pa_member(given, "passes");
        for (size_t p = 0; p < passes->count; p++) {
            const pullarm_value *steps = pa_member(passes->items[p], "steps");
            pa_adam_restart(&t.adam, &t.network);
            for (size_t s = 0; s < steps->count; s++)
                check_step(&t, steps->items[s], &settings);
        }
        release(&t);
    }
}

TEST(clipping_scales_the_whole_gradient_before_decay) {
    trainee t = build(parsed("[2, 3, 1]"), PA_RELU, PA_LINEAR);
    const size_t weight = t.network.layers[0].weights;
    const size_t bias = t.network.layers[1].biases;
    const double clips[] = {1, 10};
    for (size_t c = 0; c < 2; c++) {
        const double decay = 0.5 * t.network.parameters[bias];
        t.network.gradient[weight] = 3;
        t.network.gradient[bias] = 4;
        pa_adam_restart(&t.adam, &t.network);
        assert_true(pa_adam_step(&t.adam, &t.network, &(pa_adam_settings){0.1, 0.5, clips[c]}));
        assert_close(t.adam.m[bias], 0.1 * ((c ? 4 : 0.8) + decay), 1e-6);
    }
    release(&t);
}

TEST(a_gradient_that_is_not_finite_moves_nothing) {
    trainee t = build(parsed("[2, 3, 1]"), PA_RELU, PA_LINEAR);
    const double *before = plain(&t, t.network.parameters);
    forward(&t, (float[]){1, 2}, 1);
    *pa_tape_errors(&t.tape, 0) = INFINITY;
    pa_network_backward(&t.network, &t.tape);
    assert_false(pa_adam_step(&t.adam, &t.network, &(pa_adam_settings){.rate = 0.1}));
    check_array(&t, t.network.parameters, before, 0);
    check_array(&t, t.network.gradient, scratch(t.count, sizeof(double)), 0);
    release(&t);
}

TEST(idle_moments_never_turn_denormal_and_the_callers_mode_is_kept) {
    trainee t = build(parsed("[2, 1]"), PA_RELU, PA_LINEAR);
    const uint64_t mode = pa_float_mode() & PA_FLUSH_BITS;
    t.network.gradient[0] = 1;
    for (size_t step = 0; step < 1000; step++) {
        assert_true(pa_adam_step(&t.adam, &t.network, &(pa_adam_settings){.rate = 0.1}));
        assert_true(t.adam.m[0] == 0 || t.adam.m[0] >= FLT_MIN || !PA_FLUSH_BITS);
    }
    assert_int_equal(pa_float_mode() & PA_FLUSH_BITS, mode);
    release(&t);
}

static void train(trainee *t, uint64_t seed) {
    pa_tape_clear(&t->tape, false);
    forward(t, random_numbers(8 * t->inputs, seed), 8);
    backward(t, random_numbers(8 * t->outputs, seed));
    assert_true(pa_adam_step(&t->adam, &t->network, &(pa_adam_settings){.rate = 0.01}));
}

TEST(a_stored_network_trains_on_identically) {
    trainee saved = build(parsed("[5, 20, 3]"), PA_RELU, PA_LINEAR);
    trainee loaded = build(parsed("[5, 20, 3]"), PA_RELU, PA_LINEAR);
    train(&saved, 1);
    train(&loaded, 2);
    pa_store store;
    char *bytes = NULL;
    size_t length = 0;
    pa_store_begin_save(&store, "test", 1);
    pa_network_transfer(&saved.network, &store);
    pa_adam_transfer(&saved.adam, &saved.network, &store);
    assert_ok(pa_store_end_save(&store, &bytes, &length));
    assert_ok(pa_store_begin_load(&store, "test", 1, bytes, length));
    pa_network_transfer(&loaded.network, &store);
    pa_adam_transfer(&loaded.adam, &loaded.network, &store);
    assert_ok(pa_store_end_load(&store));
    train(&saved, 3);
    train(&loaded, 3);
    check_array(&loaded, loaded.network.parameters, plain(&saved, saved.network.parameters), 0);
    free(bytes);
    release(&saved);
    release(&loaded);
}

TEST(a_widened_network_keeps_its_outputs) {
    trainee narrow = build(parsed("[3, 20, 1]"), PA_RELU, PA_LINEAR);
    trainee wide = build(parsed("[40, 20, 4]"), PA_RELU, PA_LINEAR);
    pa_network_widen(&narrow.network, narrow.network.parameters, &wide.network,
                     wide.network.parameters);
    const float x[40] = {1, -2, 3};
    forward(&narrow, x, 1);
    forward(&wide, x, 1);
    assert_close(*pa_tape_outputs(&wide.tape, 0), *pa_tape_outputs(&narrow.tape, 0), 1e-6);
    release(&narrow);
    release(&wide);
}

TEST(impossible_architectures_are_refused) {
    pa_architecture architecture = {.inputs = 1 << 26};
    assert_invalid(pa_architecture_add_list(&architecture, parsed("[0]"), PA_RELU), "width 1");
    assert_invalid(pa_architecture_add_list(&architecture, parsed("[1.5]"), PA_RELU), "whole");
    assert_invalid(pa_architecture_add(&architecture, SIZE_MAX, PA_RELU), "units");
    while (architecture.depth < PA_MAX_LAYERS)
        assert_ok(pa_architecture_add(&architecture, PA_MAX_UNITS, PA_RELU));
    assert_invalid(pa_architecture_add(&architecture, 1, PA_RELU), "at most 32 layers");
    pa_network network;
    assert_fails(pa_network_init(&network, &architecture), PULLARM_NO_MEMORY, "the network needs");
    pa_network_free(&network);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_agree_with_finite_differences_at_awkward_sizes),
        cmocka_unit_test(results_depend_neither_on_batching_nor_on_sparsity),
        cmocka_unit_test(skipping_zeros_changes_no_result),
        cmocka_unit_test(the_shortcut_under_a_lone_output_keeps_the_gradient),
        cmocka_unit_test(folding_keeps_the_outputs_and_the_gradient),
        cmocka_unit_test(an_offset_places_a_row_in_a_block),
        cmocka_unit_test(adam_follows_torch),
        cmocka_unit_test(clipping_scales_the_whole_gradient_before_decay),
        cmocka_unit_test(a_gradient_that_is_not_finite_moves_nothing),
        cmocka_unit_test(idle_moments_never_turn_denormal_and_the_callers_mode_is_kept),
        cmocka_unit_test(a_stored_network_trains_on_identically),
        cmocka_unit_test(a_widened_network_keeps_its_outputs),
        cmocka_unit_test(impossible_architectures_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
