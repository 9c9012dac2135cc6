description: Start a deployment's machines in a safe order, follow their new addresses, and verify them.

repeat: true

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - name: possible
    description: Check that Terraform can start the machines. If not, stop here with the cloud's commands.
    eval: |
      pecdm::require_switch($machines, 'on')

  - include: pecdm::fence_former
    description: Keep any former primary fenced. Someone may have started it.

  - name: verify
    description: Until an install or an upgrade has ended, some services are missing or stopped on purpose, so the machines are only switched on.
    eval: |
      pecdm::phase() in ['installed', 'adopted']

  - name: databases
    description: Start the database nodes.
    plan: pecdm::start::nodes
    parameters: {machines: $machines, role: database, verify: $verify}

  - name: standby
    description: Switch on the replica. Only then can it be asked.
    plan: pecdm::power
    parameters: {machines: $databases, state: 'on', roles: [replica]}

  - name: asked
    description: Check that the replica has not been promoted. If it has, the primary must stay off.
    eval: |
      pecdm::may_start_primary($standby)

  - name: primary
    description: Start the primary.
    plan: pecdm::start::nodes
    parameters: {machines: $standby, role: primary, verify: $verify}

  - name: replica
    description: Start the replica's services.
    plan: pecdm::start::nodes
    parameters: {machines: $primary, role: replica, switch_on: false, verify: $verify}

  - name: compilers
    description: Start the compilers.
    plan: pecdm::start::nodes
    parameters: {machines: $replica, role: compiler, verify: $verify}

  - name: agents
    description: Start the agents.
    plan: pecdm::start::nodes
    parameters: {machines: $compilers, role: agent, verify: $verify}

  - name: started
    description: Record that the deployment is no longer stopped on purpose.
    chore: |
      pecdm::note_stopped(false)

  - name: module
    description: Put the Terraform module in the deployment's folder. Existing machines have none.
    chore: |
      pecdm::saved_module()

  - name: terraform
    description: Store the new addresses in Terraform's state.
    when: $module['dir'] != undef
    terraform: refresh
    dir: $module['dir']
    vars: $module['vars']

  - name: inventory
    description: Write them in the Bolt inventory.
    when: |
      pecdm::remembered('write_inventory') != false
    chore: |
      pecdm::write_inventory($agents)

  - name: replication
    description: Wait until the replica replicates again.
    when: $verify
    plan: pecdm::await_replication
    parameters:
      machines: $agents
      limit: $agents['boot_time']
    catch_errors: true

  - name: health
    description: Verify every node.
    plan: pecdm::status
    parameters: {probe: $verify}

return: $health
