description: Tell whether the console's admin has a password.
private: true

parameters:
  targets: {type: TargetSpec}
  password: {type: 'Sensitive[String[1]]'}
  action: {type: 'Enum[try, insist]'}

steps:
  - name: login
    description: Log in with the password.
    task: pecdm::password
    targets: $targets
    parameters: {password: $password, action: $action}
    readonly: true
    timeout: 5m

return: $login.first.value
