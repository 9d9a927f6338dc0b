env:
  type: SetFix
  subenvs:
    - {type: Choice, n_options: 2}
    - {type: Sequence, letters: AC, max_length: 2, grow: both}
    - {type: SetFlex, max_elements: 2, can_alternate_subenvs: false, envs_unique: [{type: Torus, n_dim: 1}]}
  constraints: [{when: {stage: 0, is: 1}, then: {stage: 1, letters: A}}]
reward: uniform
