[{config: [{vars: {a: 3}}], tests: [{vars: {}}]}]
