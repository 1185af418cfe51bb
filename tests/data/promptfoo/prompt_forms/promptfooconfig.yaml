providers: [echo]
prompts:
  - p/note.md
  - file://p/lines.jsonl
  - file://p/table.csv
  - file://p/column.csv
  - file://p/whole.js
  - file://p/parts.cjs:chat
  - file://p/program.py
  - file://p/parts.py:chat
  - file://p/parts.py:broken
  - {id: file://p/two.txt, label: two}
  - {id: named, raw: 'raw {{x}}'}
  - {id: 'only an id {{x}}'}
  - {label: from raw, raw: file://p/note.md}
  - file://p/includes.json
  - file://p/unquoted.yaml
  - file://p/not_json_yet.json
  - file://p/loop.json
  - file://p/one*.txt
  - '{"{{x}}": "{{x}}", "n": [1.0, 1e21, null]}'
  - '"{{x}}"'
  - '42'
tests:
  - vars: {x: 'a"b', list: [1, 2]}
  - vars: {x: plain}
    options: {prefix: '<{{x}} ', suffix: '>'}
