description: Keep a former primary from serving. With provider=existing and --allow-replace replica, clear it to become the replica.
private: true

parameters:
  former: {type: 'Array[Target]'}

steps:
  - name: fence
    description: Keep the former primary's services stopped. Someone may have switched it on again, although it may well be dead.
    when: $target.facts['running'] and !$target.facts['reused']
    task: pecdm::fence
    targets: $former
    check: {with: {action: check}}
    catch_errors: true
    timeout: 10m

  - name: fenced
    description: Fail if it answers, and could not be fenced.
    eval: |
      $fence.error_set.results.each |$result| {
        if $result.error.kind != 'puppetlabs.tasks/connect-error' { fail_plan($result.error) }
      }

  - name: clear
    description: Uninstall PE from the former primary. A copy of its CA stays on the machine.
    when: $target.facts['reused']
    task: pecdm::prepare
    targets: $former
    parameters:
      id: $target.vars['fenced_at']
      edition: enterprise
      clear: true
      stale: false
    check: {with: {action: check}}
    timeout: 1h

  - name: cleared
    description: Record that it may now join as the replica.
    when: $former.any |$node| { $node.facts['reused'] }
    chore: |
      pecdm::unfence()
