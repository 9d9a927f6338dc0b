env: {type: ContinuousCube, n_dim: 1, epsilon: 1e-3, beta_params_min: 0.1, random_distr_params: {beta_alpha: 0.5, bernoulli_eos_prob: 0}}
reward: corners
train: {loss: vargrad, backward: uniform}
