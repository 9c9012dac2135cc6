description: Classify the nodes, and run Puppet until each has its role.

steps:
  - name: classify
    description: Set up the node groups. They give each node its role, by the extensions in its certificate.
    task: pecdm::classify
    targets: $primary_node
    parameters:
      topology: $settings['topology']
    check: {with: {action: check}}
    timeout: 10m

  - name: replica_access
    description: Let the new replica into its database. That is for xlarge, where its side has a database node.
    when: $new_replica.size > 0 and $target.vars['side'] != $primary_node.vars['side']
    task: pecdm::access
    targets: $database_nodes
    parameters:
      database_clients: [$replica_name]
    check: {with: {action: check}}
    timeout: 5m

  - name: replica
    description: Provision and enable the replica. The primary does it.
    when: $replica_nodes.size > 0
    task: pecdm::replica
    targets: $primary_node
    parameters:
      replica: $replica_name
    check:
      task: pecdm::replica_state
      parameters: {names: [$replica_name], wanted: enabled}
    timeout: 6h

  - name: catch_up_replica
    description: Upgrade a replica that an upgrade left out because its side had lost a machine, which has been rebuilt by now.
    when: $replica_nodes.any |$node| { $node.facts['left_behind'] }
    plan: pecdm::catch_up
    parameters:
      primary: $primary_node
      kind: replica
      nodes: $replica_nodes
      version: $version

  - name: reinitialize
    description: Have the replica copy the restored primary.
    when: $target.facts['stale_copy']
    task: pecdm::reinitialize
    targets: $replica_nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    timeout: 12h

  - name: replica_services
    description: Start the replica's services. Half of the compilers may depend on them.
    task: pecdm::services
    targets: $replica_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: catch_up_compilers
    description: Upgrade the compilers that an upgrade left out.
    when: $compiler_nodes.any |$node| { $node.facts['left_behind'] }
    plan: pecdm::catch_up
    parameters:
      primary: $primary_node
      kind: compiler
      nodes: $compiler_nodes.filter |$node| { $node.facts['left_behind'] }
      version: $version

  - name: add_compilers
    description: Add new compilers to a PE that was already classified.
    when: $new_compilers.size > 0 and $classified
    plan: pecdm::add_compilers
    parameters:
      primary: $primary_node
      pe_nodes: $pe_nodes
      joining: $new_compilers
      alt_names: $settings['alt_names']
      shared_files: $shared_files
      puppet_timeout: $puppet_timeout

  - name: ldap
    description: Connect the console to LDAP. The directory is the one in ldap_config.
    when: $settings['ldap'] != undef
    task: pecdm::ldap
    targets: $primary_node
    parameters:
      config: $settings['ldap']
    check: {with: {action: check}}
    timeout: 5m

  - name: report_compilers
    description: Run Puppet on the compilers first. After a restore, PE lets into its databases only those that PuppetDB knows.
    when: $settings['restoring']
    task: pecdm::puppet
    targets: $compiler_nodes
    parameters:
      limit: $puppet_timeout
    watch: [first_runs, classify]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet
    description: Run Puppet on the primary. It applies what has changed, and runs alone, since it may restart what other nodes' runs need.
    task: pecdm::puppet
    targets: $primary_node
    parameters:
      limit: $puppet_timeout
      units: $target.vars['catalog_units']
    watch: [keys, pe_conf, classify, replica, add_compilers, report_compilers]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet_on_peers
    description: Run Puppet on the primary's peers. They are the replica and the database nodes, and get the same changes.
    task: pecdm::puppet
    targets: $replica_nodes + $database_nodes
    parameters:
      limit: $puppet_timeout
    watch: [keys, pe_conf, classify, replica, add_compilers, report_compilers]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet_on_compilers
    description: Run Puppet on the compilers. On a first install this is the run that makes them compilers.
    task: pecdm::puppet
    targets: $compiler_nodes
    parameters:
      limit: $puppet_timeout
    watch: [pe_conf, classify, replica]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: services
    description: Start PE's services. Each of PE's nodes must run those of its role.
    task: pecdm::services
    targets: $pe_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: deploy
    description: Deploy the code. It is the environment in deploy_environment, from the control repository.
    when: $settings['environment'] != undef
    task: pecdm::deploy
    targets: $primary_node
    parameters:
      environment: $settings['environment']
    check: {with: {action: check}}
    timeout: 2h

  - name: agent
    description: Start the agent's service. Until now its runs would have been in the way. It stays stopped if final_agent_state says so.
    task: pecdm::agent_service
    targets: $pe_nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m
