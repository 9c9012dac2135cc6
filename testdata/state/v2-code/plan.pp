plan sample(TargetSpec $targets) {
  $colour = system::env('COLOUR')
  $counts = parallelize([1, 2]) |$n| { run_command("echo ${n} | tee -a ran", $targets).first['stdout'].strip }
  $caught = catch_errors() || { run_command('echo caught >>ran; exit 4', $targets) }
  run_command('test -e fixed', $targets)
  return [$colour, $counts, $caught.kind]
}
