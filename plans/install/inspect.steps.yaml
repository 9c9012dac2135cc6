description: Reach the nodes in $expected, and find out what they already have. Nothing is changed.

steps:
  - name: offer
    description: Have the parameters remembered at the first change, so that a plain provision can go on from a failure.
    eval: |
      pecdm::offer($parameters)

  - name: ssh
    description: Wait for SSH.
    wait: $machines['boot_time']
    targets: $expected

  - name: preflight
    description: Check that each machine is fit. That covers its platform, disk space, programs and name lookups.
    task: pecdm::preflight
    targets: $expected
    parameters: $target.vars['preflight']
    readonly: true
    timeout: 2m

  - name: survey
    description: Read what each node has. That is what is installed, and its certificate. In a dry run some may not exist yet.
    when: $target.facts['running']
    task: pecdm::survey
    targets: $expected
    parameters:
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    timeout: 2m
