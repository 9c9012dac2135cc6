description: Find the machines and, if $probe is true, ask each node how it stands. Nothing is changed.

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - name: nodes
    description: Work out what each node needs for its role.
    eval: |
      pecdm::with_needs($machines)

  - name: replica_name
    description: The replica's certname, or empty text.
    eval: $nodes.filter |$node| { $node.vars['role'] == 'replica' }.map |$node| { $node.name }.join('')

  - name: revocations
    description: Read the CA's revocation list.
    when: $probe and $target.vars['role'] == 'primary' and $target.facts['running']
    task: pecdm::revocations
    targets: $nodes
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: health
    description: Check each node's health. That covers its services, its certificate and its last Puppet run.
    when: $probe
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      edition: $machines['edition']
      ca: |
        if $revocations.empty { undef } else { $revocations.first.value }
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: replication
    description: Ask whether the replica replicates.
    needs: [replica_name]
    when: $probe and $replica_name != ''
    task: pecdm::replication
    targets: $machines['primary']
    parameters:
      replica: $replica_name
    readonly: true
    catch_errors: true
    timeout: 5m

  - name: survey
    description: Read what each node has. That shows a failover, and a primary that has lost PE.
    needs: [nodes]
    when: $probe and $target.facts['running']
    task: pecdm::survey
    targets: $nodes + $machines['former']
    readonly: true
    catch_errors: true
    timeout: 2m
