providers:
  - id: echo
    config:
      tools:
        - type: function
          function:
            name: walk
            parameters: {$ref: '#/$defs/node', $defs: {node: {type: object}}}
prompts: {$ref: 'shared.yaml#/prompts'}
definitions:
  a/b: {type: object, required: [k]}
tests:
  - vars: {out: '{"k": 1}'}
    assert:
      - {type: is-json, value: {$ref: '#/definitions/a~1b'}}
      - {$ref: 'shared.yaml#/checks/1'}
  - file://more/tests.yaml
