description: Call the operator's own plan on the machines, before Puppet is installed.

steps:
  - name: booted
    description: Wait for SSH on new machines. The operator's own may need the hook to be reached at all.
    when: $before_install != undef and $provider != 'existing'
    wait: $machines['boot_time']
    targets: $machines['nodes']

  # As a job of its own, it is not run again on a machine because another of provision's parameters has changed.
  - name: before
    description: Call the plan in before_install.
    when: $before_install != undef
    plan: $before_install
    job: before_install
    targets: $machines['nodes']
