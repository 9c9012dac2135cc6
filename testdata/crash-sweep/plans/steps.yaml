steps:
  - name: counted
    command: 'echo >> logs/steps; grep -c "" logs/steps'
    targets: b
return: $counted.first['stdout']
