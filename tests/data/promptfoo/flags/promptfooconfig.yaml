providers: [echo, {id: echo, label: second, transform: output + '!'}]
prompts: {file://a.txt: first, 'inline {{a}} {{d}}': second, 'left out': third}
defaultTest: {vars: {d: default}}
tests:
  - {description: alpha, vars: {a: [x, y]}, metadata: {kind: unit}}
  - {description: beta, vars: {a: 2, d: own}, metadata: {kind: [slow, unittest]}}
  - {description: gamma, vars: {a: 3}, metadata: {kind: slow}}
  - {description: omicron, vars: {a: 4}, metadata: {kind: unit}}
  - {description: delta, vars: {a: 5}, metadata: {kind: smoke}}
  - {description: zeta, vars: {a: 6}, metadata: {kind: smoke}}
