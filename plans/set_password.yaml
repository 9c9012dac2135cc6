description: Give the console's admin a new password.
private: true

# The step has no check, since a login that fails counts against the account. So it runs whenever it is called for.
repeat: true

parameters:
  targets: {type: TargetSpec}
  password: {type: 'Sensitive[String[1]]'}

steps:
  - name: set
    description: Set the console's password. Then log in with it.
    task: pecdm::password
    targets: $targets
    parameters: {password: $password}
    idempotent: true
    timeout: 10m
