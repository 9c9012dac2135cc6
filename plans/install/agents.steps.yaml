description: Enrol the agents, now that there are servers to give them catalogs.

steps:
  - name: enrol_agents
    description: Give new agents the package and a certificate. Point every agent at the compilers' pool or, with no compilers, the primary.
    plan: pecdm::enrol
    parameters:
      primary: $primary_node
      joining: $agent_nodes.filter |$node| { $node.facts['joining'] }
      alt_names: []

  - name: puppet_on_agents
    description: Run Puppet on the agents. It runs on each that has not had a good run.
    task: pecdm::puppet
    targets: $agent_nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: agent_on_agents
    description: Start the agent's service.
    task: pecdm::agent_service
    targets: $agent_nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m
