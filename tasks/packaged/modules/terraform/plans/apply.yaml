description: Apply a Terraform configuration, through a saved plan that has passed the guard.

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
  return_output:
    type: Optional[Boolean]
    default: false
    description: Whether to return the outputs, in place of the task's results.
  refresh_state:
    type: Optional[Boolean]
    default: false
    description: Whether to store all that has drifted, and not only the outputs.

steps:
  - name: apply
    task: terraform::apply
    targets: localhost
    parameters:
      dir: $dir
      state: $state
      state_out: $state_out
      target: $target
      var: $var
      var_file: $var_file
      refresh_state: $refresh_state

# As in Bolt, a sensitive output is a plain value. It stays masked.
return: |
  if $return_output {
    Hash($apply.first['outputs'].map |$name, $output| { [$name, $output + {'value' => $output['value'].unwrap}] })
  } else {
    $apply
  }
