# Each call leaves a line in a log, so that one which runs twice, or not at all, shows there and in the result.
plan sweep() {
  $stamp = Timestamp().strftime('%s.%N')
  run_command("mkdir -p logs; echo >> logs/stamp; echo ${stamp} > stamp", 'a')
  $loop = Integer[1, 3].map |$_| {
    if sweep::bump('loop') % 2 == 0 { sweep::bump('even') } else { 'odd' }
  }
  $each = get_targets('all').map |$target| { [sweep::bump($target.name, $target), sweep::bump('balancer', 'localhost')] }
  $caught = catch_errors() || { run_command('echo >> logs/caught; test "$(grep -c "" logs/caught)" -gt 1', 'a') }
  $option = run_command('echo >> logs/option; test "$(grep -c "" logs/option)" -gt 1', 'b', '_catch_errors' => true)
  $aside = background() || { sweep::bump('background', 'b') }
  $sides = parallelize(['left', 'right']) |$side| { [sweep::bump($side), sweep::bump($side)] }
  $steps = [run_plan('sweep::steps'), run_plan('sweep::steps')]
  $same_time = run_command('cat stamp', 'a').first['stdout'].chomp == $stamp
  return [$loop, $each, $caught.kind, $option.ok, wait($aside), $sides, $steps, $same_time]
}
