description: Give nodes the agent, and a certificate for their role.
private: true

parameters:
  primary: {type: Target}
  joining:
    type: Array[Target]
    description: The nodes, with the vars and facts that nodes.steps.yaml describes.
  alt_names:
    type: Array
    description: More names for the certificates of those that serve catalogs.
  ca_server:
    type: Optional[String[1]]
    optional: true
    description: With edition=open, the CA, since an agent's server may be a compiler.

steps:
  - name: authority
    description: Read the CA's certificate. It travels over SSH, so that no node has to trust whoever answers first.
    when: $joining.size > 0
    task: pecdm::authority
    targets: $primary
    readonly: true
    timeout: 2m

  - name: package
    description: Install the agent. Take over one that is there, and point it at its server.
    task: pecdm::agent
    targets: $joining
    parameters:
      certname: $target.name
      server: $target.vars['server']
      alt_names: |
        if $target.vars['role'] == 'agent' { [] } else { $alt_names }
      ca_server: $ca_server
      primary: $primary.name
      authority: $authority.first['certificate']
    check: {with: {action: check}}
    timeout: 1h

  - name: unsigned
    description: The nodes that do not have their certificates yet.
    eval: $joining.filter |$node| { !$node.facts['certified'] or $node.facts['requested'] }

  - name: fresh
    description: The names of those that have not even asked for one.
    eval: $unsigned.filter |$node| { !$node.facts['requested'] }.map |$node| { $node.name }

  - name: old_certificates
    description: Revoke earlier machines' certificates. They had the names that the new nodes have.
    when: $fresh.size > 0
    task: pecdm::revoke
    targets: $primary
    parameters:
      names: $fresh
    check: {with: {action: check}}
    timeout: 30m

  - name: request
    description: Request a certificate. Each node makes a key, and sends its request to the CA.
    task: pecdm::request
    targets: $unsigned
    parameters:
      certname: $target.name
      authority: $authority.first['certificate']
    check: {with: {action: check}}
    timeout: 10m

  - name: fingerprints
    description: Read each request's fingerprint. It travels over SSH.
    task: pecdm::request
    targets: $unsigned
    parameters: {action: show, certname: $target.name}
    readonly: true
    timeout: 2m

  - name: sign
    description: Sign the requests. Only those that have these very fingerprints are signed.
    when: $unsigned.size > 0
    task: pecdm::sign
    targets: $primary
    parameters:
      requests: $fingerprints.map |$found| { "${found.target.name}=${found['fingerprint']}" }
    check: {with: {action: check}}
    timeout: 30m

  - name: certificate
    description: Fetch the certificate.
    task: pecdm::certificate
    targets: $unsigned
    check: {with: {action: check}}
    timeout: 10m
