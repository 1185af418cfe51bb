providers: [echo]
prompts: ['{{a}}|{{b}}']
defaultTest: {vars: {b: default}}
tests: [file://cases.csv, file://thresholds.csv]
