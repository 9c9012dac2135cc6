description: Install open-source Puppet's packages on the nodes in $package_nodes.

steps:
  - name: apt
    description: Add the apt repository and its key.
    when: $repository != undef
    task: pecdm::files
    targets: $package_nodes
    parameters:
      files: $settings['repository']
    check: {with: {action: check}}
    timeout: 5m

  - name: packages
    description: Install Puppet's packages. Each node gets those of its role.
    task: pecdm::open_packages
    targets: $package_nodes
    parameters:
      parts: $target.vars['packages']
    check: {with: {action: check}}
    timeout: 2h
