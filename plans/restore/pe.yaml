description: Install the backup's version of PE on the primary, and restore the backup onto it, as PE's manual has it.
private: true

parameters_from: pecdm::parameters::install
parameters:
  machines: {type: Hash}
  backup:
    type: Hash
    description: What pecdm::checked_backup gave.

steps:
  - name: primary_files
    description: The files of a backup that belong on the primary.
    eval: [pe_backup.tgz, secrets.tar.gz]

  - include: pecdm::restore::prepare
    description: Look at the nodes, send the backup, and only then clear the primary.

  - name: fresh
    description: Install PE, with a CA of its own that nothing trusts.
    when: $prepare.ok and $settings['restored'] == false
    plan: pecdm::restore::install
    forward: true
    parameters: {settings: $settings}

  - name: restore
    description: Restore the backup and the secret keys.
    task: pecdm::restore_pe
    targets: $primary_node
    parameters:
      id: $settings['id']
      parts: $parts
      database_apart: $database_nodes.size > 0
    check: {with: {action: check}}
    timeout: 24h

  - name: finish
    description: Make the restored CA safe to use. A dry run cannot look at a machine as it would be by now, and so ends here.
    when: $restore.ok
    plan: pecdm::restore::finish
    parameters: {settings: $settings}

return: $restore.ok
