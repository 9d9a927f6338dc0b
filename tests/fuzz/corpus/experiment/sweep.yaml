dataset: [wheel, {name: synthetic_linear, label: easy, options: {n_features: 3}}]
policies:
  - random
  - &ucb {name: lin_ucb, label: bold, options: {exploration_rate: 2}}
  - {<<: *ucb, label: "shy"}
  - ts=lin_ts
set: {scale: standard, dataset.num_samples: 40}
sweep:
  lambda_: [0.1, 1e1]
feedback_delay: 2
shard: 1/2
