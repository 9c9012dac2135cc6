description: Run a roll's command and reboot on one node, and wait until it is healthy again.
private: true

# Besides those in nodes.steps.yaml, the node has these vars:
#   relies_on   the other side's server and database node, which serve while this one is down
#   affects     itself, and the nodes whose PuppetDB keeps its data there
parameters:
  targets: {type: TargetSpec}
  order: {type: Array}
  machines: {type: Hash}
  command: {type: 'Optional[String[1]]', optional: true}
  reboot: {type: Boolean}
  health_timeout: {type: Integer}

steps:
  - name: other_side
    description: Check that the other side is healthy. Only then may a server or a database node be taken down.
    wait: $health_timeout
    until:
      task: pecdm::health
      parameters:
        role: $target.vars['role']
        units: $target.vars['all_units']
    targets: $targets.first.vars['relies_on']

  - name: round
    description: Record that the roll is at this node, which may be unhealthy when it resumes.
    chore: |
      pecdm::begin_turn($targets.first, $order)

  - name: ssh
    description: Wait for the node. An interrupted roll may have left it restarting.
    wait: $health_timeout
    targets: $targets

  # These two steps have the round among their inputs, so what an earlier round did never counts.
  - name: run
    description: Run the command.
    when: $command != undef
    command: $command
    env_vars: {PECDM_ROUND: $round}
    targets: $targets

  - name: restart
    description: Restart the node. Wait until it has booted again.
    when: $reboot
    plan: reboot
    targets: $targets
    parameters:
      message: "pecdm is restarting this machine, in the roll that began at ${round}"
      reconnect_timeout: $health_timeout
    watch: [run]

  - name: healthy
    description: Wait until the node is healthy. So must be the nodes that depend on it.
    wait: $health_timeout
    until:
      task: pecdm::health
      parameters:
        role: $target.vars['role']
        units: $target.vars['all_units']
        edition: $machines['edition']
    targets: $targets.first.vars['affects']

  - name: replication
    description: After a server or a database node, wait until the replica replicates again.
    when: $targets.first.vars['relies_on'].size > 0
    plan: pecdm::await_replication
    parameters: {machines: $machines, limit: $health_timeout}
