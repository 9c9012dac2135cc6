description: Upgrade the primary, with its database node and its compilers. If there is a replica, its side serves the agents meanwhile.

steps:
  - name: begun
    description: Record that the upgrade has begun, with its parameters for whoever resumes it.
    when: $due
    chore: |
      pecdm::begin_upgrade($parameters)

  - name: pause
    description: Stop the agents, and mark the nodes. They are being upgraded, so until the end provision leaves the deployment alone.
    when: $due
    task: pecdm::upgrading
    targets: $pe_nodes
    parameters:
      version: $version
    check: {with: {action: check}}
    timeout: 10m

  - name: pe_conf
    description: Update pe.conf. It gets what the installer needs, and the operator's settings.
    when: $target.facts['outdated']
    task: pecdm::pe_conf
    targets: $installer_nodes
    parameters:
      set: $settings['conf'][$target.name]
    check: {with: {action: check}}
    timeout: 5m

  - name: own_compiler_nodes
    description: The compilers on the primary's side.
    eval: $compiler_nodes.filter |$node| { $node.vars['side'] == $primary_node.vars['side'] }

  - name: own_database_nodes
    description: On xlarge, the primary's database node.
    eval: $database_nodes.filter |$node| { $node.vars['side'] == $primary_node.vars['side'] }

  - name: up_to_date
    description: The names of the nodes that already have the new version.
    eval: $pe_nodes.filter |$node| { !$node.facts['outdated'] }.map |$node| { $node.name }

  - name: stop_own_compilers
    description: >
      Stop PuppetDB on this side's compilers. Their database is about to change. Once the primary
      is done they are left alone, since they may be in the middle of their own upgrade.
    when: $primary_node.facts['outdated'] and $target.facts['outdated']
    command: systemctl stop pe-puppetdb
    targets: $own_compiler_nodes
    check: '! systemctl is-active --quiet pe-puppetdb'
    timeout: 10m

  - name: own_database
    description: Upgrade the primary's database node. That runs the new installer.
    when: $due
    task: pecdm::install
    targets: $own_database_nodes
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

  - name: primary
    description: Upgrade the primary. That runs the new installer.
    when: $due
    task: pecdm::install
    targets: $primary_node
    parameters: {version: $version, mode: upgrade}
    check:
      with:
        action: check
        units: $target.vars['catalog_units']
    repair:
      with:
        action: repair
        units: $target.vars['catalog_units']
        limit: $puppet_timeout
    timeout: 12h

  - name: own_database_run
    description: Run Puppet on the database node. It gives the compilers back the access that the installer dropped.
    when: $due
    task: pecdm::puppet
    targets: $own_database_nodes
    parameters:
      limit: $puppet_timeout
    watch: [primary]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: primary_runs
    description: Run Puppet twice on the primary. That is how the new PE finishes configuring itself.
    when: $due
    task: pecdm::puppet
    targets: $primary_node
    parameters:
      runs: 2
      limit: $puppet_timeout
      units: $target.vars['catalog_units']
    watch: [primary]
    check: {with: {action: check}}
    repair: {with: {runs: 1}}
    timeout: 6h

  - name: still_primary_again
    description: Check again that there has been no failover. The console may have been down the first time.
    when: $resumed
    task: pecdm::roles
    targets: $primary_node
    parameters:
      primary: $target.name
      resumed: true
    readonly: true
    timeout: 2m

  - name: classify
    description: Put back the node groups. The installer may have changed them.
    when: $due
    task: pecdm::classify
    targets: $primary_node
    parameters:
      topology: $settings['topology']
    check: {with: {action: check}}
    timeout: 10m

  - name: token_again
    description: Log in again. The token may have run out, in an upgrade that is resumed.
    when: $due
    task: pecdm::token
    targets: $primary_node
    parameters:
      login: $settings['login']
    check:
      task: pecdm::token
      parameters: {action: check}
    timeout: 10m

  - name: own_compilers
    description: Upgrade this side's compilers. The primary does it through the orchestrator.
    when: $due and $own_compiler_nodes.size > 0
    task: pecdm::upgrade_nodes
    targets: $primary_node
    parameters:
      kind: compiler
      names: $own_compiler_nodes.map |$node| { $node.name }
      version: $version
    check:
      with:
        action: check
        current: $up_to_date
    timeout: 12h

  - name: own_compilers_serving
    description: Wait until the compilers serve again. The other side is about to stop.
    when: $due
    task: pecdm::services
    targets: $own_compiler_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h
