description: Call off a failover that has not come as far as the promotion.
private: true

parameters:
  found:
    type: Hash
    description: What pecdm::inspect returned.

steps:
  - name: old_primary
    description: >-
      Check that the failover can be called off. The replica must certainly not have been promoted, and the old primary must
      answer.
    eval: |
      pecdm::old_primary($found['machines'], $found['survey'])

  - name: unfence
    description: Let the primary's services start again. Provision then starts them.
    task: pecdm::mask
    targets: $old_primary
    parameters: {masked: false}
    check: {with: {action: check}}
    timeout: 5m

  - name: end
    description: Record that the deployment is as it was.
    chore: |
      pecdm::end_recovery($old_primary.facts['upgrading'])
