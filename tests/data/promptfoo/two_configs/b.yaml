providers: [echo]
prompts: ['2 {{a}}', '1 {{a}}']
defaultTest: {assert: [{type: contains, value: 'x'}]}
tests: [{vars: {a: y}}]
