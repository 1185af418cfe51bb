{id: echo, label: e3, transform: "output+3"}
