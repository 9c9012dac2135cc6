description: Give a replica or a compiler the CA's new certificate and revocation list, and wait until it serves again.
private: true

parameters:
  targets:
    type: TargetSpec
    description: The node, with the vars and facts that renew.yaml describes.
  bundle:
    type: Hash
    description: What pecdm::ca_bundle gave.
  puppet_timeout: {type: Integer}

steps:
  - name: hand_over
    description: Put the CA's new files in place. The server's services are stopped meanwhile.
    task: pecdm::hand_over
    targets: $targets
    parameters:
      authority: $bundle['authority']
      revocations: $bundle['revocations']
      units: $target.vars['holder_units']
    check: {with: {action: check}}
    timeout: 1h

  - name: services
    description: Wait for the server's services.
    when: $target.facts['can_work']
    task: pecdm::services
    targets: $targets
    parameters:
      units: $target.vars['role_units']
      limit: $puppet_timeout
    check: {with: {action: check}}
    repair: {with: {}}
    timeout: 6h
