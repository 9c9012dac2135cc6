description: Give the replica and, on a first install, the compilers the agent and their certificates.

steps:
  - name: roles
    description: Ask PE which servers it has on record. If a PE that was already there has others than this deployment's, stop.
    when: $primary_node.facts['installed']
    task: pecdm::roles
    targets: $primary_node
    parameters:
      primary: $primary_node.name
      replica: $replica_name
      lost: $settings['lost_replicas']
      may_forget: $settings['may_forget']
    readonly: true
    timeout: 2m

  - name: obsolete
    description: The replicas on record that are gone, and that the operator has allowed to be replaced.
    eval: $roles.map |$found| { $found['obsolete'] }.flatten

  - name: forget
    description: Have PE forget its former servers. It takes no new replica until it has.
    when: $obsolete.size > 0
    task: pecdm::forget
    targets: $primary_node
    parameters:
      names: $obsolete
    check:
      task: pecdm::replica_state
      parameters: {names: $obsolete, wanted: forgotten}
    timeout: 1h

  - name: classified
    description: Whether PE already has the node groups for its roles.
    eval: $roles.any |$found| { $found['classified'] }

  - name: new_replica
    description: The replica, if it has yet to join.
    eval: $replica_nodes.filter |$node| { $node.facts['joining'] }

  - name: new_compilers
    description: The compilers that have yet to join.
    eval: $compiler_nodes.filter |$node| { $node.facts['joining'] }

  - name: early_compilers
    description: >
      On a first install, all new compilers join now. If PE is already classified, none does: each would need
      its side's database from its first run, so they join after the replica, in the step add_compilers.
    eval: $new_compilers.filter |$node| { !$classified }

  - name: stop_revoked
    description: Stop a compiler whose certificate was revoked. Otherwise its services would go on with the old one.
    when: $target.facts['revoked'] and $target.facts['serves']
    command: systemctl stop pxp-agent pe-puppetserver pe-puppetdb
    targets: $compiler_nodes
    check: '! systemctl is-active --quiet pxp-agent pe-puppetserver pe-puppetdb'
    timeout: 10m

  - name: enrol
    description: Give the nodes that join now the agent and a certificate.
    plan: pecdm::enrol
    parameters:
      primary: $primary_node
      joining: $new_replica + $early_compilers
      alt_names: $settings['alt_names']

  - name: joining_runs
    description: >
      Run Puppet on the new nodes. PuppetDB then knows of them, and of the database nodes. As in PEADM,
      a database node's first run may fail. Its run in puppet_on_peers may not.
    task: pecdm::puppet
    targets: $new_replica + $early_compilers + $database_nodes
    parameters:
      limit: $puppet_timeout
      _catch_errors: $target.vars['role'] == 'database'
    watch: [databases]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: first_runs
    description: Run Puppet twice on the primary. That is how PE finishes configuring itself for the nodes that it now knows.
    task: pecdm::puppet
    targets: $primary_node
    parameters:
      runs: 2
      limit: $puppet_timeout
      units: $target.vars['catalog_units']
    watch: [install, joining_runs]
    check: {with: {action: check}}
    repair: {with: {runs: 1}}
    timeout: 6h

  - name: pe_conf
    description: Update pe.conf. Keep the operator's settings, and take out those that only the installer needed.
    task: pecdm::pe_conf
    targets: $installer_nodes
    parameters:
      set: $settings['lasting_conf'][$target.name]
      unset: $settings['bootstrap_keys']
    check: {with: {action: check}}
    timeout: 5m

  - name: shared_files
    description: What every node that compiles catalogs must have as the primary has it.
    eval: [/etc/puppetlabs/puppet/hiera.yaml]

  - name: share_with_replica
    description: Copy the shared files to a new replica.
    when: $new_replica.size > 0
    plan: pecdm::share
    parameters:
      from: $primary_node
      to: $new_replica
      paths: $shared_files

  - name: replica_secrets
    description: Copy the primary's keys to the replica, which after a promotion could not otherwise read what PE has encrypted.
    when: $replica_nodes.size > 0
    plan: pecdm::share
    parameters:
      from: $primary_node
      to: $replica_nodes
      # After the colon is the user that a file is private to.
      paths:
        - /etc/puppetlabs/orchestration-services/conf.d/secrets/keys.json:pe-orchestration-services
        - /etc/puppetlabs/orchestration-services/conf.d/secrets/orchestrator-encryption-keys.json:pe-orchestration-services
        - /etc/puppetlabs/console-services/conf.d/secrets/keys.json:pe-console-services
        - /opt/puppetlabs/server/data/console-services/certs/ad_ca_chain.pem

  - name: share_with_compilers
    description: Copy the shared files to the compilers that have just joined.
    when: $early_compilers.size > 0
    plan: pecdm::share
    parameters:
      from: $primary_node
      to: $early_compilers
      paths: $shared_files
