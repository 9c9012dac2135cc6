#!/bin/bash
# Keeps the Puppet agent's service running or stopped, which ends a node's joining.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"

if [[ $PT_action == check ]]; then
  now=stopped
  systemctl is-active --quiet puppet 2>/dev/null && now=running
  [[ $now != running || $PT_ensure != running ]] || starts_at_boot puppet || answer absent "the service puppet is not enabled, so the agent would not start at boot"
  [[ $now == "$PT_ensure" && ! -e $joining_marker && ! -e $repointed_marker ]] && answer ok "the agent's service is $now"
  [[ $now == "$PT_ensure" ]] && answer absent "the node has not finished joining its server"
  answer absent "the agent's service is $now"
fi

if [[ $PT_ensure == running ]]; then
  attempt "start the service puppet" systemctl enable --now puppet
else
  attempt "stop the service puppet" systemctl stop puppet
fi
rm -f "$joining_marker" "$repointed_marker"
