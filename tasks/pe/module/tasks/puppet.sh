#!/bin/bash
# Runs Puppet, and tells how the last run went.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/services.sh
. "$PT__installdir/pecdm/files/services.sh"

if [[ $PT_action == check ]]; then
  find_certname || answer absent "the node has no certificate"
  ask_puppet
  [[ -s $summary_file ]] || answer absent "Puppet has not run"
  [[ ! $ssl_dir/certs/$certname.pem -nt $summary_file || ! -e $joining_marker ]] || answer absent "Puppet has not run with this certificate"
  [[ ! $repointed_marker -nt $summary_file ]] || answer absent "Puppet has not run since the node was pointed at its new primary"
  problem=$(last_run_problem)
  [[ -z $problem ]] || answer broken "$problem"
  answer ok "the last Puppet run had no failures"
fi

# A run on a server may restart the very services that the next one needs.
for ((run = 0; run < PT_runs; run++)); do
  await_services
  [[ $state == ok ]] || fail "cannot run Puppet: $reason"
  run_puppet
done
await_services
