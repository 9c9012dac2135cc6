description: Install PE on the machines that pecdm::machines returned, or verify and repair it.

parameters_from: pecdm::parameters::install
parameters:
  machines:
    type: Hash

# The order is PEADM's. The steps of pecdm::install::NAME are in install/NAME.steps.yaml.
steps:
  - name: expected
    description: Work out what each node needs for its role.
    eval: |
      pecdm::with_needs(pecdm::of_edition($machines, 'enterprise'), $extra_peadm_params)

  - include: pecdm::install::inspect
    description: Inspect the machines. Reach each one, and find out what it already has.

  # Besides the nodes, $settings has what the steps are given: the installer's source and pe.conf, the login,
  # the node groups' topology, the operator's files and options, and the names of former nodes.
  - name: settings
    description: Compare the nodes with the parameters. Stop if they conflict, as after a failover or with another version installed.
    eval: |
      pecdm::settings($machines, $parameters, $survey)

  - include: pecdm::nodes
    description: Name the groups of nodes.

  - name: begin
    description: Record that the install has begun, and which nodes are this deployment's.
    chore: |
      pecdm::begin_install($settings)

  - include: pecdm::install::primary
    description: Install the primary. On xlarge, the database nodes follow.

  - include: pecdm::install::names
    description: Renew certificates whose names have changed. They lack a name in dns_alt_names, or have one that is no longer there.

  - include: pecdm::install::join
    description: Join PE's nodes to the primary. The replica and the compilers get the agent and their certificates.

  - include: pecdm::install::roles
    description: Give each node its role. Classify the nodes, and run Puppet until each has it.

  - include: pecdm::install::agents
    description: Enrol the agents.

  - include: pecdm::install::finish
    description: Verify every node. First clear away what is no longer needed.

return: |
  pecdm::report($machines, $health, $replication)
