description: Give new database nodes PuppetDB's data, from the other side's database node or else from a backup.
private: true

parameters:
  empty: {type: 'Array[Target]'}
  sources:
    type: Array[Target]
    description: The database node that has the data, or nothing. Its var idle_since is set if its side has no server.

steps:
  - name: backup
    description: With no other side, find the backup to use and verify that. If that side has lost its server, look for a newer backup.
    when: $sources.all |$node| { $node.vars['idle_since'] != undef }
    eval: |
      pecdm::database_backup($sources.map |$node| { $node.vars['idle_since'] })

  - name: source
    description: The other side's database node, unless the backup is used.
    eval: |
      if $backup == undef { $sources } else { [] }

  - name: prove
    description: Check the other side's database. It must be well, and know the deployment's nodes.
    task: pecdm::database
    targets: $source
    parameters: {action: prove}
    readonly: true
    timeout: 10m

  - name: copy
    description: Name a copy of it on this machine.
    eval: |
      if $source.empty { $backup } else { pecdm::database_copy($empty.map |$node| { $node.name }) }

  - name: pack
    description: Dump the other side's database. It goes on working meanwhile.
    task: pecdm::pack
    targets: $source
    parameters:
      name: $copy['name']
      holds: database
    check: {with: {action: check}}
    timeout: 24h

  - name: fetch
    description: Bring the dump to this machine.
    task: pecdm::fetch_backup
    targets: $source
    parameters:
      draft: $copy['draft']
    check: {with: {action: check}}
    timeout: 48h

  - name: verify
    description: Verify the dump.
    when: $source.size > 0
    task: pecdm::verify_backup
    targets: localhost
    parameters:
      draft: $copy['draft']
    check: {with: {action: check}}
    timeout: 48h

  - name: send
    description: Send the dump to the new nodes.
    when: $copy != undef
    task: pecdm::send_backup
    targets: $empty
    parameters:
      location: $copy['location']
      files: [puppetdb.dump]
      name: database
    check: {with: {action: check}}
    timeout: 48h

  - name: load
    description: Load the dump. It goes in one transaction, and only into a database that has no tables.
    task: pecdm::database
    targets: $empty
    parameters:
      load: $copy != undef
    check: {with: {action: check}}
    timeout: 48h

  - name: clear
    description: Remove the dump from the nodes.
    task: pecdm::backup_files
    targets: $source + $empty
    check: {with: {action: check}}
    timeout: 30m
