description: Run a command, a reboot or both on one node at a time, each healthy again before the next.

# So every call is a new round, unless the last one is unfinished.
repeat: true

parameters:
  command:
    type: Optional[String[1]]
    optional: true
    description: A shell command to run on each node, as root.
  reboot:
    type: Boolean
    default: false
    description: Restart each node, after the command if there is one.
  targets:
    type: TargetSpec
    default: all
    description: Which nodes, as aliases, certnames, or the groups servers, compilers, databases and agents.
  health_timeout:
    type: Integer[1]
    default: 900
    description: How many seconds a node may take to come back, and then to be healthy.

steps:
  - name: probe
    description: The nodes themselves are asked.
    eval: true

  - include: pecdm::look
    description: Find the machines, and check each node.

  - name: order
    description: Work out the order. Stop unless the deployment is healthy. Put the standby side first, and the agents last.
    eval: |
      pecdm::roll_order($machines, $survey, pecdm::report($machines, $health, $replication, $survey), get_targets($targets))

  - name: node
    description: Work on one node at a time. Stop at the first that fails.
    plan: pecdm::roll::node
    targets: $order
    batch: 1
    forward: true
    parameters: {machines: $machines, order: $order}

  - name: verify
    description: Verify every node.
    plan: pecdm::status

  - name: end
    description: Record that the round has ended.
    chore: |
      pecdm::end_roll($nodes, $order)

return: $verify
