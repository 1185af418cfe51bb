providers: [echo]
tests: [{vars: {prompt: hi}}]
