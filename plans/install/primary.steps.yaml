description: Install the primary and, on xlarge, the database nodes.

steps:
  - name: upload
    description: Fetch the installer on this machine and send it, with download_mode=bolthost or installer_tarball.
    when: $settings['source']['uploaded']
    plan: pecdm::upload
    parameters:
      source: $settings['source']
      to: $installer_nodes.filter |$node| { !$node.facts['installed'] }

  - name: download
    description: Get the installer, verify its signature and unpack it.
    when: $target.facts['installed'] == false
    task: pecdm::download
    targets: $installer_nodes
    parameters: $settings['source']['task']
    check: {with: {action: check}}
    timeout: 1h

  - name: extensions
    description: Have the certificate that each node will ask for name its role and its side.
    when: $target.facts['certified'] == false
    task: pecdm::extensions
    targets: $pe_nodes
    parameters:
      extensions: $target.vars['extensions']
    check: {with: {action: check}}
    timeout: 2m

  - name: configure
    description: Write the installer's pe.conf.
    when: $target.facts['installed'] == false
    task: pecdm::configure
    targets: $installer_nodes
    parameters:
      version: $version
      certname: $target.name
      pe_conf: $settings['pe_conf'][$target.name]
    check: {with: {action: check}}
    timeout: 2m

  - name: install
    description: Run the PE installer on the primary. On xlarge, PuppetDB stays down until its database node is there.
    task: pecdm::install
    targets: $primary_node
    parameters:
      version: $version
      mode: |
        if $database_nodes.empty { 'install' } else { 'before_database' }
    protect: true
    check:
      with:
        action: check
        units: $target.vars['installed_units']
    repair:
      with:
        action: repair
        units: $target.vars['installed_units']
        limit: $puppet_timeout
    timeout: 2h

  - name: installed
    description: Record that the primary has PE. From now on, a change that needs a rebuild is refused.
    chore: |
      pecdm::primary_installed()

  - name: keys
    description: Give the servers the licence and the control repository's key, if the operator has given either.
    when: $settings['files'] != undef
    task: pecdm::files
    targets: [$primary_node, $replica_nodes]
    parameters:
      files: $settings['files']
    check: {with: {action: check}}
    timeout: 5m

  - name: new_databases
    description: The database nodes that still have to be installed.
    eval: $database_nodes.filter |$node| { !$node.facts['installed'] }

  - name: old_databases
    description: Revoke the certificate of any earlier machine that had the name of a new database node.
    when: $new_databases.size > 0
    task: pecdm::revoke
    targets: $primary_node
    parameters:
      names: $new_databases.filter |$node| { $node.facts['empty'] }.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 5m

  - name: autosign
    description: Have the CA sign the new database nodes at once, since their installer waits for that.
    when: $new_databases.size > 0
    task: pecdm::autosign
    targets: $primary_node
    parameters:
      names: $new_databases.map |$node| { $node.name }
    check: {with: {action: check}}
    timeout: 5m

  - name: databases
    description: Run the PE installer on the database nodes.
    task: pecdm::install
    targets: $database_nodes
    parameters:
      version: $version
    protect: true
    check:
      with:
        action: check
        units: $target.vars['installed_units']
    repair:
      with:
        action: repair
        units: $target.vars['installed_units']
        limit: $puppet_timeout
    timeout: 2h

  - name: adopt
    description: Mark a PE that someone else installed as finished, so that no later fault makes it look half done.
    task: pecdm::install
    targets: $installer_nodes
    parameters: {action: adopt}
    check: {with: {action: check_adopted}}
    timeout: 5m

  - name: end_autosign
    description: Stop the CA from signing the database nodes' names by itself.
    when: $database_nodes.size > 0
    task: pecdm::autosign
    targets: $primary_node
    check: {with: {action: check}}
    timeout: 5m

  - name: puppetdb
    description: Start the primary's PuppetDB, now that it has its database.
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
    description: Restart the console after a suite licence has changed, since it reads one only as it starts.
    when: $settings['suite_licence']
    command: systemctl restart pe-console-services
    targets: $primary_node
    watch: [keys]
    check: systemctl is-active --quiet pe-console-services
    timeout: 20m

  - name: token
    description: Log in as admin, and keep a token for PE's own commands.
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
    description: Give file sync its first commit, without which no compiler or replica gets code.
    task: pecdm::code
    targets: $primary_node
    check:
      with:
        action: check
        required: $settings['needs_code_manager']
    timeout: 20m
