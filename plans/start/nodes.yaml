description: Start the machines of one role and wait for their services. Return all the machines as they then are.
private: true

parameters:
  machines: {type: Hash}
  role: {type: String}
  verify: {type: Boolean}
  switch_on: {type: Boolean, default: true}

# A node that does not come up does not keep the others switched off. The caller's last step reports it.
steps:
  - name: power
    description: Switch on the machines that are stopped.
    plan: pecdm::power
    parameters:
      machines: $machines
      state: 'on'
      roles: |
        if $switch_on { [$role] } else { [] }

  - name: ssh
    description: Wait for SSH.
    when: $verify and $target.vars['role'] == $role and $target.facts['running']
    wait: $power['boot_time']
    targets: |
      pecdm::with_needs($power)
    catch_errors: true

  - name: services
    description: Wait for the services. Start any that has not started by itself.
    task: pecdm::services
    targets: $ssh.ok_set.targets
    parameters:
      action: start
      units: $target.vars['all_units']
    check: {with: {action: check}}
    repair: {with: {}}
    retry: {attempts: 2, delay: 0}
    catch_errors: true
    timeout: 30m

return: $power
