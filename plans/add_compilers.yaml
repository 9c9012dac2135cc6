description: Add compilers to a PE that is in use, and leave those that it has alone.
private: true

parameters:
  primary: {type: Target}
  pe_nodes: {type: 'Array[Target]'}
  joining: {type: 'Array[Target]'}
  alt_names: {type: Array}
  shared_files: {type: 'Array[String[1]]'}
  puppet_timeout: {type: Integer}

steps:
  - name: admit
    description: Let the new compilers into the databases. Each gets its own side's, and the other side's PuppetDB for when that fails.
    when: $target.vars['new_database_clients'].size > 0 or $target.vars['new_puppetdb_clients'].size > 0
    task: pecdm::access
    targets: $pe_nodes
    parameters:
      database_clients: $target.vars['new_database_clients']
      puppetdb_clients: $target.vars['new_puppetdb_clients']
    check: {with: {action: check}}
    timeout: 5m

  - name: enrol
    description: Give the new compilers the agent and a certificate.
    plan: pecdm::enrol
    forward: true

  - name: first_run
    description: Run Puppet on the new compilers. This run makes them compilers.
    task: pecdm::puppet
    targets: $joining
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: share
    description: Copy the shared files to the new compilers. Every node that compiles catalogs must have them as the primary has them.
    plan: pecdm::share
    parameters:
      from: $primary
      to: $joining
      paths: $shared_files

  - name: second_run
    description: Run Puppet on the new compilers again. The shared files are now in place.
    task: pecdm::puppet
    targets: $joining
    parameters:
      limit: $puppet_timeout
    watch: [first_run, share]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h
