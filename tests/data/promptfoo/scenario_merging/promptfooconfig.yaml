providers: [echo]
prompts: ['{{a}}']
defaultTest: {description: dd, assert: [{type: contains, value: d}], vars: {z: 1}}
scenarios:
- {config: [{vars: {a: 1}, assert: [{type: contains, value: c}], options: {prefix: c, suffix: c}}], tests: [{assert: [{type: contains, value: t}], options: {prefix: t}}]}
- {config: [{vars: {a: 2}}], tests: [{vars: {}, options: {disableDefaultAsserts: true}}]}
- file://s.yaml
