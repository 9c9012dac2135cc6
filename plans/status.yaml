description: Tell how each node of a deployment stands, and change nothing.

parameters:
  probe:
    type: Boolean
    default: true
    description: Whether to ask the nodes themselves.
  console_password:
    type: Optional[Sensitive[String[1]]]
    optional: true
    description: The password to try. 'pecdm status' gives the one that is remembered.

steps:
  - include: pecdm::look
    description: Find the machines, and ask each node how it stands.

  - name: password
    description: See that the console's password still works. One that PE has refused is not tried again.
    when: $console_password != undef
    task: pecdm::password
    targets: $health.ok_set.targets.filter |$node| { $node.vars['role'] == 'primary' }
    parameters: {action: check, password: $console_password}
    readonly: true
    catch_errors: true
    timeout: 5m

return: |
  pecdm::report($machines, $health, $replication, $survey)
