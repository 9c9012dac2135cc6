description: Upgrade the replica, with its database node and its compilers. Without a replica there is no such side.

steps:
  - name: other_compiler_nodes
    description: The compilers on the replica's side.
    eval: $compiler_nodes.filter |$node| { $node.vars['side'] != $primary_node.vars['side'] }

  - name: other_database_nodes
    description: On xlarge, the replica's database node.
    eval: $database_nodes.filter |$node| { $node.vars['side'] != $primary_node.vars['side'] }

  - name: stop_other_compilers
    description: Stop PuppetDB on this side's compilers. There is no need if the replica is done already.
    when: $target.facts['outdated'] and $replica_nodes.any |$node| { $node.facts['outdated'] }
    command: systemctl stop pe-puppetdb
    targets: $other_compiler_nodes
    check: '! systemctl is-active --quiet pe-puppetdb'
    timeout: 10m

  - name: other_database
    description: Upgrade the replica's database node. That runs the new installer.
    when: $due
    task: pecdm::install
    targets: $other_database_nodes
    parameters: {version: $version, mode: upgrade}
    check:
      with:
        action: check
        units: $target.vars['installed_units']
    repair:
      with:
        action: repair
        units: $target.vars['installed_units']
        limit: $puppet_timeout
    timeout: 12h

  - name: other_database_run
    description: Run Puppet on the database node. It gives the compilers back the access that the installer dropped.
    when: $due
    task: pecdm::puppet
    targets: $other_database_nodes
    parameters:
      limit: $puppet_timeout
    watch: [other_database]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: primary_run
    description: Run Puppet on the primary. It must have taken in all of that before it upgrades the replica.
    when: $due and $replica_nodes.size > 0
    task: pecdm::puppet
    targets: $primary_node
    parameters:
      limit: $puppet_timeout
      units: $target.vars['catalog_units']
    watch: [classify, other_database, primary]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: set_aside
    description: Set aside PuppetDB's delete-reports tool. On the replica it would stop the upgrade.
    when: $target.facts['outdated']
    task: pecdm::delete_reports
    targets: $replica_nodes
    parameters: {aside: true}
    check: {with: {action: check}}
    timeout: 5m

  - name: replica
    description: Upgrade the replica. The primary does it through the orchestrator.
    when: $due and $replica_nodes.size > 0
    task: pecdm::upgrade_nodes
    targets: $primary_node
    parameters:
      kind: replica
      names: $replica_nodes.map |$node| { $node.name }
      version: $version
    check:
      with:
        action: check
        current: $up_to_date
    timeout: 12h

  - name: put_back
    description: Put back PuppetDB's delete-reports tool.
    when: $due
    task: pecdm::delete_reports
    targets: $replica_nodes
    parameters: {aside: false}
    check: {with: {action: check}}
    timeout: 5m

  - name: other_compilers
    description: Upgrade this side's compilers. The primary does it.
    when: $due and $other_compiler_nodes.size > 0
    task: pecdm::upgrade_nodes
    targets: $primary_node
    parameters:
      kind: compiler
      names: $other_compiler_nodes.map |$node| { $node.name }
      version: $version
    check:
      with:
        action: check
        current: $up_to_date
    timeout: 12h
