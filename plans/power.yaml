description: Switch on or off the machines that have some roles, and return all the machines as they then are.
private: true

parameters:
  machines: {type: Hash}
  state: {type: 'Enum[on, off]'}
  roles: {type: 'Array[String[1]]'}

steps:
  - name: nodes
    description: The machines that have yet to be switched.
    eval: |
      pecdm::to_switch($machines, $state, $roles)

  - name: by_terraform
    description: Terraform does it, except that the local module can only start its nodes.
    eval: $nodes.any |$node| { $state == 'on' or $node.vars['provider'] != 'local' }

  - name: module
    description: Put the Terraform module that made them in the deployment's folder.
    when: $by_terraform
    chore: |
      pecdm::saved_module()

  - name: variables
    description: Work out Terraform's variables, and have its next plan narrowed to these machines' switches.
    when: $by_terraform
    eval: |
      pecdm::narrow_to_switch($module, $machines, $state, $roles)

  - name: terraform
    description: Switch the machines with Terraform. It applies the changes that do that, and no other.
    when: $by_terraform
    terraform: apply
    dir: $module['dir']
    vars: $variables
    protect: $module['protect']

  - name: cut_power
    description: Switch off the local nodes. They are stopped from outside.
    when: $by_terraform == false
    task: pecdm::cut_power
    targets: $nodes
    parameters:
      name: $target.name
    check: {with: {action: check}}
    timeout: 2m

  - name: found
    description: Find the machines again, since those that have started may have new addresses.
    when: $nodes.size > 0
    plan: pecdm::find

  - name: switched
    description: Check that the machines have been switched. Stop, with the cloud's commands, if any is still as it was.
    when: $nodes.size > 0
    eval: |
      pecdm::require_switched($found, $state, $roles)

return: |
  pick($found, $machines)
