description: Stop the nodes' services, so that none loses what it depends on while it runs.
private: true

parameters:
  nodes: {type: 'Array[Target]'}

# The first attempt may be one that an interrupted stop left, and a start may have undone that since.
steps:
  - name: ssh
    description: See which nodes answer. One that does not is only switched off, which lets its system shut down.
    wait: 0
    targets: $nodes
    catch_errors: true

  - name: reached
    description: The nodes that answer.
    eval: |
      $ssh.error_set.results.each |$result| { warning("${result.target.name} does not answer, so its services are not stopped first") }
      $ssh.ok_set.targets

  - name: puppet
    description: Stop the agent's service. Wait for any installer or Puppet run, which would start the other services again.
    task: pecdm::shut_down
    targets: $reached
    parameters:
      units: [puppet]
    check: {with: {action: check}}
    retry: {attempts: 2, delay: 0}
    timeout: 1h

  - name: compilers
    description: Stop the compilers' services.
    when: $target.vars['role'] == 'compiler'
    task: pecdm::shut_down
    targets: $reached
    parameters:
      units: $target.vars['role_units']
    check: {with: {action: check}}
    retry: {attempts: 2, delay: 0}
    timeout: 30m

  - name: replica
    description: Stop the replica's services. Its primary is still there.
    when: $target.vars['role'] == 'replica'
    task: pecdm::shut_down
    targets: $reached
    parameters:
      units: $target.vars['role_units']
    check: {with: {action: check}}
    retry: {attempts: 2, delay: 0}
    timeout: 30m

  - name: primary
    description: Stop the primary's services.
    when: $target.vars['role'] == 'primary'
    task: pecdm::shut_down
    targets: $reached
    parameters:
      units: $target.vars['role_units']
    check: {with: {action: check}}
    retry: {attempts: 2, delay: 0}
    timeout: 30m

  - name: databases
    description: Stop the databases. Nothing writes to them now.
    when: $target.vars['role'] == 'database'
    task: pecdm::shut_down
    targets: $reached
    parameters:
      units: $target.vars['role_units']
    check: {with: {action: check}}
    retry: {attempts: 2, delay: 0}
    timeout: 30m
