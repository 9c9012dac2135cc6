description: Take a new backup of a deployment, and bring it off its machines.

parameters:
  to:
    type: Optional[String[1]]
    optional: true
    description: A folder or s3://BUCKET/PREFIX. By default backup_to, else where the last one went, else pecdm-backups.
  scope:
    type: Enum[all, ca]
    default: all
    description: all is the CA, the secret keys, the configuration, the code and the databases. ca is the first two.
  keep:
    type: Optional[Integer[1]]
    optional: true
    description: Remove all but this many good backups of that scope from that place. By default none is removed.

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - include: pecdm::fence_former
    description: Keep any former primary fenced. Someone may have started it.

  - name: backup
    description: Take the backup. It is packed on the nodes, fetched and verified.
    plan: pecdm::take_backup
    forward: true
    parameters:
      machines: $machines

return: $backup
