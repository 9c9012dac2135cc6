description: Stop a deployment's services in a safe order, and then its machines.

repeat: true

parameters:
  force:
    type: Boolean
    default: false
    description: Switch the machines off without first stopping their services, or waiting for an installer or a Puppet run.

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - name: possible
    description: Check that Terraform can stop the machines. If not, stop here with the cloud's commands.
    eval: |
      pecdm::require_switch($machines, 'off')

  - name: agreed
    description: Ask the operator, unless all are stopped already.
    eval: |
      pecdm::confirm('This stops these machines', pecdm::to_switch($machines, 'off').map |$node| { "${node.name} (${node.vars['role']})" })

  - name: begin
    description: Record that the deployment is stopped on purpose.
    chore: |
      pecdm::note_stopped(true)

  - name: services
    description: Stop the services. A deployment that is only staged has none, and its machines are not dialled.
    when: $force == false and pecdm::phase() != 'staged'
    plan: pecdm::stop::services
    parameters:
      nodes: |
        pecdm::with_needs($machines).filter |$node| { $node.facts['running'] }

  - name: power
    description: Switch the machines off.
    plan: pecdm::power
    parameters:
      machines: $machines
      state: 'off'
      roles: [agent, compiler, former primary, replica, primary, database]

return: |
  pecdm::report($power, undef)
