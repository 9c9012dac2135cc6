description: Build a deployment, or verify and repair the one that is there.

# 'pecdm provision --help' lists them.
parameters_from: pecdm::parameters::provision

steps:
  - name: machines
    description: Prepare the machines. Terraform makes them, unless the operator names existing ones.
    plan: pecdm::machines
    forward: true

  - include: pecdm::before_install
    description: Run the plan in before_install.

  - name: pe
    description: Install PE or open-source Puppet on them, unless the operator wants only the machines.
    when: $stage == false
    plan: |
      if $edition == 'open' { 'pecdm::install_open' } else { 'pecdm::install' }
    forward: true
    parameters:
      machines: $machines

  - name: backup
    description: Save the CA. That is done only if it has changed since the last backup.
    # While the install has work to do, a dry run does not know $pe, and must not ask for a CA that is not there yet.
    when: $backup_to != undef and $stage == false and $pe != undef
    plan: pecdm::take_backup
    parameters: {machines: $machines, to: $backup_to, scope: ca, only_changed: true}

  - name: after
    description: Run the plan in after_install. It is a job of its own.
    when: $after_install != undef and $stage == false
    plan: $after_install
    job: after_install
    targets: $machines['nodes']

return: |
  if $stage { pecdm::report($machines, undef) } else { $pe }
