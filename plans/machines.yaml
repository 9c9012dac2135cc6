description: Make a deployment's machines, and return them for pecdm::install. The parameters are provision's.

parameters_from: pecdm::parameters::machines

steps:
  - name: module
    description: Put the provider's Terraform module in the deployment's folder, and work out its variables.
    chore: |
      pecdm::module($parameters)

  - name: terraform
    description: >-
      Apply Terraform's plan. It makes or starts the machines, and never replaces a server or a database node without
      --allow-replace.
    when: $provider != 'existing'
    terraform: apply
    dir: $module['dir']
    vars: $module['vars']
    protect: $module['protect']

  - name: found
    description: Turn Terraform's outputs, or the hosts that the operator names, into targets with their roles.
    eval: |
      if $provider == 'existing' { pecdm::hosts($module) } else { pecdm::nodes($module, $terraform['outputs']) }

  - name: running
    description: Check that the machines are running. Stop here if one is switched off and Terraform cannot start it.
    when: $provider != 'existing'
    eval: |
      pecdm::require_running($found, $terraform)

  - name: started
    description: If the deployment was stopped on purpose, record that it no longer is.
    chore: |
      pecdm::note_stopped(false)

  - name: former
    description: After a failover, keep the former primary from serving, or clear it to become the replica.
    when: $found['former'].size > 0
    plan: pecdm::former
    parameters:
      former: $found['former']

  - name: machines
    description: Take the hosts again, since one that has just been cleared is now among the nodes.
    eval: |
      if $provider == 'existing' { pecdm::hosts($module) } else { $found }

  - name: inventory
    description: Write a Bolt inventory of the machines.
    when: $write_inventory
    chore: |
      pecdm::write_inventory($machines)

  - name: keys
    description: Let the team's other SSH keys log in.
    when: $ssh_authorized_keys != undef
    plan: pecdm::authorize
    parameters:
      machines: $machines
      keys: $ssh_authorized_keys

return: $machines
