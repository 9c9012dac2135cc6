description: Fetch the installer on this machine and upload it, for nodes that do not download it themselves.
private: true

parameters:
  source: {type: Hash}
  to: {type: 'Array[Target]'}

steps:
  - name: fetch
    description: Get the installer on this machine. Verify its signature. Nothing is fetched unless a node needs it.
    when: $to.size > 0
    task: pecdm::fetch
    targets: localhost
    parameters:
      source: $source['fetch']
    check: {with: {action: check}}
    timeout: 2h

  - name: send
    description: Send the installer to the nodes.
    upload: $source['fetch']['folder']
    destination: $source['destination']
    targets: $to
    check:
      task: pecdm::download
      parameters: $source['task'] + {'action' => 'check_upload'}
    timeout: 4h
