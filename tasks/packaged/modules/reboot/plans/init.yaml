description: Restart targets, once, and wait until each has a new boot id.

parameters:
  targets:
    type: TargetSpec
    description: The machines to restart.
  message:
    type: Optional[String]
    optional: true
    description: Shown to those who are logged in.
  reboot_delay:
    type: Integer[1]
    default: 1
    description: Seconds before the restart; less than 3 counts as 3.
  disconnect_wait:
    type: Integer[0]
    default: 10
    description: Seconds allowed for going down.
  reconnect_timeout:
    type: Integer[0]
    default: 180
    description: Seconds allowed for coming back.
  retry_interval:
    type: Integer[0]
    default: 1
    description: Seconds between looks.
  fail_plan_on_errors:
    type: Boolean
    default: true
    description: Whether a target that does not come back fails the plan.

steps:
  - name: limit
    eval: |
      max(3, $reboot_delay) + $disconnect_wait + $reconnect_timeout

  # A rerun may find a machine down, or about to go down under the next step.
  - name: steady
    wait: $limit
    until: {task: reboot::settled}
    interval: $retry_interval
    targets: $targets
    catch_errors: $fail_plan_on_errors == false

  - name: restart
    task: reboot
    parameters: {timeout: $reboot_delay, message: $message}
    targets: $steady.ok_set.targets

  - name: back
    wait: $limit
    until:
      task: reboot::settled
      parameters:
        after: $restart.find($target.name)['boot_id']
    interval: $retry_interval
    targets: $restart.targets
    catch_errors: true

  - name: verdict
    eval: |
      if $fail_plan_on_errors and !$back.ok {
        $failures = $back.error_set.map |$result| { "${result.target}: ${result.error.msg}" }
        fail_plan("the reboot failed on ${failures.join('; ')}", 'bolt/reboot-failed',
          {'action' => 'plan/reboot', 'result_set' => $back, 'failed_targets' => $back.error_set.targets})
      }

return: |
  ResultSet($back.results + $steady.error_set.results)
