description: Look at the nodes, send the backup, and only then clear the primary.

steps:
  - name: expected
    description: Work out what each node needs for its role.
    eval: |
      pecdm::with_needs($machines, pick($parameters['extra_peadm_params'], {}))

  - name: ssh
    description: Wait for SSH.
    wait: $machines['boot_time']
    targets: $machines['primary']

  - name: preflight
    description: Check that the machine is fit. That covers its platform, disk space, programs and name lookups.
    when: $target.vars['role'] == 'primary'
    task: pecdm::preflight
    targets: $expected
    parameters: $target.vars['preflight']
    readonly: true
    timeout: 2m

  - name: survey
    description: Read what each node has. That includes what it has heard from the CA. One that is down does not hold the primary back.
    when: $target.facts['running']
    task: pecdm::survey
    targets: $expected
    parameters:
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: settings
    description: >-
      Compare the nodes with the backup. Stop if one is of another CA, or if something would be overwritten that --allow-replace
      does not name.
    eval: |
      pecdm::restore_settings($machines, $parameters, $survey, $backup, pecdm::may_replace())

  - include: pecdm::nodes
    description: Name the groups of nodes.

  - name: parts
    description: Whether the backup is of the CA alone, is whole, or is whole and has a later one of the CA beside it.
    eval: |
      if $backup['data']['scope'] == 'ca' { 'ca' } elsif $backup['ca']['name'] == $backup['data']['name'] { 'all' } else { 'apart' }

  - name: begin
    description: Record that the deployment is restoring, and all that is known to have been revoked.
    chore: |
      pecdm::begin_restore($settings, $backup)

  - name: send_ca
    description: Send the backup that has the CA. See that it has arrived intact.
    when: $settings['restored'] == false
    task: pecdm::send_backup
    targets: $primary_node
    parameters:
      location: $backup['ca']['location']
      files: $primary_files
      name: ca
    check: {with: {action: check}}
    timeout: 48h

  - name: send_data
    description: Send the backup that has the data. It may be the same one.
    when: $settings['restored'] == false and $parts == 'apart'
    task: pecdm::send_backup
    targets: $primary_node
    parameters:
      location: $backup['data']['location']
      files: $primary_files
      name: data
    check: {with: {action: check}}
    timeout: 48h

  - name: prepare
    description: Clear the primary. Clear too any of PE's nodes that has another version. A copy of a CA that is there stays on the machine.
    task: pecdm::prepare
    targets: $settings['to_prepare']
    parameters:
      id: $settings['id']
      edition: $machines['edition']
      clear: $target.facts['cleared']
      stale: $target.facts['stale']
    check: {with: {action: check}}
    timeout: 1h
