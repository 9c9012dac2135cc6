description: Clear away what is no longer needed, and verify every node.

steps:
  - name: caught_up
    description: Take the upgrade's mark off. A node that an upgrade left out has been upgraded by now.
    when: $target.facts['left_behind']
    task: pecdm::upgrading
    targets: $pe_nodes
    check: {with: {action: check}}
    timeout: 5m

  - include: pecdm::install::retire
    description: Let go of the nodes that have left the deployment.

  - name: replication
    description: Verify that the replica replicates.
    when: $replica_nodes.size > 0
    task: pecdm::replication
    targets: $primary_node
    parameters:
      replica: $replica_name
    readonly: true
    timeout: 10m

  - name: health
    description: Verify each node's health. That covers its services, its certificate and its last Puppet run.
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      ca: $revocations.first.value
    readonly: true
    timeout: 5m
