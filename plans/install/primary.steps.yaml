description: Install the primary and, on xlarge, the database nodes.

steps:
  - include: pecdm::install::installer
    description: Get the PE installer, and run it on the primary.

  - name: installed
    description: Record that the primary has PE. From now on, a change that needs a rebuild is refused.
    chore: |
      pecdm::primary_installed()

  - name: keys
    description: Give the servers the licence and the deploy key. Either may be missing; the key is that of the control repository.
    when: $settings['files'] != undef
    task: pecdm::files
    targets: [$primary_node, $replica_nodes]
    parameters:
      files: $settings['files']
    check: {with: {action: check}}
    timeout: 5m

  - include: pecdm::install::repoint
    description: Point at the primary any node that still names a former one.

  - include: pecdm::install::databases
    description: On xlarge, install the database nodes, and give the data back to one that was lost.

  - name: puppetdb
    description: Start the primary's PuppetDB. It now has its database.
    when: $database_nodes.size > 0
    task: pecdm::puppetdb
    targets: $primary_node
    parameters:
      units: $target.vars['catalog_units']
    check: {with: {action: check}}
    repair:
      task: pecdm::services
      parameters:
        units: $target.vars['catalog_units']
        limit: $puppet_timeout
    timeout: 2h

  - name: licence
    description: Restart the console for the new licence. It reads a suite licence only as it starts.
    when: $settings['suite_licence']
    command: systemctl restart pe-console-services
    targets: $primary_node
    watch: [keys]
    check: systemctl is-active --quiet pe-console-services
    timeout: 20m

  - name: password
    description: Give the console's admin a new console_password.
    when: |
      pecdm::is_new_password($console_password)
    plan: pecdm::set_password
    job: password
    targets: $primary_node
    parameters: {password: $console_password}

  - name: password_set
    description: Remember it, now that PE accepts it.
    when: |
      pecdm::is_new_password($console_password)
    chore: |
      pecdm::remember_password()

  - name: token
    description: Log in as admin. Keep a token for PE's own commands.
    task: pecdm::token
    targets: $primary_node
    parameters:
      login: $settings['login']
    # A check has no use for the password.
    check:
      task: pecdm::token
      parameters: {action: check}
    timeout: 10m

  - name: code
    description: Make file sync's first commit. Without it no compiler or replica gets code.
    task: pecdm::code
    targets: $primary_node
    check:
      task: pecdm::has_commit
      parameters:
        required: $settings['needs_code_manager']
    timeout: 20m
