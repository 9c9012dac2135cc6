# @summary Restart the web servers one at a time.
plan myproject::rollout(TargetSpec $targets) {
  get_targets($targets).each |$target| {
    run_command("echo drain ${target.name}", 'localhost')
    run_command('echo restart', $target)
  }
}
