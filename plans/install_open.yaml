description: Install open-source Puppet on the machines that pecdm::machines returned for edition=open, or verify and repair it.

parameters_from: pecdm::parameters::install_open
parameters:
  machines:
    type: Hash

steps:
  - name: expected
    description: Work out what each node needs for its role.
    eval: |
      pecdm::with_needs(pecdm::of_edition($machines, 'open'), {})

  - include: pecdm::install::inspect
    description: Inspect the machines. Reach each one, and find out what it already has.

  - name: settings
    description: Compare the nodes with the parameters. Stop if they conflict.
    eval: |
      pecdm::open_settings($machines, $parameters, $survey)

  - include: pecdm::nodes
    description: Name the groups of nodes.

  - name: begin
    description: Record that the install has begun, and which nodes are this deployment's.
    chore: |
      pecdm::begin_install($settings)

  - name: package_nodes
    description: Every node needs packages.
    eval: $nodes

  - include: pecdm::install::packages
    description: Install the packages.

  ### The primary

  - name: ca
    description: Make the CA. It signs the primary's own certificate.
    task: pecdm::open_ca
    targets: $primary_node
    parameters:
      certname: $target.name
      alt_names: $settings['alt_names']
    protect: true
    check: {with: {action: check}}
    timeout: 30m

  - name: installed
    description: Record that the primary has its CA. From now on, a change that needs a rebuild is refused.
    chore: |
      pecdm::primary_installed()

  - name: server
    description: Configure Puppet Server.
    task: pecdm::open_server
    targets: $primary_node
    parameters:
      primary: $primary_node.name
    check: {with: {action: check}}
    timeout: 30m

  - name: puppetdb
    description: Set up PuppetDB and its database. Let the primary and the compilers in.
    task: pecdm::open_puppetdb
    targets: $primary_node
    parameters:
      clients: $pe_nodes.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 30m

  - name: services
    description: Start the primary's services.
    task: pecdm::services
    targets: $primary_node
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - include: pecdm::install::names
    description: Renew certificates whose names have changed. They lack a name in dns_alt_names, or have one that is no longer there.

  ### Compilers and agents

  - include: pecdm::install::repoint
    description: Point nodes away from a former primary.

  - name: enrol
    description: Join the compilers and the agents. Point new ones at their servers, and give them their certificates.
    plan: pecdm::enrol
    parameters:
      primary: $primary_node
      joining: $nodes.filter |$node| { $node.vars['role'] != 'primary' and $node.facts['joining'] }
      alt_names: $settings['alt_names']
      ca_server: $primary_node.name

  - name: compilers
    description: Configure the compilers. Their Puppet Server has the primary as its CA.
    task: pecdm::open_server
    targets: $compiler_nodes
    parameters:
      primary: $primary_node.name
    check: {with: {action: check}}
    timeout: 30m

  - name: compiler_services
    description: Start the compilers' services.
    task: pecdm::services
    targets: $compiler_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet
    description: Run Puppet. It runs on each node that has not had a good run. A load balancer may take a moment to notice the compilers.
    task: pecdm::puppet
    targets: $nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    retry: {attempts: 3, delay: 20s}
    timeout: 6h

  - name: agent
    description: Start the agent's service.
    task: pecdm::agent_service
    targets: $nodes
    check: {with: {action: check}}
    timeout: 5m

  ### Finish

  - include: pecdm::install::retire
    description: Let go of the nodes that have left.

  - name: health
    description: Verify each node's health. That covers its services, its certificate and its last Puppet run.
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      ca: $revocations.first.value
      edition: open
    readonly: true
    timeout: 5m

return: |
  pecdm::report($machines, $health)
