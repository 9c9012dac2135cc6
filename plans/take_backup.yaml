description: Take a backup of the machines that pecdm::machines returned. Return its location, or undef if none was needed.
private: true

parameters_from: pecdm::backup
parameters:
  machines: {type: Hash}
  only_changed:
    type: Boolean
    default: false
    description: Take none if the CA is as the last backup has it.

steps:
  - name: survey
    description: Read what the servers have. That is the primary and its database node, and a replica that has been promoted must show too.
    when: $target.facts['running'] and $target.vars['role'] in ['primary', 'replica', 'database']
    task: pecdm::survey
    targets: |
      pecdm::with_needs($machines)
    parameters:
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: source
    description: Work out which nodes hold what is wanted. Stop unless the primary is there, with its CA.
    eval: |
      pecdm::backup_source($machines, $survey, $scope)

  - name: ca
    description: Read how the CA stands.
    when: $source['nodes'].size > 0
    task: pecdm::ca_digest
    targets: $machines['primary']
    readonly: true
    timeout: 10m

  - name: backup
    description: Name the backup, or go on with one that was cut short in the last six hours.
    chore: |
      pecdm::begin_backup($to, $scope, $only_changed, $source['about'] + {'ca_digest' => $ca.first['digest']})

  - name: pack
    description: Pack the files and dump the databases. They go in a private folder on each of those nodes.
    when: $backup != undef
    task: pecdm::pack
    targets: $source['nodes']
    parameters:
      name: $backup['name']
      scope: $scope
      holds: $target.vars['holds']
    check: {with: {action: check}}
    timeout: 24h

  - name: fetch
    description: Fetch the backup. It goes to the folder or the bucket, and is encrypted on the way if there is a key.
    when: $backup != undef
    task: pecdm::fetch_backup
    targets: $source['nodes']
    parameters:
      draft: $backup['draft']
    check: {with: {action: check}}
    timeout: 48h

  - name: verify
    description: Verify the backup. All of it is read back, and only then is the manifest written that makes it a backup.
    when: $backup != undef
    task: pecdm::verify_backup
    targets: localhost
    parameters:
      draft: $backup['draft']
    check: {with: {action: check}}
    timeout: 48h

  - name: clear
    description: Remove the backup's files from the nodes.
    task: pecdm::backup_files
    targets: $source['nodes']
    watch: [pack]
    check: {with: {action: check}}
    timeout: 30m

  - name: finished
    description: Record that there is no backup to go on with.
    when: $backup != undef
    chore: |
      pecdm::end_backup()

  - name: prune
    description: Remove the oldest backups. That waits until as many as are to be kept have been verified.
    when: $backup != undef and $keep != undef
    task: pecdm::prune_backups
    targets: localhost
    parameters:
      draft: $backup['draft']
      keep: $keep
    check: {with: {action: check}}
    timeout: 48h

return: |
  if $backup == undef { undef } else { $backup['location'] }
