#!/bin/bash
# Stops a former primary's services for good, or lets them start again.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"

mapfile -t units < <(systemctl list-unit-files --no-legend 'pe-*.service' 'pxp-agent.service' 'puppet.service' 2>/dev/null | cut -d ' ' -f 1)
is_masked() { [[ $(systemctl is-enabled "$1" 2>/dev/null) == masked ]]; }

due=()
for unit in "${units[@]}"; do
  if [[ $PT_masked == true ]]; then
    is_masked "$unit" && [[ $(systemctl is-active "$unit" 2>/dev/null) =~ ^(inactive|failed)$ ]] || due+=("$unit")
  else
    ! is_masked "$unit" || due+=("$unit")
  fi
done

if [[ $PT_masked == true ]]; then
  ((${#units[@]})) || [[ ! -d /opt/puppetlabs/server ]] || fail "PE is on this machine, and systemctl does not list its services"
  ((${#due[@]})) || answer ok "its services are stopped, and cannot start"
  [[ $PT_action == check ]] && answer absent "these can still run: $(join "${due[@]%.service}")"
  # All are masked before any is stopped, since a Puppet run would start them again.
  attempt "mask its services" systemctl mask "${due[@]}"
  attempt "stop its services" systemctl stop "${due[@]}"
  sync
else
  ((${#due[@]})) || answer ok "its services can start"
  [[ $PT_action == check ]] && answer absent "its services are masked"
  attempt "unmask its services" systemctl unmask "${due[@]}"
fi
