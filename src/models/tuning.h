/* Every constant of auto that was set by measuring regret, and no other.
 *
 * A row gives its name, its value, and the value that takes its effect away. */
#ifndef PA_MODELS_TUNING_H
#define PA_MODELS_TUNING_H

/* clang-format off */
#define PA_TUNING(X) \
    X(glm_share, 0.3, 0) \
    X(sharp_forest_share, 2, 0) \
    X(smooth_forest_share, 0.5, 0) \
    X(gp_share, 5, 0) \
    X(blend_prior_rows, 10, 0.01) \
    X(significance, 2, 0) \
    X(trial_rows, 1000, 1e-9) \
    X(tail_caution, 0.4, 0) \
    X(least_weight, 0.01, 0) \
    X(frugal_weight, 0.02, 0) \
    X(growth, 4, 1e9) \
    X(luck_rows, 1000, 1e18) \
    X(change_slack, 0.2, 0) \
    X(change_threshold, 40, 1e18) \
    X(outlier_rank, 0.15, 0) \
    X(outlier_margin, 1, 0) \
    X(knee, 2, 1e6) \
    X(chance_variance, 0.2, 1) \
    X(purchase_variance, 0.002, 1) \
    X(minor_variance, 0.1, 1) \
    X(scale_doubt, 6, 0) \
    X(relevance_doubt, 0.5, 0) \
    X(fastest_drift, 1e-3, 0) \
    X(drift_ratio, 16, 1) \
    X(drift_prior, 0.003, 0.333) \
    X(switching, 1e-4, 0) \
    X(huber, 3, 1e9) \
    X(full_width, 160, 0) \
    X(cheap_width, 24, 0) \
    X(forest_shrinkage, 30, 0) \
    X(forest_tolerance, 0.02, 0) \
    X(forest_growth, 1.25, 1e6) \
    X(forest_doubt, 2.5, 0) \
    X(gp_noise, 0.03, 0) \
    X(gp_noise_slope, 0.03, 0) \
    X(gp_reach, 0.42, 1) \
    X(gp_even_relevance, 0.3, 1e9) \
    X(gp_worth_keeping, 0.07, 0) \
    X(gp_worth_learning, 0.04, 0) \
    X(optimism, 0.25, 0) \
    X(boldness, 0.4, 0) \
    X(local_boldness, 0.15, 1) \
    X(row_boldness, 0.3, 1) \
    X(row_optimism, 2, 1) \
    X(neglect, 1, 0) \
    X(headroom, 2, 0) \
    X(recovery, 0.3, 0) \
    X(search, 5, 0) \
    X(quota, 40, 0)
/* clang-format on */

typedef struct pa_tuning {
#define PA_TUNING_FIELD(name, value, removed) double name;
    PA_TUNING(PA_TUNING_FIELD)
} pa_tuning;

/* Nothing in the product writes to it. bench/ablation.c does, before it makes any policy. */
extern pa_tuning pa_tuned;

#endif
