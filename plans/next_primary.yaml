description: Give the primary as Terraform plans it for other parameters. One that it would make anew is absent.
private: true

parameters:
  wanted: {type: Hash}

steps:
  - name: module
    description: Work out the Terraform module and its variables for those parameters.
    chore: |
      pecdm::module($wanted)

  - name: terraform
    description: Ask Terraform what it would do with the machines.
    terraform: plan
    dir: $module['dir']
    vars: $module['vars']

return: |
  pecdm::nodes($module, $terraform['outputs'])['primary']
