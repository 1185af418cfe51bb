- vars: vars.yaml
  assert: [{type: contains, value: beside}]
- vars: {out: file://doc.txt}
