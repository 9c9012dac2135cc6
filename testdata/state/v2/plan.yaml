parameters:
  targets: {type: TargetSpec}
  version: {type: Integer}
  token: {type: 'Sensitive[String]'}
steps:
  - {name: once, command: "echo once >>ran; printf $version", targets: $targets}
  - {name: large, command: 'echo large >>ran; seq 1000', targets: $targets}
  - {name: secret, command: 'echo secret >>ran; printf %s "$TOKEN"', env_vars: {TOKEN: $token}, targets: $targets}
  - {name: guarded, command: echo guarded >>ran, protect: true, targets: $targets}
  - {name: checked, plan: ./inner.yaml, check: test -e made, targets: $targets}
  - {name: caught, plan: ./inner.yaml, parameters: {code: 7}, catch_errors: true, targets: $targets}
  - {name: last, command: "test $target = a -o -e fixed", targets: $targets}
return:
  - $once.first['stdout']
  - $large.first['merged_output'].length
  - $secret.first['stdout'].length
  - $checked.first.target.name
  - $caught.kind
