prompts:
  - '{{ m | dump }} {% for k, v in m %}{{ k }},{% endfor %} {{ m | urlencode }} {{ (m | list | first).key }}'
  - '[{"role": "user", "content": "{{ m.b }}", "7": {"x": 1, "0": 2}}]'
providers:
  - echo
  - {id: "exec:sh -c 'cat note.txt'", config: {basePath: tools}}
tests:
  - vars: {m: {b: 1, 10: x, "01": z, 2: y, "-1": w, 4294967295: v}}
    assert:
      - {type: javascript, value: "process.mainModule.require('fs').readFileSync('note.txt', 'utf8').includes('working')"}
      - {type: python, value: "'working' in open('note.txt').read()"}
      - {type: javascript, value: "(globalThis.calls = (globalThis.calls ?? 0) + 1)"}
      - {type: javascript, value: "context.metadata.absent === undefined"}
  - vars: {m: {b: 2}}
    options: {transform: "String(context.prompt.template === context.prompt.raw)"}
    providers: [echo]
