description: Make the restored CA safe to use, and leave nothing of the backup on the primary.
private: true

parameters:
  settings: {type: Hash}

steps:
  - include: pecdm::nodes
    description: Name the groups of nodes.

  - include: pecdm::catch_up_ca
    description: Tell the CA what has happened since the backup.

  - name: certificate
    description: >-
      Give the primary a new certificate. It needs one if the backup has none for its name, or one that is revoked or has expired.
    task: pecdm::primary_certificate
    targets: $primary_node
    parameters:
      certname: $target.name
      alt_names: $settings['alt_names']
      unit: $settings['ca']['unit']
    check: {with: {action: check}}
    timeout: 1h

  - name: clear
    description: Remove the backup's files.
    task: pecdm::backup_files
    targets: $primary_node
    check: {with: {action: check}}
    timeout: 30m
