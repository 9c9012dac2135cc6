description: Destroy what a Terraform configuration has made, after asking.

parameters:
  dir:
    type: Optional[String[1]]
    optional: true
    description: The folder with the configuration, from the working folder, which is also the default.
  state:
    type: Optional[String[1]]
    optional: true
    description: A file to keep the state in, from dir.
  state_out:
    type: Optional[String[1]]
    optional: true
    description: Refused, unless it is the same as state.
  target:
    type: Optional[Variant[String[1], Array[String[1]]]]
    optional: true
    description: The addresses to work on, with whatever goes with them.
  var:
    type: Optional[Hash]
    optional: true
    description: Values for the configuration's variables.
  var_file:
    type: Optional[Variant[String[1], Array[String[1]]]]
    optional: true
    description: Files of variables, from dir. They win over var.

steps:
  - name: destroy
    task: terraform::destroy
    targets: localhost
    parameters:
      dir: $dir
      state: $state
      state_out: $state_out
      target: $target
      var: $var
      var_file: $var_file

return: $destroy
