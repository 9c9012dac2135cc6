description: Point at the primary any node that still names a former one. Its next Puppet run does the rest.

steps:
  - name: point
    description: Put the primary's name in puppet.conf.
    when: $target.facts['strayed']
    task: pecdm::point
    targets: $nodes
    parameters:
      former: $settings['former_primaries']
      primary: $primary_node.name
    check: {with: {action: check}}
    timeout: 5m

  - name: database_conf
    description: Put the primary's name in pe.conf. PE does not do that on the database nodes, and without it no upgrade works.
    when: $target.facts['strayed']
    task: pecdm::pe_conf
    targets: $database_nodes
    parameters:
      set: $settings['roles_conf'][$target.name]
    check: {with: {action: check}}
    timeout: 5m
