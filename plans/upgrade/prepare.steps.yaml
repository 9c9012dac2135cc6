description: Verify the deployment and get the installer, with nothing stopped yet.

steps:
  - name: still_primary
    description: Check that there has been no failover. One may have come since the last attempt.
    when: $resumed
    task: pecdm::roles
    targets: $primary_node
    parameters:
      primary: $target.name
      resumed: true
    readonly: true
    timeout: 2m

  - name: healthy
    description: Check that every node is healthy.
    when: $resumed == false
    task: pecdm::health
    targets: $pe_nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
    readonly: true
    timeout: 5m

  - name: roles
    description: Ask PE which servers it has on record. They must be this deployment's.
    when: $resumed == false
    task: pecdm::roles
    targets: $primary_node
    parameters:
      primary: $target.name
      replica: $replica_name
    readonly: true
    timeout: 2m

  - name: replicating
    description: Check that the replica replicates.
    when: $resumed == false and $replica_nodes.size > 0
    task: pecdm::replication
    targets: $primary_node
    parameters:
      replica: $replica_name
    readonly: true
    timeout: 10m

  - name: room
    description: Check that each database has room. A newer PostgreSQL needs enough for a copy of it.
    when: $resumed == false and $settings['migrates_postgresql'] and $target.facts['outdated']
    task: pecdm::migration_room
    targets: $installer_nodes + $replica_nodes
    readonly: true
    timeout: 30m

  - name: token
    description: Log in as admin. A wrong password must show before anything is stopped.
    when: $resumed == false
    task: pecdm::token
    targets: $primary_node
    parameters:
      login: $settings['login']
    # A check has no use for the password.
    check:
      task: pecdm::token
      parameters: {action: check}
    timeout: 10m

  - name: upload
    description: Send the installer from this machine. That is for download_mode=bolthost or installer_tarball.
    when: $settings['source']['uploaded']
    plan: pecdm::upload
    parameters:
      source: $settings['source']
      to: $installer_nodes.filter |$node| { $node.facts['outdated'] }

  - name: download
    description: Get the new installer. Verify its signature and unpack it.
    when: $target.facts['outdated']
    task: pecdm::download
    targets: $installer_nodes
    parameters: $settings['source']['task']
    check: {with: {action: check}}
    timeout: 1h

  - name: licence
    description: Give the primary its licence. It comes first, since a newer installer may need a newer kind.
    when: $due and $settings['licence'] != undef
    task: pecdm::files
    targets: $primary_node
    parameters:
      files: $settings['licence']
    check: {with: {action: check}}
    timeout: 5m

  - name: backup
    description: Take a backup. Every node still has the old version.
    when: $backup_to != undef and $due and $resumed == false
    plan: pecdm::take_backup
    parameters: {machines: $machines, to: $backup_to}
