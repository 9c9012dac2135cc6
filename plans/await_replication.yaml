description: Wait until the primary sees its replica replicating, if there is one.
private: true

parameters:
  machines: {type: Hash}
  limit: {type: 'Variant[Integer, String]'}

steps:
  - name: replicas
    description: The replica, if it runs.
    eval: |
      pecdm::with_needs($machines).filter |$node| { $node.vars['role'] == 'replica' and $node.facts['running'] }

  - name: replicating
    description: Wait until the replica replicates.
    when: $replicas.size > 0
    wait: $limit
    until:
      task: pecdm::replication
      parameters:
        replica: $replicas.first.name
    targets: $machines['primary']
