description: On xlarge, install the database nodes, and give the data back to one that was lost.

steps:
  - name: new_databases
    description: The database nodes that still have to be installed.
    eval: $database_nodes.filter |$node| { !$node.facts['installed'] }

  - name: pause_clients
    description: Stop PuppetDB while its database is rebuilt. Nothing may write there before its data are back.
    when: $target.facts['awaits_data']
    task: pecdm::stop_services
    targets: $pe_nodes
    parameters:
      names: [puppet, pe-puppetdb]
    check: {with: {action: check}}
    timeout: 10m

  - name: mark_empty
    description: Mark a rebuilt database node as empty. Otherwise a rerun would take it for one that has the data.
    when: $target.facts['needs_data']
    task: pecdm::database
    targets: $database_nodes
    parameters: {action: mark}
    check: {with: {action: check_marked}}
    timeout: 2m

  - name: old_databases
    description: Revoke earlier database nodes' certificates. They had the names that the new ones have.
    when: $new_databases.size > 0
    task: pecdm::revoke
    targets: $primary_node
    parameters:
      names: $new_databases.filter |$node| { $node.facts['empty'] }.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 5m

  - name: autosign
    description: Have the CA sign the database nodes at once. Their installer waits for that.
    when: $new_databases.size > 0
    task: pecdm::autosign
    targets: $primary_node
    parameters:
      names: $new_databases.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 5m

  - name: databases
    description: Install PE on the database nodes.
    task: pecdm::install
    targets: $database_nodes
    parameters:
      version: $version
    protect: true
    check:
      with:
        action: check
        units: $target.vars['installed_units']
    repair:
      with:
        action: repair
        units: $target.vars['installed_units']
        limit: $puppet_timeout
    timeout: 2h

  - name: adopt
    description: Mark PE as installed. If someone else installed it, a later fault could otherwise make it look half done.
    task: pecdm::install
    targets: $installer_nodes
    parameters: {action: adopt}
    check: {with: {action: check_adopted}}
    timeout: 5m

  - name: end_autosign
    description: Stop the CA from signing by itself.
    when: $database_nodes.size > 0
    task: pecdm::autosign
    targets: $primary_node
    check: {with: {action: check}}
    timeout: 5m

  - name: refill
    description: Refill the empty databases. The data come from the other side, or else from a backup.
    when: $database_nodes.any |$node| { $node.facts['needs_data'] }
    plan: pecdm::refill
    parameters:
      empty: $database_nodes.filter |$node| { $node.facts['needs_data'] }
      sources: $database_nodes.filter |$node| { !$node.facts['needs_data'] }

  - name: moved
    description: The servers and compilers whose database node has come back under another name.
    eval: $pe_nodes.filter |$node| { $node.facts['database_moved'] }

  - name: reclassify
    description: Put the database node's new name in the node groups. Otherwise the next Puppet run would bring back the old one.
    when: $moved.size > 0
    task: pecdm::classify
    targets: $primary_node
    parameters:
      topology: $settings['topology']
    check: {with: {action: check}}
    timeout: 10m

  - name: moved_conf
    description: Put the database node's new name in pe.conf.
    when: $moved.size > 0
    task: pecdm::pe_conf
    targets: $primary_node
    parameters:
      set: $settings['roles_conf'][$target.name]
    check: {with: {action: check}}
    timeout: 5m

  - name: database_host
    description: Point PuppetDB at the new database node. No Puppet run can do that, since none works until it is done.
    task: pecdm::database_host
    targets: $moved
    parameters:
      host: $target.vars['database']
    check: {with: {action: check}}
    timeout: 10m

  - name: primary_access
    description: Let the restored primary into the databases. It has come back under another name.
    when: $target.facts['strayed']
    task: pecdm::access
    targets: $database_nodes
    parameters:
      database_clients: [$primary_node.name]
    check: {with: {action: check}}
    timeout: 5m
