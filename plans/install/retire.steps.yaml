description: Let go of the nodes that have left the deployment, and read which certificates are now revoked.

steps:
  - name: retire
    description: Revoke the nodes that have left. The deployment has had them and has them no more, so they leave PuppetDB too.
    when: $settings['former'].size > 0
    task: pecdm::revoke
    targets: $primary_node
    parameters:
      names: $settings['former']
      purge: true
    check: {with: {action: check}}
    timeout: 30m

  - name: settled
    description: Drop pecdm's own records of them, and any installer that was fetched on this machine.
    chore: |
      pecdm::end_install($settings)

  - name: revocations
    description: Read the CA's revocation list. The CA may have been down at the survey.
    task: pecdm::revocations
    targets: $primary_node
    readonly: true
    timeout: 2m

  - name: known
    description: Keep that list, so that no restore or failover lets a revoked node in again.
    chore: |
      pecdm::note_ca($revocations)
