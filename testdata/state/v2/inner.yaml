parameters: {targets: {type: TargetSpec}, code: {default: 0}}
steps:
  - {name: make, command: "echo make >>ran; touch made; exit $code", targets: $targets}
return: $make
