description: Upgrade a deployment's PE, one side at a time. The parameters are provision's.

parameters_from: pecdm::parameters::upgrade
parameters:
  version:
    type: String[1]
    description: The PE version to upgrade to.

# The order is PEADM's. The steps of pecdm::upgrade::NAME are in upgrade/NAME.steps.yaml.
steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - include: pecdm::fence_former
    description: Keep any former primary fenced. Someone may have started it.

  - name: survey
    description: Read each node's version. That shows too whether an upgrade is under way on it.
    when: $target.facts['running'] and $target.vars['role'] != 'agent'
    task: pecdm::survey
    targets: |
      pecdm::with_needs(pecdm::of_edition($machines, 'enterprise'), $extra_peadm_params)
    parameters:
      ask_agent: true
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    timeout: 2m

  - name: settings
    description: Check that there is a way to that version. An upgrade that is resumed leaves out a side that has lost a machine.
    eval: |
      pecdm::upgrade_settings($machines, $parameters, $survey)

  - include: pecdm::nodes
    description: Name the groups of nodes.

  - name: resumed
    description: Whether an earlier run began this upgrade, and so has stopped services on purpose.
    eval: $settings['resumed']

  - name: due
    description: Whether there is anything to upgrade or to finish.
    eval: $resumed or $pe_nodes.any |$node| { $node.facts['outdated'] }

  - include: pecdm::upgrade::prepare
    description: Verify the deployment, and get the installer. Nothing is stopped yet.

  - include: pecdm::upgrade::primary_side
    description: Upgrade the primary's side. That is the primary, its database node and its compilers.

  - include: pecdm::upgrade::replica_side
    description: Upgrade the replica's side. That is the replica, its database node and its compilers.

  - include: pecdm::upgrade::finish
    description: Start the services, and verify every node.

return: |
  pecdm::report($machines, $health, $replication)
