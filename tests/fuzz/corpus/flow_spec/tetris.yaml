env: {type: Tetris, width: 3, height: 4, pieces: [O, L, I], rotations: [0, 180], allow_redundant_rotations: true}
reward: {type: sum, terms: [tetris, {type: uniform, transform: exponential, beta: -2}]}
train: {loss: forward_looking, temperature: 2}
