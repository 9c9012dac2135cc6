description: Find a deployment's machines as they are now, and change none of them.
private: true

steps:
  - name: module
    description: Put the Terraform module that made them in the deployment's folder. Existing machines have none.
    chore: |
      pecdm::saved_module()

  - name: terraform
    description: Ask Terraform where the machines are. It takes a plan, since the stored outputs go stale when a machine stops or moves.
    when: $module['dir'] != undef
    terraform: plan
    dir: $module['dir']
    vars: $module['vars']

return: |
  if $module['dir'] == undef { pecdm::hosts($module) } else { pecdm::nodes($module, pecdm::as_they_are($terraform)) }
