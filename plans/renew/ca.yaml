description: Extend the CA with the same key, give every node its new certificate and revocation list, and verify them.
private: true

parameters:
  settings:
    type: Hash
    description: What pecdm::ca_renewal gave. Its nodes have the vars and facts that renew.yaml describes.
  edition: {type: 'String[1]'}
  puppet_timeout: {type: Integer}

steps:
  - name: primary
    description: The server that has the CA.
    eval: $settings['primary']

  - name: nodes
    description: The nodes that have answered, and have a certificate that the CA honours.
    eval: $settings['nodes']

  - name: extend
    description: Sign the CA's certificates and lists anew. The old ones are saved, and the primary's services are stopped meanwhile.
    task: pecdm::extend_ca
    targets: $primary
    parameters:
      units: $primary.vars['holder_units']
    check: {with: {action: check}}
    timeout: 1h

  - name: bundle
    description: Read the new certificates and lists. They travel over SSH. A dry run has none to read.
    when: $extend.ok
    task: pecdm::ca_bundle
    targets: $primary
    readonly: true
    timeout: 2m

  - name: hand_over
    description: Hand out the CA's new files. They go first to the database nodes, which the servers need, and to the agents.
    when: $target.vars['role'] in ['database', 'agent']
    task: pecdm::hand_over
    targets: $nodes
    parameters:
      authority: $bundle.first['authority']
      revocations: $bundle.first['revocations']
      units: $target.vars['holder_units']
    check: {with: {action: check}}
    timeout: 1h

  - name: services
    description: Wait for the services. Those of the database nodes come before the primary's.
    when: $target.facts['can_work'] and $bundle.ok
    task: pecdm::services
    targets: $nodes.filter |$node| { $node.vars['role'] == 'database' } + [$primary]
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    batch: 1
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: other_servers
    description: The replica, and then the compilers, half of which may need it.
    eval: |
      ['replica', 'compiler'].map |$role| { $nodes.filter |$node| { $node.vars['role'] == $role } }.flatten

  - name: servers
    description: Give the servers the new files. They get them one at a time, so that the others go on serving.
    when: $other_servers.size > 0
    plan: pecdm::renew::server
    targets: $other_servers
    parameters:
      bundle: $bundle.first.value
      puppet_timeout: $puppet_timeout
    batch: 1

  ### Verify

  - name: puppet_on_primary
    description: Run Puppet on the primary. It runs alone, since it may restart what other nodes' runs need.
    when: $target.facts['gets_catalog']
    task: pecdm::puppet
    targets: $primary
    parameters:
      limit: $puppet_timeout
      units: $target.vars['role_units']
    watch: [extend]
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet
    description: Run Puppet on the other nodes. A load balancer may take a moment to notice a compiler that has restarted.
    when: $target.facts['gets_catalog'] and $target.vars['role'] != 'primary'
    task: pecdm::puppet
    targets: $nodes
    parameters:
      limit: $puppet_timeout
      units: $target.vars['role_units']
    watch: [hand_over, servers]
    check: {with: {action: check}}
    repair: {with: {}}
    retry: {attempts: 3, delay: 10s}
    timeout: 6h

  - name: agent
    description: Start the agent's service again. It stays stopped if final_agent_state says so.
    when: $target.facts['joining'] == false
    task: pecdm::agent_service
    targets: $nodes
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m

  - name: replica_name
    description: The replica's certname if it can work, or else empty text.
    eval: |
      $nodes.filter |$node| { $node.vars['role'] == 'replica' and $node.facts['can_work'] }.map |$node| { $node.name }.join('')

  - name: replication
    description: Wait until the replica replicates again. That also brings it the CA's new files.
    when: $replica_name != '' and $bundle.ok
    task: pecdm::replication
    targets: $primary
    parameters:
      replica: $replica_name
    readonly: true
    retry: {attempts: 20, delay: 15s}
    timeout: 10m

  - name: revocations
    description: Read what the CA now gives out.
    when: $target.facts['can_work'] and $bundle.ok
    task: pecdm::revocations
    targets: $primary
    readonly: true
    timeout: 2m

  - name: known
    description: Keep that, so that a restore of an older backup does not shorten the CA again.
    chore: |
      pecdm::note_ca($revocations)

  - name: health
    description: Verify each node's health. That covers its services, and its certificate against the CA.
    when: $target.facts['can_work']
    task: pecdm::health
    targets: $nodes
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      edition: $edition
      ca: |
        if $revocations.empty { undef } else { $revocations.first.value }
    readonly: true
    timeout: 5m

  - name: end
    description: >-
      Record that the CA is extended. While a node has not been reached, the primary's record of it stays, so that a rerun only
      goes on.
    when: $settings['all_reached'] and $bundle.ok
    task: pecdm::end_renewal
    targets: $primary
    parameters: {name: ca}
    check: {with: {action: check}}
    timeout: 2m

  - name: left_out
    description: Name the nodes that have no certificate which the CA honours.
    when: $settings['outside'].size > 0
    message: "These nodes were left out: ${$settings['outside'].join('; ')}."

  - name: extended
    description: Say how long the CA now lasts.
    message: "The CA now lasts until ${bundle.first['ends']}. Its old files are on the primary, in /var/lib/pecdm/ca-before."

  - name: other_agents
    description: Say what the agents need that pecdm does not manage.
    message: >
      Agents outside this deployment keep their certificates, but trust the CA only until their copy of it ends.
      Give each the primary's certs/ca.pem and crl.pem, in its own ssldir, and restart its service puppet.

return: |
  if $bundle.ok { $health }
