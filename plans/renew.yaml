description: Renew a node's certificate, or extend the CA with the same key.

# The primary keeps a record of each renewal until it has ended. So a rerun resumes one that is unfinished, and otherwise renews again.
repeat: true

parameters:
  node:
    type: String[1]
    description: A node's alias or certname, or ca.
  puppet_timeout:
    type: Integer[1]
    default: 1200
    description: How many seconds a Puppet run may take, or be waited for.
  backup_to:
    type: Optional[String[1]]
    optional: true
    description: Where to save the CA afterwards.

# Besides those in nodes.steps.yaml, the nodes in the plans under renew/ have these vars:
#   holder_units   the services that read its certificates as they start
#   ca_units       on the primary, those that the CA needs
#   certificate    on a node that is being renewed, the one that it holds
#   names          the DNS names that the new one is to have
#   superseded     a new one on record that will not do, or empty text
#
# And these facts, which allow for other nodes being down or expired:
#   can_work       all of its services can run after this renewal
#   gets_catalog   a Puppet run there can succeed
steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - include: pecdm::fence_former
    description: Keep any former primary fenced. Someone may have started it.

  - name: survey
    description: Read each node's certificates. That shows which renewals are unfinished. A node that does not answer may not be needed.
    when: |
      $target.facts['running'] and ($target.vars['role'] != 'agent' or $node in ['ca', $target.name, $target.target_alias].flatten)
    task: pecdm::survey
    targets: |
      pecdm::with_needs($machines)
    parameters:
      ask_agent: true
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    catch_errors: true
    timeout: 2m

  - name: authority
    description: Read the CA's files. To be extended, it must have the keys to sign them with.
    when: $node == 'ca' and $target.vars['role'] == 'primary'
    task: pecdm::ca_bundle
    targets: $survey.ok_set.targets
    readonly: true
    timeout: 2m

  - name: settings
    description: >-
      Check what is to be renewed. Stop if the certificate is revoked, if the CA cannot be extended, or if something else has to
      be renewed first.
    eval: |
      if $node == 'ca' { pecdm::ca_renewal($machines, $survey, $authority) } else { pecdm::node_renewal($machines, $survey, $node) }

  - name: certificate
    description: Renew the node's certificate. Then verify it.
    when: $node != 'ca'
    plan: pecdm::renew::certificate
    targets: $settings['node']
    parameters:
      primary: $settings['primary']
      edition: $machines['edition']
      puppet_timeout: $puppet_timeout

  - name: ca
    description: Extend the CA. Give every node the CA's new certificate, and verify them.
    when: $node == 'ca'
    plan: pecdm::renew::ca
    parameters:
      settings: $settings
      edition: $machines['edition']
      puppet_timeout: $puppet_timeout

  - name: backup
    description: Save the CA. It has changed.
    when: $backup_to != undef and $settings['may_save']
    plan: pecdm::take_backup
    parameters: {machines: $machines, to: $backup_to, scope: ca, only_changed: true}

  - name: outcome
    description: Check that the renewal is complete. Stop if a node was not reached, or cannot be healthy until something else is renewed.
    eval: |
      $done = if $node == 'ca' { 'the CA is extended' } else { "${node} has its new certificate" }
      pecdm::renewal_outcome($done, $settings['left'], pick($certificate, $ca))

return: |
  pecdm::report($machines, pick($certificate, $ca))
