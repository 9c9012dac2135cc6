#!/bin/bash
# Stops those of the services that the node has.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"

running=()
for unit in $(items "$PT_names"); do
  is_stopped "$unit" || running+=("$unit")
done
((${#running[@]})) || answer ok "they are stopped"
[[ $PT_action == check ]] && answer absent "still running: $(join "${running[@]}")"
attempt "stop $(join "${running[@]}")" systemctl stop "${running[@]}"
