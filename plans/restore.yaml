description: Bring a primary back from a backup, and reconnect the other nodes. The other parameters are provision's.

parameters_from: pecdm::parameters::provision
parameters:
  from:
    type: Optional[String[1]]
    optional: true
    description: A backup's name or folder, or a folder or s3://BUCKET/PREFIX that holds backups. By default the deployment's newest.

steps:
  - name: backup
    description: Read all of the backup. Stop if it is damaged or cannot be decrypted.
    eval: |
      pecdm::checked_backup($from)

  - name: machines
    description: Prepare the machines. Make the primary's if it is gone, or all those of a new deployment.
    plan: pecdm::machines
    forward: true

  - include: pecdm::before_install
    description: Run the plan in before_install.

  - name: primary
    description: Restore the primary. It first gets the backup's version.
    plan: |
      if $edition == 'open' { 'pecdm::restore::open' } else { 'pecdm::restore::pe' }
    forward: true
    parameters: {machines: $machines, backup: $backup}

  - name: pe
    description: Reconnect and verify the other nodes. This is all that provision does, so it builds those that are missing too.
    when: $primary
    plan: |
      if $edition == 'open' { 'pecdm::install_open' } else { 'pecdm::install' }
    forward: true
    parameters: {machines: $machines}

  - name: save
    description: Save the CA. With backup_to, it is kept as it is now.
    when: $primary and $backup_to != undef
    plan: pecdm::take_backup
    parameters: {machines: $machines, to: $backup_to, scope: ca, only_changed: true}

  - name: end
    description: Record that the restore has ended.
    chore: |
      pecdm::end_recovery(false)

  - name: after
    description: Run the plan in after_install. It is a job of its own.
    when: $after_install != undef and $primary
    plan: $after_install
    job: after_install
    targets: $machines['nodes']

return: $pe
