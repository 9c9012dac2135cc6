description: Bring the replica or compilers that an upgrade left out to the primary's version.
private: true

parameters:
  primary: {type: Target}
  kind: {type: 'Enum[replica, compiler]'}
  nodes: {type: 'Array[Target]'}
  version: {type: 'String[1]'}

steps:
  - name: set_aside
    description: Set aside PuppetDB's delete-reports tool on the replica, where it would stop the upgrade.
    when: $kind == 'replica'
    task: pecdm::delete_reports
    targets: $nodes
    parameters: {aside: true}
    check: {with: {action: check}}
    timeout: 5m

  - name: upgrade
    description: Have the primary upgrade them through the orchestrator.
    task: pecdm::upgrade_nodes
    targets: $primary
    parameters:
      kind: $kind
      names: $nodes.map |$node| { $node.name }
      version: $version
    check: {with: {action: check}}
    timeout: 12h

  - name: put_back
    description: Put that tool back.
    when: $kind == 'replica'
    task: pecdm::delete_reports
    targets: $nodes
    parameters: {aside: false}
    check: {with: {action: check}}
    timeout: 5m
