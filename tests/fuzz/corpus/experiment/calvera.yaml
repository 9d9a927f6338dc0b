dataset: wheel
dataset_hparams: {num_samples: 50, delta: 0.8}
bandit: [lin_ts, neural_ucb]
comparison_key: bandit
network: linear
max_samples: 50
feedback_delay: 4
forward_batch_size: 2
data_sampler: sorted
data_strategy: sliding_window
bandit_hparams:
  window_size: 10
  selector: epsilon_greedy
seed: 42
device: cuda
