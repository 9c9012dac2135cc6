description: Clear away what is no longer needed, and verify every node.

steps:
  - name: caught_up
    description: A node that an upgrade left out has been upgraded by now, so remove the file that marks it as being upgraded.
    when: $target.facts['left_behind']
    task: pecdm::upgrading
    targets: $pe_nodes
    check: {with: {action: check}}
    timeout: 5m

  - include: pecdm::install::retire
    description: Let go of the nodes that have left the deployment.

  - name: replication
    description: Verify that the replica is replicating.
    when: $replica_nodes.size > 0
    task: pecdm::replication
    targets: $primary_node
    parameters:
      replica: $replica_name
    readonly: true
    timeout: 10m

  - name: health
    description: Verify each node's services, its certificate and its last Puppet run.
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      ca: $revocations.first.value
    readonly: true
    timeout: 5m
