description: Install open-source Puppet's packages on the primary, and put the backup in place before any service starts.
private: true

parameters_from: pecdm::parameters::install_open
parameters:
  machines: {type: Hash}
  backup:
    type: Hash
    description: What pecdm::checked_backup gave.

steps:
  - name: primary_files
    description: The files of a backup that belong on the primary.
    eval: [ca.tar.gz, ssl.tar.gz, config.tar.gz, code.tar.gz, puppetdb.dump]

  - include: pecdm::restore::prepare
    description: Look at the nodes, send the backup, and only then stop the primary's services.

  - name: package_nodes
    description: The other nodes get theirs afterwards.
    eval: [$primary_node]

  - include: pecdm::install::packages
    description: Install the primary's packages.

  - name: restore
    description: Restore the backup. That puts back the configuration, the CA, the code and PuppetDB's database.
    task: pecdm::restore_open
    targets: $primary_node
    parameters:
      id: $settings['id']
      parts: $parts
      version: $backup['data']['version']
      certname: $target.name
    check: {with: {action: check}}
    timeout: 24h

  - name: finish
    description: Make the restored CA safe to use. A dry run cannot look at a machine as it would be by now, and so ends here.
    when: $restore.ok
    plan: pecdm::restore::finish
    parameters: {settings: $settings}

return: $restore.ok
