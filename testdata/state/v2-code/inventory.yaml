config: {transport: local}
targets: [{name: a}, {name: b}]
