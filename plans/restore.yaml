description: Bring a primary back from a backup, and reconnect the other nodes. The other parameters are provision's.

parameters_from: pecdm::parameters::provision
parameters:
  from:
    type: Optional[String[1]]
    optional: true
    description: A backup's name or folder, or a folder or s3://BUCKET/PREFIX that holds backups. By default the deployment's newest.

steps:
  - name: backup
    description: Read all of the backup, and stop if it is damaged or cannot be decrypted.
    eval: |
      pecdm::checked_backup($from)

  - name: machines
    description: Make the primary's machine if it is gone, or all the machines of a new deployment.
    plan: pecdm::machines
    forward: true

  - include: pecdm::before_install
    description: Call the operator's own plan on them.

  - name: primary
    description: Install the backup's version on the primary, and restore the backup onto it.
    plan: |
      if $edition == 'open' { 'pecdm::restore::open' } else { 'pecdm::restore::pe' }
    forward: true
    parameters: {machines: $machines, backup: $backup}

  - name: pe
    description: Do all that provision does. That reconnects the nodes that are there, builds those that are not, and verifies them.
    when: $primary
    plan: |
      if $edition == 'open' { 'pecdm::install_open' } else { 'pecdm::install' }
    forward: true
    parameters: {machines: $machines}

  - name: save
    description: With backup_to, save the CA as it is now.
    when: $primary and $backup_to != undef
    plan: pecdm::take_backup
    parameters: {machines: $machines, to: $backup_to, scope: ca, only_changed: true}

  - name: end
    description: Record that the restore has ended.
    chore: |
      pecdm::end_recovery(false)

  - name: after
    description: Call the plan in after_install, as a job of its own.
    when: $after_install != undef and $primary
    plan: $after_install
    job: after_install
    targets: $machines['nodes']

return: $pe
