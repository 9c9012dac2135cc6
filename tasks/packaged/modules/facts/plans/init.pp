# @summary Gather facts from targets, and add them to the targets for the rest of the run.
# @param targets The machines to ask.
# @return The results of the facts task. The plan fails if that does on any target.
plan facts(TargetSpec $targets) {
  # With _noop, the task runs in a dry run too.
  $results = run_task('facts', $targets, '_noop' => true)
  $results.each |$result| { add_facts($result.target, $result.value) }
  return $results
}
