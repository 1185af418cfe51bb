providers: [{id: echo, transform: 'output + " provider:" + context.vars.a'}]
prompts: ['{{a}} {{b}} {{n}}']
defaultTest:
  vars: {b: B}
  options: {transformVars: '({n: Object.keys(vars).join("") + [].concat(vars.a).length})'}
  providerOutput: not inherited
tests:
  - {vars: {a: [p, q]}, options: {transform: 'output + " test:" + context.prompt.label'}}
  - {vars: {a: file://doc.txt}, options: {postprocess: output.length}}
  - {vars: {a: z}, options: {transform: file://change.py}}
  - {vars: {a: z}, options: {transform: 'file://change.js:shout', transformVars: '({n: ["x", "y"]})'}}
  - {vars: {a: z}, options: {transform: '""'}}
  - {vars: {a: z}, options: {transform: 'null'}}
  - {vars: {a: z}, options: {transform: 'false'}, assert: [{type: equals, value: 'false'}]}
  - {vars: {a: z}, providerOutput: canned}
