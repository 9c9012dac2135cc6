#!/bin/bash
# Sees that the CA answers, and starts its server if that is stopped.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/ca.sh
. "$PT__installdir/pecdm/files/ca.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/services.sh
. "$PT__installdir/pecdm/files/services.sh"

answers() { [[ -n $(served_by_ca certificate/ca) ]]; }

find_certname || fail "this node has no certificate, so its CA cannot be asked"
answers && answer ok "the CA answers"
[[ $PT_action == check ]] && answer absent "the CA does not answer on port 8140"

# Unlike pecdm::services, this makes no Puppet run, which may need the very node that is being renewed.
read_units
for unit in $units; do control start "$unit"; done
deadline=$((SECONDS + warm_up))
until answers; do
  ((SECONDS < deadline)) || fail "Puppet Server runs, but its CA does not answer on port 8140"
  sleep 1
done
