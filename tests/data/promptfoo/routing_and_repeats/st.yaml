[{vars: {b: 1}, providers: [e1]}]
