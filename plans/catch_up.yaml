description: Bring the replica or compilers that an upgrade left out to the primary's version.
private: true

parameters:
  primary: {type: Target}
  kind: {type: 'Enum[replica, compiler]'}
  nodes: {type: 'Array[Target]'}
  version: {type: 'String[1]'}

steps:
  - name: set_aside
    description: Set aside PuppetDB's delete-reports tool. On the replica it would stop the upgrade.
    when: $kind == 'replica'
    task: pecdm::delete_reports
    targets: $nodes
    parameters: {aside: true}
    check: {with: {action: check}}
    timeout: 5m

  - name: upgrade
    description: Upgrade the nodes that were left out. The primary does it through the orchestrator.
    task: pecdm::upgrade_nodes
    targets: $primary
    parameters:
      kind: $kind
      names: $nodes.map |$node| { $node.name }
      version: $version
    check: {with: {action: check}}
    timeout: 12h

  - name: put_back
    description: Put back PuppetDB's delete-reports tool.
    when: $kind == 'replica'
    task: pecdm::delete_reports
    targets: $nodes
    parameters: {aside: false}
    check: {with: {action: check}}
    timeout: 5m
