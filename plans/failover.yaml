description: Fence the primary, promote the replica, and record the new roles.

repeat: true

parameters:
  fenced:
    type: Boolean
    default: false
    description: Your word that a primary which does not answer is switched off, and will stay off.
  cancel:
    type: Boolean
    default: false
    description: Call off a failover that has not come as far as the promotion, and let the old primary serve again.

steps:
  - name: found
    description: Find the machines and their roles.
    plan: pecdm::inspect

  - name: call_off
    description: Call off the failover. With cancel=true nothing else is done.
    when: $cancel
    plan: pecdm::failover::cancel
    parameters: {found: $found}

  - name: promote
    description: Put the replica in the primary's place.
    when: $cancel == false
    plan: pecdm::failover::promote
    parameters: {found: $found, fenced: $fenced}

  - name: reconnect
    description: Reconnect and verify the other nodes.
    when: $cancel == false
    plan: pecdm::failover::reconnect

return: $reconnect
