description: Ask the replica whether it has been promoted, before a stopped primary is started.
private: true

parameters:
  servers: {type: Hash}

steps:
  - name: ssh
    description: Wait for the replica. It may have only just started.
    wait: $servers['boot_time']
    targets: $servers['replica']
    catch_errors: true

  - name: survey
    description: Read which role the replica has.
    task: pecdm::survey
    targets: $ssh.ok_set.targets
    readonly: true
    catch_errors: true
    timeout: 2m

return: |
  pecdm::replica_doubt($servers, if $ssh.ok { $survey } else { $ssh })
