#!/bin/bash
# Tells how a node's services stand, and brings back those that are not running.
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
  read_units
  [[ -z $lacking ]] || answer absent "not installed:$lacking"
  services
  answer "$state" "$reason"
fi

if [[ $PT_action == start ]]; then
  read_units
  [[ -z $lacking ]] || fail "not installed:$lacking"
  revive_services
  [[ $state == ok ]] || fail "$reason"
else
  mend_services
fi
