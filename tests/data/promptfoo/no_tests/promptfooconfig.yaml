providers: [echo]
prompts: hello {{a}}
defaultTest: {vars: {a: 1}, assert: [{type: contains, value: zz}]}
