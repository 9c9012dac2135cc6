# @summary Tell the operating system of each target that answers, in a line for each.
# @param targets The machines to ask.
plan facts::info(TargetSpec $targets) {
  $results = run_task('facts', $targets, '_noop' => true, '_catch_errors' => true)
  return $results.ok_set.map |$result| {
    $os = $result['os']
    "${result.target.name}: ${os['name']} ${os['release']['full']} (${os['family']})"
  }
}
