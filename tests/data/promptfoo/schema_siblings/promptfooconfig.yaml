providers: [echo]
prompts: ['{{out}}']
tests:
  - vars: {out: ['{"a": [1]}', '{"a": [1, 2]}', '{"a": 1}']}
    assert: [{type: is-json, value: file://schema.json}]
  - vars: {out: ['{"a": [1]}', '{"a": [1, 2]}']}
    assert: [{type: not-contains-json, value: file://schema.json}]
