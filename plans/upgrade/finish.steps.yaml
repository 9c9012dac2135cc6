description: Start what the upgrade has stopped, and verify every node.

steps:
  - name: tidy
    description: Take out of pe.conf what only the installer needed.
    when: $due
    task: pecdm::pe_conf
    targets: $installer_nodes
    parameters:
      unset: $settings['bootstrap_keys']
    check: {with: {action: check}}
    timeout: 5m

  - name: services
    description: See that each node runs the services of its role.
    when: $due
    task: pecdm::services
    targets: $pe_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: agent
    description: Start the agent's service again, unless final_agent_state says otherwise.
    when: $due
    task: pecdm::agent_service
    targets: $pe_nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m

  - name: replication
    description: Wait until the replica is replicating again.
    when: $replica_nodes.size > 0
    task: pecdm::replication
    targets: $primary_node
    parameters:
      replica: $replica_name
    readonly: true
    retry: {attempts: 20, delay: 15s}
    timeout: 10m

  - name: health
    description: Verify that each node is healthy, and has the new version.
    task: pecdm::health
    targets: $pe_nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      settled: false
      version: $version
    readonly: true
    timeout: 5m

  - name: finish
    description: Take the upgrade's mark off the nodes.
    when: $due
    task: pecdm::upgrading
    targets: $pe_nodes
    check: {with: {action: check}}
    timeout: 5m

  - name: settled
    description: Record that the upgrade has ended, and remove any installer that was fetched on this machine.
    chore: |
      pecdm::end_upgrade()
