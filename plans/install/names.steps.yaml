description: Renew the certificates that lack a name in dns_alt_names, or have one that is no longer there.

steps:
  - name: renewals_due
    description: Record which names have changed. There is work here only if any has, or if a node's renewal is unfinished.
    chore: |
      pecdm::begin_renaming($machines, $parameters, $survey)

  - name: certificates
    description: Read the nodes' certificates again. The steps above may have installed some of them.
    when: $renewals_due and $target.facts['running']
    task: pecdm::survey
    targets: $nodes
    parameters:
      ask_agent: true
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    timeout: 2m

  - name: renaming
    description: Work out the names that each certificate is to have. Any that pecdm was never asked for stay.
    when: $renewals_due
    eval: |
      pecdm::renaming($machines, $parameters, $certificates)

  - name: renew
    description: Renew the certificates one at a time, the primary's first.
    when: $renewals_due and $renaming['renewed'].size > 0
    plan: pecdm::renew::certificate
    targets: $renaming['renewed']
    parameters:
      primary: $renaming['primary']
      edition: $machines['edition']
      puppet_timeout: $puppet_timeout
    batch: 1

  - name: names_in_puppet_conf
    description: Put the new names in puppet.conf.
    when: $renewals_due
    task: pecdm::alt_names
    targets: $renaming['servers']
    parameters:
      names: $target.vars['names']
    check: {with: {action: check}}
    timeout: 2m

  - name: names_in_pe_conf
    description: Put the primary's new names in pe.conf. PE's own tools look there when they make it a certificate.
    when: $renewals_due and $machines['edition'] != 'open' and $renaming['servers'].size > 0
    task: pecdm::pe_conf
    targets: $primary_node
    parameters:
      set: $renaming['pe_conf']
    check: {with: {action: check}}
    timeout: 5m

  - name: renamed
    description: Drop the record of the names that had changed.
    chore: |
      pecdm::end_renaming()
