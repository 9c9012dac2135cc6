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
    description: Reach every machine, and find out what it already has.

  - name: settings
    description: Compare what was found with the parameters, and stop if they conflict.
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
    description: Install those of each node's role.

  ### The primary

  - name: ca
    description: Make the CA, and the primary's own certificate.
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
    description: Configure Puppet Server on the primary.
    task: pecdm::open_server
    targets: $primary_node
    parameters:
      primary: $primary_node.name
    check: {with: {action: check}}
    timeout: 30m

  - name: puppetdb
    description: Set up PuppetDB and its database, and let the primary and the compilers in.
    task: pecdm::open_puppetdb
    targets: $primary_node
    parameters:
      clients: $pe_nodes.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 30m

  - name: services
    description: See that the primary's services run, and start any that has stopped.
    task: pecdm::services
    targets: $primary_node
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - include: pecdm::install::names
    description: Renew the certificates that lack a name in dns_alt_names, or have one that is no longer there.

  ### Compilers and agents

  - include: pecdm::install::repoint
    description: Point at the primary any node that still names a former one.

  - name: enrol
    description: Point new compilers and agents at their servers, and give them their certificates.
    plan: pecdm::enrol
    parameters:
      primary: $primary_node
      joining: $nodes.filter |$node| { $node.vars['role'] != 'primary' and $node.facts['joining'] }
      alt_names: $settings['alt_names']
      ca_server: $primary_node.name

  - name: compilers
    description: Configure Puppet Server on the compilers, with the primary as their CA.
    task: pecdm::open_server
    targets: $compiler_nodes
    parameters:
      primary: $primary_node.name
    check: {with: {action: check}}
    timeout: 30m

  - name: compiler_services
    description: See that it runs there.
    task: pecdm::services
    targets: $compiler_nodes
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet
    description: Run Puppet on each node that has not had a good run. A load balancer may take a moment to notice the compilers.
    task: pecdm::puppet
    targets: $nodes
    parameters:
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    retry: {attempts: 3, delay: 20s}
    timeout: 6h

  - name: agent
    description: Start the agent's service on every node.
    task: pecdm::agent_service
    targets: $nodes
    check: {with: {action: check}}
    timeout: 5m

  ### Finish

  - include: pecdm::install::retire
    description: Let go of the nodes that have left the deployment.

  - name: health
    description: Verify each node's services, its certificate and its last Puppet run.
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
