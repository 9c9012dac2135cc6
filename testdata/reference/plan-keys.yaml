# What docs/reference/plan-keys.md says where the schema has only a key's type, or nothing.
kinds:
  plan: Calls [another plan](../plans.md#call-another-plan), and gives what that returns.
  eval: Works out a value, and gives it.
  chore: Calls a function that [writes pecdm's own files](../plans.md#chores), and gives its value.
  message: Prints a message, and gives undef.
  verbose: Prints a message only with `--verbose`, and gives undef.
  command: Runs a shell command on its targets, and gives a ResultSet.
  script: Sends a script to its targets and runs it, and gives a ResultSet.
  task: Runs a task on its targets, and gives a ResultSet.
  upload: Sends a file or a folder to its targets, and gives a ResultSet.
  download: Fetches a file or a folder from its targets, and gives a ResultSet.
  resources: "[Applies Puppet resources](../puppet-code.md#apply-resources-from-a-yaml-plan) on its targets, and gives a ResultSet."
  wait: "[Waits](../plans.md#wait-for-a-machine) until its targets answer, and gives a ResultSet."
  terraform: "[Runs Terraform](../terraform.md) on this machine, and gives `{outputs, changes, workspace}`."

# A key goes by PLACE.KEY, or by its name alone if it means the same everywhere.
keys:
  top.parameters: The plan's parameters, by name
  top.steps: The list of steps, which is required
  parameter.description: What the parameter is for
  run_as: The user to run as
  env_vars: Environment variables
  noop: Whether only to look
  destination: Where to put it
  plan.plan: The plan's name or file
  plan.parameters: The parameters to give it
  plan.forward: Whether to pass on this plan's parameters too
  plan.job: A name that makes the call a job of its own
  eval.eval: The value
  chore.chore: The call
  message.message: What to print
  verbose.verbose: What to print
  command.command: The command
  script.script: The script's file
  script.arguments: The script's arguments
  script.pwsh_params: Ignored, as Bolt ignores it on a POSIX target
  task.task: The task's name
  task.parameters: The parameters to give it
  upload.upload: What to send
  download.download: What to fetch
  resources.resources: The resources, in order
  wait.wait: How long to wait at most
  wait.until: A command or a task that must succeed too
  wait.interval: The pause between tries
  terraform.terraform: What to do
  terraform.dir: The module's folder
  terraform.workspace: The workspace
  terraform.vars: The module's variables
  terraform.var_files: Files of variables, relative to `dir`
  terraform.backend_config: The backend's settings, or files of them relative to `dir`
  terraform.protect: The addresses that [the guard](../terraform.md#protect-resources) protects
