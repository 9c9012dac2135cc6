description: Get the PE installer, and run it on the primary.

steps:
  - name: upload
    description: Send the installer from this machine. That is for download_mode=bolthost or installer_tarball.
    when: $settings['source']['uploaded']
    plan: pecdm::upload
    parameters:
      source: $settings['source']
      to: $installer_nodes.filter |$node| { !$node.facts['installed'] }

  - name: download
    description: Get the installer. Verify its signature and unpack it.
    when: $target.facts['installed'] == false
    task: pecdm::download
    targets: $installer_nodes
    parameters: $settings['source']['task']
    check: {with: {action: check}}
    timeout: 1h

  - name: extensions
    description: Prepare the certificate requests. The certificate that each node will ask for names its role and its side.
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
    description: Install PE. On xlarge, PuppetDB stays down until its database node is there.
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
