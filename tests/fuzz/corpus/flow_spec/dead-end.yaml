type: Stack
subenvs: [Choice, {type: Choice, options: ["a; b", c], source_readable: x}, {type: Choice, kind: other}]
constraints: [{when: {stage: 0, is: 1}, then: {stage: 1, options: []}}]
