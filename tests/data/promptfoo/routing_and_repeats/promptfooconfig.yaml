providers: [{id: echo, label: e1, prompts: [g]}, {echo: {label: e2}}, file://prov.yaml]
prompts: [{raw: '1 {{a}} {{saved}}', label: 'g:one'}, {raw: '2 {{a}}', label: 'h'}]
defaultTest: {metadata: {d: 1}, description: dd, options: {prefix: P}, providers: [e1, e2]}
evaluateOptions: {repeat: 2}
scenarios:
- config: [{vars: {a: s}, threshold: 0.2, metadata: {c: 1}, description: cd, options: {suffix: S}}]
  tests: file://st.yaml
tests:
- {vars: {a: [p, q]}, options: {storeOutputAs: saved}}
- {vars: {a: r}, provider: {id: echo, label: own, transform: 'output+"T"'}, providers: ['e*']}
- {vars: {a: t}, providerOutput: {k: 1}, options: {repeat: 1}, providers: [e3]}
- {vars: {a: u}, providerOutput: '', options: {repeat: 1}, providers: [e3]}
- {vars: {a: v}, prompts: [h], providers: []}
- {vars: {a: w}, prompts: [h]}
- {path: file://gen.py:make, config: {n: 1}}
- file://gen.js
