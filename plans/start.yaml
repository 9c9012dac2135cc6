description: Start a deployment's machines in a safe order, follow their new addresses, and verify them.

repeat: true

parameters:
  verify:
    type: Boolean
    default: true
    description: Whether to wait for each node's services. It is false for a deployment that has yet to be finished.
  write_inventory:
    type: Boolean
    default: true
    description: Whether to write the Bolt inventory again, with the new addresses. By default as in provision.

steps:
  - name: machines
    description: Find the machines as they are now.
    plan: pecdm::find

  - name: possible
    description: Stop here, with the cloud's commands, if Terraform cannot start them.
    eval: |
      pecdm::require_switch($machines, 'on')

  - include: pecdm::fence_former
    description: If someone has started a former primary, fence it again.

  - name: begin
    description: Record that the deployment is no longer stopped on purpose.
    chore: |
      pecdm::note_stopped(false)

  - name: databases
    description: Start the database nodes.
    plan: pecdm::start::nodes
    forward: true
    parameters: {machines: $machines, role: database}

  - name: standby
    description: Switch on the replica, so that it can be asked.
    plan: pecdm::power
    parameters: {machines: $databases, state: 'on', roles: [replica]}

  - name: asked
    description: Stop here if the replica has been promoted meanwhile, since the primary must then stay off.
    eval: |
      pecdm::may_start_primary($standby)

  - name: primary
    description: Start the primary.
    plan: pecdm::start::nodes
    forward: true
    parameters: {machines: $standby, role: primary}

  - name: replica
    description: See that the replica's services run.
    plan: pecdm::start::nodes
    forward: true
    parameters: {machines: $primary, role: replica, switch_on: false}

  - name: compilers
    description: Start the compilers.
    plan: pecdm::start::nodes
    forward: true
    parameters: {machines: $replica, role: compiler}

  - name: agents
    description: Start the agents.
    plan: pecdm::start::nodes
    forward: true
    parameters: {machines: $compilers, role: agent}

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
    when: $write_inventory and $agents['nodes'].all |$node| { $node.host != undef and $node.host != '' }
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
