description: Wait for one side of a deployment to be healthy, before the other is restarted. Return what is wrong, or empty text.
private: true

parameters:
  servers:
    type: Hash
    description: The nodes of both sides, the names of those that are asked, and how long they may take.

steps:
  - name: nodes
    description: Work out what each node needs for its role.
    eval: |
      pecdm::with_needs($servers)

  - name: asked
    description: The nodes of the side that stays up.
    eval: $nodes.filter |$node| { $node.name in $servers['asked'] }

  - name: replica_name
    description: The replica's certname if it is among them, or empty text.
    eval: $asked.filter |$node| { $node.vars['role'] == 'replica' }.map |$node| { $node.name }.join('')

  - name: health
    description: Wait for the services. A node may have only just started.
    wait: $servers['boot_time']
    until:
      task: pecdm::health
      parameters:
        role: $target.vars['role']
        units: $target.vars['role_units']
    targets: $asked
    catch_errors: true

  - name: replication
    description: Wait until the replica replicates again.
    when: $health.ok and $replica_name != ''
    wait: $servers['boot_time']
    until:
      task: pecdm::replication
      parameters:
        replica: $replica_name
    targets: $nodes.filter |$node| { $node.vars['role'] == 'primary' and $node.facts['running'] }
    catch_errors: true

return: |
  ($health.error_set.results + $replication.error_set.results).map |$result| { "${result.target.name}: ${result.error.msg}" }.join('; ')
