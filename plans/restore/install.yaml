description: Install PE on a primary that is to be restored.
private: true

parameters:
  settings: {type: Hash}
  version: {type: 'String[1]'}
  puppet_timeout: {type: Integer}

steps:
  - include: pecdm::nodes
    description: Name the groups of nodes.

  - include: pecdm::install::installer
    description: Get the PE installer, and run it on the primary.
