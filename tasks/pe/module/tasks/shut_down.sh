#!/bin/bash
# Stops a node's services, each before those that it needs, once no installer or Puppet run is at work.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"
# shellcheck source=../files/services.sh
. "$PT__installdir/pecdm/files/services.sh"

read_units
running=()
for unit in $units; do
  is_stopped "$unit" || running=("$unit" "${running[@]}")
done

if [[ $PT_action == check ]]; then
  installer_running && answer busy "the PE installer is running"
  # A run would start the other services again.
  if [[ $units == " puppet" ]] && has_puppet; then
    ask_puppet
    holder=$(lock_holder) && grep -qa puppet "/proc/$holder/cmdline" && answer busy "a Puppet run is under way"
  fi
  ((${#running[@]})) || answer ok "its services are stopped"
  answer absent "still running: $(join "${running[@]}")"
fi

for unit in "${running[@]}"; do
  control stop "$unit"
done
