description: Destroy a deployment's machines, and all that is on them.

steps:
  - name: module
    description: Put the Terraform module that made them in the deployment's folder.
    chore: |
      pecdm::saved_module('destroy')

  - name: terraform
    description: Destroy the machines. That is all that is in Terraform's state, once the operator has agreed.
    terraform: destroy
    dir: $module['dir']
    vars: $module['vars']
