description: Point every node at a primary that has just been promoted, and verify them. Provision sees to those that are down.
private: true

steps:
  - name: machines
    description: Find the machines, in their new roles.
    plan: pecdm::find

  - include: pecdm::fence_former
    description: Keep any former primary fenced. Someone may have started it.

  - name: inventory
    description: Write the new roles in the Bolt inventory.
    when: |
      pecdm::remembered('write_inventory') != false
    chore: |
      pecdm::write_inventory($machines)

  - name: survey
    description: Read what each node is pointed at. Whatever took the primary may have taken others too.
    when: $target.facts['running']
    task: pecdm::survey
    targets: |
      pecdm::with_needs($machines)
    parameters:
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: settings
    description: Describe the nodes that have answered.
    eval: |
      pecdm::reconnect_settings($machines, $survey)

  - include: pecdm::nodes
    description: Name the groups of nodes.

  - name: puppet_timeout
    description: How long a Puppet run may take, as the deployment remembers it.
    eval: $settings['puppet_timeout']

  ### The new primary

  - include: pecdm::catch_up_ca
    description: Bring the new primary's CA up to date. Some changes may not have reached the replica.

  - name: services
    description: Start the new primary's services.
    task: pecdm::services
    targets: $primary_node
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: adopt
    description: Mark the new primary's PE as installed. No installer has run there.
    task: pecdm::install
    targets: $primary_node
    parameters: {action: adopt}
    check: {with: {action: check_adopted}}
    timeout: 5m

  - name: pe_conf
    description: Update the new primary's pe.conf. It must name itself, and its own database node.
    task: pecdm::pe_conf
    targets: $primary_node
    parameters:
      set: $settings['roles_conf'][$target.name]
    check: {with: {action: check}}
    timeout: 5m

  - name: classify
    description: Update the node groups. The compilers of the side that has no server now use the new primary's database.
    task: pecdm::classify
    targets: $primary_node
    parameters:
      topology: $settings['topology']
    check: {with: {action: check}}
    timeout: 10m

  - name: retire
    description: Revoke the old primary's certificate. It is removed from PuppetDB too.
    when: $settings['former'].size > 0
    task: pecdm::revoke
    targets: $primary_node
    parameters:
      names: $settings['former']
      purge: true
    check: {with: {action: check}}
    timeout: 30m

  - include: pecdm::install::repoint
    description: Point the other nodes at the new primary.

  - name: serving
    description: Record that the failover has ended, so that a node whose Puppet run fails does not keep provision from mending it.
    when: $machines['former'].size > 0
    chore: |
      pecdm::end_recovery($primary_node.facts['upgrading'])

  ### Puppet runs

  - name: puppet_on_primary
    description: Run Puppet on the new primary. It runs alone, since it may restart what other nodes' runs need.
    task: pecdm::puppet
    targets: $primary_node
    parameters:
      limit: $puppet_timeout
      units: $target.vars['catalog_units']
    watch: [pe_conf, classify, retire]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet_on_peers
    description: Run Puppet on the primary's peers. They are the database nodes, and an old primary that someone has made the replica.
    task: pecdm::puppet
    targets: $database_nodes + $replica_nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet_on_compilers
    description: Run Puppet on the compilers. It gives them their new CA server and their database.
    task: pecdm::puppet
    targets: $compiler_nodes
    parameters:
      limit: $puppet_timeout
    watch: [classify]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: compiler_services
    description: Start the compilers' services.
    task: pecdm::services
    targets: $compiler_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet_on_agents
    description: Run Puppet on the agents. It runs on each that was pointed anew, or whose last run failed.
    task: pecdm::puppet
    targets: $agent_nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: agent
    description: >-
      Start the agent's service. It stays stopped if final_agent_state says so. An agent that was pointed at
      the old primary counts as joining, and its Puppet run has ended that.
    when: $target.facts['upgrading'] == false and ($target.vars['role'] == 'agent' or $target.facts['joining'] == false)
    task: pecdm::agent_service
    targets: $nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m

  ### Verify

  - name: revocations
    description: Read the CA's revocation list.
    task: pecdm::revocations
    targets: $primary_node
    readonly: true
    timeout: 2m

  - name: known
    description: Keep that list, so that no restore lets the old primary in again.
    chore: |
      pecdm::note_ca($revocations)

  - name: health
    description: Verify each node's health. That covers its services, its certificate and its last Puppet run.
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['role_units']
      settled: false
      ca: $revocations.first.value
    readonly: true
    timeout: 5m

  - name: end
    description: Record that the failover has ended, if it has not been already.
    chore: |
      pecdm::end_recovery($primary_node.facts['upgrading'])

return: |
  pecdm::report($machines, $health)
