description: Let more SSH keys log in to the machines that pecdm::machines returned, and remove those that are no longer listed.

parameters:
  machines:
    type: Hash
  keys:
    type: 'Array[Pattern[/\A[^\n]* AAAA[^\n]*\n?\z/]]'
    description: Public keys, each a line as in a .pub file.

steps:
  - name: ssh
    description: Wait for SSH.
    wait: $machines['boot_time']
    targets: $machines['nodes']

  - name: authorize
    description: Put the team's keys in authorized_keys.
    task: pecdm::authorized_keys
    targets: $machines['nodes']
    parameters:
      user: $target.user
      keys: $keys.join("\n")
    check: {with: {action: check}}
    timeout: 2m
