/* Every constant of auto that was set by measuring regret, and no other.
 *
 * A row gives its name, its value, and the value that takes its effect away. The figures are
 * regret without it over regret with it, on the problems that it helps most. bench/ablation.py
 * measures them; on few seeds they move by 0.1 or so. Its problems have too few arms for a
 * shortlist, so there the figure is for the shortfall: how far the chosen arm's forecast lies below
 * the best, among 10,000 arms with smooth rewards. */
#ifndef PA_MODELS_TUNING_H
#define PA_MODELS_TUNING_H

/* clang-format off */
#define PA_TUNING(X) \
    /* Prior share of the blend. Clicks 1.7, revenue 2.6, drift 2.5. */ \
    X(glm_share, 0.3, 0) \
    /* Likewise. Wheel 1.26. */ \
    X(sharp_forest_share, 2, 0) \
    /* Likewise. Uneven effects 1.17. */ \
    X(smooth_forest_share, 0.5, 0) \
    /* Likewise. Labels 1.11, images 2.4. */ \
    X(gp_share, 5, 0) \
    /* Rows that those shares are worth. Wheel 1.16, correlated features 1.11. */ \
    X(blend_prior_rows, 10, 0.01) \
    /* Standard errors by which a model must beat glm. Revenue 1.11, catalogue 1.12. */ \
    X(significance, 2, 0) \
    /* Rows over which that demand is phased in. Frequent clicks 1.19. */ \
    X(trial_rows, 1000, 1e-9) \
    /* Its rise with the rewards' span. Revenue with very heavy tails 1.1. */ \
    X(tail_caution, 0.4, 0) \
    /* A model with less weight is not asked. For time; regret is unchanged. */ \
    X(least_weight, 0.01, 0) \
    /* A model with less weight is kept small. For time; regret is unchanged. */ \
    X(frugal_weight, 0.02, 0) \
    /* Growth of the memory between fits. Many arms 1.13. */ \
    X(growth, 4, 1e9) \
    /* Rows before noise is trusted to explain a streak. Keeps a lucky arm from a flood. */ \
    X(luck_rows, 1000, 1e18) \
    /* Shortfall that the change detector ignores. Clicks 1.25, wheel 1.13. */ \
    X(change_slack, 0.2, 0) \
    /* Summed shortfall that counts as a change. The forest on drift 2.1. */ \
    X(change_threshold, 40, 1e18) \
    /* Repeats, per root of n, before an extreme reward counts. Amounts 4.5. */ \
    X(outlier_rank, 0.15, 0) \
    /* How far beyond the rest a reward may lie untouched. Wheel 12. */ \
    X(outlier_margin, 1, 0) \
    /* Scales from the median at which a feature starts to be drawn in. Labels 1.03. */ \
    X(knee, 2, 1e6) \
    /* Prior variance of effects on a chance. Catalogue 1.13. */ \
    X(chance_variance, 0.2, 1) \
    /* The same for revenue, 1.1. Much less, and a rare large sale is missed. */ \
    X(purchase_variance, 0.02, 1) \
    /* Share of that variance for weights that overlap others. Catalogue 1.12. */ \
    X(minor_variance, 0.1, 1) \
    /* Damps the learning of prior variances. Many arms 1.6. */ \
    X(scale_doubt, 6, 0) \
    /* Damps the learning of which features matter. Clicks 1.07. */ \
    X(relevance_doubt, 0.5, 0) \
    /* Turnover of the weights in a round, in the fastest filter. Drift 2.2. */ \
    X(fastest_drift, 1e-3, 0) \
    /* From one filter's turnover to the next. Drift 1.1. */ \
    X(drift_ratio, 16, 1) \
    /* Prior weight of a drifting filter. Many arms 1.1. */ \
    X(drift_prior, 0.003, 0.333) \
    /* Chance in a round that another filter takes over. Drift 1.04. */ \
    X(switching, 1e-3, 0) \
    /* Deviations beyond which an amount's error counts for less. Revenue 1.27. */ \
    X(huber, 3, 1e9) \
    /* Most features with a full covariance. Catalogue 1.44. */ \
    X(full_width, 160, 0) \
    /* Most for which every filter keeps one. Correlated features 1.11. */ \
    X(cheap_width, 24, 0) \
    /* Rows that a parent counts for in the smooth forest. Labels 1.02. */ \
    X(forest_shrinkage, 30, 0) \
    /* An error too small to split a leaf for. Time on the wheel 6.6. */ \
    X(forest_tolerance, 0.02, 0) \
    /* Least growth of the rows before a tree is grown anew. Labels 1.02. */ \
    X(forest_growth, 1.25, 1e6) \
    /* The forest's deviation, in standard errors. Clean non-linear rewards 1.24. */ \
    X(forest_doubt, 2.5, 0) \
    /* Noise variance on clean rewards. Statlog 1.06, nursery 1.08. */ \
    X(gp_noise, 0.03, 0) \
    /* Its rise with the rewards' noise. `kernel` on clicks 1.6. */ \
    X(gp_noise_slope, 0.03, 0) \
    /* Squared distance between typical points, in length scales. MNIST 1.19. */ \
    X(gp_reach, 0.42, 1) \
    /* Relevance that all columns share evenly. Labels 1.03. */ \
    X(gp_even_relevance, 0.3, 1e9) \
    /* Least error for which a point is kept. Pendigits 1.07. */ \
    X(gp_worth_keeping, 0.07, 0) \
    /* Least error that is learned from. Time 1.1. */ \
    X(gp_worth_learning, 0.04, 0) \
    /* Deviations added to a score. Amounts 1.07. */ \
    X(optimism, 0.25, 0) \
    /* Deviations of its random part. Many arms 5.7, amounts 2.8. */ \
    X(boldness, 0.4, 0) \
    /* Share of that left when the forest or Gaussian process leads. Wheel 1.07. */ \
    X(local_boldness, 0.15, 1) \
    /* Share left with per-arm rows. Catalogue 1.12. */ \
    X(row_boldness, 0.3, 1) \
    /* The batch at which half of the rest returns. Nightly clicks earn 0.98 without it. */ \
    X(bold_batch, 200, 1e18) \
    /* Multiplies optimism with per-arm rows. MovieLens earns 0.91 without it. */ \
    X(row_optimism, 2, 1) \
    /* Widens the draws of an arm that lags in pulls. Many arms 1.14. */ \
    X(neglect, 1, 0) \
    /* How fast exploration fades as the favourite nears the top reward. Labels 1.04. */ \
    X(headroom, 2, 0) \
    /* Exploration that a lagging arm keeps even then. Ends lock-outs at high rates. */ \
    X(recovery, 0.3, 0) \
    /* Bonus of a rarely played arm where the favourite may fail. Labels 1.06. */ \
    X(search, 5, 0) \
    /* Pulls of each arm while rewards look flat. Wheel 12. */ \
    X(quota, 40, 0) \
    /* Eligible arms with rows beyond which there is a shortlist. For time; regret is unchanged. */ \
    X(shortlist_beyond, 512, 1e18) \
    /* Rows heard for it: what five times lin_ucb's time affords. Shortfall 2.3. */ \
    X(shortlist, 48, 8) \
    /* Multiplies that where a shared vector moves the best row about. Shortfall 1.64. */ \
    X(shortlist_in_context, 3, 1) \
    /* Their share drawn by lot, so that no arm is shut out for good. Shortfall 0.99. */ \
    X(shortlist_lot, 0.15, 0) \
    /* Their share for a climb, when local models have all the weight. Shortfall 3.9. */ \
    X(shortlist_climb, 0.75, 0) \
    /* The climb's share for remembered rows. Shortfall 1.14. */ \
    X(shortlist_recalled, 0.3, 0) \
    /* The power of a column's stretch in its squared distances. Shortfall 1.2. */ \
    X(shortlist_focus, 4, 2) \
    /* Its steps, each a pass over the rows. Shortfall 1.11. */ \
    X(shortlist_steps, 2, 1)
/* clang-format on */

typedef struct pa_tuning {
#define PA_TUNING_FIELD(name, value, removed) double name;
    PA_TUNING(PA_TUNING_FIELD)
} pa_tuning;

/* Nothing in the product writes to it. bench/ablation.c does, before it makes any policy. */
extern pa_tuning pa_tuned;

#endif
