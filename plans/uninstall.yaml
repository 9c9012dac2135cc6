description: Remove PE, with all its data, from a deployment's machines.
private: true

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - name: others
    description: Uninstall PE from all but the primary.
    when: $target.vars['role'] != 'primary'
    task: pecdm::uninstall
    targets: $machines['nodes']
    check: {with: {action: check}}
    timeout: 1h

  - name: primary
    description: Uninstall PE from the primary. It comes last of all.
    task: pecdm::uninstall
    targets: $machines['primary']
    check: {with: {action: check}}
    timeout: 1h
