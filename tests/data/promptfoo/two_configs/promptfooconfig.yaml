providers: [echo]
prompts: ['1 {{a}}']
defaultTest: {assert: [{type: contains, value: '1'}]}
tests: [{vars: {a: x}}]
