description: Start what the upgrade has stopped, and verify every node.

steps:
  - name: tidy
    description: Tidy pe.conf. Take out what only the installer needed.
    when: $due
    task: pecdm::pe_conf
    targets: $installer_nodes
    parameters:
      unset: $settings['bootstrap_keys']
    check: {with: {action: check}}
    timeout: 5m

  - name: services
    description: Start PE's services. Each node must run those of its role.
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
    description: Start the agent's service again. It stays stopped if final_agent_state says so.
    when: $due
    task: pecdm::agent_service
    targets: $pe_nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m

  - name: replication
    description: Wait until the replica replicates again.
    when: $replica_nodes.size > 0
    task: pecdm::replication
    targets: $primary_node
    parameters:
      replica: $replica_name
    readonly: true
    retry: {attempts: 20, delay: 15s}
    timeout: 10m

  - name: health
    description: Verify each node's health and version.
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
