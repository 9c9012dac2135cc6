description: Bring the CA of a primary that was promoted or restored up to date with all that pecdm has seen of it.

steps:
  - name: catch_up_ca
    description: >-
      Bring the CA up to date. Revoke again what has been revoked, give it the nodes' certificates, and skip serial numbers that
      may be used.
    task: pecdm::catch_up_ca
    targets: $primary_node
    parameters: $settings['ca']
    check: {with: {action: check}}
    timeout: 30m

  - name: gaps
    description: Find out what the CA could not be told. That happens only if PE keeps the CA in a database.
    task: pecdm::catch_up_ca
    targets: $primary_node
    parameters: $settings['ca'] + {'action' => 'gaps'}
    readonly: true
    timeout: 10m

  - name: warn_of_gaps
    description: Say so.
    eval: $gaps.first['gaps'].each |$gap| { warning($gap) }
