description: Destroy what a user's own terraform steps have made in one workspace, for 'pecdm destroy --all'.
private: true

parameters:
  dir: {type: String}
  workspace: {type: String}
  vars: {type: Hash}
  var_files: {type: 'Array[String]'}
  backend_config: {type: 'Variant[Hash, Array[String]]'}
  env_vars: {type: Hash}
  protect: {type: 'Array[String]'}

steps:
  - name: folder
    description: >-
      Destroy a Terraform folder's resources. It has the settings of its last apply, and what that protected needs
      --allow-replace.
    terraform: destroy
    dir: $dir
    workspace: $workspace
    vars: $vars
    var_files: $var_files
    backend_config: $backend_config
    env_vars: $env_vars
    protect: $protect
