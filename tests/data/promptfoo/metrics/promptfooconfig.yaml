providers: [echo, {id: echo, label: loud, transform: output.toUpperCase()}]
prompts: ['{{a}}']
derivedMetrics:
  - {name: f1, value: 2 * hit / (2 * hit + miss)}
  - {name: each, value: '(hit + miss) / __count - -2 + f1 + 1e-3'}
  - {name: absent, value: hit + nosuchmetric}
tests:
  - vars: {a: cat}
    assert: [{type: contains, value: c, metric: hit, weight: 2}, {type: icontains, value: t, metric: hit}]
  - vars: {a: dog}
    assert: [{type: contains, value: o, metric: miss}, {type: icontains, value: d, metric: 'for_{{a}}'}]
  - vars: {a: owl}
    threshold: 0.9
    assertScoringFunction: file://score.js
    assert: [{type: contains, value: o, metric: miss}, {type: contains, value: z}]
  - vars: {a: emu}
    assertScoringFunction: file://score.py:score
    assert: [{type: icontains, value: e, metric: miss}]
