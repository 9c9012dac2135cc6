description: See that the replica can take over, fence the primary, promote the replica, and record the new roles.
private: true

parameters:
  found:
    type: Hash
    description: What pecdm::inspect returned.
  fenced: {type: Boolean}

steps:
  - name: takeover
    description: Work out what is left to do. Someone may have promoted the replica by hand.
    eval: |
      pecdm::takeover($found['machines'], $found['survey'], $fenced)

  - name: untouched
    description: The replica, unless its promotion has begun.
    eval: $takeover['to_promote'].filter |$node| { !$node.facts['promoting'] }

  ### Look, with nothing stopped yet

  - name: replica_health
    description: Check that the replica's services run.
    task: pecdm::health
    targets: $untouched
    parameters:
      role: replica
      units: $target.vars['role_units']
      settled: false
    readonly: true
    timeout: 5m

  - name: replica_files
    description: Check that the replica has the CA and the keys.
    task: pecdm::promote
    targets: $untouched
    parameters: {action: ready}
    readonly: true
    timeout: 2m

  - name: enabled
    description: Check that PE has enabled the replica.
    task: pecdm::replica_state
    targets: $untouched
    parameters:
      names: [$target.name]
      wanted: enabled
      required: true
    readonly: true
    timeout: 2m

  - name: replication
    description: Check that the replica is keeping up. That can be asked only if the primary still works.
    when: $untouched.size > 0 and $target.facts['serving'] and !$takeover['begun']
    task: pecdm::replication
    targets: $takeover['to_fence']
    parameters:
      replica: $untouched.first.name
      units: $target.vars['role_units']
    readonly: true
    timeout: 10m

  ### Fence

  - name: begin
    description: Record that the deployment is failing over.
    chore: |
      pecdm::begin_failover($found['machines'], $found['survey'], $fenced)

  - name: fence
    description: Fence the old primary. Its services are stopped, so that not even a reboot starts them.
    when: $target.facts['answers']
    task: pecdm::fence
    targets: $takeover['to_fence']
    check: {with: {action: check}}
    timeout: 30m

  - name: cut_power
    description: Switch off the old primary. A local node is stopped from outside, whether or not it answers.
    when: $target.vars['provider'] == 'local'
    task: pecdm::cut_power
    targets: $takeover['to_stop']
    parameters:
      name: $target.name
    check: {with: {action: check}}
    timeout: 2m

  - name: is_fenced
    description: Record that the old primary cannot serve, so that a rerun need not reach it.
    chore: |
      pecdm::fenced()

  - name: power_off
    description: Switch off the old primary's machine. It cannot serve, even if that fails.
    when: $target.facts['answers'] and $target.vars['provider'] in ['aws', 'google', 'azure']
    task: pecdm::fence
    targets: $takeover['to_stop']
    parameters: {action: power_off}
    idempotent: true
    catch_errors: true
    timeout: 2m

  ### Promote

  - name: promotion
    description: Promote the replica. It may take as long as an install.
    task: pecdm::promote
    targets: $takeover['to_promote']
    check: {with: {action: check}}
    timeout: 6h

  - name: roles
    description: Record the new roles. From now on, every command follows them.
    chore: |
      pecdm::swap_sides($found['machines'], $found['survey'], $fenced)
