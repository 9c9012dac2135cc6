description: Give one node a new certificate for the key that it has, revoke the old one, and verify the node.
private: true

parameters:
  targets:
    type: TargetSpec
    description: The node, with the vars and facts that renew.yaml describes.
  primary: {type: Target}
  edition: {type: 'String[1]'}
  puppet_timeout: {type: Integer}

steps:
  - name: node
    description: The node that is being renewed.
    eval: |
      get_targets($targets).first

  - name: is_primary
    description: Whether it is the primary, whose CA cannot renew it through the API.
    eval: $node.vars['role'] == 'primary'

  - name: request
    description: >-
      Request a new certificate. The request has the extensions of the old one, and the node signs it, which proves that it has
      the key.
    task: pecdm::renewal_request
    targets: $node
    parameters:
      certificate: $node.vars['certificate']
      names: $node.vars['names']
    readonly: true
    timeout: 2m

  ### The primary

  - name: own_certificate
    description: Renew the primary's own certificate. Its services are stopped while the new one is signed and the old one revoked.
    when: $is_primary
    task: pecdm::reissue_primary
    targets: $node
    parameters:
      names: $node.vars['names']
      units: $node.vars['holder_units']
    check: {with: {action: check}}
    timeout: 1h

  - name: ca_service
    description: See that the CA answers.
    task: pecdm::ca_service
    targets: $primary
    parameters:
      units: $primary.vars['ca_units']
    check: {with: {action: check}}
    timeout: 30m

  ### Any other node

  - name: issue
    description: Issue the new certificate. The CA revokes the old one and signs the request, in one step that outlives pecdm.
    when: $is_primary == false
    task: pecdm::reissue
    targets: $primary
    parameters:
      certname: $node.name
      certificate: $node.vars['certificate']
      request: $request.first['request']
      superseded: $node.vars['superseded']
    check: {with: {action: check}}
    timeout: 30m

  - name: issued
    description: Read the new certificate. It travels over SSH, with the CA's own and its revocation list. A dry run has none to read.
    when: $own_certificate.ok and $issue.ok
    task: pecdm::survey
    targets: $primary
    parameters: {ask_ca: true}
    readonly: true
    timeout: 2m

  - name: known
    description: Keep that list, so that no restore or failover lets the old certificate in again.
    chore: |
      pecdm::note_ca($issued)

  - name: hand_over
    description: Put the new certificate in place. The node's services are stopped meanwhile.
    when: $is_primary == false
    task: pecdm::hand_over
    targets: $node
    parameters:
      renewed: $issued.first['renewed']
      authority: $issued.first['served_authority']
      revocations: $issued.first['revocations']
      units: $node.vars['holder_units']
    check: {with: {action: check}}
    timeout: 1h

  ### Verify

  - name: services
    description: Wait for the node's services.
    when: $node.facts['can_work'] and $issued.ok
    task: pecdm::services
    targets: $node
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: primary_services
    description: See that the primary can give out catalogs. Its PuppetDB may have been waiting for this very node.
    when: $node.facts['gets_catalog'] and !$is_primary
    task: pecdm::services
    targets: $primary
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h

  - name: puppet
    description: Run Puppet with the new certificate. A load balancer may take a moment to notice a compiler that has restarted.
    when: $node.facts['gets_catalog']
    task: pecdm::puppet
    targets: $node
    parameters:
      limit: $puppet_timeout
      units: $target.vars['role_units']
    watch: [own_certificate, hand_over]
    check: {with: {action: check}}
    repair: {with: {}}
    retry: {attempts: 3, delay: 10s}
    timeout: 6h

  - name: no_run
    description: Say so if there has been no such run.
    when: $node.facts['can_work'] and !$node.facts['gets_catalog']
    message: "Puppet was not run on ${node.name}, since its agent is disabled or a server that it needs is down or expired."

  - name: agent
    description: Start the agent's service again, unless final_agent_state says otherwise.
    when: $node.facts['joining'] == false
    task: pecdm::agent_service
    targets: $node
    parameters:
      ensure: $target.vars['agent_state']
    check: {with: {action: check}}
    timeout: 5m

  - name: replication
    description: Wait until the replica replicates again.
    when: $node.facts['can_work'] and $node.vars['role'] == 'replica' and $hand_over.ok
    task: pecdm::replication
    targets: $primary
    parameters:
      replica: $node.name
    readonly: true
    retry: {attempts: 20, delay: 15s}
    timeout: 10m

  - name: health
    description: Verify the node's health. That covers its services, and its certificate against the CA.
    when: $node.facts['can_work']
    task: pecdm::health
    targets: $node
    parameters:
      role: $target.vars['role']
      units: $target.vars['all_units']
      edition: $edition
      ca:
        served_authority: $issued.first['served_authority']
        revocations: $issued.first['revocations']
    readonly: true
    timeout: 5m

  - name: end
    description: Record that the renewal has ended. The record is on the primary.
    when: $issued.ok
    task: pecdm::end_renewal
    targets: $primary
    parameters:
      name: $node.name
    check: {with: {action: check}}
    timeout: 2m

return: |
  if $issued.ok { $health }
