env:
  type: Stack
  subenvs:
    - {type: Choice, options: [p, q], options_available: [1, q]}
    - {type: Stack, subenvs: [{type: Constant, state: [4, 0.5]}, {type: Scrabble, letters: AB, max_length: 2}]}
    - {type: ContinuousCube, n_dim: 2, n_comp: 2, min_incr: 0.3}
  constraints:
    - {when: {stage: 0, is: p}, then: {stage: [1, 0], state: [1, 2]}}
    - {when: {stage: 0, in: [q, [1]]}, then: {stage: [1, 1], letters: [B]}}
    - {when: {stage: [1, 1], is: A}, then: {stage: 2, ignored_dims: [true, 0]}}
reward:
  type: product
  terms: [{type: weights, values: [2, 1]}, {type: corners, stage: 2}, {type: scrabble, words: [ab], transform: shift}]
train: {loss: db, replay_size: 2, random_action_prob: 0.5}
