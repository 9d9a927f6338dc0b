env: {type: Stack, subenvs: [{type: Spins, n_dim: 1, length: 2}, {type: ContinuousTorus, n_dim: 1}]}
reward:
  type: product
  terms: [ising, {type: table, stage: 0, objects: ["+-", [1, 1]], values: [1, 2], otherwise: 0.5, scale: max}]
