#include "kernels/bank.h"

#include "kernels/isa/simd.h"

#define UNROLL _Pragma("GCC unroll 12")

PA_INLINE void predict(size_t width, pa_bank bank, const float *x, double *means,
                       double *deviations) {
    vd wide[PA_BANK_MAX_WIDTH];
    UNROLL
    for (size_t i = 0; i < width; i++)
        wide[i] = vd_all(x[i]);
    for (size_t lane = 0; lane < PA_BANK_LANES; lane += VD_LANES) {
        vd mean = vd_all(0);
        vd variance = vd_all(0);
        UNROLL
        for (size_t j = 0; j < width; j++) {
            const double *diagonal = bank.factor + pa_bank_entry(j, j) + lane;
            vd f = wide[j];
            const double *w = diagonal;
            UNROLL
            for (size_t i = j + 1; i < width; i++) {
                w += i * PA_BANK_LANES;
                f = vd_fma(wide[i], vd_load(w), f);
            }
            variance = vd_fma(f * f, vd_load(diagonal), variance);
            mean = vd_fma(wide[j], vd_load(bank.theta + j * PA_BANK_LANES + lane), mean);
        }
        vd_store(means + lane, mean);
        vd_store(deviations + lane, vd_sqrt(variance));
    }
}

/* Bierman's update, a column at a time from the last. The other lanes see x = 0, for which every
 * step is exactly the identity, so the loop runs on whole vectors without masks. */
PA_INLINE void update(size_t width, pa_bank bank, size_t lane, const float *x, double reward,
                      double weight) {
    static const double one_hot[2 * PA_BANK_LANES] = {[PA_BANK_LANES] = 1};
    const size_t first = lane - lane % VD_LANES;
    const vd mine = vd_load(one_hot + PA_BANK_LANES - lane % VD_LANES);
    double *theta = bank.theta + first;
    vd wide[PA_BANK_MAX_WIDTH];
    vd gain[PA_BANK_MAX_WIDTH];
    vd error = vd_all(reward);
    UNROLL
    for (size_t i = 0; i < width; i++) {
        wide[i] = vd_all(x[i]) * mine;
        error = vd_fma(-wide[i], vd_load(theta + i * PA_BANK_LANES), error);
    }
    /* The other lanes' alpha stays 1, so that alpha · (1 / alpha) leaves their D exact. */
    vd alpha = vd_all(1 / weight) * mine + (vd_all(1) - mine);
    vd inverse = vd_all(1) / alpha;
    UNROLL
    for (size_t done = 0; done < width; done++) {
        const size_t j = width - 1 - done;
        double *diagonal = bank.factor + pa_bank_entry(j, j) + first;
        vd f = wide[j];
        double *w = diagonal;
        UNROLL
        for (size_t i = j + 1; i < width; i++) {
            w += i * PA_BANK_LANES;
            f = vd_fma(wide[i], vd_load(w), f);
        }
        const vd d = vd_load(diagonal);
        const vd v = d * f;
        const vd beta = -f * inverse;
        const vd before = alpha;
        alpha = vd_fma(f, v, alpha);
        inverse = vd_all(1) / alpha;
        vd_store(diagonal, d * (before * inverse));
        gain[j] = v;
        w = diagonal;
        UNROLL
        for (size_t i = j + 1; i < width; i++) {
            w += i * PA_BANK_LANES;
            const vd old = vd_load(w);
            vd_store(w, vd_fma(beta, gain[i], old));
            gain[i] = vd_fma(old, v, gain[i]);
        }
    }
    const vd step = error * inverse;
    UNROLL
    for (size_t i = 0; i < width; i++) {
        double *at = theta + i * PA_BANK_LANES;
        vd_store(at, vd_fma(gain[i], step, vd_load(at)));
    }
}

/* With a constant width the loops unroll into straight code, which is twice as fast. */
#define WITH_WIDTH(function, bank, ...)                                                            \
    switch ((bank)->width) {                                                                       \
        WIDTH_CASE(2, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(3, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(4, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(5, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(6, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(7, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(8, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(9, function, *(bank), __VA_ARGS__)                                              \
        WIDTH_CASE(10, function, *(bank), __VA_ARGS__)                                             \
        WIDTH_CASE(11, function, *(bank), __VA_ARGS__)                                             \
        WIDTH_CASE(12, function, *(bank), __VA_ARGS__)                                             \
    default:                                                                                       \
        function((bank)->width, *(bank), __VA_ARGS__);                                             \
    }
#define WIDTH_CASE(width, function, ...)                                                           \
    case width:                                                                                    \
        function(width, __VA_ARGS__);                                                              \
        break;

static void predict_any(const pa_bank *bank, const float *x, double *means, double *deviations) {
    WITH_WIDTH(predict, bank, x, means, deviations);
}

static void update_any(const pa_bank *bank, size_t lane, const float *x, double reward,
                       double weight) {
    WITH_WIDTH(update, bank, lane, x, reward, weight);
}

PA_KERNEL_TABLE(bank) = {predict_any, update_any};
